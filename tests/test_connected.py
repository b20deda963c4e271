"""Connected words, through run.sh, the steps, the command and the API."""

import json
import shutil

import kaldiio
import numpy as np
import pytest
import soundfile
from helpers import (
    ROOT,
    demo,
    fails,
    joined,
    needs_kaldi,
    ok,
    samples,
    shortened,
    small_corpus,
    table,
)

from smallvox import Recognizer, SmallvoxError
from smallvox.pipeline.experiment import read_corpus
from smallvox.pipeline.jobs import Runner
from smallvox.search import decoding
from smallvox.system.flat_start import flat_start

WORDS = ("one", "six", "zero", "four")
MODELS = ("hmm", "fsmn", "best")
VOICES = range(1, 7)


def spoken(word, voice=1, take=1):
    """A demo word without the quiet around it."""
    signal = samples(word, voice, take)
    envelope = np.convolve(signal**2, np.ones(80), "same")
    first, last = np.flatnonzero(envelope > 0.02 * envelope.max())[[0, -1]]
    return signal[first:last] / np.abs(signal).max() / 4


def string(words, voice=1, take=1):
    """The words with no gap, after a quarter of a second of quiet; and the time of each edge."""
    parts = [spoken(word, voice, take) for word in words]
    signal = np.pad(np.concatenate(parts), 2000)
    edges = 0.25 + np.cumsum([0, *map(len, parts)]) / 8000
    return signal + np.random.default_rng(0).normal(0, 1e-3, len(signal)), edges


def saved(path, words, *who):
    soundfile.write(path, string(words, *who)[0], 8000)
    return path


@pytest.fixture(scope="module")
def work(tmp_path_factory, conf):
    """Every connected model, trained on single takes alone."""
    work = tmp_path_factory.mktemp("connected")
    folder = small_corpus(work / "c", {word: word for word in WORDS}, VOICES)
    conf = shutil.copytree(conf, work / "conf")
    network = conf / "fsmn.yaml"  # CTC has to find the words first
    full_size = {"layers": 4, "hidden": 128, "projection": 64}
    network.write_text(shortened(network.read_text(), full_size | {"min-updates": 500}))
    options = "--task", "connected", "--models", " ".join(MODELS), "--conf-dir", conf
    said = ok(
        "run.sh",
        "--corpus",
        folder,
        "--pattern",
        "{word}/{take}_{speaker}",
        "--work-dir",
        work,
        *options,
    )
    assert "only single words" in said
    return work


@pytest.fixture(scope="module")
def best(work):
    return Recognizer.load(work / "exp/best")


@pytest.fixture(scope="module")
def strings(tmp_path_factory):
    """A work directory whose hmm was trained on strings with no boundaries."""
    work, rng = tmp_path_factory.mktemp("strings"), np.random.default_rng(0)
    for voice in VOICES:
        (work / "c" / str(voice)).mkdir(parents=True)
        for number in range(8):
            words = rng.choice(WORDS, rng.integers(2, 6))
            path = saved(work / f"c/{voice}/{number}.wav", words, voice, 1 + number % 2)
            path.with_suffix(".txt").write_text(" ".join(words))
    options = "--pattern", "{speaker}/*", "--task", "connected", "--models", "hmm"
    ok("run.sh", "--corpus", work / "c", "--work-dir", work, *options)
    return work


@pytest.mark.parametrize("name", MODELS)
def test_single_takes_teach_strings(work, name):
    model, rng = Recognizer.load(work / "exp" / name), np.random.default_rng(0)
    tests = [(rng.choice(WORDS, 4), voice) for voice in range(1, 5) for _ in range(3)]
    answers = model.recognize_many((string(*test)[0], 8000) for test in tests)
    right = [a.label == " ".join(words) for a, (words, _) in zip(answers, tests, strict=True)]
    assert sum(right) >= 10


def test_each_word_has_its_times_confidence_and_scores(best):
    signal, edges = string(["one", "one", "six", "zero"], 2)
    result = best.recognize(np.pad(signal, 8000), 8000)
    assert (
        [word.label for word in result.words]
        == result.label.split()
        == ["one", "one", "six", "zero"]
    )
    assert [word.start for word in result.words] == pytest.approx(1 + edges[:-1], abs=0.15)
    assert [word.end for word in result.words] == pytest.approx(1 + edges[1:], abs=0.15)
    assert all(
        next(iter(word.scores)) == word.label and 0.5 < word.confidence <= 1
        for word in result.words
    )
    assert result.confidence == pytest.approx(np.prod([word.confidence for word in result.words]))


def test_silence_and_noise_are_unknown_and_a_long_file_is_refused(best):
    for signal in (np.zeros(0), np.zeros(8000), np.random.default_rng(0).normal(0, 0.1, 8000)):
        assert (best.recognize(signal, 8000).label, best.recognize(signal, 8000).words) == (
            "<unk>",
            (),
        )
    long, short = best.recognize_many([(np.zeros(8000 * 301), 8000), demo("six")])
    assert "5 minutes" in str(long)
    assert short.label == "six"


def test_a_hypothesis_is_a_whole_sentence_of_the_grammar_or_unknown(work, tmp_path):
    grammar = tmp_path / "pin.jsgf"
    grammar.write_text("<digit> = one | six | zero;\npublic <pin> = <digit> <digit> <digit>;\n")
    model = Recognizer.load(work / "exp/hmm", grammar=grammar)
    assert model.recognize(string(["one", "zero", "one"])[0], 8000).label == "one zero one"
    for words in (["four", "one"], ["one", "four", "six", "zero", "one"]):
        heard = model.recognize(string(words)[0], 8000, closed_set=True).label.split()
        assert len(heard) == 3
        assert "four" not in heard
    assert model.recognize(string(["four", "one"])[0], 8000).label == "<unk>"
    assert model.recognize(spoken("one")[:1200], 8000, closed_set=True).label == "<unk>"

    grammar.write_text("\npublic <pin> = one\n  | sixx;\n")
    said = fails("smallvox", "recognize", "--grammar", grammar, work / "exp/hmm", demo())
    assert all(part in said for part in ("pin.jsgf, line 3", "sixx", "six?"))
    with pytest.raises(SmallvoxError, match="--task connected"):
        Recognizer.load(ROOT / "tests/format1/gmm", grammar=grammar)


def test_a_grammar_given_at_training_stays_with_the_model(strings, tmp_path):
    copy, grammar = shutil.copytree(strings, tmp_path / "w"), tmp_path / "two.jsgf"
    options = "--work-dir", copy, "--models", "hmm", "--grammar", grammar
    grammar.write_text("public <two> = (one | six) seven;")
    assert "seven" in fails("run.sh", *options, "--stage", 3)
    grammar.write_text("public <two> = (one | six) zero;")
    ok("run.sh", *options, "--stage", 3)
    assert set(table(copy / "exp/hmm/decode_test/text").values()) <= {"one zero", "six zero"}
    grammar.write_text("public <one> = four;")
    assert "stage 4" in fails("run.sh", *options, "--stage", 5)
    grammar.unlink()
    model, outside = Recognizer.load(copy / "exp/hmm"), (string(["six", "four"])[0], 8000)
    assert model.recognize(outside, closed_set=True).label == "six zero"
    assert model.recognize(outside).label == "<unk>"


def test_a_stream_gives_a_line_a_string_and_ctm_a_line_a_word(work, tmp_path):
    said = [["one", "six", "four"], ["zero", "one"]]
    signal, ends = joined(
        [string(words)[0] for words in said], np.random.default_rng(0), 1e-3, (1, 1)
    )
    soundfile.write(tmp_path / "talk.wav", signal, 8000)
    with open(tmp_path / "talk.wav", "rb") as pipe:
        lines = ok("smallvox", "recognize", "--stream", "--json", work / "exp/best", stdin=pipe)
    answers = [json.loads(line) for line in lines.splitlines()]
    assert [[word["label"] for word in answer["words"]] for answer in answers] == said
    assert [answer["words"][-1]["end"] + 0.25 for answer in answers] == pytest.approx(
        ends, abs=0.15
    )
    ctm = ok("smallvox", "recognize", "--ctm", work / "exp/best", tmp_path / "talk.wav")
    assert [line.split()[4] for line in ctm.splitlines()] == [*said[0], *said[1]]


def test_strings_with_no_boundaries_are_learned_and_the_stages_agree_with_the_command(strings):
    out, paths = strings / "exp/hmm/decode_test", table(strings / "data/test/wav.scp")
    assert float((out / "wer").read_text().split()[1]) < 15
    decoded, rows = (
        table(out / "text"),
        [line.split() for line in (out / "ctm").read_text().splitlines()],
    )
    assert decoded == {key: " ".join(row[4] for row in rows if row[0] == key) for key in paths}
    lines = ok("smallvox", "recognize", strings / "exp/hmm", *paths.values()).splitlines()
    assert [line.split("\t")[1] for line in lines] == list(decoded.values())


def test_alignment_in_many_jobs_gives_the_same_states(strings, monkeypatch):
    corpus = read_corpus(strings / "data/train")
    transcripts = [np.array([WORDS.index(word) for word in said.split()]) for said in corpus.labels]
    inputs = corpus.batch, transcripts, corpus.front_end.source, 3, 0
    _, at_once = flat_start(*inputs)
    monkeypatch.setattr(decoding, "GROUP_CELLS", 50_000)
    _, in_jobs = flat_start(*inputs, Runner(2))
    assert np.mean(in_jobs == at_once) > 0.99  # other products round otherwise


@needs_kaldi
def test_compute_wer_prints_our_wer_file_for_strings(strings, tmp_path):
    copy = shutil.copytree(strings, tmp_path / "w")
    truth, out = copy / "data/test/text", copy / "exp/hmm/decode_test"
    truth.write_text(truth.read_text().replace(" one", "").replace(" six", " six four"))
    ok("steps/score.py", truth.parent, out)
    assert (
        ok("compute-wer", "--text", f"ark:{truth}", f"ark:{out}/text") == (out / "wer").read_text()
    )
    assert " 0 ins" not in (out / "wer").read_text()


def test_forced_alignment_finds_the_boundaries(strings, tmp_path):
    words = ["zero", "zero", "four", "one", "six"]
    saved(tmp_path / "a.wav", words, 3)
    soundfile.write(tmp_path / "b.wav", spoken("one")[:1200], 8000)
    (tmp_path / "wav.scp").write_text("a a.wav\nb b.wav\n")
    (tmp_path / "text").write_text(f"a {' '.join(words)}\nb one six zero\n")
    ok("steps/make_mfcc.py", tmp_path)
    command = "steps/align.py", strings / "exp/hmm", tmp_path, tmp_path / "out"
    assert "too little speech for their words: b" in ok(*command)
    rows = [line.split() for line in (tmp_path / "out/ctm").read_text().splitlines()]
    assert [row[4] for row in rows] == words
    assert [float(row[2]) for row in rows] == pytest.approx(string(words, 3)[1][:-1], abs=0.1)
    (tmp_path / "text").write_text("a one nine\nb one\n")
    assert "doesn't know nine" in fails(*command)


def test_given_features_are_enough(strings, tmp_path):
    for name in ("train", "test"):
        (tmp_path / name).mkdir()
        shutil.copy(strings / "data" / name / "text", tmp_path / name)
        features = kaldiio.load_scp(str(strings / "data" / name / "feats.scp"))
        matrices = {key: matrix[:, :13] for key, matrix in features.items()}
        kaldiio.save_ark(
            str(tmp_path / name / "a.ark"), matrices, str(tmp_path / name / "feats.scp")
        )
    given = "--train-dir", tmp_path / "train", "--test-dir", tmp_path / "test"
    ok("run.sh", *given, "--task", "connected", "--models", "hmm", "--work-dir", tmp_path / "w")
    assert float((tmp_path / "w/exp/hmm/decode_test/wer").read_text().split()[1]) < 15


def test_files_that_all_say_the_same_teach_other_orders(tmp_path):
    (tmp_path / "c").mkdir()
    for take in (1, 2):
        for voice in (1, 2, 3):
            parts = [spoken(word, voice, take) for word in WORDS]
            signal, _ = joined(parts, np.random.default_rng([take, voice]), 1e-3, (0.1, 0.4))
            soundfile.write(tmp_path / f"c/{take}{voice}.wav", signal, 8000)
    options = "--transcript", " ".join(WORDS), "--task", "connected", "--models", "hmm"
    ok("run.sh", "--corpus", tmp_path / "c", "--work-dir", tmp_path, *options)
    model = Recognizer.load(tmp_path / "exp/hmm")
    assert model.recognize(string(WORDS[::-1])[0], 8000).label.split() == list(WORDS[::-1])


def test_what_cannot_recognise_strings_is_refused_before_any_work(tmp_path):
    options = "--work-dir", tmp_path, "--task", "connected"
    assert "use hmm, fsmn, best or pretrained" in fails("run.sh", *options, "--models", "gmm")
    assert "--task connected" in fails("run.sh", "--work-dir", tmp_path, "--grammar", "g.jsgf")
    assert not (tmp_path / "data").exists()
