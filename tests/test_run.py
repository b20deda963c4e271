import shutil

import numpy as np
import pytest
import soundfile
from helpers import MODELS, ROOT, edit, fails, ok, samples, small_corpus, table
from scipy.stats import binomtest

from smallvox import Recognizer
from smallvox.evaluation import markdown
from smallvox.evaluation.statistics import verdict, wilson
from smallvox.system.settings import read_config

SCRIPTS = sorted(
    str(path.relative_to(ROOT))
    for pattern in ("run.sh", "steps/*.py", "utils/*.py", "local/*.py", "egs/*/run.sh")
    for path in ROOT.glob(pattern)
)


@pytest.mark.parametrize("name", MODELS)
def test_every_model_learns_the_demo_and_is_scored(trained, name):
    out, truth = trained / "exp" / name / "decode_test", table(trained / "data/test/text")
    errors = sum(truth[key] != label for key, label in table(out / "text").items())
    assert errors < 20
    assert f"[ {errors} / 60, 0 ins, 0 del, {errors} sub ]" in (out / "wer").read_text()
    assert len(table(out / "errors.tsv")) == errors + 1
    rows = [line.split("\t")[1:] for line in (out / "confusion.tsv").read_text().splitlines()[1:]]
    assert [sum(map(int, row)) for row in rows] == [6] * 10
    page = (trained / "exp/RESULTS.md").read_text()
    assert "synthetic" in page
    assert f"|{name}|{errors}/60|" in page.replace(" ", "")


def test_the_log_has_each_iterations_likelihood(trained):
    lines = (trained / "exp/gmm/log/train.log").read_text().splitlines()
    values = [float(line.split()[-1]) for line in lines if "log-likelihood" in line]
    assert len(values) == 20
    assert values == sorted(values)


def test_every_model_tells_speakers_apart(conf, tmp_path):
    models = [name for name in MODELS if name != "dtw"]
    folder = small_corpus(
        tmp_path / "c", {w: w for w in ("one", "two", "six", "nine", "zero")}, (1, 2, 5)
    )
    options = (
        "--pattern",
        "{word}/{take}_{speaker}",
        "--task",
        "speaker",
        "--models",
        " ".join(models),
    )
    ok(
        "run.sh",
        "--corpus",
        folder,
        "--conf-dir",
        conf,
        "--work-dir",
        tmp_path,
        *options,
        "--stop-stage",
        4,
    )
    truth = table(tmp_path / "data/test/utt2spk")
    for name in models:
        answers = table(tmp_path / "exp" / name / "decode_test/text")
        assert sum(answers[key] != truth[key] for key in truth) <= 2, name
        model = Recognizer.load(tmp_path / "exp" / name)
        padded = model.recognize(np.pad(samples("four", 2), 16000), 8000, closed_set=True)
        assert padded.label == model.recognize(samples("four", 2), 8000, closed_set=True).label


def test_a_moved_work_directory_and_another_nj_give_the_same(trained, conf, tmp_path):
    ok(
        "run.sh",
        "--conf-dir",
        conf,
        "--work-dir",
        tmp_path / "a",
        "--models",
        "gmm best",
        "--nj=5",
        "--stop-stage=3",
    )
    moved = shutil.move(tmp_path / "a", tmp_path / "b")
    ok(
        "run.sh",
        "--conf-dir",
        conf,
        "--work-dir",
        "b",
        "--models",
        "gmm best",
        "--nj",
        1,
        "--stage",
        4,
        cwd=tmp_path,
    )
    for name in ("gmm", "best"):
        assert table(moved / "exp" / name / "decode_test/text") == table(
            trained / "exp" / name / "decode_test/text"
        )
    assert str(tmp_path) not in (moved / "exp/best/model.yaml").read_text()


def test_decoding_reads_no_labels_and_can_score_parts(copy):
    for name in ("text", "utt2spk", "spk2utt"):
        (copy / "data/test" / name).unlink()
    ok("steps/decode.py", "exp/smq", "data/test", "again", cwd=copy)
    ok("steps/decode.py", "--parts", "3", "exp/smq", "data/test", "high", cwd=copy)
    assert (
        table(copy / "again/text")
        == table(copy / "exp/smq/decode_test/text")
        != table(copy / "high/text")
    )


@pytest.mark.parametrize(
    ("file", "old", "new", "stage", "rerun"),
    [
        ("conf/mfcc.yaml", "low-freq: 20", "low-freq: 60", 3, 1),
        ("conf/vad.yaml", "margin: 0.05", "margin: 0.1", 3, 2),
        ("conf/gmm.yaml", "seed: 0", "seed: 1", 4, 3),
        ("data/train/text", " one", " two", 4, 3),
        ("data/test/wav.scp", "synth05_1.flac", "synth05_2.flac", 4, 1),
        ("data/test/text", " one", " two", 6, 5),
    ],
)
def test_stale_outputs_are_refused_with_the_stage_to_rerun(
    copy, conf, file, old, new, stage, rerun
):
    options = (
        "--conf-dir",
        shutil.copytree(conf, copy / "conf"),
        "--work-dir",
        copy,
        "--models",
        "gmm",
    )
    edit(copy / file, old, new)
    assert f"stage {rerun}" in fails("run.sh", *options, "--stage", stage)
    ok("run.sh", *options, "--stage", rerun)


def test_a_changed_corpus_is_noticed(tmp_path):
    options = "--work-dir", tmp_path, "--models", "gmm"
    ok("run.sh", *options, "--corpus", small_corpus(tmp_path / "c"), "--stop-stage", 2)
    soundfile.write(tmp_path / "c/one/1_1.wav", samples("one", 9), 8000)
    assert "stage 1" in fails("run.sh", *options, "--stage", 3)
    soundfile.write(tmp_path / "c/one/new.wav", samples("one", 9), 8000)
    assert "stage 0" in fails("run.sh", *options, "--stage", 3)


def test_old_and_new_are_never_mixed(copy):
    (copy / "mfcc.conf").write_text("--num-ceps=20\n")
    ok("steps/make_mfcc.py", "--config", "mfcc.conf", "data/test", cwd=copy)
    assert "stage 2" in fails("steps/decode.py", "exp/gmm", "data/test", "out", cwd=copy)
    ok("steps/compute_vad.py", "data/test", cwd=copy)
    assert "num-ceps 40 -> 20" in fails("steps/decode.py", "exp/gmm", "data/test", "out", cwd=copy)
    assert "stage 4" in fails("steps/score.py", "data/test", "exp/gmm/decode_test", cwd=copy)


def test_a_step_takes_several_directories_and_each_log_keeps_to_its_own(tmp_path):
    for name, rate in (("first", 8000), ("second", 16000)):
        (tmp_path / name).mkdir()
        soundfile.write(tmp_path / name / "a.wav", samples(), rate)
        (tmp_path / name / "wav.scp").write_text("a a.wav\n")
    assert ok("steps/make_mfcc.py", "first", "second", cwd=tmp_path).count("at 8000 Hz") == 2
    ok("steps/compute_vad.py", "first", "second", cwd=tmp_path)
    for name in ("first", "second"):
        _, line = (tmp_path / name / "log/compute_vad.log").read_text().splitlines()
        assert line.startswith(f"{name}: ")


def test_untidy_conf_files_mean_the_same(tmp_path):
    text = (ROOT / "conf/gmm.yaml").read_text().replace(": ", ":\xa0", 2).replace("\n  ", "\n\t")
    (tmp_path / "c.yaml").write_text("\ufeff" + text.strip().replace("\n", " \r\n\r\n"), "utf-8")
    assert read_config(tmp_path / "c.yaml", "speaker") == read_config(
        ROOT / "conf/gmm.yaml", "speaker"
    )


def test_a_copied_conf_file_is_a_new_experiment(copy, conf):
    shutil.copytree(conf, copy / "conf")
    edit(
        shutil.copy(conf / "gmm.yaml", copy / "conf/mine.yaml"),
        "variance-floor: 0.05",
        "variance-floor: 1e-3",
    )
    said = ok(
        "run.sh", "--conf-dir", copy / "conf", "--work-dir", copy, "--models", "mine", "--stage", 3
    )
    assert "| mine " in said
    assert "| gmm " in said
    assert "variance-floor: 0.001" in (copy / "exp/mine/model.yaml").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("family: gmm\ncomponets: 4", "did you mean components?"),
        ("family: gmm\nseed: 1\nseed: 2", "line 3: seed is set twice"),
        ("family: gmm\ncomponents: 0", "components must be from 1"),
        ("family: gmm\ncomponents: 2.5", "whole number"),
        ("family: gmm\nspeaker: {features: {cmvn: meen}}", "did you mean mean?"),
        ("family: gnm", "did you mean gmm?"),
        ("family: !!python/object/apply:os.getcwd []", "family"),
        ("family: [gmm", "line"),
    ],
)
def test_bad_conf_files(trained, tmp_path, text, message):
    (tmp_path / "bad.yaml").write_text(text)
    said = fails(
        "steps/train.py",
        "--config",
        tmp_path / "bad.yaml",
        trained / "data/train",
        tmp_path / "exp",
    )
    assert "bad.yaml" in said
    assert message in said


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--stag", "3"], "did you mean --stage?"),
        (["--corpus"], "needs a value"),
        (["--corpus", "--nj", "2"], "needs a value"),
        (["--stage", "a[$(touch ran)]"], "number"),
        (["--models", "$(touch ran)"], "no model"),
        (["--corpus", "`touch ran`"], "no such folder"),
        (["--PATH", "x"], "unknown option"),
        (["--models", "gnm"], "did you mean gmm?"),
        (["--task", "words"], "--task"),
        (["--train-dir", "x"], "--test-dir"),
        (["--stage", "3"], "stage 0"),
    ],
)
def test_bad_options_are_named_and_never_evaluated(tmp_path, options, message):
    assert message in fails("run.sh", "--work-dir", tmp_path, *options, cwd=tmp_path)
    assert not (tmp_path / "ran").exists()


def test_a_step_suggests_the_nearest_option():
    assert "did you mean --config?" in fails("steps/make_mfcc.py", "--confg", "x", "data")


@pytest.mark.parametrize("script", SCRIPTS)
def test_help(script):
    assert "options:" in ok(script, "--help").lower()


def test_the_interval_and_the_paired_test_give_textbook_values():
    assert wilson(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)  # Newcombe, 1998
    ours = np.repeat([False, True, True, False], [9, 1, 5, 20])
    theirs = np.repeat([True, False, True, False], [9, 1, 5, 20])
    assert verdict(ours, theirs) == ("reproduced", pytest.approx(2 * 11 / 1024))
    assert verdict(theirs, ours)[0] == "not reproduced"
    assert verdict(ours, ours) == ("within noise", 1)


def test_the_interval_and_the_paired_test_equal_scipys():
    for total in (1, 2, 7, 40):
        for right in range(total + 1):
            theirs, ours = binomtest(right, total), np.arange(total) < right
            assert wilson(right, total) == pytest.approx(theirs.proportion_ci(method="wilson"))
            assert verdict(ours, ~ours)[1] == pytest.approx(theirs.pvalue)


def test_markdown_cells_stay_text():
    assert markdown.text("<b>|*$x$ a_b _c_") == r"&lt;b&gt;\|\*\$x\$ a_b \_c\_"
