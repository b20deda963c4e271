"""Keywords inside other sound, through run.sh, the command and the API."""

import json
import shutil
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from helpers import ROOT, demo, fails, needs_hub, ok, samples
from test_connected import spoken, string

from smallvox import Recognizer, SmallvoxError, step
from smallvox.pipeline.experiment import read_corpus
from smallvox.pipeline.jobs import Runner
from smallvox.pipeline.others import read_others
from smallvox.system import spotting
from smallvox.system.settings import read_config
from smallvox.system.training import train_system

PHRASE = ["seven", "zero", "five"]
AROUND = ["one", "nine", "two", "four", "eight", "three"]


def train(work, name, conf):
    """One label, and three takes by one voice to learn from."""
    (work / "open up").mkdir()
    for number, takes in enumerate([(1, 1, 1), (2, 1, 2), (1, 2, 1), (1, 1, 2)]):
        signal = np.pad(
            np.concatenate(list(map(spoken, PHRASE, [2] * 3, takes, strict=True))), 2000
        )
        noise = np.random.default_rng(number).normal(0, 1e-3, len(signal))
        soundfile.write(work / f"open up/{number}.wav", signal + noise, 8000)
    options = "--task", "keyword", "--models", name, "--work-dir", work, "--conf-dir", conf
    assert "1 keyword from 3 utterances" in ok("run.sh", "--corpus", work / "open up", *options)
    return work / "exp" / name


@pytest.fixture(scope="module")
def best(tmp_path_factory):
    return train(tmp_path_factory.mktemp("best"), "best", ROOT / "conf")


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    work = tmp_path_factory.mktemp("tiny")
    path = shutil.copytree(ROOT / "conf", work / "conf") / "pretrained.yaml"
    path.write_text(
        path.read_text().replace("name: openai/whisper-base", "name: openai/whisper-tiny")
    )
    return train(work, "pretrained", work / "conf")


@pytest.fixture(params=["best", pytest.param("tiny", marks=needs_hub)])
def path(request):
    return request.getfixturevalue(request.param)


def talk():
    """Running speech that holds the phrase at its start, middle and end; and their times."""
    signal, edges = string([*PHRASE, *AROUND, *PHRASE, *AROUND[::-1], *PHRASE], 2, 2)
    return signal[2000:-2000], edges[[[0, 3], [9, 12], [18, 21]]] - 0.25


def test_each_keyword_gets_one_line_wherever_it_is(path):
    signal, times = talk()
    found = list(Recognizer.load(path).spot(signal, 8000))
    assert [word.label for word in found] == ["open up"] * 3
    assert np.array([(word.start, word.end) for word in found]) == pytest.approx(times, abs=0.2)
    assert all(
        0.5 <= word.confidence <= 1 and word.end <= len(signal) / 8000 + 1e-4 for word in found
    )


def test_a_phrase_with_its_middle_changed_is_no_keyword(path):
    assert not list(Recognizer.load(path).spot(string(["seven", "three", "five"], 2, 2)[0], 8000))


@needs_hub
@pytest.mark.parametrize("said", ["three zero five", "seven zero three", "seven zero", "zero five"])
def test_with_an_encoder_both_ends_must_match_too(tiny, said):
    assert not list(Recognizer.load(tiny).spot(string(said.split(), 2, 2)[0], 8000))


def test_answers_do_not_depend_on_the_chunks_and_come_soon(path):
    model, (signal, times) = Recognizer.load(path), talk()
    whole, fed = list(model.spot(signal, 8000)), [0]

    def chunks(size):
        for start in range(0, len(signal), size):
            fed[0] = (start + size) / 8000
            yield signal[start : start + size]

    for size in (4999, 160):
        found = [(word, fed[0]) for word in model.spot(chunks(size), 8000)]
        assert [(w.start, w.end) for w, _ in found] == [(w.start, w.end) for w in whole]
        assert [w.confidence for w, _ in found] == pytest.approx(
            [w.confidence for w in whole], abs=0.01
        )
    assert max(at - end for (_, at), (_, end) in zip(found, times, strict=True)) < 0.65


def test_quiet_is_never_searched_and_memory_stays_flat(best, monkeypatch):
    monkeypatch.setattr(spotting, "_proposals", None)
    model, rng, peaks = Recognizer.load(best), np.random.default_rng(0), []
    for seconds in (20, 200):
        tracemalloc.start()
        assert not list(model.spot((rng.normal(0, 1e-3, 8000) for _ in range(seconds)), 8000))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_tiny_and_empty_audio_has_no_keyword(path):
    for signal in (np.zeros(0), np.zeros(1), np.ones(9000), spoken("one")[:300]):
        assert not list(Recognizer.load(path).spot(signal, 8000))


def test_the_command_on_files_and_on_a_stream(best, tmp_path):
    soundfile.write(file := tmp_path / "talk.wav", talk()[0], 8000)
    lines = [
        line.split("\t") for line in ok("smallvox", "spot", best, file, demo("one")).splitlines()
    ]
    assert [(line[0], line[3], len(line)) for line in lines] == [(str(file), "open up", 5)] * 3
    with file.open("rb") as stream:
        said = ok("smallvox", "spot", "--stream", "--json", best, stdin=stream)
    assert [f"{json.loads(line)['start']:.2f}" for line in said.splitlines()] == [
        line[1] for line in lines
    ]


def test_training_is_the_same_when_jobs_answer_through_files_as_on_slurm(best, conf, tmp_path):
    config = read_config(conf / "best.yaml", "keyword")
    config = replace(config, members=config.members[:1])
    corpus = read_corpus(best.parents[1] / "data/train")
    others = read_others(corpus.front_end, step.bank())
    direct, kept = (
        train_system(corpus, config, "keyword", runner, None, others).calibration
        for runner in (Runner(), Runner().keeping(tmp_path, "train"))
    )
    assert direct == kept
    assert kept.rejects


def test_what_cannot_spot_is_refused(tmp_path):
    assert "--task keyword" in fails("smallvox", "spot", ROOT / "tests/format1/gmm", demo())
    with pytest.raises(SmallvoxError, match="--task keyword"):
        Recognizer.load(ROOT / "tests/format1/gmm").spot(demo())
    said = fails("run.sh", "--task", "keyword", "--models", "gmm", "--work-dir", tmp_path)
    assert "use pretrained or best" in said


def test_a_keyword_too_long_to_be_found_is_refused(tmp_path):
    (folder := tmp_path / "words/speech").mkdir(parents=True)
    for voice in range(1, 5):
        words = [samples(word, voice) for word in ("seven", "nine", "zero") * 4]
        soundfile.write(folder / f"{voice}.wav", np.concatenate(words), 8000)
    said = fails(
        "run.sh", "--task", "keyword", "--corpus", folder.parent, "--work-dir", tmp_path / "w"
    )
    assert "the limit for a keyword is 4 s" in said
