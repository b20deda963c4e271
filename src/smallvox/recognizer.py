"""Using a trained model from a program."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from smallvox import limits
from smallvox.data.audio import NUMBER, AudioReader, Source, check_rate, mono_blocks, resampled
from smallvox.data.batch import Array
from smallvox.errors import SmallvoxError, missing_package
from smallvox.files import locked
from smallvox.system import store
from smallvox.system.answers import (
    AnySystem,
    Result,
    Word,
    answers,
    answers_between_pauses,
    spotted_words,
)
from smallvox.system.calibration import DEFAULT_SENSITIVITY
from smallvox.system.connected import ConnectedSystem, check_duration, with_grammar

__all__ = ["Recognizer", "Result", "Word"]
FILES_AT_ONCE = 128
PathLike = str | os.PathLike[str]


def _name(audio: Any, otherwise: str) -> str:
    return os.fspath(audio) if isinstance(audio, str | os.PathLike) else otherwise


class Recognizer:
    """Audio is a path, or samples with their rate: floats within +-1, or int16.

    A higher sensitivity, from 0 to 1, answers <unk> less often. A call's own replaces the model's.
    """

    def __init__(
        self,
        system: AnySystem,
        history: store.History | None = None,
        *,
        sensitivity: float = DEFAULT_SENSITIVITY,
    ) -> None:
        system.at(sensitivity)  # refuses a wrong one now
        self.sensitivity = sensitivity
        self.system, self._history = system, history or store.History()
        self.labels = list(system.labels)
        self.sample_rate = system.front_end.source.framing.rate

    @classmethod
    def load(
        cls,
        directory: PathLike,
        *,
        grammar: PathLike | None = None,
        sensitivity: float = DEFAULT_SENSITIVITY,
    ) -> Recognizer:
        """`grammar` is a JSGF file, for a connected model. It replaces the model's own."""
        stored = store.load(Path(directory))
        system = with_grammar(stored.system, Path(grammar)) if grammar else stored.system
        return cls(system, stored.history, sensitivity=sensitivity)

    def save(self, directory: PathLike) -> None:
        """As a new model directory. One that holds a model already is refused."""
        with locked(path := Path(directory)):
            store.require_no_model(path)
            store.save(self.system, self._history, path)

    def enroll(self, label: str, audios: Iterable[Any] | PathLike) -> Recognizer:
        """A new model, which has learned these takes too. The label may be new."""
        from smallvox.system.enrolment import enroll, require_enrolling

        system = require_enrolling(self.system)
        given: list[Any] = [audios] if isinstance(audios, str | os.PathLike) else list(audios)
        if len(given) == 2 and isinstance(given[1], NUMBER):  # one take: samples and their rate
            given = [tuple(given)]
        names = [_name(audio, f"recording {number}") for number, audio in enumerate(given, 1)]
        takes = [self._take(audio, name) for audio, name in zip(given, names, strict=True)]
        history = replace(self._history, utterances=self._history.utterances + len(takes))
        try:
            system = enroll(system, label, takes, names)
        except ModuleNotFoundError as error:  # varied copies are made as in training
            raise missing_package(error) from None
        return Recognizer(system, history, sensitivity=self.sensitivity)

    def recognize(
        self,
        audio: Any,
        sample_rate: float | None = None,
        *,
        closed_set: bool = False,
        sensitivity: float | None = None,
    ) -> Result:
        """The label of a word, a voice or a string, or <unk>. `closed_set` forces a choice."""
        return answers(self._at(sensitivity), [self._utterance(audio, sample_rate)], closed_set)[0]

    def recognize_many(
        self, audios: Iterable[Any], *, closed_set: bool = False, sensitivity: float | None = None
    ) -> Iterator[Result | SmallvoxError]:
        """Quicker than one at a time. A bad recording gives its error in place of a result."""
        errors: dict[int, SmallvoxError] = {}

        def guarded(index: int, audio: Any) -> Iterator[Array]:
            try:
                yield from self._utterance(audio, None)
            except SmallvoxError as error:
                errors[index] = error

        remaining = iter(audios)
        while some := [guarded(*pair) for pair in enumerate(islice(remaining, FILES_AT_ONCE))]:
            for index, result in enumerate(answers(self._at(sensitivity), some, closed_set)):
                yield errors.pop(index, result)

    def split(
        self,
        audio: Any,
        sample_rate: float | None = None,
        *,
        closed_set: bool = False,
        min_pause: float | None = None,
        sensitivity: float | None = None,
    ) -> Iterator[Word]:
        """Each word, or a connected model's string of words, between pauses in a long recording."""
        blocks = self._blocks(audio, sample_rate)
        return answers_between_pauses(self._at(sensitivity), blocks, closed_set, min_pause)

    def stream(
        self,
        chunks: Iterable[Any],
        sample_rate: float,
        *,
        closed_set: bool = False,
        min_pause: float | None = None,
        sensitivity: float | None = None,
    ) -> Iterator[Word]:
        """As `split`, on arrays of samples as they arrive."""
        blocks = self._chunks(chunks, sample_rate)
        return answers_between_pauses(self._at(sensitivity), blocks, closed_set, min_pause)

    def spot(
        self, audio: Any, sample_rate: float | None = None, *, sensitivity: float | None = None
    ) -> Iterator[Word]:
        """Each keyword, wherever it is. Samples may also be an iterator of arrays, as they come."""
        from smallvox.system.spotting import require_keywords

        system = require_keywords(self._at(sensitivity))
        return spotted_words(system, self._blocks(audio, sample_rate))

    def _at(self, sensitivity: float | None) -> AnySystem:
        chosen = self.sensitivity if sensitivity is None else sensitivity
        return self.system if chosen == DEFAULT_SENSITIVITY else self.system.at(chosen)

    def _take(self, audio: Any, name: str) -> Array:
        samples = np.zeros(0, np.float32)
        limit = limits.VOICE_SECONDS if self.system.task == "speaker" else limits.TAKE_SECONDS
        for block in self._blocks(audio, None):
            if len(samples := np.append(samples, block)) > limit * self.sample_rate:
                raise SmallvoxError(
                    f"{name}: longer than the limit of {limit} s for one take; give "
                    "each take a file of its own"
                )
        return samples

    def _utterance(self, audio: Any, rate: float | None) -> Iterator[Array]:
        name, samples = _name(audio, "samples"), 0
        for block in self._blocks(audio, rate):
            samples += len(block)
            if isinstance(self.system, ConnectedSystem):
                check_duration(samples / self.sample_rate, name)
            yield block

    def _blocks(self, audio: Any, rate: float | None) -> Iterator[Array]:
        if isinstance(audio, str | os.PathLike):
            with AudioReader() as reader:
                reader.open(path := os.fspath(audio)).require_samples()
                yield from reader.read(Source(path), self.sample_rate)
            return
        if rate is None and isinstance(audio, tuple | list) and len(audio) == 2:
            audio, rate = audio
        yield from self._chunks(audio if isinstance(audio, Iterator) else [audio], rate)

    def _chunks(self, chunks: Iterable[Any], rate: float | None) -> Iterable[Array]:
        rate = check_rate(rate, "samples")
        return resampled(mono_blocks(chunks, rate), rate, self.sample_rate)
