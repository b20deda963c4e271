"""The rules that the tree keeps to."""

import ast
import graphlib
import re
from dataclasses import fields, is_dataclass, replace
from typing import get_args

import numpy as np
import pytest
from helpers import MODELS, ROOT, samples

from smallvox import SmallvoxError
from smallvox.config import read_yaml
from smallvox.features.frontend import FrontEnd, whole
from smallvox.features.sources import Cepstra
from smallvox.features.speech.detector import VadConfig
from smallvox.features.speech.pauses import between_pauses
from smallvox.pipeline.conf import read_mfcc_config
from smallvox.pipeline.jobs import Runner
from smallvox.system.corpus import Corpus
from smallvox.system.others import Others
from smallvox.system.settings import read_config
from smallvox.system.training import train_system

LAYERS = [
    *("errors", "limits", "files", "progress", "config", "step"),
    *("data", "features", "models", "search", "system", "evaluation", "pipeline"),
    *("export", "record", "recognizer", "scaffold", "cli", "__main__", "__init__"),
]
SOURCE = ROOT / "src/smallvox"


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_imports_go_one_way():
    for path in SOURCE.rglob("*.py"):
        layer = path.relative_to(SOURCE).parts[0].removesuffix(".py")
        used = {name.split(".")[1] for name in imports(path) if name.startswith("smallvox.")}
        above = set(LAYERS[LAYERS.index(layer) + 1 :])
        assert not used & above, path


def test_one_module_imports_kaldiio():
    users = [
        path.name for path in SOURCE.rglob("*.py") if any("kaldiio" in n for n in imports(path))
    ]
    assert users == ["archive.py"]


def test_every_conf_key_has_a_comment():
    for path in [*ROOT.glob("conf/*"), *ROOT.glob("egs/*/conf/*")]:
        for line in path.read_text().splitlines():
            assert not re.fullmatch(r"[ -]*[\w-]+: [^#]+", line), (path, line)


def variations(config, written):
    """For each key that the file sets: its name, and the config with some other values for it."""
    for field in fields(config):
        key, value = field.name.replace("_", "-"), getattr(config, field.name)
        if is_dataclass(value):
            for name, others in variations(value, written.get(key, written)):
                yield name, [replace(config, **{field.name: other}) for other in others]
        elif key in written and key not in ("family", "weight"):
            if isinstance(value, bool | str | tuple):
                values = (
                    [not value]
                    if isinstance(value, bool)
                    else [(5,)]
                    if isinstance(value, tuple)
                    else get_args(field.type)
                )
            else:
                low, high = field.metadata["range"]
                values = [
                    type(value)(min(max(v, low), high))
                    for v in (value / 2, value + 0.3, value + 2, 0, 100, 3000)
                ]
            others = []
            for other in values:
                try:
                    others.append(replace(config, **{field.name: other}))
                except SmallvoxError:
                    continue
            yield key, [other for other in others if other != config]


def differs(before, after):
    """By more than rounding could: a hundredth of the values' own spread."""
    pairs = zip(map(np.float64, before), map(np.float64, after), strict=True)
    return any(
        a.shape != b.shape or np.abs(a - b).max(initial=0) > 0.01 * a.std() for a, b in pairs
    )


def changes_something(outcome, config, others):
    def tried(other):
        try:
            return outcome(other)
        except SmallvoxError:
            return before

    before = outcome(config)
    return any(differs(before, tried(other)) for other in others)


SIGNALS = [
    [np.float32(32768) * samples(w, v).astype("f4")] for w in ("six", "eight") for v in (1, 2, 3, 4)
]
MFCC = replace(read_mfcc_config(ROOT / "conf/mfcc.yaml"), sample_frequency=8000)
FRONT = FrontEnd(Cepstra(MFCC), VadConfig())


@pytest.mark.parametrize("name", ["mfcc", "vad"])
def test_every_front_end_key_has_an_effect(name):
    time = np.arange(16000)
    levels = np.repeat([0.1, 0.1, 40, 9000, 0.1, 9000, 300, 0.1], 2000) * np.sin(time * 0.4)
    hiss = np.random.default_rng(0).normal(0, 8, 16000) * (time // 2000 == 1)
    hiss += np.random.default_rng(1).normal(0, 100, 16000) * (time // 1000 == 5)  # an s
    humming = levels + 300 * np.sin(time * 0.04)
    made_up = [[signal.astype("f4")] for signal in (levels + hiss, humming)]

    def outcome(config):
        change = {"source": Cepstra(config)} if name == "mfcc" else {"detector": config}
        batch = whole(replace(FRONT, **change).groups([*SIGNALS, *made_up]))
        detector, framing = change.get("detector", FRONT.detector), MFCC.framing
        starts = [found.start for found in between_pauses(SIGNALS[0], framing, detector)]
        return batch.frames, batch.speech, starts

    config = MFCC if name == "mfcc" else FRONT.detector
    for key, others in variations(config, read_yaml(ROOT / f"conf/{name}.yaml")):
        assert changes_something(outcome, config, others), key


@pytest.mark.parametrize("name", [name for name in MODELS if name != "best"])
def test_every_model_key_has_an_effect(name):
    labels = np.repeat(["six", "eight"], [3, 5])  # so that codebooks differ in size
    corpus, path = (
        Corpus(whole(FRONT.groups(SIGNALS)), labels, labels, FRONT),
        ROOT / f"conf/{name}.yaml",
    )
    others = Others(corpus, np.zeros(8, int), np.ones(8))
    small = {
        "fsmn": {"min-updates": 0, "epochs": 2},
        "hmm": {"states": 3, "iterations": 3},
        "gmm": {"components": 4},
        "dtw": {"templates": 2},
    }
    config = read_config(
        path,
        "word",
        {"held-out": 0} | small.get(name, {} if name == "ebcl" else {"size": 8, "surplus": 0}),
    )

    def outcome(member):
        system = train_system(
            corpus, replace(config, members=(member,)), "word", Runner(), others=others
        )
        return [system.decide([(np.arange(8), corpus.batch)], 8).scores]

    found = dict(variations(config.members[0], read_yaml(path)))
    assert len(found) >= 10
    for key, changed in found.items():
        assert changes_something(outcome, config.members[0], changed), key


def test_no_modules_import_each_other_in_a_circle():
    paths = {
        ".".join(("smallvox", *path.relative_to(SOURCE).with_suffix("").parts)): path
        for path in SOURCE.rglob("*.py")
        if path.name != "__init__.py"
    }
    uses = {
        name: {part for used in imports(path) for part in (used, used.rpartition(".")[0])}
        & paths.keys()
        for name, path in paths.items()
    }
    assert len(list(graphlib.TopologicalSorter(uses).static_order())) == len(paths)
