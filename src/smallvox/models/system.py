"""A trained system: its members, each with its own view of the features, and their fusion."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from smallvox.data.batch import Array, Arrays, Batch
from smallvox.errors import SmallvoxError
from smallvox.features.frontend import FrontEnd, Group
from smallvox.features.mfcc import MfccConfig
from smallvox.features.speech import could_be_speech
from smallvox.features.transform import transform
from smallvox.models import family
from smallvox.models.base import Scorer
from smallvox.models.calibration import Calibration
from smallvox.models.settings import Member, ModelConfig

BACKGROUND = "background/"


def under(arrays: Arrays, prefix: str) -> Arrays:
    return {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}


def prefixed(arrays: Arrays, prefix: str) -> Arrays:
    return {prefix + name: array for name, array in arrays.items()}


def usable_frames(batch: Batch, config: ModelConfig) -> Array:
    """How many frames of each utterance count: its speech, or all if endpoints aren't used."""
    marks = batch.speech if config.uses_endpoints else None
    return batch.lengths if marks is None else batch.reduce(marks)


class Voter:
    """One member, ready to score."""

    def __init__(self, member: Member, arrays: Arrays, mfcc: MfccConfig | None) -> None:
        self.member, self.mfcc = member, mfcc
        make, background = family(member.family).Model, under(arrays, BACKGROUND)
        self.model: Scorer = make(member.config, arrays)
        self.background: Scorer | None = make(member.config, background) if background else None

    def evidence(self, batch: Batch, background: bool = True) -> Array:
        """utterances x (labels + 1): every label's score, then that of speech in general."""
        batch = transform(batch, self.member.features, self.mfcc)
        scores, general = self.model.score(batch), np.zeros((len(batch), 1))
        if not family(self.member.family).BY_LABEL:  # the log-probability of anything but the best
            general = np.log(np.maximum(-np.expm1(scores.max(axis=1, keepdims=True)), 1e-4))
        elif background and self.background:
            general = self.background.score(batch)
        return np.hstack([scores, general])


@dataclass(frozen=True)
class Decisions:
    """For each utterance. One with no speech has scores of -inf, and best = -1."""

    scores: Array
    best: Array
    confidence: Array
    known: Array
    frames: Array


@dataclass(frozen=True)
class System:
    task: str
    labels: tuple[str, ...]
    front_end: FrontEnd
    dim: int
    config: ModelConfig
    calibration: Calibration
    arrays: Arrays

    def member_arrays(self, number: int) -> Arrays:
        return under(self.arrays, f"{number}/")

    @cached_property
    def voters(self) -> list[Voter]:
        members = enumerate(self.config.members)
        return [Voter(member, self.member_arrays(n), self.front_end.mfcc) for n, member in members]

    @property
    def parameters(self) -> int:
        learned = (a for k, a in self.arrays.items() if k.count("/") == 1 and "curve" not in k)
        return sum(array.size for array in learned if array.dtype.kind == "f")

    def decide(self, groups: Iterable[Group], count: int, closed_set: bool = False) -> Decisions:
        """A long utterance's evidence is the mean of its pieces', by their usable frames."""
        total = np.zeros((count, len(self.voters), len(self.labels) + 1))
        frames, speech = np.zeros(count), np.zeros(count, bool)
        for owners, batch in groups:
            batch = self.front_end.audible(batch)
            weights = usable_frames(batch, self.config)
            if not closed_set:
                speech[owners[could_be_speech(batch, self.front_end.mfcc)]] = True
            if (used := np.flatnonzero(weights)).size:
                batch = batch if len(used) == len(batch) else batch.take(used)
                evidence = np.stack([v.evidence(batch, not closed_set) for v in self.voters], 1)
                np.add.at(total, owners[used], evidence * weights[used, None, None])
                np.add.at(frames, owners[used], weights[used])
        evidence, heard = total / np.maximum(frames, 1)[:, None, None], frames > 0
        scores = self.calibration.fuse(evidence)
        best, confidence = scores.argmax(axis=1), self.calibration.confidence(scores)
        known = heard if closed_set else heard & speech & self.calibration.accepts(evidence, best)
        scores[~heard] = -np.inf
        return Decisions(scores, np.where(heard, best, -1), confidence * heard, known, frames)


def choose_parts(system: System, parts: tuple[int, ...]) -> None:
    """Score only these parts, numbered from 1, of a model that has several."""
    from smallvox.models import codebook

    for voter in system.voters if parts else ():
        if not isinstance(voter.model, codebook.Model) or max(parts) > len(voter.model.parts):
            raise SmallvoxError("--parts needs a codebook model that has those parts, such as smq")
        voter.model.scored = sorted({part - 1 for part in parts})
