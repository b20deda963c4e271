"""Nothing is lost or mixed: a work directory's source, stale outputs and locks."""

import os
import shutil
import tracemalloc

import kaldiio
import numpy as np
import pytest
import soundfile
import soxr
from helpers import ROOT, edit, fails, ok, samples, small_corpus, snapshot, table

from smallvox import Recognizer
from smallvox.files import digest, locked
from smallvox.pipeline.fingerprints import of_file
from smallvox.system import store

WORDS = {"one": "yes", "six": "no"}


def run(work, *options, how=ok, **more):
    return how("run.sh", "--models", "gmm", "--nj", 1, "--work-dir", work, *options, **more)


def labels(model):
    return set(Recognizer.load(model).labels)


@pytest.fixture(scope="module")
def deployed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deployed")
    corpus = small_corpus(folder / "words", WORDS)
    source = "--corpus", corpus, "--pattern", "{word}/{take}_{speaker}"
    run(folder / "work", *source, "--stop-stage", 3)
    assert "stale" not in run(folder / "work", "--stage", 7, "--deploy", "gmm")
    return folder / "work"


@pytest.fixture
def work(deployed, tmp_path):
    return shutil.copytree(deployed, tmp_path / "work")


def test_the_source_is_remembered_and_more_takes_leave_the_deployed_model_stale(tmp_path):
    corpus, work = small_corpus(tmp_path / "people", WORDS), tmp_path / "work"
    source = "--corpus", corpus, "--pattern", "{word}/{take}_{speaker}", "--task", "speaker"
    run(work, *source, "--stop-stage", 2)
    run(work, "--stage", 7, "--task", "speaker", "--deploy", "gmm")
    small_corpus(corpus, {"two": "maybe"}, voices=(4,))
    shutil.copy(corpus / "maybe/1_4.wav", corpus / "maybe/3_4.wav")
    said = run(work, "--stop-stage", 3)
    assert f"source again: --task speaker --corpus {corpus}" in said
    assert labels(work / "exp/gmm") == {"1", "2", "3", "4"}
    assert "gmm_all is stale; add --deploy gmm" in said
    assert labels(work / "exp/gmm_all") == {"1", "2", "3"}


def test_another_source_sets_the_models_and_edits_aside(work, tmp_path):
    edit(work / "data/train/text", " yes", " aye")
    before = snapshot(work / "exp/gmm_all"), snapshot(work / "data/train")
    assert "no such folder" in run(work, "--corpus", tmp_path / "typo", how=fails)
    assert not (work / "previous").exists()
    said = run(work, "--corpus", small_corpus(tmp_path / "other"), "--stop-stage", 0)
    aside = work / "previous/1"
    assert str(aside) in said
    assert (snapshot(aside / "exp/gmm_all"), snapshot(aside / "data/train")) == before
    assert labels(aside / "exp/gmm") == {"yes", "no"}
    assert set(table(work / "data/train/text").values()) == {"one", "six", "zero"}


def test_stage_0_keeps_edited_tables_and_only_those(work):
    edit(work / "data/train/text", " yes", " aye")
    edited = (work / "data/train/text").read_text()
    assert str(work / "data/train/.backup/1") in run(work, "--stop-stage", 0)
    assert (work / "data/train/.backup/1/text").read_text() == edited
    assert not (work / "data/test/.backup").exists()
    assert not (work / "previous").exists()


def test_a_given_data_all_is_not_overwritten(work, deployed):
    before = snapshot(work)
    given = "--train-dir", work / "data/all", "--test-dir", deployed / "data/test"
    assert "only read" in run(work, *given, "--deploy", "gmm", how=fails)
    assert snapshot(work) == before


def test_a_kaldi_recipes_folder_is_left_alone(work, deployed):
    for name in ("train", "test"):
        (work / "data" / name / "origin.yaml").unlink()
    corpus = "--corpus", deployed.parent / "words"
    assert "wasn't made from" in run(work, "--stage", 1, *corpus, how=fails)
    (work / "exp/RESULTS.md").write_text("mine")
    assert "RESULTS.md: smallvox didn't make it" in run(work, "--stage", 1, how=fails)


def test_replaced_features_are_not_taken_as_ours(work):
    data = work / "data/train"
    doubled = {key: 2 * value for key, value in kaldiio.load_scp(str(data / "feats.scp")).items()}
    kaldiio.save_ark(str(work / "mine.ark"), doubled, scp=str(data / "feats.scp"))
    mine = (data / "feats.scp").read_text()
    assert "rerun from stage 1" in run(work, "--stage", 3, how=fails)
    ok("steps/make_mfcc.py", "--nj", 1, data)
    assert (data / "feats.scp.old").read_text() == mine


def test_a_fixed_rate_set_back_to_0_is_a_change(work):
    conf = shutil.copytree(ROOT / "conf", work / "conf")
    edit(conf / "mfcc.yaml", "sample-frequency: 0", "sample-frequency: 6000")
    run(work, "--conf-dir", conf, "--stage", 1, "--stop-stage", 1)
    assert "6000 -> 0); rerun from stage 1" in run(work, "--stage", 2, how=fails)


def test_one_slow_recording_does_not_set_the_rate(tmp_path):
    for name, rate in {"a": 16000, "b": 44100, "phone": 8000}.items():
        soundfile.write(tmp_path / f"{name}.wav", soxr.resample(samples(), 8000, rate), rate)
    (tmp_path / "wav.scp").write_text("a a.wav\nb b.wav\nphone phone.wav\n")
    said = ok("steps/make_mfcc.py", "--nj", 1, tmp_path)
    assert "at 16000 Hz" in said
    assert "phone.wav (8000 Hz)" in said
    assert "b.wav" not in said


def test_stage_1_reads_the_channel_that_a_kaldi_conf_names(tmp_path):
    left, right = samples("one")[:3000], samples("six")[:3000]
    soundfile.write(tmp_path / "both.wav", np.stack([left, right], axis=1), 8000)
    soundfile.write(tmp_path / "left.wav", left, 8000)
    (tmp_path / "wav.scp").write_text("both both.wav\nleft left.wav\n")
    (tmp_path / "mfcc.conf").write_text("--channel=0\n")
    ok("steps/make_mfcc.py", "--nj", 1, "--config", tmp_path / "mfcc.conf", tmp_path)
    features = kaldiio.load_scp(str(tmp_path / "feats.scp"))
    assert features["both"] == pytest.approx(features["left"], abs=1e-3)


def test_decoding_finds_the_models_own_endpoints(work):
    def scores(name):
        ok("steps/decode.py", "--nj", 1, "exp/gmm", "data/test", name, cwd=work)
        return np.loadtxt(work / name / "scores.tsv", skiprows=1, usecols=(1, 2))

    expected = pytest.approx(scores("stored"), abs=1e-3)
    (work / "vad.yaml").write_text("enabled: false\n")
    ok("steps/compute_vad.py", "--nj", 1, "--config", "vad.yaml", "data/test", cwd=work)
    assert scores("other") == expected
    (work / "data/test/vad.scp").unlink()
    assert scores("none") == expected


def test_a_model_retrained_while_it_loads_is_the_new_one(tmp_path, monkeypatch):
    old, new = (store.load(ROOT / "tests/format1" / name) for name in ("gmm", "codebook"))
    store.save(old.system, old.history, tmp_path)
    read_bytes = store.read_bytes

    def retrain_first(*args):
        monkeypatch.undo()
        store.save(new.system, new.history, tmp_path)
        return read_bytes(*args)

    monkeypatch.setattr(store, "read_bytes", retrain_first)
    assert store.load(tmp_path).system.config == new.system.config


def test_a_refused_step_keeps_the_first_ones_log(work):
    before = (work / "exp/gmm/log/train.log").read_text()
    with locked(work / "exp/gmm"):
        command = "steps/train.py", "--config", ROOT / "conf/gmm.yaml", "data/train", "exp/gmm"
        assert "another step" in fails(*command, cwd=work)
    assert (work / "exp/gmm/log/train.log").read_text() == before


def test_a_filesystem_without_flock(work, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import errno, fcntl\n"
        "def flock(file, how):\n"
        "    raise OSError(errno.ENOLCK, 'No locks available')\n"
        "fcntl.flock = flock\n"
    )
    run(work, "--stage", 4, "--stop-stage", 4, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert table(work / "exp/gmm/decode_test/text") == table(work / "data/test/text")


def test_a_recipe_does_not_publish_old_tables(deployed, tmp_path):
    (tmp_path / "exp").mkdir()
    for name in ("gmm", "codebooks", "fsmn"):
        (tmp_path / f"exp/{name}.md").write_text("old")
    for name in ("all", "overlap_218", "overlap_128", "paper_endpoints"):
        shutil.copytree(deployed / "data/train", tmp_path / "data" / name)
    said = fails("egs/fsdd/run.sh", "--stage", 6, "--work-dir", tmp_path)
    assert "mfcc_218.yaml changed" in said
    assert "--stage 1" in said

    recipe = tmp_path / "egs/fsdd/local/tables.py"
    for name in ("conf", "egs/fsdd/local", "egs/fsdd/conf"):
        shutil.copytree(ROOT / name, tmp_path / name)
    for name in ("train", "test"):
        shutil.copytree(deployed / "data" / name, tmp_path / "data" / name)
    options = {"env": os.environ | {"PYTHONPATH": str(ROOT)}}
    ok(recipe, "--nj", 1, "gmm", tmp_path, **options)
    assert "codebooks.md: is missing, or has no" in fails(recipe, "results", tmp_path, **options)
    edit(tmp_path / "conf/gmm.yaml", "seed: 0", "seed: 1")
    assert "gmm.yaml changed; rerun from stage 3" in fails(recipe, "results", tmp_path, **options)
    assert not (tmp_path / "RESULTS.md").exists()


def test_a_large_output_is_fingerprinted_without_being_held(tmp_path):
    content = np.random.default_rng(0).bytes(8 << 20)
    (tmp_path / "scores.tsv").write_bytes(content)
    tracemalloc.start()
    found, (_, peak) = of_file(tmp_path / "scores.tsv"), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert found == digest(content)
    assert peak < len(content) / 8
