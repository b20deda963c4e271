"""What stages 5 and 6 say about training takes, and about strings of words."""

import base64
import io
import logging
import re
import shutil
from dataclasses import replace

import librosa
import numpy as np
import pytest
import soundfile
from helpers import DEMO, ROOT, demo, joined, ok, samples, small_corpus
from PIL import Image

from smallvox.data.datadir import DataDir
from smallvox.data.tables import write_table
from smallvox.evaluation import drawing
from smallvox.evaluation.results import Evaluation
from smallvox.evaluation.suspects import find_suspects
from smallvox.pipeline import report, score
from smallvox.system import store

MODEL = ROOT / "tests/format1/gmm"


def suspects(signals, labels, task="word"):
    front_end = store.load(MODEL).system.front_end
    groups = front_end.groups([(32768 * signal).astype("f4")] for signal in signals)
    return {s.index: s.reason for s in find_suspects(groups, front_end, task, labels)}


def rows(path):
    return [line.split("\t") for line in path.read_text("utf-8").splitlines()[1:]]


def test_takes_that_look_wrong_are_listed(tmp_path):
    corpus = small_corpus(tmp_path / "c", voices=range(1, 7))
    shutil.copy(demo("six", 7), corpus / "one/0_six.flac")
    word = samples("zero", 7)
    soundfile.write(corpus / "zero/0_cut.wav", word[: np.argmax(abs(word) > 0.05) + 600], 8000)
    soundfile.write(corpus / "six/0_hiss.wav", np.random.default_rng(0).normal(0, 0.01, 8000), 8000)
    said = ok("run.sh", "--corpus", corpus, "--work-dir", tmp_path, "--models", "gmm", "--nj", 1)
    wanted = {"0_hiss.wav": "no speech", "0_six.flac": "more like", "0_cut.wav": "cut short"}
    pages = [(tmp_path / "exp" / name).read_text() for name in ("RESULTS.md", "suspects.tsv")]
    for name, reason in wanted.items():
        assert all(re.search(f"{name}.*{reason}", text) for text in (said, *pages))
    assert len(rows(tmp_path / "exp/suspects.tsv")) == 3
    page = (tmp_path / "exp/report.html").read_text()
    assert page.split("Takes to check")[1].count("<audio") == 3


def test_the_spectrogram_is_librosas_with_low_frequencies_at_the_bottom():
    signal = 32768 * samples("six")
    picture = base64.b64decode(drawing.spectrogram(signal, 8000).partition(",")[2])
    theirs = librosa.stft(np.diff(signal), n_fft=133, hop_length=len(signal) // 300)
    theirs = librosa.amplitude_to_db(np.abs(theirs[::-1, :300]), ref=np.max, top_db=70)
    ours = np.array(Image.open(io.BytesIO(picture)), float)[:, :300] * 70 / 63 - 70
    assert np.abs(ours - theirs).mean() < 1.5  # decibels; a shade is 1.1


def test_the_demo_is_clean():
    files = sorted(DEMO.glob("*/*.flac"))
    assert not suspects([soundfile.read(f)[0] for f in files], [f.parent.name for f in files])


@pytest.mark.parametrize("counts", [(1, 1), (2, 2), (3, 3), (1, 15), (3, 15)])
def test_few_takes_raise_no_alarm(counts):
    takes = [(w, v + 1) for w, n in zip(("one", "nine"), counts, strict=True) for v in range(n)]
    assert not suspects([samples(*take) for take in takes], [word for word, _ in takes])


def test_a_voice_in_the_wrong_folder_and_a_silent_string():
    words = ["zero two four six eight".split(), "one three five seven nine".split()]
    takes = [(voice, take, said) for voice in (1, 2, 3) for take in (1, 2) for said in words]
    signals = [np.concatenate([samples(w, v, t) for w in said]) for v, t, said in takes]
    labels = [f"s{voice}" for voice, _, _ in takes]
    signals[:4] = [np.diff(signal) for signal in signals[:4]]  # the demo's voices are much alike
    labels[0], signals[5] = "s3", np.zeros(8000)
    silent = {5: "seems to hold no speech"}
    assert suspects(signals, labels, "speaker") == silent | {0: 'sounds more like "s1"'}
    assert suspects(signals, labels, "connected") == silent


@pytest.mark.parametrize("connected", [True, False])
def test_strings_are_scored_and_shown_by_word(tmp_path, monkeypatch, caplog, connected):
    said = {"a": "one six zero", "b": "one six", "c": "six zero", "d": "six <i>", "e": "one"}
    heard = {"a": "one zero", "b": "one six six", "c": "six zero", "d": "six one", "e": "<unk>"}
    signal, _ = joined([samples(word) for word in said["a"].split()], np.random.default_rng(0))
    soundfile.write(tmp_path / "a.wav", signal, 8000)
    write_table(tmp_path / "data/wav.scp", dict.fromkeys(said, tmp_path / "a.wav"))
    write_table(tmp_path / "data/text", said)
    write_table((out := tmp_path / "exp/hmm/decode_test") / "text", heard)
    stored, task = store.load(MODEL), "connected" if connected else "word"
    system = replace(stored.system, task=task, labels=("one", "six", "zero"))
    data = DataDir(tmp_path / "data")
    result = Evaluation(out, replace(stored, system=system), data, not connected, 0.1, ())
    monkeypatch.setattr(score, "load_result", lambda *_: result)
    monkeypatch.setattr(report, "load_results", lambda *_: ([result], []))
    with caplog.at_level(logging.INFO, "smallvox"):
        score.score(data, out)
        report.report(tmp_path / "exp", False)

    page = (tmp_path / "exp/report.html").read_text("utf-8")
    marked = re.findall(r'<span class="(\w+)"><bdi>(.*?)</bdi><bdi>(.*?)</bdi>', page)
    gap = "\N{EN DASH}"
    assert marked == [
        *(("del", "six", gap), ("ins", gap, "six")),
        *(("sub", "&lt;i&gt;", "one"), ("sub", "one", "&lt;unk&gt;")),
    ]
    assert "always wrong: <i>." in caplog.text
    assert "--split" not in caplog.text
    assert [row[0] for row in rows(out / "confusion.tsv")] == ["(none)", "<i>", *system.labels]
    if connected:
        assert "%WER 40.00 [ 4 / 10, 1 ins, 1 del, 2 sub ], %SER 80.00 [ 4 / 5 ]" in caplog.text
        assert "|hmm|40.00%|4/10|1,1,2|4/5|80.00%|" in caplog.text.replace(" ", "")
        assert ["six", "4", "1", "75.00", "1"] in rows(out / "per_label.tsv")
