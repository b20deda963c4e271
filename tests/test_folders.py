import os
import shutil
import unicodedata
from html.parser import HTMLParser

import numpy as np
import pytest
import soundfile
import soxr
from helpers import corpus, demo, fails, joined, ok, samples, small_corpus, table

from smallvox import Recognizer, SmallvoxError
from smallvox.data.pattern import Pattern

LABELS = ["七", "zéro", "no", "on", "08", "null", "turn left", "<b>$x|y$", "سبعة", 'it\'s [1], "a"']
WORDS = "zero one two three four five six seven eight nine".split()


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.texts, self.tags = [], []
        self.feed(text)

    def handle_data(self, data):
        self.texts.append(data)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))


def test_labels_stay_text_everywhere(tmp_path):
    folder = small_corpus(tmp_path / "语料, [JOB] 'a'", dict(zip(WORDS, LABELS, strict=True)))
    (folder / unicodedata.normalize("NFD", "zéro")).mkdir()
    soundfile.write(
        folder / unicodedata.normalize("NFD", "zéro") / "0 a.WAV",
        soxr.resample(samples("one", 4), 8000, 22050),
        22050,
    )
    shutil.copy(demo("five"), folder / LABELS[7] / "9.flac")  # an error, for the report to show
    for clutter in (".DS_Store", "no/._1_1.wav", "no/notes.txt"):
        (folder / clutter).write_text("not audio")
    plain = os.environ | {"LC_ALL": "C"}
    ok("run.sh", "--corpus", folder, "--work-dir", tmp_path / "w 1", "--models", "gmm", env=plain)

    exp = tmp_path / "w 1/exp"
    assert Recognizer.load(exp / "gmm").labels == sorted(LABELS)
    assert set(table(exp / "gmm/decode_test/text").values()) <= set(LABELS)
    said = ok(
        "smallvox", "recognize", "--closed-set", exp / "gmm", folder / "七/1_1.wav", env=plain
    )
    assert said.split("\t")[:2] == [str(folder / "七/1_1.wav"), "七"]
    page = Page((exp / "report.html").read_text("utf-8"))
    assert set(LABELS) <= set(page.texts)
    links = [
        value for _, attrs in page.tags for name, value in attrs.items() if name in ("src", "href")
    ]
    assert {link[:14] for link in links} == {"data:image/png", "data:audio/wav"}


def test_ids_sort_as_kaldi_requires(tmp_path):
    names = ["s1", "s10", "s1-a", "s1 a", "s1+", "S2"]
    for number, speaker in enumerate(names, 1):
        for take, word in enumerate(("one", "two", "six")):
            (tmp_path / "c" / speaker).mkdir(parents=True, exist_ok=True)
            shutil.copy(demo(word, number), tmp_path / "c" / speaker / f"{take}.flac")
    ok(
        "run.sh",
        "--corpus",
        tmp_path / "c",
        "--task",
        "speaker",
        "--work-dir",
        tmp_path,
        "--models=gmm",
        "--set=cohort=0",
    )
    train, plain = tmp_path / "data/train", os.environ | {"LC_ALL": "C"}
    for name in ("wav.scp", "text", "utt2spk", "spk2utt", "feats.scp", "vad.scp"):
        ok("sort", "-c", "-u", "-k1,1", train / name, env=plain)
    ok("sort", "-c", "-k2", train / "utt2spk", env=plain)
    expanded = [
        (key, speaker) for speaker, keys in table(train / "spk2utt").items() for key in keys.split()
    ]
    assert expanded == list(table(train / "utt2spk").items())
    assert Recognizer.load(tmp_path / "exp/gmm").labels == sorted(names)


@pytest.mark.parametrize(
    ("pattern", "path", "fields"),
    [
        ("{word}_{speaker}_{take}", "a/7_anna_12", ["7", "anna", "12"]),
        ("{word}_{take}.wav", "turn_left_3", ["turn_left", "3"]),
        ("{word}/{speaker}_NO_{take}", "x/one/0001_NO_02", ["one", "0001", "02"]),
        ("{speaker}/{speaker}-{word}-{take}", "15/15-00-01", ["15", "00", "01"]),
        ("{word}{take}", "yes12", ["yes", "12"]),
        ("{word}/{speaker}_*", "go/ab12_nohash_0", ["go", "ab12"]),
        ("(a) {word}", "(a) [b]", ["[b]"]),
    ],
)
def test_patterns(pattern, path, fields):
    assert list(Pattern(pattern).match(path).values()) == fields


def test_an_ambiguous_name_is_not_guessed():
    with pytest.raises(SmallvoxError, match=r"turn_left.*separator"):
        Pattern("{word}_{speaker}_{take}").match("turn_left_bob_1")


def test_folders_that_make_no_sense_get_an_example(tmp_path):
    def prepare(*options):
        return fails(
            "local/prepare_data.py", "--corpus", tmp_path / "c", *options, tmp_path / "data"
        )

    assert "no such folder" in prepare()
    (tmp_path / "c").mkdir()
    assert "no audio files" in prepare()
    for name in ("a_1.flac", "b_1.flac"):
        shutil.copy(demo(), tmp_path / "c" / name)
    assert "--pattern '{word}_{speaker}_{take}'" in prepare()
    assert "did you mean word" in prepare("--pattern", "{wrd}_{take}")
    assert "only one recording" in prepare("--pattern", "{word}_{take}")
    (tmp_path / "c/a_2.m4a").write_text("x" * 99)
    (tmp_path / "c/b_2.wav").touch()
    assert "2 problems" in prepare("--pattern", "{word}_{take}")


def test_one_long_file_a_word_and_a_model_on_all_of_it(tmp_path):
    rng = np.random.default_rng(0)
    (tmp_path / "c").mkdir()
    for count, word in enumerate(("one", "six", "eight"), 6):
        signal, _ = joined([samples(word, 1 + n // 2, 1 + n % 2) for n in range(count)], rng, 1e-3)
        soundfile.write(tmp_path / "c" / f"{word}.wav", signal, 8000)
    options = "--split-takes", "--models", "gmm", "--deploy", "gmm"
    said = ok("run.sh", "--corpus", tmp_path / "c", "--work-dir", tmp_path, *options)
    assert all(line in said for line in ("6 takes of one", "7 takes of six", "8 takes of eight"))
    assert len(table(tmp_path / "data/all/segments")) == 21
    assert "21 utterances" in ok("smallvox", "info", tmp_path / "exp/gmm_all")


@pytest.mark.parametrize(
    ("name", "pattern", "split", "most"),
    [
        ("arabic_digits", "{word}/{speaker}_NO_{take}", "who are not in training", 10),
        ("dspspeech", "{speaker}-{word}-{take}", "the last takes", 10),
    ],
)
def test_real_corpora_need_only_a_pattern(tmp_path, name, pattern, split, most):
    said = ok(
        "run.sh",
        "--corpus",
        corpus(name),
        "--pattern",
        pattern,
        "--work-dir",
        tmp_path,
        "--models=gmm",
        "--set=held-out=0",
        "--stop-stage=5",
    )
    assert split in said
    assert float((tmp_path / "exp/gmm/decode_test/wer").read_text().split()[1]) < most
