"""A trained system that gives an utterance one label: its members, and their fusion."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from smallvox.data.batch import Array, Batch
from smallvox.errors import SmallvoxError
from smallvox.features.frontend import Group
from smallvox.models.base import Enrolling, InParts, Scorer
from smallvox.models.numerics import log_softmax
from smallvox.system.member import Fusion, scores_and_ratios, scores_of
from smallvox.system.settings import ModelConfig

INVERSE_TEMPERATURE = 2.0  # of the voices' probabilities


def usable_frames(batch: Batch, config: ModelConfig) -> Array:
    """How many frames of each utterance count: its speech, or all if endpoints aren't used."""
    marks = batch.speech if config.uses_endpoints else None
    return batch.lengths if marks is None else batch.reduce(marks)


@dataclass(frozen=True)
class Decisions:
    """For each utterance. One with no speech has scores of -inf, and best = -1."""

    scores: Array
    best: Array
    confidence: Array
    margin: Array  # above the threshold for <unk>
    frames: Array

    @property
    def known(self) -> Array:
        return self.margin >= 0


def _among_voices(scores: Array, stranger: float) -> Array:
    """Log-probabilities: that one voice fits well makes every other unlikely."""
    with_stranger = np.pad(scores, ((0, 0), (0, 1)), constant_values=stranger)
    return log_softmax(INVERSE_TEMPERATURE * with_stranger)[:, :-1]


class _Totals:
    """A long utterance's scores are the mean of its pieces', by their usable frames."""

    def __init__(self, system: System, count: int, closed_set: bool) -> None:
        self.system, self.closed_set = system, closed_set
        self.scores = np.zeros((count, len(system.labels)))
        self.ratios = np.zeros((0 if closed_set else count, len(system.labels)))
        self.frames = np.zeros(count)

    def add(self, utterances: Array, batch: Batch, frames: Array) -> None:
        np.add.at(self.frames, utterances, frames)
        for member, weight in zip(
            self.system.members, self.system.calibration.weights, strict=True
        ):
            if self.closed_set:
                scores = scores_of(member, batch)
            else:
                scores, ratios = scores_and_ratios(member, batch)
                np.add.at(self.ratios, utterances, ratios * frames[:, None])
            np.add.at(self.scores, utterances, weight * scores * frames[:, None])

    def decisions(self, has_speech: Array) -> Decisions:
        calibration, frames = self.system.calibration, np.maximum(self.frames, 1)
        heard, margin = self.frames > 0, np.zeros(len(frames))
        scores = self.scores / frames[:, None]
        best, confidence = scores.argmax(axis=1), calibration.confidence(scores)
        if not self.closed_set:
            # The members' plain sum: the weights that choose labels best reject worse.
            margin = calibration.margins(self.ratios[np.arange(len(best)), best] / frames)
            margin[~has_speech] = -np.inf
        if self.system.config.cohort:
            scores = _among_voices(scores, self.system.config.threshold)
        scores[~heard] = margin[~heard] = -np.inf
        return Decisions(scores, np.where(heard, best, -1), confidence * heard, margin, self.frames)


@dataclass(frozen=True)
class Balanced:
    """A label with far fewer takes than the others loses to their broader models too often.

    So a second system learns from equally few takes of each, and answers if it picks such a one.
    """

    system: System
    scarce: Array  # the numbers of those labels


@dataclass(frozen=True)
class System(Fusion[Scorer]):
    balanced: Balanced | None = None

    @property
    def parameters(self) -> int:
        return super().parameters + (self.balanced.system.parameters if self.balanced else 0)

    @property
    def can_enroll(self) -> bool:
        return not self.balanced and all(isinstance(m.model, Enrolling) for m in self.members)

    def at(self, sensitivity: float) -> Self:
        balanced = self.balanced
        if balanced and balanced.system.calibration.doubling:
            balanced = replace(balanced, system=balanced.system.at(sensitivity))
        return replace(super().at(sensitivity), balanced=balanced)

    def margins(self, batch: Batch) -> Array:
        return self.decide([(np.arange(len(batch)), batch)], len(batch)).margin

    def decide(self, groups: Iterable[Group], count: int, closed_set: bool = False) -> Decisions:
        systems = [self, self.balanced.system] if self.balanced else [self]
        totals = [_Totals(system, count, closed_set) for system in systems]
        has_speech = np.zeros(count, bool)
        for utterances, batch in groups:
            batch = self.front_end.audible(batch)
            marked = batch.lengths if batch.speech is None else batch.reduce(batch.speech)
            has_speech[utterances[(marked > 0) & (closed_set or self.is_speech(batch))]] = True
            frames = usable_frames(batch, self.config)
            used = frames > 0
            for total in totals if used.any() else ():
                total.add(utterances[used], batch if used.all() else batch.take(used), frames[used])

        decided = totals[0].decisions(has_speech)
        if self.balanced:
            even = totals[1].decisions(has_speech)
            scarce = np.isin(even.best, self.balanced.scarce)
            if not self.balanced.system.calibration.rejects:  # one take is too few for a threshold
                even = replace(even, margin=decided.margin)
            for name, column in vars(decided).items():
                column[scarce] = getattr(even, name)[scarce]
        return decided

    def only_parts(self, parts: Sequence[int]) -> System:
        """The system that scores only these parts, numbered from 1, of models that have several."""
        members = []
        for member in self.members:
            if not isinstance(member.model, InParts):
                raise SmallvoxError("--parts needs a codebook model, such as smq")
            members.append(replace(member, model=member.model.only(parts)))
        balanced = self.balanced and replace(
            self.balanced, system=self.balanced.system.only_parts(parts)
        )
        return replace(self, members=tuple(members), balanced=balanced)
