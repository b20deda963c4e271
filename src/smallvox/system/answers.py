"""A system's answers for audio that is at its rate and on the 16-bit scale."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from smallvox.data.batch import Array
from smallvox.data.tables import UNKNOWN
from smallvox.features.frontend import whole
from smallvox.features.speech.detector import VadConfig
from smallvox.features.speech.pauses import MIN_PAUSE, between_pauses
from smallvox.system.connected import ConnectedSystem, Transcript
from smallvox.system.system import Decisions, System

AnySystem = System | ConnectedSystem
STRING_PAUSE = 0.7  # seconds; people pause for less between the groups of a number
SHORTER, LONGEST_NOISE = 0.6, 0.6  # a share of the model's short words, and seconds
SURE = 0.9  # the confidence at which a faint sound counts as a string


@dataclass(frozen=True)
class Result:
    """`scores` has every label, best first; it is empty if there was no speech.

    A connected model's label is its words with spaces between; `words` has each, with its scores.
    """

    label: str
    confidence: float
    scores: dict[str, float]
    words: tuple[Word, ...] = field(default=(), kw_only=True)


@dataclass(frozen=True)
class Word(Result):
    """A result for part of a recording. Times are in seconds."""

    start: float
    end: float


def _ranked(labels: Sequence[str], scores: Array) -> dict[str, float]:
    return {labels[n]: float(scores[n]) for n in (-scores).argsort(kind="stable").tolist()}


def _label(labels: Sequence[str], decided: Decisions, index: int, forced: bool) -> Result:
    scores = _ranked(labels, decided.scores[index]) if decided.best[index] >= 0 else {}
    if scores and (forced or decided.known[index]):
        return Result(next(iter(scores)), float(decided.confidence[index]), scores)
    return Result(UNKNOWN, 0.0, scores)


def _string(labels: Sequence[str], transcript: Transcript, forced: bool) -> Result:
    if not transcript.words or not (forced or transcript.margin >= 0):
        return Result(UNKNOWN, 0.0, {})
    words = tuple(
        Word(labels[word], confidence, _ranked(labels, scores), start, end)
        for word, start, end, confidence, scores in transcript.words
    )
    label = " ".join(word.label for word in words)
    score = float(np.mean([word.scores[word.label] for word in words]))
    return Result(label, math.prod(word.confidence for word in words), {label: score}, words=words)


def answers(system: AnySystem, audios: Sequence[Iterable[Array]], closed_set: bool) -> list[Result]:
    groups = system.front_end.groups(audios, "nothing" if closed_set else system.needs)
    if isinstance(system, ConnectedSystem):
        return [_string(system.labels, one, closed_set) for one in system.transcribe(whole(groups))]
    decided = system.decide(groups, len(audios), closed_set)
    return [_label(system.labels, decided, index, closed_set) for index in range(len(audios))]


def _later(word: Word, seconds: float) -> Word:
    return replace(word, start=round(word.start + seconds, 4), end=round(word.end + seconds, 4))


def answers_between_pauses(
    system: AnySystem, audio: Iterable[Array], closed_set: bool, min_pause: float | None = None
) -> Iterator[Word]:
    """A faint or very short sound that the model doesn't know, such as a breath, gets no answer."""
    front_end = system.front_end
    if min_pause is None:
        min_pause = STRING_PAUSE if isinstance(system, ConnectedSystem) else MIN_PAUSE
    shortest = min(SHORTER * system.calibration.short_word, LONGEST_NOISE / front_end.source.shift)
    # A stretch comes from between real pauses, however little of them goes with it.
    detector = replace(front_end.detector or VadConfig(), hum_pause=0.0)
    if front_end.detector:
        front_end = replace(front_end, detector=detector)
    for stretch in between_pauses(audio, front_end.source.framing, detector, min_pause):
        groups = front_end.groups([[stretch.samples]], system.needs)
        if isinstance(system, ConnectedSystem):
            (transcript,) = system.transcribe(whole(groups))
            result = _string(system.labels, transcript, closed_set)
            noise = (stretch.faint and result.confidence < SURE) or (
                transcript.margin < 0 and not transcript.is_speech
            )
        else:
            decided = system.decide(groups, 1)
            result = _label(system.labels, decided, 0, closed_set)
            noise = not decided.known[0] and (stretch.faint or decided.frames[0] <= shortest)
        if not noise:
            words = tuple(_later(word, stretch.samples_start) for word in result.words)
            yield Word(
                result.label,
                result.confidence,
                result.scores,
                stretch.start,
                stretch.end,
                words=words,
            )


def spotted_words(system: System, audio: Iterable[Array]) -> Iterator[Word]:
    """The confidence is a half at the threshold, and its odds double as false alarms halve."""
    from smallvox.system.spotting import candidates, distinct

    for found in distinct(candidates(system, audio)):
        scores = _ranked(system.labels, found.scores)
        sure = 1 / (1 + 2 ** (-found.margin / (system.calibration.doubling or 1)))
        times = round(float(found.start), 4), round(float(found.end), 4)
        yield Word(next(iter(scores)), float(sure * found.confidence), scores, *times)
