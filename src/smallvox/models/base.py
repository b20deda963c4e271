"""What a model family is given, and what it provides.

A family is a module with these names:
    Config                 a frozen dataclass of its settings
    train(data, config)    returns the model's parameters as named arrays
    Model(config, arrays)  whose score(batch) is utterances x labels, larger being better
    BY_LABEL               True if each label has a model of its own, False if scores are
                           log-probabilities that the labels compete for
    CURVE                  what the optional array "curve" (rows x iterations) measures

If there is an array "sizes", and a function wanted_size(config), the log names the labels whose
models came out smaller than was asked.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Protocol

import numpy as np

from smallvox.data.batch import Array, Arrays, Batch, offsets_of
from smallvox.jobs import Job

Run = Callable[[Sequence[Job]], list[Arrays]]


def run_here(jobs: Sequence[Job]) -> list[Arrays]:
    return [job() for job in jobs]


class Scorer(Protocol):
    def score(self, batch: Batch) -> Array:
        """utterances x labels. No utterance of the batch is empty."""


class Checkpoint:
    """Where a long training keeps its state between epochs. This one keeps nothing."""

    def load(self) -> Arrays | None:
        return None

    def save(self, state: Arrays, done: int, total: int) -> None:
        pass


@dataclass(frozen=True)
class Training:
    """Utterances with label numbers 0, 1, ..., each of which has some frames."""

    batch: Batch
    labels: Array
    seed: int = 0
    run: Run = run_here  # runs independent jobs, perhaps on other processes or machines
    vary: Callable[[np.random.Generator], Batch] | None = None  # a fresh variation of `batch`
    checkpoint: Checkpoint = field(default_factory=Checkpoint)

    @property
    def label_count(self) -> int:
        return int(self.labels.max()) + 1

    def by_label(self) -> list[Batch]:
        in_order = (np.diff(self.labels) >= 0).all()
        batch = self.batch if in_order else self.batch.take(np.argsort(self.labels, kind="stable"))
        return [batch.between(*ends) for ends in pairwise(offsets_of(np.bincount(self.labels)))]
