"""The manual's commands, run in a directory laid out from a wheel."""

import os
import re
import shutil
import sys
import types
import zipfile

import numpy as np
import pytest
from helpers import ROOT, corpus, fails, joined, microphone, needs_portaudio, ok, samples, table

from smallvox import models
from smallvox.pipeline.experiment import mistakes, read_corpus
from smallvox.pipeline.jobs import Runner
from smallvox.system.settings import read_config
from smallvox.system.training import train_system

WORDS = "zero one two three four five six seven eight nine".split()
VOICES = (1, 2, 3, 5, 10, 15)  # of the demo's fifteen: those that the pages name, and two more
# What runs until Ctrl-C is stopped after two lines. What other tests do is left out.
CUT_SHORT = {
    r"(smallvox recognize --mic .*)": r"exec 3< <(exec \1); head -n 2 <&3; kill $!",
    r"(tests/run.sh|pip install|npm install|python3 -m http.server|egs/).*": "",
}


def blocks(page, *languages):
    return re.findall(
        rf"(?ms)^```({'|'.join(languages)})\n(.*?)^```", (ROOT / page).read_text("utf-8")
    )


@pytest.fixture(scope="module")
def follow(tmp_path_factory, conf):
    folder, rng = tmp_path_factory.mktemp("docs"), np.random.default_rng(0)
    ok(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT)
    zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(folder / "site")
    env = os.environ | {
        "PYTHONPATH": str(folder / "site"),
        "PATH": f"{folder}:{os.environ['PATH']}",
    }
    recipe = folder / "my recipe"
    ok("smallvox", "init", recipe, env=env)
    assert "not empty" in fails("smallvox", "init", recipe, env=env)
    assert (recipe / "egs/fsdd/steps/train.py").exists()
    shutil.copytree(conf, recipe / "conf", dirs_exist_ok=True)
    for take in recipe.glob("local/demo/*/*"):
        if int(take.name[5:7]) not in VOICES:
            take.unlink()

    takes = [samples(word, voice) for voice in range(1, 6) for word in WORDS]
    env["ALSA_CONFIG_PATH"] = microphone(folder, joined(takes, rng, 1e-4, (0.8, 1))[0])[
        "ALSA_CONFIG_PATH"
    ]

    def run(page):
        output = ""
        for language, code in blocks(page, "sh", "python"):
            for command, instead in CUT_SHORT.items():
                code = re.sub(f"(?m)^{command}", instead, code)
            command = (
                ["python3", "-c", code]
                if language == "python"
                else ["bash", "-eo", "pipefail", "-c", code]
            )
            output += ok("bash", "-c", '. ./path.sh && "$@"', "-", *command, cwd=recipe, env=env)
        return output

    return run


def test_the_readme_and_the_reference_pages(follow):
    said = follow("README.md")
    assert all(f"| {name} " in said for name in ("gmm", "lbg", "ebcl", "fsmn", "best"))
    assert "synthetic speech" in said
    assert "demo_string.flac\ttwo seven nine four\t" in said
    assert follow("docs/connected.md").count("\ttwo seven nine four\t") == 2
    said = follow("docs/recognition.md")
    assert "synth05_1.flac\tone\t" in said
    assert "11 words, with 1 take of 2794" in said
    assert "1 keyword from 10 utterances" in follow("docs/keywords.md")  # of random weights
    assert "| small " in follow("docs/running.md")
    assert "valid, 120 utterances" in follow("docs/data.md")


def test_the_page_on_deploying(follow):
    pytest.importorskip("onnxruntime")
    assert "Heard seven" in follow("docs/deploying.md")


@needs_portaudio
def test_the_tutorial(follow):
    said = follow("docs/tutorial.md")
    assert "Found 50 recordings of 10 words" in said
    assert "You said four" in said
    heard = re.findall(r"(?m)^-\t\S+\t\S+\t(\S+)", said)
    assert heard in (["zero", "one"], ["zero", "<unk>"])  # the encoder here has random weights
    assert "examples/web/model.onnx: 10 labels" in said


def test_the_exercises(follow):
    rows = re.findall(r"(?m)^\| (\w+) .* \d+ / 120 ", follow("docs/exercises.md"))
    assert rows == ["gmm"] * 6 + ["lbg"] * 3 + ["ebcl"] + ["fsmn"] * 3 + ["mq"] * 6


def test_the_example_family(trained, tmp_path, monkeypatch):
    (_, code), (_, settings) = blocks("docs/extending.md", "python", "yaml")
    monkeypatch.setitem(sys.modules, "centroid", module := types.ModuleType("centroid"))
    monkeypatch.setitem(models.FAMILIES, "centroid", "centroid")
    exec(code, vars(module))
    (tmp_path / "c.yaml").write_text(settings)
    data = read_corpus(trained / "data/train")
    system = train_system(data, read_config(tmp_path / "c.yaml", "word"), "word", Runner())
    assert mistakes(system, data).mean() < 0.6


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("egs/*/*.md")]:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page, target)


def test_the_lab_recipe(tmp_path):
    ok(
        "egs/tidigits/run.sh",
        "--corpus",
        corpus("tidigits_lab"),
        "--work-dir",
        tmp_path,
        "--stop-stage",
        2,
    )
    for name in ("gmm", "gmm_lab"):
        assert len(table(tmp_path / "exp" / name / "decode_test/errors.tsv")) <= 6
