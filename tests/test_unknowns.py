"""The threshold for <unk>, the bank, the background and the sensitivity."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from helpers import BANK, DEMO, ROOT, WHOLE_BANK, demo, fails, ok, samples, small_corpus, table

from smallvox import Recognizer, SmallvoxError
from smallvox.evaluation.unknowns import weaknesses
from smallvox.pipeline.experiment import read_corpus
from smallvox.pipeline.jobs import Runner
from smallvox.pipeline.others import read_others
from smallvox.system.others import TALK, WORDS, Use
from smallvox.system.settings import read_config
from smallvox.system.training import train_system

UNKNOWN_WORDS = [
    demo(word, voice) for word in ("two", "four", "nine", "eight") for voice in (1, 2, 3)
]


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """The README's case: two words."""
    work = tmp_path_factory.mktemp("unknowns")
    folder = small_corpus(work / "c", {"one": "one", "six": "six"})
    said = ok(
        "run.sh", "--corpus", folder, "--work-dir", work, "--models", "best hmm", env=WHOLE_BANK
    )
    assert "Warning (best, hmm): it can't be trusted with other voices" in said
    return work


def let_in(model, audios, **options):
    return sum(answer.label != "<unk>" for answer in model.recognize_many(audios, **options))


def test_a_model_of_two_words_rejects_other_words_and_bursts_of_hiss(work):
    model, rng = Recognizer.load(work / "exp/best"), np.random.default_rng(0)
    assert (
        let_in(model, [demo(word, voice, 2) for word in ("one", "six") for voice in (1, 2, 3)]) >= 5
    )
    assert let_in(model, UNKNOWN_WORDS) <= 1
    bursts = [np.pad(rng.normal(0, 0.1, n) * np.hanning(n), 3000) for n in range(1500, 5000, 250)]
    assert let_in(model, [(x + rng.normal(0, 1e-3, len(x)), 8000) for x in bursts]) == 0


def test_the_results_and_info_show_the_default_mode(work):
    for page in ("RESULTS.md", "report.html"):
        text = (work / "exp" / page).read_text()
        assert all(
            words in text for words in ("Rejected", "Near misses let in", "False words a minute")
        )
    assert (work / "exp/report.html").read_text().count("shares by sensitivity") == 2
    info = ok("smallvox", "info", work / "exp/best")
    assert "false words a minute" in info
    assert "use pretrained" in info

    model, files = Recognizer.load(work / "exp/hmm"), table(work / "data/test/wav.scp")
    for key, margin in table(work / "exp/hmm/decode_test/margins").items():
        assert (model.recognize(files[key]).label != "<unk>") == (float(margin) >= 0)


def test_each_kind_of_bad_rejection_has_its_warning(work):
    system = Recognizer.load(work / "exp/hmm").system
    fine, bad = -np.ones(20), np.ones(20)
    good = replace(system.rejection, known=bad, near_misses=fine, stray=fine, voices=np.array(9))
    assert not weaknesses(replace(system, rejection=good))
    for change, words in {
        "known": "good takes",
        "near_misses": "near misses",
        "stray": "a minute",
    }.items():
        spoiled = replace(good, **{change: -getattr(good, change)})
        (warning,) = weaknesses(replace(system, rejection=spoiled))
        assert words in warning


def test_a_higher_sensitivity_lets_more_in_by_the_same_steps_for_each_model(work):
    takes = sorted(DEMO.glob("*/*_1.flac"))
    for name in ("best", "hmm"):
        model = Recognizer.load(work / "exp" / name)
        counts = [let_in(model, takes, sensitivity=s) for s in (0, 0.3, 0.5, 0.7, 1)]
        assert counts == sorted(counts)
        assert counts[0] < counts[2] < counts[4]
        near_misses, calibration = model.system.rejection.near_misses, model.system.calibration
        before, after = ((near_misses >= calibration.least_margin(s)).mean() for s in (0.3, 0.5))
        assert 1.5 * before < after < 8 * max(before, 0.05)
    lines = ok("smallvox", "recognize", "--sensitivity", 1, work / "exp/hmm", *takes)
    assert len(takes) - lines.count("<unk>") == counts[4]
    assert let_in(Recognizer.load(work / "exp/hmm", sensitivity=1), takes) == counts[4]


def test_a_wrong_sensitivity_is_refused(work):
    assert "from 0 to 1" in fails(
        "smallvox", "recognize", "--sensitivity", 2, work / "exp/hmm", demo()
    )
    for value in (-0.1, float("nan"), "high"):
        with pytest.raises(SmallvoxError, match="from 0 to 1"):
            Recognizer.load(work / "exp/hmm", sensitivity=value)
    with pytest.raises(SmallvoxError, match="train it again"):
        Recognizer.load(ROOT / "tests/format1/gmm", sensitivity=0.9)


def test_the_bank_is_small_and_no_word_of_it_has_two_uses(work):
    assert sum(file.stat().st_size for file in BANK.iterdir()) < 5e6
    others = read_others(Recognizer.load(work / "exp/hmm").system.front_end, BANK)
    texts = np.array([text for _, text in sorted(table(BANK / "text").items())])
    spoken = others.of_kind(WORDS, TALK)
    sets = [set(texts[spoken & (others.uses == use)]) for use in Use]
    assert min(map(len, sets)) > 100
    assert sum(map(len, sets)) == len(set(texts[spoken]))


def test_background_folders_are_no_labels_and_teach_what_to_reject(tmp_path):
    folder = small_corpus(tmp_path / "c", {"five": "five", "six": "six"}, range(1, 7))
    options = "--corpus", folder, "--work-dir", tmp_path, "--models", "fsmn", "--stop-stage", 3
    options += "--set=min-updates=200", "--set=layers=2", "--set=hidden=64"
    nines = [demo("nine", voice, 2) for voice in range(1, 16)]
    ok("run.sh", *options)
    before = Recognizer.load(tmp_path / "exp/fsmn")

    for voice in range(1, 16):
        place = tmp_path / ("c/_unknown_", "c/_silence_", "extra")[voice % 3]
        place.mkdir(exist_ok=True)
        shutil.copy(demo("nine", voice), place)
    said = ok("run.sh", *options, "--background", tmp_path / "extra")
    assert "none of the labels: 15 recordings" in said
    assert not (tmp_path / "previous").exists()
    model = Recognizer.load(tmp_path / "exp/fsmn")
    assert model.labels == ["five", "six"]
    assert let_in(model, nines, sensitivity=1) < let_in(before, nines, sensitivity=1)
    assert model.recognize(samples("six", 1), 8000).label == "six"

    again = "run.sh", "--work-dir", tmp_path, "--models", "fsmn"
    assert "15 recordings" in ok(*again, "--stop-stage", 0)
    assert "stage 0" in fails(*again, "--stage", 3, "--background", folder / "_unknown_")


def test_a_background_folder_where_the_run_would_write_is_left_alone(tmp_path):
    (own := tmp_path / "data/background").mkdir(parents=True)
    shutil.copy(demo(), own)
    assert "only read" in fails("run.sh", "--work-dir", tmp_path, "--background", own)
    assert [file.name for file in own.iterdir()] == [demo().name]


@pytest.mark.parametrize("name", ["lbg", "ebcl"])
def test_the_bank_doesnt_lift_a_codebooks_threshold_above_its_own_takes(
    trained, conf, tmp_path, name
):
    options = "--config", conf / f"{name}.yaml", trained / "data/train", tmp_path
    ok("steps/train.py", *options, env=WHOLE_BANK)
    assert np.median(Recognizer.load(tmp_path).system.rejection.known) > 0


def test_a_given_threshold_rises_to_its_leeway_below_the_held_out_takes(trained):
    corpus = read_corpus(trained / "data/train")
    one_voice = replace(corpus, speakers=np.full(len(corpus.labels), "anna"))

    def median_margin(corpus, threshold):
        changes = {"threshold": threshold, "leeway": 2, "templates": 2}
        config = read_config(ROOT / "conf/dtw.yaml", "word", changes)
        return np.median(train_system(corpus, config, "word", Runner()).rejection.known)

    assert median_margin(corpus, -100) == pytest.approx(2, abs=0.05)
    assert median_margin(one_voice, -100) == pytest.approx(2.8, abs=0.05)
    assert median_margin(corpus, -0.01) < 0
