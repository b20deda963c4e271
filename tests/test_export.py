"""The ONNX file, in onnxruntime and in a browser."""

import functools
import http.server
import json
import os
import shutil
import threading
from dataclasses import replace

import numpy as np
import onnx
import pytest
import soundfile
import soxr
from helpers import DEMO, ROOT, fails, joined, ok, samples, small_corpus

from smallvox import Recognizer, SmallvoxError
from smallvox.export.model import export
from smallvox.pipeline.experiment import read_corpus
from smallvox.pipeline.jobs import Runner
from smallvox.system.settings import read_config
from smallvox.system.training import train_system

onnxruntime = pytest.importorskip("onnxruntime")
LABELS = {"one": "<b>one", "six": "六", "zero": "zero"}


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    work = tmp_path_factory.mktemp("export")
    options = "--corpus", small_corpus(work / "c", LABELS, range(1, 9)), "--work-dir", work
    ok("run.sh", *options, "--models", "portable", "--set", "min-updates=250", "--stop-stage", 3)
    assert "3 labels" in ok("smallvox", "export", work / "exp/portable", work / "model.onnx")
    return work


def assert_alike(model, file, signals):
    session = onnxruntime.InferenceSession(file)
    for signal in signals:
        (scores,) = session.run(["scores"], {"samples": np.float32([signal])})
        ours = model.recognize(np.float32(signal), 8000, closed_set=True).scores
        np.testing.assert_allclose(scores[0], [ours[label] for label in model.labels], atol=1e-3)


def test_the_graph_scores_as_recognize_does_at_any_length(work):
    onnx.checker.check_model(work / "model.onnx", full_check=True)
    model, rng = Recognizer.load(work / "exp/portable"), np.random.default_rng(0)
    assert model.system.parameters <= 100_000
    takes = [soundfile.read(path)[0] for path in sorted(DEMO.glob("*/*5_1.flac"))]
    short = [samples()[1500:][:length] for length in (200, 279, 280, 360, 440, 520, 601)]
    long = joined(takes * 7, rng)[0]
    odd = [np.pad(takes[0], 4000), takes[1] / 1000, takes[2] + 0.3]
    pieces = [long[: 200 + 80 * (frames - 1)] for frames in (8999, 9000, 15_000)]
    assert_alike(model, work / "model.onnx", takes + short + odd + pieces)


def test_it_needs_no_trimming(work):
    model, rng = Recognizer.load(work / "exp/portable"), np.random.default_rng(0)
    for word, label in LABELS.items():
        padded = np.pad(samples(word, 2), 4 * 8000)
        assert model.recognize(padded + rng.normal(0, 2e-4, len(padded)), 8000).label == label


def test_the_metadata_gives_the_same_unknowns_and_confidence(work):
    model, session = (
        Recognizer.load(work / "exp/portable"),
        onnxruntime.InferenceSession(work / "model.onnx"),
    )
    about = {
        key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()
    }
    assert (about["labels"], about["sample_rate"]) == (model.labels, 8000)

    def answer(signal):
        scores = session.run(None, {"samples": np.float32([signal])})[0][0]
        if scores.max() < about["min_scores"][scores.argmax()]:
            return "<unk>", 0
        odds = np.exp(about["inverse_temperature"] * (scores - scores.max()))
        return about["labels"][scores.argmax()], pytest.approx(1 / odds.sum(), abs=1e-3)

    takes = [soundfile.read(path)[0] for path in sorted(DEMO.glob("*/synth0[12]_1.flac"))]
    ours = [(found.label, found.confidence) for found in (model.recognize(x, 8000) for x in takes)]
    assert list(map(answer, takes)) == ours
    assert {label for label, _ in ours} == {*model.labels, "<unk>"}
    hiss = np.random.default_rng(0).normal(0, 0.01, 8000)
    assert {answer(x)[0] for x in (np.zeros(8000), np.zeros(1), hiss)} == {"<unk>"}


@pytest.mark.parametrize(
    "changes",
    [
        {"projection": 0, "skip": False, "memory": "scalar", "features": {"cmvn": "mean"}},
        {"stride": 2, "ahead": 0, "pooling": "all", "features": {"cmvn": "mean-variance"}},
        {"memory": "none", "stack": 1, "others": 0, "non-words": 0, "features": {"deltas": 0}},
    ],
)
def test_other_forms_and_uneven_takes_export_too(work, tmp_path, changes):
    corpus = read_corpus(work / "data/train")
    corpus = corpus.take((corpus.labels != "zero") | (np.cumsum(corpus.labels == "zero") < 3))
    config = read_config(
        ROOT / "conf/portable.yaml", "word", {"min-updates": 0, "held-out": 0} | changes
    )
    system = train_system(corpus, config, "word", Runner())
    assert system.balanced
    export(system, tmp_path / "m.onnx")
    assert_alike(Recognizer(system), tmp_path / "m.onnx", [samples(word, 9) for word in LABELS])


def test_another_model_is_refused_and_portable_is_named(work, tmp_path):
    for name in ("gmm", "fsmn", "fusion"):
        assert "portable" in fails(
            "smallvox", "export", ROOT / "tests/format1" / name, tmp_path / "m.onnx"
        )
    assert ".onnx" in fails("smallvox", "export", work / "exp/portable", tmp_path / "take.wav")
    system = Recognizer.load(work / "exp/portable").system
    source = replace(
        system.front_end.source, config=replace(system.front_end.source.config, dither=1)
    )
    with pytest.raises(SmallvoxError, match="dither"):
        export(
            replace(system, front_end=replace(system.front_end, source=source)), tmp_path / "m.onnx"
        )
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(
    not (shutil.which("chromium") and (ROOT / "examples/web/node_modules").is_dir()),
    reason="needs chromium, and npm install in examples/web",
)
def test_the_page_shows_each_word_from_the_microphone_as_text(work, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    words = [samples(word, 2) for word in ("six", "one", "zero")]
    signal, _ = joined(words, np.random.default_rng(0), 3e-4, (0.8, 0.9))
    signal = np.append(np.tile(signal[:4000], 3), signal)  # while the page starts to listen
    soundfile.write(tmp_path / "heard.wav", soxr.resample(signal, 8000, 48000), 48000)
    files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=ROOT / "examples/web")
    flags = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    flags.append(f"--use-file-for-fake-audio-capture={tmp_path / 'heard.wav'}")
    with (
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), files) as server,
        playwright.sync_playwright() as driver,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=flags
        ).new_page()
        page.goto(f"http://127.0.0.1:{server.server_port}/")
        page.wait_for_selector("#status:has-text('Choose a model'), #status:has-text('It knows')")
        page.set_input_files("#file", tmp_path / "heard.wav")
        page.wait_for_selector("#status:has-text('no model')")
        page.set_input_files("#file", work / "model.onnx")
        page.wait_for_selector("#status:has-text('zero')")
        page.click("#listen")
        page.wait_for_selector("li:nth-child(3)")
        page.click("#listen")
        page.screenshot(path=os.environ.get("SMALLVOX_SCREENSHOT", tmp_path / "page.png"))
        assert page.locator("li bdi").all_inner_texts()[-3:] == ["zero", "<b>one", "六"]
        assert not page.locator("b").count()
        server.shutdown()
