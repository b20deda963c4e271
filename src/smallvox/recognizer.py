"""Using a trained model from a program."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from smallvox.data.audio import AudioReader, Source, check_rate, resampled, to_samples
from smallvox.data.batch import Array, blocks
from smallvox.data.tables import UNKNOWN
from smallvox.errors import SmallvoxError
from smallvox.features.words import MIN_PAUSE, find_words
from smallvox.models import store
from smallvox.models.system import System

FILES_AT_ONCE = 128


@dataclass(frozen=True)
class Result:
    """`scores` has every label, best first; it is empty if there was no speech."""

    label: str
    confidence: float
    scores: dict[str, float]


@dataclass(frozen=True)
class Word(Result):
    """A result for part of a recording. Times are in seconds."""

    start: float
    end: float


class Recognizer:
    """Audio is a path, or samples with their rate: floats within +-1, or int16."""

    def __init__(self, system: System) -> None:
        self.system = system
        self.labels = list(system.labels)
        self.sample_rate = system.front_end.framing.rate

    @classmethod
    def load(cls, directory: str | os.PathLike[str]) -> "Recognizer":
        return cls(store.load(Path(directory)).system)

    def recognize(
        self, audio: Any, sample_rate: float | None = None, *, closed_set: bool = False
    ) -> Result:
        """The label of one word or voice, or <unk>. `closed_set` forces a choice."""
        return self._results([self._blocks(audio, sample_rate)], closed_set)[0]

    def recognize_many(
        self, audios: Sequence[Any], *, closed_set: bool = False
    ) -> Iterator[Result | SmallvoxError]:
        """Quicker than one at a time. A bad recording gives its error in place of a result."""
        errors: dict[int, SmallvoxError] = {}

        def guarded(index: int) -> Iterator[Array]:
            try:
                yield from self._blocks(audios[index], None)
            except SmallvoxError as error:
                errors[index] = error

        for part in blocks(len(audios), FILES_AT_ONCE):
            indices = range(len(audios))[part]
            results = self._results([guarded(index) for index in indices], closed_set)
            yield from (errors.pop(i, result) for i, result in zip(indices, results, strict=True))

    def split(
        self,
        audio: Any,
        sample_rate: float | None = None,
        *,
        closed_set: bool = False,
        min_pause: float = MIN_PAUSE,
    ) -> Iterator[Word]:
        """Each word between pauses in a long recording."""
        return self.words(self._blocks(audio, sample_rate), closed_set, min_pause)

    def stream(
        self,
        chunks: Iterable[Any],
        sample_rate: float,
        *,
        closed_set: bool = False,
        min_pause: float = MIN_PAUSE,
    ) -> Iterator[Word]:
        """As `split`, on arrays of samples as they arrive."""
        check_rate(sample_rate, "samples")
        audio = resampled(map(to_samples, chunks), sample_rate, self.sample_rate)
        return self.words(audio, closed_set, min_pause)

    def words(self, audio: Iterable[Array], closed_set: bool, min_pause: float) -> Iterator[Word]:
        """From blocks that are at the model's rate and on the 16-bit scale already."""
        for stretch in find_words(audio, self.sample_rate, min_pause):
            result = self._results([[stretch.samples]], closed_set)[0]
            yield Word(**vars(result), start=stretch.start, end=stretch.end)

    def _blocks(self, audio: Any, rate: float | None) -> Iterator[Array]:
        if isinstance(audio, str | os.PathLike):
            with AudioReader() as reader:
                reader.open(path := os.fspath(audio)).require_samples()
                yield from reader.read(Source(path), self.sample_rate)
            return
        if rate is None and isinstance(audio, tuple | list) and len(audio) == 2:
            audio, rate = audio
        yield from resampled([to_samples(audio)], check_rate(rate, "samples"), self.sample_rate)

    def _results(self, audios: Sequence[Iterable[Array]], closed_set: bool) -> list[Result]:
        decided = self.system.decide(self.system.front_end.groups(audios), len(audios), closed_set)
        results = []
        for index, row in enumerate(decided.scores):
            ranked = (-row).argsort(kind="stable").tolist() if decided.best[index] >= 0 else []
            scores = {self.labels[label]: float(row[label]) for label in ranked}
            if decided.known[index]:
                results.append(
                    Result(self.labels[ranked[0]], float(decided.confidence[index]), scores)
                )
            else:
                results.append(Result(UNKNOWN, 0.0, scores))
        return results
