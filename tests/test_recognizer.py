import io
import json
import pickle
import shutil
import subprocess
import sys
import tracemalloc
import zipfile
from itertools import chain, repeat

import numpy as np
import pytest
import soundfile
import soxr
from helpers import MODELS, call, corpus, demo, fails, joined, ok, samples, table

from smallvox import Recognizer, SmallvoxError
from smallvox.data.arrays import unpack

SAID = ["six", "one", "eight", "eight", "zero", "four"]


@pytest.fixture(scope="module")
def best(trained):
    return Recognizer.load(trained / "exp/best")


@pytest.fixture(scope="module")
def sentence():
    signal, ends = joined([samples(word, 3) for word in SAID], np.random.default_rng(1), 1e-3)
    return np.rint(signal * 32768).astype(np.int16), ends


def assert_all_agree(work, name, moved):
    shutil.copytree(work / "exp" / name, moved)
    paths, decoded = table(work / "data/test/wav.scp"), table(moved / "decode_test/text")
    lines = ok("smallvox", "recognize", "--closed-set", moved, *paths.values()).splitlines()
    assert [line.split("\t")[:2] for line in lines] == [[paths[k], decoded[k]] for k in paths]
    model, (header, *rows) = (
        Recognizer.load(moved),
        (moved / "decode_test/scores.tsv").read_text("utf-8").splitlines(),
    )
    for key, *scores in (row.split("\t") for row in rows):
        alone = model.recognize(paths[key], closed_set=True)  # so, whatever it was batched with
        assert alone.label == decoded[key]
        expected = dict(zip(header.split("\t")[1:], map(float, scores), strict=True))
        assert alone.scores == pytest.approx(expected, abs=2e-3, rel=1e-4)


@pytest.mark.parametrize("name", MODELS)
def test_stage_4_the_command_and_the_api_agree(trained, tmp_path, name):
    assert_all_agree(trained, name, tmp_path / "moved")


def test_they_agree_on_real_speech_too(conf, tmp_path):
    (tmp_path / "c").mkdir()
    for path in corpus("dspspeech").rglob("*-0[0-4]-0[1-3].*"):
        shutil.copy(path, tmp_path / "c")
    options = "--pattern", "{speaker}-{word}-{take}", "--conf-dir", conf, "--stop-stage", 4
    models = "ebcl", "smq", "dtw", "best"  # a network and HMMs are in best
    ok(
        "run.sh",
        "--corpus",
        tmp_path / "c",
        "--work-dir",
        tmp_path,
        *options,
        "--models",
        " ".join(models),
    )
    for name in models:
        assert_all_agree(tmp_path, name, tmp_path / name)


def test_arrays_of_every_kind(best):
    x, expected = samples(), best.recognize(demo())
    whole = np.rint(x * 32768).astype(np.int16)
    stereo = np.column_stack([x, x])
    for audio in (x, x.astype("f4"), whole, whole.astype("i4") << 16, stereo, stereo.T, x.tolist()):
        assert best.recognize(audio, 8000).scores == pytest.approx(expected.scores, abs=1e-3)
    assert best.recognize((soxr.resample(x, 8000, 48000), 48000)).label == expected.label == "seven"
    assert 0.5 < expected.confidence <= 1


@pytest.mark.parametrize(
    "arguments",
    [
        (np.zeros(99),),
        (np.zeros(99), 0),
        (np.full(999, np.nan), 8000),
        (np.zeros((2, 2, 2)), 8000),
        (None, 8000),
        (b"a", 8000),
    ],
)
def test_bad_arrays(best, arguments):
    with pytest.raises(SmallvoxError):
        best.recognize(*arguments)


@pytest.mark.parametrize("name", MODELS)
def test_silence_and_noise_are_unknown(trained, name):
    model, rng, time = (
        Recognizer.load(trained / "exp" / name),
        np.random.default_rng(0),
        np.arange(8000) / 8000,
    )
    clicks = rng.normal(0, 1e-4, 8000)
    clicks[[1000, 5000]] = 0.9
    for noise in (
        np.zeros(0),
        0 * time,
        rng.normal(0, 0.1, 8000),
        0.3 * np.sin(2 * np.pi * 50 * time),
        clicks,
        clicks[:1600],
        rng.normal(0, 0.1, 1600),
        np.cumsum(rng.normal(0, 0.003, 8000)),
    ):
        assert model.recognize(noise, 8000).label == "<unk>"


def test_words_outside_the_vocabulary_are_unknown_unless_a_choice_is_forced(
    trained, conf, tmp_path
):
    ok(
        "utils/subset_data_dir.py",
        "--labels",
        "zero,one,two,three,four,five,six",
        trained / "data/train",
        tmp_path / "d",
    )
    ok("steps/train.py", "--config", conf / "best.yaml", tmp_path / "d", tmp_path / "m")
    model = Recognizer.load(tmp_path / "m")
    others = [demo(word, voice) for word in ("seven", "eight", "nine") for voice in (5, 10, 15)]
    known = [demo(word, voice) for word in model.labels for voice in (5, 10, 15)]
    assert sum(r.label == "<unk>" for r in model.recognize_many(others)) >= 7
    assert sum(r.label == "<unk>" for r in model.recognize_many(known)) <= 4
    assert {r.label for r in model.recognize_many(others, closed_set=True)} <= set(model.labels)


def test_one_bad_file_among_many(trained, tmp_path):
    (tmp_path / "b.wav").write_text("not audio")
    for name in "ac":
        shutil.copy(demo(), tmp_path / f"{name}\t.flac")
    done = call("smallvox", "recognize", trained / "exp/gmm", "--json", tmp_path, "--top", 2)
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(a["label"], len(a["scores"])) for a in answers] == [("seven", 2)] * 2
    assert (done.returncode, done.stderr.count("\n"), "b.wav" in done.stderr) == (1, 1, True)
    assert ok("smallvox", "recognize", trained / "exp/gmm", tmp_path / "a\t.flac").count("\t") == 2


def test_split_gives_times_and_labels_as_ctm(trained, sentence, tmp_path):
    soundfile.write(tmp_path / "my talk.wav", sentence[0], 8000)
    said = ok(
        "smallvox",
        "recognize",
        "--ctm",
        "--closed-set",
        trained / "exp/best",
        tmp_path / "my talk.wav",
    )
    rows = [line.split() for line in said.splitlines()]
    assert [(row[0], row[4]) for row in rows] == [("my_talk", word) for word in SAID]
    assert [float(row[2]) + float(row[3]) for row in rows] == pytest.approx(sentence[1], abs=0.3)


def test_a_stream_is_answered_within_half_a_second_of_each_word(best, sentence):
    heard = []

    def chunks():
        for start in range(0, len(sentence[0]), 160):
            heard.append((start + 160) / 8000)
            yield sentence[0][start : start + 160]

    words = [(word, heard[-1]) for word in best.stream(chunks(), 8000)]
    assert [word for word, _ in words] == list(best.split(sentence[0], 8000))
    assert len(words) == len(SAID)
    assert max(now - word.end for word, now in words) < 0.45


@pytest.mark.parametrize("header", [False, True])
def test_the_command_answers_while_its_input_is_still_open(trained, sentence, header):
    data = sentence[0].tobytes()
    if header:
        soundfile.write(
            buffer := io.BytesIO(), soxr.resample(sentence[0], 8000, 16000), 16000, format="WAV"
        )
        data = buffer.getvalue()
    command = [
        sys.executable,
        "-m",
        "smallvox",
        "recognize",
        "--stream",
        "--closed-set",
        trained / "exp/best",
    ]
    with subprocess.Popen(
        ["timeout", "60", *command], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as live:
        live.stdin.write(data[: len(data) // 2 + 1])
        live.stdin.flush()
        assert live.stdout.readline().split(b"\t")[3] == b"six"
        live.stdin.close()
        assert live.wait() == 0


def test_a_stream_needs_no_more_memory_as_it_goes_on(best, sentence):
    def peak(count):
        tracemalloc.start()
        quiet = repeat(np.zeros(8000, np.int16), 5 * count)
        assert (
            sum(1 for _ in best.stream(chain(repeat(sentence[0], count), quiet), 8000)) == 6 * count
        )
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(2) * 1.3 > peak(12)


def test_newer_and_damaged_models(trained, tmp_path):
    model = shutil.copytree(trained / "exp/gmm", tmp_path / "m")
    description, arrays = model / "model.yaml", next(model.glob("*.npz"))
    text = description.read_text()
    description.write_text(text.replace("\n", " \r\n"))
    assert "10: eight, five" in ok("smallvox", "info", model)
    for changed, message in (
        (text.replace("format: 2", "format: 3"), "upgrade"),
        (text.replace("- six\n", ""), "damaged"),
        ("", "damaged"),
    ):
        description.write_text(changed)
        assert message in fails("smallvox", "info", model)
    description.write_text(text)
    arrays.write_bytes(arrays.read_bytes()[:-9])
    assert "damaged" in fails("smallvox", "recognize", model, demo())


@pytest.mark.parametrize(("kind", "shape"), [("|O", (1,)), ("<f8", (2**40,))])
def test_arrays_are_never_unpickled_or_allocated_on_a_headers_word(kind, shape):
    with (
        zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive,
        archive.open("a.npy", "w") as member,
    ):
        np.lib.format.write_array_header_1_0(
            member, {"descr": kind, "fortran_order": False, "shape": shape}
        )
        member.write(pickle.dumps(np.array([print], object)))
    with pytest.raises(ValueError, match=r"objects|smaller"):
        unpack(buffer.getvalue())
