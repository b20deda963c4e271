"""What a model family is given, and what it provides.

A family is one module, which ends with `FAMILY = Family(Config, train, Model)`. The model is a
frozen dataclass: its first field is `config`, and the others are its parameters, as arrays or as
dataclasses, tuples or dicts of arrays. Storing and loading follow from those fields.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol, Self, runtime_checkable

import numpy as np

from smallvox.data.arrays import flatten, restore, under
from smallvox.data.batch import Array, Arrays, Batch, gather, indices_by

Job = Callable[[], Arrays]
Run = Callable[[Sequence[Job]], list[Arrays]]


def run_here(jobs: Sequence[Job]) -> list[Arrays]:
    return [job() for job in jobs]


class Scorer(Protocol):
    """What every model can do."""

    def score(self, batch: Batch) -> Array:
        """utterances x labels, larger being better. No utterance of the batch is empty."""


@runtime_checkable
class Discriminative(Protocol):
    """Its labels compete for one probability, so it learns them together and in epochs.

    Any other model is trained label by label, and is measured against a model of all speech.
    """

    def log_odds(self, scores: Array) -> Array:
        """log(p / (1 - p)) for each of its scores."""


@runtime_checkable
class InParts(Protocol):
    """Its score is a sum over parts of the frame."""

    def only(self, parts: Sequence[int]) -> Self:
        """The model that adds these parts alone. They are numbered from 1."""


@runtime_checkable
class Enrolling(Protocol):
    """It can learn further takes without the first ones."""

    def enrolled(self, data: Training, old_labels: Array) -> Self:
        """`old_labels` has each of its labels' numbers among those that `data` goes by."""


@runtime_checkable
class Verifying(Protocol):
    """It has its own measure of whether an utterance is a label, and no model of all speech."""

    def evidence(self, batch: Batch, scores: Array) -> Array:
        """utterances x labels, given its scores of the batch."""


@dataclass(frozen=True)
class Diagnostics:
    """What a training has to tell, beside the parameters."""

    curve: Array | None = None  # rows, such as labels, x iterations
    sizes: Array | None = None  # of each label's model


@dataclass(frozen=True)
class Trained[Model]:
    model: Model
    diagnostics: Diagnostics = field(default_factory=Diagnostics)

    @staticmethod
    def restore(model: type[Model], config: object, arrays: Arrays) -> Trained[Model]:
        """The inverse of `flatten`."""
        return Trained(
            restore(model, under(arrays, "model"), config=config),
            restore(Diagnostics, under(arrays, "diagnostics")),
        )


class Checkpoint:
    """Where a long training keeps its state between epochs. This one keeps nothing."""

    def load(self) -> Arrays | None:
        return None

    def save(self, state: Arrays, done: int, total: int) -> None:
        pass


@dataclass(frozen=True)
class _LabelJob:
    """Copies its utterances out only as it runs, so memory holds one label's copy at a time."""

    train: Callable[..., object]
    config: object
    seed: list[int]
    batch: Batch
    utterances: Array

    def __call__(self) -> Arrays:
        return flatten(self.train(self.batch.take(self.utterances), self.config, self.seed))

    def __reduce__(self) -> tuple[object, ...]:
        """Another machine is sent this label's utterances alone."""
        own = self.batch.take(self.utterances)
        return _LabelJob, (self.train, self.config, self.seed, own, np.arange(len(own)))


@dataclass(frozen=True)
class Training:
    """Utterances with label numbers 0, 1, ..., each of which has some frames."""

    batch: Batch
    labels: Array
    seed: int = 0
    run: Run = run_here  # runs independent jobs, perhaps on other processes or machines
    vary: Callable[[np.random.Generator], Batch] | None = None  # a fresh variation of `batch`
    checkpoint: Checkpoint = field(default_factory=Checkpoint)
    others: Callable[[int, np.random.Generator], Batch] | None = None  # so many with no label
    parts: int = 1  # a frame is this many vectors side by side, such as an encoder's layers
    is_probe: bool = False  # the model only scores the held-out part, and is not kept

    @property
    def label_count(self) -> int:
        return int(self.labels.max()) + 1

    def by_label(self) -> list[Batch]:
        return [self.batch.take(own) for own in indices_by(self.labels)]

    def train_each_label[Config, Model](
        self,
        model: type[Model],
        config: Config,
        train_one: Callable[[Batch, Config, list[int]], Trained[Model]],
    ) -> Trained[Model]:
        """One job a label, given its utterances and a seed. Their arrays are laid end to end."""
        jobs = [
            _LabelJob(train_one, config, [self.seed, label], self.batch, own)
            for label, own in enumerate(indices_by(self.labels))
        ]
        return Trained.restore(model, config, gather(self.run(jobs)))


@dataclass(frozen=True)
class Family[Config, Model: Scorer]:
    config: type[Config]
    train: Callable[[Training, Config], Trained[Model]]
    model: type[Model]
    curve: str = "loss"  # what the diagnostics' curve measures
    wanted_size: Callable[[Config], int] | None = None  # the log names any label that got less
