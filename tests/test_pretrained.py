"""`pretrained` through the stages, and enrolment. All but the last tests have random weights."""

import os
import shutil

import numpy as np
import pytest
import soundfile
from helpers import DEMO, ROOT, corpus, demo, fails, needs_hub, ok, samples, small_corpus, table

from smallvox import Recognizer, SmallvoxError

PATTERN = "--pattern", "{word}/{take}_{speaker}"


@pytest.fixture(scope="module")
def work(tmp_path_factory, conf):
    work = tmp_path_factory.mktemp("pretrained")
    options = "--corpus", small_corpus(work / "c"), *PATTERN, "--conf-dir", conf, "--work-dir", work
    said = ok("run.sh", *options, "--models", "pretrained dtw", "--nj", 2)
    assert "these results hold for the training voices only" in said
    return work


def scores(work):
    lines = (work / "exp/pretrained/decode_test/scores.tsv").read_text().splitlines()[1:]
    return np.array([line.split()[1:] for line in lines], float)


def test_the_model_is_one_folder_with_no_path_in_it(work, conf, tmp_path):
    for file in [work / "exp/pretrained/model.yaml", *work.glob("exp/pretrained/arrays.*")]:
        assert str(conf.parent).encode() not in file.read_bytes()
        shutil.copy(file, tmp_path)
    code = (
        "import sys, smallvox; model = smallvox.Recognizer.load(sys.argv[1]);"
        "print(model.recognize(sys.argv[2]).label,"
        "{'librosa', 'scipy', 'huggingface_hub', 'safetensors'} & set(sys.modules))"
    )
    assert ok("python3", "-c", code, tmp_path, demo("six")) == "six set()\n"


def test_stored_frames_are_reused_and_equal_those_made_from_the_audio(work, conf, tmp_path):
    copy = shutil.copytree(work, tmp_path / "w")
    options = "--conf-dir", conf, "--work-dir", copy, "--models", "pretrained", "--nj", 1
    assert ok("run.sh", *options, "--stage", 2, "--stop-stage", 2).count("already") == 2
    for name in ("train", "test"):
        (copy / "data" / name / "encoder.scp").unlink()
    ok("run.sh", *options, "--stage", 3, "--stop-stage", 4)
    assert scores(copy) == pytest.approx(scores(work), abs=0.005)

    model, key = Recognizer.load(work / "exp/pretrained"), min(table(work / "data/test/wav.scp"))
    answer = model.recognize(table(work / "data/test/wav.scp")[key])
    assert [answer.scores[label] for label in model.labels] == pytest.approx(
        scores(work)[0], abs=0.002
    )


def test_a_recording_in_several_pieces_has_the_same_frames_stored_and_fresh(work, conf, tmp_path):
    signal = np.random.default_rng(0).normal(0, 1e-4, 8000 * 100)
    for second in (58, 62):
        signal[8000 * second :][: len(samples("six"))] += samples("six")
    soundfile.write(tmp_path / "a.wav", signal, 8000)
    (tmp_path / "wav.scp").write_text(f"a {tmp_path}/a.wav\n")
    ok("steps/make_mfcc.py", tmp_path)
    ok("steps/compute_vad.py", tmp_path)
    ok("steps/decode.py", work / "exp/pretrained", tmp_path, tmp_path / "fresh")
    ok("steps/encode.py", "--config", conf / "pretrained.yaml", tmp_path)
    (tmp_path / "a.wav").unlink()  # so that only the stored frames can serve
    ok("steps/decode.py", work / "exp/pretrained", tmp_path, tmp_path / "stored")
    fresh, stored = ((tmp_path / name / "scores.tsv").read_text() for name in ("fresh", "stored"))
    assert fresh == stored


@pytest.mark.parametrize("family", ["hmm", "fsmn"])
@pytest.mark.parametrize("task", ["word", "connected"])
def test_other_families_take_the_encoders_frames(work, conf, tmp_path, family, task):
    own = {"hmm": "states: 5\nlda: 20", "fsmn": "min-updates: 100\nlayers: 1\nstack: 1"}[family]
    encoder = (
        f"{{name: {conf.with_name('whisper')}, layers: [1], augment: {{copies: 1, noise: 1}}}}"
    )
    (tmp_path / "c.yaml").write_text(
        f"family: {family}\nsource: encoder\nencoder: {encoder}\n{own}"
    )
    ok(
        "steps/train.py",
        "--config",
        tmp_path / "c.yaml",
        "--task",
        task,
        work / "data/train",
        tmp_path,
    )
    answers = Recognizer.load(tmp_path).recognize_many(
        map(demo, ("one", "six", "zero")), closed_set=True
    )
    assert [answer.label for answer in answers] == ["one", "six", "zero"]


def test_what_pretrained_cannot_do_is_refused(work, conf, tmp_path):
    train = "steps/train.py", "--config", conf / "pretrained.yaml"
    for name in ("feats.scp", "text"):
        shutil.copy(work / "data/train" / name, tmp_path)
    assert "needs audio" in fails(*train, tmp_path, tmp_path / "exp")
    (tmp_path / "c.yaml").write_text("family: hmm\nsource: encoder\nfeatures: {deltas: 1}")
    assert "work on cepstra" in fails(
        "steps/train.py", "--config", tmp_path / "c.yaml", tmp_path, tmp_path
    )


@pytest.mark.parametrize("name", ["pretrained", "dtw"])
def test_enrolment_adds_a_word_and_leaves_the_old_model(work, tmp_path, name):
    old = shutil.copytree(work / "exp" / name, tmp_path / "old")
    before = {file: file.read_bytes() for file in old.glob("*.*")}
    takes = [demo("four", voice) for voice in (1, 2, 3)]
    assert "4 words" in ok("smallvox", "enroll", old, "四", *takes, "--out", tmp_path / "new")
    assert before == {file: file.read_bytes() for file in old.glob("*.*")}
    new = Recognizer.load(tmp_path / "new")
    tests = [demo(word, 2, 2) for word in ("four", "one", "six", "zero")]
    assert [a.label for a in new.recognize_many(tests, closed_set=True)] == [
        "四",
        "one",
        "six",
        "zero",
    ]

    stranger = samples("one", 9), 8000
    more = new.enroll("one", stranger).enroll("one", [(samples("one", 9, 2), 8000)])
    assert more.labels == new.labels
    assert more.recognize(stranger).scores["one"] > new.recognize(stranger).scores["one"]
    more.save(tmp_path / "more")
    assert Recognizer.load(tmp_path / "more").recognize(stranger) == more.recognize(stranger)


def test_bad_enrolments_are_refused(work, tmp_path):
    path, out = work / "exp/dtw", tmp_path / "new"
    assert "left alone" in fails("smallvox", "enroll", path, "two", demo("two"), "--out", path)
    said = fails("smallvox", "enroll", ROOT / "tests/format1/gmm", "two", demo("two"), "--out", out)
    assert "`pretrained` and `dtw` can" in said
    assert not out.exists()
    for label, takes, message in [
        ("Six", [demo("six")], "look like one label"),
        ("<unk>", [demo("six")], "can't be a label"),
        (" ", [demo("six")], "give a label"),
        ("two", [], "at least one"),
        ("two", [demo("two"), (np.zeros(8000), 8000)], "recording 2: holds no speech"),
        ("two", [(np.zeros(88000), 8000)], "limit of 10 s"),
        ("two", "missing.wav", "missing.wav"),
    ]:
        with pytest.raises(SmallvoxError, match=message):
            Recognizer.load(path).enroll(label, takes)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """The shipped conf files, with whisper-tiny."""
    folder = shutil.copytree(ROOT / "conf", tmp_path_factory.mktemp("tiny") / "conf")
    path = folder / "pretrained.yaml"
    path.write_text(
        path.read_text().replace("name: openai/whisper-base", "name: openai/whisper-tiny")
    )
    return folder


@needs_hub
def test_three_takes_by_one_person_serve_for_others(tiny, tmp_path):
    recordings = sorted(corpus("fsdd").glob("recordings/[0-4]_*_[0-2].*"))
    for file in recordings:
        folder = tmp_path / "c" / ("train" if "jackson" in file.name else "test") / file.name[0]
        folder.mkdir(parents=True, exist_ok=True)
        os.symlink(file, folder / file.name)
    ok(
        "run.sh",
        "--corpus",
        tmp_path / "c",
        "--conf-dir",
        tiny,
        "--work-dir",
        tmp_path,
        "--models",
        "pretrained",
        "--stop-stage=5",
    )
    assert len(table(tmp_path / "exp/pretrained/decode_test/errors.tsv")) - 1 <= 6  # of 75
    unknown = Recognizer.load(tmp_path / "exp/pretrained").recognize_many(DEMO.glob("s*/*_1.flac"))
    assert np.mean([answer.label == "<unk>" for answer in unknown]) > 0.85


@needs_hub
def test_single_takes_teach_it_a_string(tiny, tmp_path):
    words = {word: word for word in ("two", "seven", "nine", "four")}
    options = (
        "--corpus",
        small_corpus(tmp_path / "c", words),
        "--conf-dir",
        tiny,
        "--work-dir",
        tmp_path,
    )
    path = tiny / "strings.yaml"
    path.write_text(
        (tiny / "pretrained.yaml")
        .read_text()
        .replace("{copies: 6}", "{copies: 2}")
        .replace("max-epochs: 40", "max-epochs: 15")
    )
    ok("run.sh", *options, "--task", "connected", "--models", "strings", "--stop-stage", 3)
    result = Recognizer.load(tmp_path / "exp/strings").recognize(ROOT / "local/demo_string.flac")
    assert result.label == "two seven nine four"
