"""Every recipe in egs/, to its last stage, on the demo's takes under its own corpus's names."""

import itertools
import os
import re
import shutil

import numpy as np
import pytest
import soundfile
import soxr
from helpers import ok, samples, shortened

WORDS = ("one", "six", "zero")
KEYWORDS = ("alexa", "computer", "jarvis", "smart mirror", "snowboy", "view glass")


@pytest.fixture(scope="module")
def recipes(tmp_path_factory, conf):
    """A copy of the recipes, whose conf files train briefly."""
    ok("smallvox", "init", folder := tmp_path_factory.mktemp("recipes") / "copy")
    shutil.copytree(conf, folder / "conf", dirs_exist_ok=True)
    for path in [folder / "conf/fsmn.yaml", folder / "egs/fsdd/conf/fsmn_reference.yaml"]:
        path.write_text(shortened(path.read_text(), {"min-updates": 20, "epochs": 2}))
    for page in folder.glob("egs/*/RESULTS.md"):
        page.unlink()
    return folder / "egs"


def save(path, words, voice, take=1, rate=8000):
    """Faint noise makes each file a take of its own."""
    rng = np.random.default_rng(list(os.fsencode(path.name)))
    sound = np.concatenate([np.pad(samples(word, voice, 1 + take % 2), 400) for word in words])
    path.parent.mkdir(parents=True, exist_ok=True)
    sound = soxr.resample(sound, 8000, rate)
    soundfile.write(path, sound + rng.normal(0, 3e-4, len(sound)), rate)


def results(recipe, *options):
    ok(recipe / "run.sh", "--nj", 1, *options)
    assert "<table" in (recipe / "exp/report.html").read_text("utf-8")
    return " ".join((recipe / "RESULTS.md").read_text("utf-8").split())


def errors(page, row, total):
    return int(re.search(rf"\| {row} \|[^/]*? (\d+) / {total} ", page)[1])


def test_fsdd(recipes, tmp_path):
    for digit, voice, take in itertools.product(range(3), (1, 2), range(17)):
        save(tmp_path / f"recordings/{digit}_{'x' * voice}_{take}.wav", [WORDS[digit]], voice, take)
    (recipes / "fsdd/conf/forms.yaml").write_text("epochs: 4\nseeds: 2\n")
    page = results(recipes / "fsdd", "--corpus", tmp_path)
    assert "4 epochs; the mean of 2 seeds" in page
    assert errors(page, "Official split: takes 0-4", 30) == 0
    assert errors(page, "DFSMN", 102) < 60
    assert "| EBCL errs less than LBG" in page


def test_dspspeech(recipes, tmp_path):
    speakers = {1: 15307110252, 2: 15307110264}
    for word, voice, take in itertools.product(range(3), speakers, range(1, 9)):
        name = f"speech_data/{speakers[voice]}-{word:02}-{take:02}.wav"
        save(tmp_path / name, [WORDS[word]], voice, take, 16000)
    page = results(recipes / "dspspeech", "--corpus", tmp_path)
    assert errors(page, "Speakers pooled, 3 takes train", 30) == 0
    assert "| EBCL errs less than LBG" in page


def readers(folder, sentences):
    for voice, number in itertools.product((1, 2, 3), range(sentences)):
        name = f"train-clean-5/{voice}/7/{voice}-7-{number:04}.flac"
        save(folder / name, ["eight", "nine", "three"], voice, number, 16000)
    return folder


def test_mini_librispeech(recipes, tmp_path):
    page = results(recipes / "mini_librispeech", "--corpus", readers(tmp_path, 7))
    assert "| within noise | 0 against 0 |" in page  # three synthetic voices are easy
    assert (recipes / "mini_librispeech/figure5.png").stat().st_size > 10_000


def test_tidigits(recipes, tmp_path):
    for digit, voice, take in itertools.product(range(3), range(1, 9), (0, 1)):
        name = (
            f"{'train' if voice < 7 else 'test'}/A{'ABCDEFGHI'[voice]}/{digit + 1}{'AB'[take]}.wav"
        )
        save(tmp_path / name, [WORDS[digit]], voice, take)
    page = results(recipes / "tidigits", "--corpus", tmp_path)
    assert errors(page, "The test set", 12) <= 2


def test_yesno(recipes, tmp_path):
    for number in range(60):  # it takes no fewer
        bits = f"{4 * number + 1:08b}"
        save(tmp_path / f"{'_'.join(bits)}.wav", [WORDS[int(bit)] for bit in bits], 1, number)
    page = results(recipes / "yesno", "--corpus", tmp_path, "--models", "hmm")
    assert errors(page, "hmm", 240) == 0


def test_an4(recipes, tmp_path):
    (tmp_path / "etc").mkdir()
    for part, folder, voice in (("train", "an4", 1), ("train", "an4", 2), ("test", "an4test", 1)):
        for number, words in enumerate(itertools.permutations(WORDS)):
            key = f"an{number}-{part}{voice}-b"
            name = f"{folder}_clstk/{part}{voice}/{key}"
            save(tmp_path / f"wav/{name}.wav", words, voice, number + (part == "test"))
            for kind, line in (("fileids", name), ("transcription", f"{' '.join(words)} ({key})")):
                with open(tmp_path / f"etc/an4_{part}.{kind}", "a") as lines:
                    print(line, file=lines)
    assert errors(results(recipes / "an4", "--corpus", tmp_path, "--models", "hmm"), "hmm", 18) == 0


def test_wake_words(recipes, tmp_path):
    spoken = zip(KEYWORDS, ("one", "two", "four", "six", "seven", "zero"), strict=True)
    for (keyword, word), take in itertools.product(spoken, range(39)):  # the last 30 aren't used
        save(tmp_path / f"audio/{keyword}/{take:02}.wav", [word], 1, take)
    options = "--corpus", tmp_path / "audio", "--talk", readers(tmp_path / "talk", 1)
    page = results(recipes / "wake_words", *options, "--models", "best")
    assert "The clean test has 24 takes" in page
    assert float(re.search(r"\| Mean \| ([\d.]+)%", page)[1]) < 30
