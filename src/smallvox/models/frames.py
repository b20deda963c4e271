"""What a family provides for connected words: a score for each state in each frame.

Such a family also has `FRAME_FAMILY = FrameFamily(train, Model)`. A search does the rest.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from smallvox.data.batch import Array, Batch, offsets_of
from smallvox.models.base import Checkpoint, Trained


@dataclass(frozen=True)
class Topology:
    """Each word is a chain of states. After the last word comes silence, which has one."""

    sizes: Array  # states a word
    self_loop_probs: Array  # of each state

    @property
    def silence(self) -> int:
        """Its number among the words."""
        return len(self.sizes) - 1

    @property
    def state_count(self) -> int:
        return len(self.self_loop_probs)

    @cached_property
    def first_states(self) -> Array:
        return offsets_of(self.sizes)[:-1]

    @cached_property
    def word_of_state(self) -> Array:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)


class FrameScorer(Protocol):
    @property
    def topology(self) -> Topology: ...

    def frame_scores(self, batch: Batch) -> Array:
        """frames x states: log-likelihoods, but for a constant in each frame."""


@runtime_checkable
class Posterior(Protocol):
    """Its frame scores are log-probabilities less these, so they also show how sure it is."""

    @property
    def state_log_priors(self) -> Array: ...


class Spans(NamedTuple):
    """Words or pauses in a batch: each one's utterance, its word, and its rows."""

    utterances: Array
    words: Array
    starts: Array
    ends: Array

    @classmethod
    def starting(cls, starts: Array, states: Array, batch: Batch, topology: Topology) -> Spans:
        """Each goes on to the next of these rows."""
        utterances = np.searchsorted(batch.offsets, starts, side="right") - 1
        ends = np.append(starts[1:], len(states))
        return cls(utterances, topology.word_of_state[states[starts]], starts, ends)

    def spoken(self, topology: Topology) -> Spans:
        """Without the pauses."""
        return Spans(*(column[self.words != topology.silence] for column in self))


@dataclass(frozen=True)
class Aligned:
    """Utterances, with the state of each frame."""

    batch: Batch
    states: Array

    @classmethod
    def join(cls, parts: Sequence[Aligned]) -> Aligned:
        states = np.concatenate([part.states for part in parts])
        return cls(Batch.join([part.batch for part in parts]), states)

    def take(self, which: Array) -> Aligned:
        return Aligned(self.batch.take(which), self.states[self.batch.rows(which)])

    def spans(self, topology: Topology) -> Spans:
        """A word that is said twice starts again where its states go back."""
        words = topology.word_of_state[self.states]
        changes = (np.diff(words, prepend=0) != 0) | (np.diff(self.states, prepend=0) < 0)
        starts = np.flatnonzero(changes | (self.batch.positions == 0))
        return Spans.starting(starts, self.states, self.batch, topology)

    def words(self, topology: Topology) -> Spans:
        return self.spans(topology).spoken(topology)


@dataclass(frozen=True)
class FrameTraining:
    aligned: Aligned
    topology: Topology
    vary: Callable[[np.random.Generator], Aligned]  # a fresh variation, with new strings
    copies: int = 1  # how many variations to use, for a model that isn't trained in epochs
    fused: bool = False  # its scores will be added to others', so it must keep to `topology`
    seed: int = 0
    checkpoint: Checkpoint = field(default_factory=Checkpoint)
    is_probe: bool = False  # the model only scores the held-out part, and is not kept


@dataclass(frozen=True)
class FrameFamily[Config, Model: FrameScorer]:
    train: Callable[[FrameTraining, Config], Trained[Model]]
    model: type[Model]
