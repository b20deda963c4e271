"""--set, --sweep and --folds."""

import csv
import re

import numpy as np
import pytest
from helpers import ROOT, fails, ok, small_corpus, table
from hypothesis import given
from hypothesis import strategies as st

from smallvox import Recognizer, SmallvoxError
from smallvox.pipeline.changes import parse_changes, setups

CONF = ROOT / "conf"
WORDS = {word: word for word in ("one", "five", "nine", "seven")}
SWEEP = "--sweep", "components=1,3", "--sweep", "num-mel-bins=14,23", "--set", "num-ceps=13"


def rows(work):
    with open(work / "exp/sweep/results.tsv") as lines:
        return list(csv.DictReader(lines, delimiter="\t"))


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    work = tmp_path_factory.mktemp("sweep")
    source = "--corpus", small_corpus(work / "c", WORDS, range(1, 7))
    options = "--pattern", "{word}/{take}_{speaker}", "--work-dir", work, "--models", "gmm"
    said = ok("run.sh", *source, *options, "--folds", 2, *SWEEP)
    assert "2 folds of whole speakers" in said
    return work


def test_each_combination_has_a_pooled_row_and_a_point(work):
    for page in ("RESULTS.md", "report.html"):
        assert len(re.findall(r"\d+ / 48", (work / "exp" / page).read_text())) == 4
    assert (work / "exp/sweep.png").read_bytes().startswith(b"\x89PNG")
    assert [row["p"] for row in rows(work)].count("best") == 1
    assert len(list((work / "data/sweep").iterdir())) == 2  # and not one a combination


def test_a_pooled_row_equals_the_separate_runs(work, tmp_path):
    ok("utils/combine_data_dirs.py", tmp_path / "all", work / "data/train", work / "data/test")
    ok("utils/split_data_dir.py", "--folds", 2, "--by-speaker", tmp_path / "all", tmp_path)
    errors, changes = 0, ("components=1", "mfcc.num-mel-bins=14", "num_ceps=13", "held-out=0")
    for fold in (tmp_path / "1", tmp_path / "2"):
        sides = "--train-dir", fold / "train", "--test-dir", fold / "test"
        options = "--work-dir", fold / "work", "--models", "gmm", "--stop-stage", 5
        ok("run.sh", *sides, *options, *(f"--set={change}" for change in changes))
        errors += len(table(fold / "work/exp/gmm/decode_test/errors.tsv")) - 1
    assert rows(work)[0]["errors"] == f"{errors} / 48"
    assert len({row["errors"] for row in rows(work)}) > 1
    system = Recognizer.load(fold / "work/exp/gmm").system
    assert system.front_end.source.config.num_mel_bins == 14
    assert "stage 1" in fails("run.sh", *options, "--stage", 4)  # without the changes


def test_a_rerun_does_only_what_is_missing(work):
    def times():
        kept = [*(work / "exp/sweep").glob(".*/*.npz"), *work.glob("data/sweep/*/*/feats.scp")]
        return {path: path.stat().st_mtime_ns for path in kept}

    before, expected = times(), rows(work)
    (lost := min(path for path in before if path.suffix == ".npz")).unlink()
    ok(
        "run.sh",
        "--work-dir",
        work,
        "--models",
        "gmm",
        "--folds",
        2,
        *SWEEP,
        "--stage",
        3,
        "--nj",
        1,
    )
    assert [path for path, time in times().items() if before[path] != time] == [lost]
    assert [row["errors"] for row in rows(work)] == [row["errors"] for row in expected]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--sweep", "componnets=1,2"], "did you mean components?"),
        (["--set", "deltas=1"], "did you mean features.deltas?"),
        (["--sweep", "components=1,0"], "components=0: components must be from 1"),
        (["--set", "components=1,2"], "use --sweep"),
        (["--set", "seed=1", "--sweep", "seed=2,3"], "twice"),
        (["--sweep", "seed=$(touch x),`touch x`"], "seed"),
        (["--folds", "1"], "from 2"),
        (["--sweep", "seed=1,2", "--deploy", "gmm"], "--set"),
    ],
)
def test_a_wrong_change_is_refused_before_any_work(tmp_path, options, words):
    assert words in fails("run.sh", "--work-dir", "w", "--models", "gmm", *options, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_key_changes_the_models_and_members_that_have_it():
    found = setups(
        CONF, ["gmm", "smq", "best"], "word", ["members.2.features.deltas=1"], ["splits=[4,8],[6]"]
    )
    assert list(map(str, found)) == ["gmm", "smq splits=[4,8]", "smq splits=[6]", "best"]
    assert found[1].confs["model"]["splits"] == ["4", "8"]
    members = found[3].confs["model"]["members"]
    assert [member["features"].get("deltas") for member in members[:2]] == [None, "1"]
    (voices,) = setups(CONF, ["gmm"], "speaker", ["components=7"], [])
    assert voices.confs["model"]["components"] == "7"  # and not the speaker section's
    with pytest.raises(SmallvoxError, match="at most"):
        setups(CONF, ["gmm"], "word", [], ["seed=" + ",".join(map(str, np.arange(1001)))])


NUMBERS = st.integers(0, 99).map(str)
VALUES = NUMBERS | st.lists(NUMBERS, max_size=3).map(lambda items: f"[{', '.join(items)}]")


@given(st.lists(VALUES, min_size=1, unique=True))
def test_values_come_back_as_they_were_listed(values):
    assert [change.value for change in parse_changes("a.b=" + ",".join(values))] == values


@given(
    st.sampled_from(["", "seed=", "splits=", "features.cmvn=", "vad.high="]),
    st.text("01,[]{}:=&*#' \n-a"),
)
def test_any_change_is_taken_or_refused(start, rest):
    try:
        found = setups(CONF, ["lbg"], "word", [], [start + rest])
    except SmallvoxError as error:
        assert str(error)
    else:
        assert len(found) == len(parse_changes(start + rest))


def test_strings_and_voices_have_folds_too(work, conf, tmp_path):
    options = "--corpus", work / "c", "--pattern", "{word}/{take}_{speaker}", "--conf-dir", conf
    for task, model in (("connected", "hmm"), ("speaker", "lbg")):
        ok(
            "run.sh",
            *options,
            "--work-dir",
            tmp_path,
            "--task",
            task,
            "--models",
            model,
            "--folds",
            2,
        )
        (row,) = rows(tmp_path)
        errors, total = map(int, row.get("errors", row.get("word errors")).split(" / "))
        assert errors < 0.7 * total == 0.7 * 48
