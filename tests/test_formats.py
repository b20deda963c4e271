"""What each release stored must open whole. These fixtures are never made again."""

import json
import shutil

import pytest
from helpers import DEMO, ROOT, demo, edit, fails, ok, snapshot, table

from smallvox import Recognizer


def assert_answers(folder, name, path_of):
    model = Recognizer.load(folder / name)
    for key, expected in json.loads((folder / "answers.json").read_text())[name].items():
        found = model.recognize(path_of(key))
        assert found.label == expected["label"]
        assert found.confidence == pytest.approx(expected["confidence"], abs=0.01)
        assert found.scores == pytest.approx(expected["scores"], rel=1e-3, abs=0.01)


@pytest.mark.parametrize("name", ["gmm", "codebook", "ebcl", "hmm", "fsmn", "fusion"])
def test_models_of_format_1_give_the_answers_they_always_gave(name):
    assert_answers(ROOT / "tests/format1", name, lambda word: demo(word, 15))


@pytest.mark.parametrize("name", ["fusion", "connected", "keyword", "voices", "encoder"])
def test_so_do_those_of_format_2(name):
    """The encoder's weights are random."""
    assert_answers(ROOT / "tests/format2", name, DEMO.joinpath)


def test_a_work_directory_of_version_0_1_opens_whole(tmp_path):
    """What 0.1 wrote for eight demo recordings, which are no longer at its paths."""
    work = shutil.copytree(ROOT / "tests/format1/work", tmp_path / "work")
    before, conf = snapshot(work), work / "conf"
    said = ok("utils/check_run.py", "--stage", 2, conf, work, "gmm")
    assert "words --pattern '{word}/{speaker}_{take}'" in said
    assert "| gmm " in ok("steps/report.py", work / "exp")
    assert "stale" not in ok("utils/check_deployed.py", conf, work)
    ok("steps/train.py", "--config", conf / "gmm.yaml", "data/train", "new", cwd=work)
    ok("steps/decode.py", "--nj", 1, "new", "data/test", "new/decode", cwd=work)
    assert table(work / "new/decode/text") == table(work / "exp/gmm/decode_test/text")
    assert before.items() <= snapshot(work).items()

    edit(work / "data/train/text", " one", " six")
    assert "rerun from stage 3" in fails("steps/report.py", work / "exp")
    assert "gmm_all is stale" in ok("utils/check_deployed.py", conf, work)


def test_a_work_directory_of_version_0_2_opens_whole(tmp_path):
    work = shutil.copytree(ROOT / "tests/format2/work", tmp_path / "work")
    before, conf = snapshot(work), work / "conf"
    assert "few --pattern" in ok("utils/check_run.py", "--stage", 2, conf, work, "gmm")
    assert "| gmm " in ok("steps/report.py", work / "exp")
    ok("steps/train.py", "--config", conf / "gmm.yaml", "data/train", "new", cwd=work)
    ok("steps/decode.py", "--nj", 1, "new", "data/test", "new/decode", cwd=work)
    assert table(work / "new/decode/text") == table(work / "exp/gmm/decode_test/text")
    assert before.items() <= snapshot(work).items()
