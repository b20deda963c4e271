import pickle
import shutil
import struct

import kaldiio
import numpy as np
import pytest
import soundfile
from helpers import demo, fails, joined, ok, samples, small_corpus, snapshot, table

from smallvox.data.datadir import DataDir


def run(work, *options, how=ok, **more):
    return how("run.sh", "--models", "gmm", "--stop-stage", 5, "--work-dir", work, *options, **more)


def scores(work):
    rows = table(work / "exp/gmm/decode_test/scores.tsv")
    labels = rows.pop("utterance").split()
    pairs = ((key, zip(labels, row.split(), strict=True)) for key, row in rows.items())
    return {(key, label): float(score) for key, row in pairs for label, score in row}


def same_scores(work, other):
    """Another --nj or order changes the batches, and so the rounding of the last digit."""
    return scores(work) == pytest.approx(scores(other), abs=2e-4)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    work = tmp_path_factory.mktemp("clean")
    run(work, "--corpus", small_corpus(work / "corpus"), "--pattern", "{word}/{take}_{speaker}")
    return work


@pytest.fixture
def given(clean, tmp_path):
    """Bare data directories, as a Kaldi user has them, and the options that name them."""
    for name in ("train", "test"):
        (tmp_path / name).mkdir()
        for file in ("wav.scp", "text", "utt2spk"):
            shutil.copy(clean / "data" / name / file, tmp_path / name)
    return "--train-dir", tmp_path / "train", "--test-dir", tmp_path / "test"


def test_untidy_tables_and_relative_paths_give_the_same_and_stay_untouched(clean, given, tmp_path):
    shutil.copytree(clean / "corpus", tmp_path / "corpus")
    for path in tmp_path.glob("t*/*"):
        lines = path.read_text().replace(f"{clean}/", "").splitlines()[::-1]
        text = "\ufeff" + "  \r\n\r\n".join(line.replace(" ", "\t", 1) for line in lines)
        path.write_text(text, "utf-8", newline="")
    before = snapshot(tmp_path)
    run(tmp_path / "work", *given, "--nj", 7, cwd="/")
    assert same_scores(tmp_path / "work", clean)
    assert before.items() <= snapshot(tmp_path).items()
    assert len(list(tmp_path.glob("t*/*"))) == 6


@pytest.mark.parametrize("form", ["plain", "double", "text", "compressed"])
def test_features_and_labels_are_enough(clean, given, tmp_path, form):
    for name in ("train", "test"):
        (tmp_path / name / "wav.scp").unlink()
        (tmp_path / name / "utt2spk").unlink()
        features = kaldiio.load_scp(str(clean / "data" / name / "feats.scp"))
        kaldiio.save_ark(
            str(tmp_path / name / "feats.ark"),
            {k: v[:, :13].astype(float if form == "double" else "f4") for k, v in features.items()},
            scp=str(tmp_path / name / "feats.scp"),
            text=form == "text",
            compression_method=2 if form == "compressed" else None,
        )
    assert "using all 13 columns" in run(tmp_path / "work", *given)
    assert table(tmp_path / "work/exp/gmm/decode_test/text") == table(tmp_path / "test/text")
    assert "can't take audio" in fails("smallvox", "recognize", tmp_path / "work/exp/gmm", demo())


def test_segments_give_the_same_as_separate_files(clean, given, tmp_path):
    test = tmp_path / "test"
    parts = {key: soundfile.read(path)[0] for key, path in table(test / "wav.scp").items()}
    soundfile.write(tmp_path / "long.flac", np.concatenate(list(parts.values())), 8000)
    edges = np.cumsum([0, *map(len, parts.values())]) / 8000
    (test / "wav.scp").write_text(f"all {tmp_path}/long.flac\n")
    (test / "segments").write_text(
        "".join(f"{k} all {edges[n]} {edges[n + 1]}\n" for n, k in enumerate(parts))
    )
    run(tmp_path / "work", *given)
    assert same_scores(tmp_path / "work", clean)


def test_validation_lists_every_problem_and_fixing_keeps_a_backup(given, tmp_path):
    train = tmp_path / "train"
    paths = table(train / "wav.scp")
    keys = list(paths)
    (train / "wav.scp").write_text(
        "".join(f"{k} {p}\n" for k, p in (paths | {keys[0]: "gone.wav"}).items())
    )
    (train / "segments").write_text(
        "".join(f"{k} {k} 0 {99 if k == keys[1] else -1}\n" for k in keys)
    )
    lines = (train / "text").read_text().splitlines(keepends=True)
    (train / "text").write_text("".join([*lines[:2], *lines[3:], lines[4], "stray one\n"]))
    before = snapshot(train)
    said = fails("utils/validate_data_dir.py", train)
    for problem in (
        "gone.wav",
        "0-99 s is outside",
        f"no line for {keys[2]}",
        f"{keys[4]} is repeated",
        "stray",
    ):
        assert problem in said
    assert "5 entries dropped" in ok("utils/fix_data_dir.py", train)
    assert list(table(train / "text")) == keys[3:]
    assert all(
        (train / ".backup/1" / path.name).read_bytes() == data for path, data in before.items()
    )
    ok("utils/validate_data_dir.py", train)


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_a_table_that_is_not_utf8(given, tmp_path, encoding):
    (tmp_path / "train/text").write_text("a 七\n", encoding)
    assert "text, line 1: not UTF-8" in run(tmp_path / "work", *given, how=fails)


def test_commands_run_only_when_allowed_and_their_failure_shows(clean, given, tmp_path):
    scp, mark = tmp_path / "test/wav.scp", tmp_path / "ran"
    scp.write_text("".join(f"{k} touch {mark}; cat {p} |\n" for k, p in table(scp).items()))
    assert "--allow-pipes" in run(tmp_path / "work", *given, how=fails)
    assert "--allow-pipes" in fails("steps/make_mfcc.py", tmp_path / "test")
    assert not mark.exists()
    run(tmp_path / "work", *given, "--allow-pipes")
    assert same_scores(tmp_path / "work", clean)
    scp.write_text(scp.read_text().replace("cat ", "echo no tape >&2; exit 3; cat "))
    assert "status 3: no tape" in run(tmp_path / "work", *given, "--allow-pipes", how=fails)


class Bomb:
    def __init__(self, mark):
        self.mark = str(mark)

    def __reduce__(self):
        return open, (self.mark, "w")


def test_hostile_archives_are_refused_unopened(tmp_path):
    entries = {
        "pickle": b"PKL" + pickle.dumps(Bomb(tmp_path / "ran")),
        "huge": b"\0BFM " + struct.pack("<bibi", 4, 2**31 - 1, 4, 2**31 - 1),
        "squeezed": b"\0BCM " + struct.pack("<ffii", 0, 1, 2**30, 2**30),
        "cut": b"\0BFM " + struct.pack("<bibi", 4, 10, 4, 13) + bytes(100),
    }
    for name, data in entries.items():
        (tmp_path / name).write_bytes(data)
    (tmp_path / "feats.scp").write_text(
        "".join(f"{name} {tmp_path / name}:0\n" for name in entries)
    )
    said = fails("utils/validate_data_dir.py", tmp_path)
    assert "4 problems" in said
    (tmp_path / "feats.scp").write_text(f"a touch {tmp_path / 'ran'} |\n")
    assert "commands" in fails("utils/validate_data_dir.py", "--allow-pipes", tmp_path)
    assert not (tmp_path / "ran").exists()


def test_odd_utterances_are_named_and_counted(given, tmp_path):
    odd = {
        "silent": np.zeros(8000),
        "tiny": np.full(50, 0.1),
        "three": samples("one")[2400:2760],
        "new": samples("two"),
    }
    odd["gappy"] = np.insert(samples("one", 4), 2500, np.zeros(700))
    for name in ("train", "test"):
        for key, signal in odd.items():
            soundfile.write(tmp_path / f"{key}.wav", signal, 8000)
            rows = {
                "wav.scp": tmp_path / f"{key}.wav",
                "text": "two" if key == "new" else "one",
                "utt2spk": key,
            }
            for file, value in rows.items() if (name, key) != ("train", "new") else ():
                with open(tmp_path / name / file, "a") as stream:
                    stream.write(f"{key} {value}\n")
    work = tmp_path / "work"
    assert "skipping 2 with no speech: silent, tiny" in run(work, *given, "--stop-stage", 6)
    answers, page = table(work / "exp/gmm/decode_test/text"), (work / "exp/RESULTS.md").read_text()
    assert answers["silent"] == answers["tiny"] == "<unk>" != answers["three"]
    assert {"silent", "tiny", "new"} <= table(work / "exp/gmm/decode_test/errors.tsv").keys()
    assert "always wrong: two" in page
    assert "too good: gappy, silent, three" in page
    assert not np.isnan([*scores(work).values()]).any()


def test_one_label_is_refused(given, tmp_path):
    (tmp_path / "train/text").write_text(
        "".join(f"{k} yes\n" for k in table(tmp_path / "train/text"))
    )
    assert "only one word, yes" in run(tmp_path / "work", *given, how=fails)


def test_a_users_own_data_directory_is_never_replaced(given, tmp_path):
    shutil.copytree(tmp_path / "train", tmp_path / "work/data/train")
    before = snapshot(tmp_path / "work/data/train")
    assert "didn't make" in run(tmp_path / "work", how=fails)
    assert "only read" in run(
        tmp_path / "work", "--train-dir", tmp_path / "work/data/train", *given[2:], how=fails
    )
    assert "decoding didn't write" in fails(
        "steps/decode.py", tmp_path, tmp_path / "test", tmp_path / "test"
    )
    assert snapshot(tmp_path / "work/data/train") == before


def test_transcripts_of_several_words(trained, tmp_path):
    rng, said = np.random.default_rng(0), {"a": "one six two", "b": "nine nine"}
    for key, words in said.items():
        soundfile.write(
            tmp_path / f"{key}.wav",
            joined([samples(w, 2) for w in words.split()], rng, 2e-3)[0],
            8000,
        )
    (tmp_path / "test").mkdir()
    (tmp_path / "test/wav.scp").write_text("a a.wav\nb b.wav\n")
    (tmp_path / "test/text").write_text("a one six two five\nb nine\n")
    options = "--train-dir", trained / "data/train", "--test-dir", tmp_path / "test"
    assert "add --split" in run(tmp_path / "work", *options, "--stop-stage", 6)
    run(tmp_path / "work", *options, "--split", "--stage", 4)
    assert table(tmp_path / "work/exp/gmm/decode_test/text") == said
    assert (
        "[ 2 / 5, 1 ins, 1 del, 0 sub ]" in (tmp_path / "work/exp/gmm/decode_test/wer").read_text()
    )


@pytest.mark.parametrize(
    ("options", "count", "apart"),
    [
        (["--takes", "2-9"], 120, False),
        (["--speakers", "synth01,synth02"], 40, True),
        (["--fraction", "0.25"], 60, False),
        (["--fraction", "0.25", "--by-speaker"], 60, True),
    ],
)
def test_splitting_and_combining_keep_every_utterance_and_its_features(
    trained, tmp_path, options, count, apart
):
    source = trained / "data/train"
    ok("utils/split_data_dir.py", *options, source, tmp_path)
    train, test = DataDir(tmp_path / "train"), DataDir(tmp_path / "test")
    assert len(test.utterances) == count
    assert set(train.speakers()).isdisjoint(test.speakers()) == apart
    ok("utils/combine_data_dirs.py", tmp_path / "all", train.path, test.path)
    for name in ("text", "spk2utt", "feats.scp", "vad.scp"):
        assert table(tmp_path / "all" / name) == table(source / name)
    ok("steps/decode.py", trained / "exp/gmm", test.path, tmp_path / "decoded")


def test_folds_and_subsets(trained, tmp_path):
    source = trained / "data/train"
    ok("utils/split_data_dir.py", "--folds", 4, "--by-speaker", source, tmp_path)
    tests = [DataDir(tmp_path / f"{n}/test") for n in range(1, 5)]
    assert sorted(key for test in tests for key in test.utterances) == DataDir(source).utterances
    assert [len(set(test.speakers())) for test in tests] == [3] * 4
    ok("utils/subset_data_dir.py", "--labels", "one,two", source, tmp_path / "two")
    assert set(table(tmp_path / "two/text").values()) == {"one", "two"}
    assert "no speaker anna" in fails(
        "utils/subset_data_dir.py", "--speakers", "anna", source, tmp_path / "x"
    )
