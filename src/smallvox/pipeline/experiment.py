"""Many trainings and tests in memory, for the recipes' tables."""

import platform
import re
import time
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from smallvox.data.batch import Array, Arrays, gather
from smallvox.data.datadir import DataDir
from smallvox.evaluation import markdown
from smallvox.evaluation.statistics import p_value, verdict
from smallvox.files import write_text
from smallvox.pipeline.jobs import Runner, cpu_count
from smallvox.pipeline.stored import GROUP_FRAMES, Features
from smallvox.step import log
from smallvox.system.corpus import Corpus
from smallvox.system.settings import ModelConfig
from smallvox.system.system import Decisions, System
from smallvox.system.training import train_system

Fold = tuple[Corpus, Corpus]  # to train on, and to test on


def read_corpus(path: Path, task: str = "word") -> Corpus:
    return Features(DataDir(path)).corpus(task)


def split(corpus: Corpus, test: Array) -> Fold:
    return corpus.take(~test), corpus.take(test)


def unseen_speakers(corpus: Corpus) -> list[Fold]:
    return [split(corpus, corpus.speakers == name) for name in np.unique(corpus.speakers)]


def by_takes(path: Path, count: int, pooled: bool = False) -> list[Fold]:
    """The first `count` takes train. Unless `pooled`, each speaker has a fold of their own."""
    corpus, takes = read_corpus(path), np.array(DataDir(path).column("utt2take"), int)
    test = takes >= takes.min() + count
    if pooled:
        return [split(corpus, test)]
    voices = (corpus.speakers == name for name in np.unique(corpus.speakers))
    return [split(corpus.take(own), test[own]) for own in voices]


def decide(system: System, corpus: Corpus, closed_set: bool = True) -> Decisions:
    parts = list(corpus.batch.parts(GROUP_FRAMES))
    utterances = np.split(np.arange(len(corpus.batch)), np.cumsum([len(p) for p in parts])[:-1])
    return system.decide(zip(utterances, parts, strict=True), len(corpus.batch), closed_set)


def mistakes(system: System, corpus: Corpus) -> Array:
    wrong: Array = np.array([*system.labels, ""])[decide(system, corpus).best] != corpus.labels
    return wrong


@dataclass(frozen=True)
class Trial:
    """One training and its test. Times are of one core, without reading the features."""

    config: ModelConfig
    fold: Fold
    task: str

    def __call__(self) -> Arrays:
        started = time.process_time()
        system = train_system(self.fold[0], self.config, self.task, Runner())
        trained = time.process_time()
        wrong, sizes = mistakes(system, self.fold[1]), system.members[0].diagnostics.sizes
        return {
            "wrong": wrong,
            "train": np.array([trained - started]),
            "decode": np.array([time.process_time() - trained]),
            "parameters": np.array([system.parameters]),
            "sizes": np.zeros((1, 0)) if sizes is None else sizes[None],
        }


def measure[Key: Hashable](
    setups: Mapping[Key, tuple[ModelConfig, Sequence[Fold]]], runner: Runner, task: str = "word"
) -> dict[Key, Arrays]:
    """For each set-up, its trials' arrays end to end. Only a fusion needs held-out data here."""
    trials = [
        Trial(config if len(config.members) > 1 else replace(config, held_out=0.0), fold, task)
        for config, folds in setups.values()
        for fold in folds
    ]
    results = iter(runner(trials))
    return {key: gather([next(results) for _ in folds]) for key, (_, folds) in setups.items()}


def percent_right(wrong: Array) -> str:
    return f"{1 - wrong.mean():.2%}"


def claims_table(claims: Sequence[tuple[str, Array, Array]]) -> str:
    """Each claim says that its first array is lower than its second, pair by pair."""
    rows = []
    for claim, ours, theirs in claims:
        found, _ = verdict(ours, theirs)
        counted = ours.dtype == bool
        figures = (f"{a.sum()}" if counted else f"{a.mean():.3g}" for a in (ours, theirs))
        rows.append([claim, found, " against ".join(figures), p_value(ours, theirs)])
    return markdown.table(["Claim", "Verdict", "Measured", "p"], rows, left=2)


def endpoint_effect(
    config: ModelConfig, folds: Mapping[str, Sequence[Fold]], runner: Runner
) -> str:
    """A table of errors with endpoint detection and without."""
    member = config.members[0]
    forms = {
        on: replace(
            config, members=(replace(member, features=replace(member.features, endpoints=on)),)
        )
        for on in (True, False)
    }
    found = measure({(n, on): (forms[on], f) for n, f in folds.items() for on in forms}, runner)
    rows = []
    for name in folds:
        on, off = found[name, True]["wrong"], found[name, False]["wrong"]
        rows.append(
            [name, f"{on.sum()} / {len(on)}", percent_right(on), off.sum(), p_value(on, off)]
        )
    return markdown.table(["Test", "Errors", "Accuracy", "Errors with every frame kept", "p"], rows)


def publish(path: Path, *paragraphs: str) -> None:
    """Write generated Markdown, and show it."""
    write_text(path, page := markdown.document(*paragraphs))
    log.info("%s\nSaved as %s", page, path)


def made_by(command: str) -> str:
    """The line that says where a page's figures came from."""
    info = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", info.read_text() if info.exists() else "")
    machine = f"{cpu_count()} cores ({names[0] if names else platform.machine()})"
    return f"Generated by `{command}` on {machine}, with numpy {np.__version__}."
