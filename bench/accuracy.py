#!/usr/bin/env python3
"""Measure every model on real speech, and write docs/accuracy.md.

`best` is also measured in noise, and member by member.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from few_takes import few_takes_tables
from tasks import CONF, NOISES, TASKS, Task, encoded, trained

from smallvox import step
from smallvox.data.batch import Arrays, gather
from smallvox.evaluation.markdown import table
from smallvox.pipeline.experiment import Fold, made_by, mistakes, publish
from smallvox.pipeline.jobs import Runner
from smallvox.system.corpus import Corpus
from smallvox.system.settings import ModelConfig, read_config
from smallvox.system.system import System

MODELS = ("best", "pretrained", "fsmn", "portable", "hmm", "gmm", "dtw", "lbg", "ebcl", "mq", "smq")
SEEDS = (0, 1, 2)
Found = dict[str, list[Arrays]]  # for each model, a result for each seed


def errors(system: System, corpus: Corpus) -> int:
    return int(mistakes(system, corpus).sum())


def without(system: System, member: int) -> System:
    weights = tuple(0.0 if n == member else w for n, w in enumerate(system.calibration.weights))
    return replace(system, calibration=replace(system.calibration, weights=weights))


@dataclass(frozen=True)
class Trial:
    config: ModelConfig
    fold: Fold
    task: Task
    noisy: list[Corpus]

    def __call__(self) -> Arrays:
        system = trained(self.fold[0], self.config, self.task.label, Runner())
        members = range(len(self.config.members)) if len(self.config.members) > 1 else ()
        return {
            "errors": np.array([[errors(system, test) for test in (self.fold[1], *self.noisy)]]),
            "without": np.array([[errors(without(system, m), self.fold[1]) for m in members]]),
        }


def run_task(task: Task, corpora: Path, models: list[str], runner: Runner) -> tuple[Found, int]:
    """The other models get seed 0 alone, and hold nothing out."""
    folds = task.folds(corpora)
    noisy = [task.folds(corpora, noise)[0][1] for noise in NOISES] if task.in_noise else []
    setups = [
        (name, read_config(CONF / f"{name}.yaml", task.label, changes))
        for name in models
        for changes in ([{"seed": seed} for seed in SEEDS] if name == "best" else [{"held-out": 0}])
    ]
    trials = []
    for _, config in setups:
        own = task.encoded_folds(corpora, config, runner) if config.uses_encoder else folds
        in_noise = [encoded(corpus, config, runner) for corpus in noisy]
        trials += [Trial(config, fold, task, in_noise) for fold in own]
    results = iter(runner(trials))
    found: Found = {name: [] for name in models}
    for name, _ in setups:
        found[name].append(
            {k: v.sum(axis=0) for k, v in gather([next(results) for _ in folds]).items()}
        )
    step.log.info(
        "%s: %s", task.name, {m: [r["errors"].tolist() for r in rs] for m, rs in found.items()}
    )
    return found, sum(len(test.labels) for _, test in folds)


def median(results: list[Arrays], key: str, column: int) -> int:
    return int(np.median([result[key][column] for result in results]))


def closed_set_tables(results: dict[Task, tuple[Found, int]], models: list[str]) -> Iterator[str]:
    rows, noise_rows, ablation = [], [], []
    for task, (found, total) in results.items():
        best, seeds = median(found["best"], "errors", 0), [r["errors"][0] for r in found["best"]]
        others = (median(found[name], "errors", 0) for name in models[1:])
        rows.append(
            [task.name, task.split, total, f"{best} ({', '.join(map(str, seeds))})", *others]
        )
        for column, noise in enumerate(NOISES if task.in_noise else (), 1):
            noise_rows.append(
                [task.name, noise, *(median(found[m], "errors", column) for m in models)]
            )
        count = len(found["best"][0]["without"])
        ablation.append(
            [task.name, best, *(median(found["best"], "without", m) for m in range(count))]
        )
    yield "## Errors with more to learn from"
    yield "`best` is the median of three seeds, which follow it. The other models have seed 0."
    yield table(["Task", "Train / test", "Tests", *models], rows, left=2)
    yield "## Errors with noise at 10 dB in the test audio only"
    yield "The ratio is to each whole file's power. Babble is six LibriSpeech readers at once."
    yield table(["Task", "Noise", *models], noise_rows, left=2)
    yield "## Errors of `best` without each of its members"
    yield "Members are numbered as in `conf/best.yaml`."
    yield table(["Task", "All", *(f"Without {n}" for n in range(1, count + 1))], ablation)


def main() -> None:
    parser = step.Parser(__doc__)
    parser.nj()
    parser.flag("--only-best", "leave out every other model but gmm")
    parser.path("--out", "the page to write", default=CONF.parent / "docs/accuracy.md")
    parser.path("corpora", "the folder of corpora; docs/extending.md lists them")
    args = parser.parse_args()
    runner, models = Runner.from_options(args), ["best", "gmm"] if args.only_best else list(MODELS)
    results = {task: run_task(task, args.corpora, models, runner) for task in TASKS}
    publish(
        args.out,
        "# Accuracy on real speech",
        made_by("bench/run.sh accuracy CORPORA"),
        *few_takes_tables(args.corpora, runner),
        *closed_set_tables(results, models),
    )


if __name__ == "__main__":
    step.run(main)
