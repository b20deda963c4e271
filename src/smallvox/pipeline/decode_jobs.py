"""The jobs of decoding and of alignment, each for a shard of the utterances."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from smallvox.data.audio import AudioReader, Source
from smallvox.data.batch import Array, Arrays
from smallvox.errors import SmallvoxError
from smallvox.features import cmvn
from smallvox.features.frontend import FrontEnd, Group, whole
from smallvox.pipeline.encoded import read_encoded
from smallvox.pipeline.stored import Entries
from smallvox.search import word_graph
from smallvox.system import store
from smallvox.system.answers import AnySystem, answers_between_pauses
from smallvox.system.connected import ConnectedSystem, check_durations
from smallvox.system.corpus import checksums
from smallvox.system.spotting import Candidate, candidates, require_keywords


@dataclass(frozen=True)
class Utterances:
    keys: list[str]
    entries: Entries | None  # the stored features, if they serve
    sources: list[Source]  # or else the audio
    allow_pipes: bool
    fingerprint: str  # so that new data makes another job
    shifts: Array | None = None  # of each one's frames, with `cmvn: speaker`

    def __getitem__(self, part: slice) -> Utterances:
        entries = self.entries and self.entries[part]
        shifts = None if self.shifts is None else self.shifts[part]
        return replace(
            self, keys=self.keys[part], entries=entries, sources=self.sources[part], shifts=shifts
        )

    def audios(self, rate: int) -> Iterator[Iterator[Array]]:
        with AudioReader(self.allow_pipes) as reader:
            yield from (iter(reader.read(source, rate)) for source in self.sources)

    def groups(self, front_end: FrontEnd) -> Iterator[Group]:
        if not self.entries:
            return front_end.groups(self.audios(front_end.source.rate))
        groups, encoded = self.entries.groups(front_end.source.width), self.entries.encoded
        return read_encoded(groups, encoded, front_end) if encoded else groups


@dataclass(frozen=True)
class Decoder:
    """A model, and how it is to be used."""

    model: Path
    model_id: str
    parts: tuple[int, ...] = ()
    grammar: str = ""

    def load(self) -> AnySystem:
        stored = store.load(self.model)
        if stored.id != self.model_id:
            raise SmallvoxError(f"{self.model}: was trained again while decoding; rerun stage 4")
        return self.adjusted(stored.system)

    def adjusted(self, system: AnySystem) -> AnySystem:
        if not isinstance(system, ConnectedSystem):
            return system.only_parts(self.parts) if self.parts else system
        if self.parts:
            raise SmallvoxError("--parts needs a codebook model, such as smq")
        return replace(system, grammar=self.grammar) if self.grammar else system


def _rows(counts: list[int], words: list[tuple[int, float, float, float]]) -> Arrays:
    """What every job returns: "counts" of each utterance's words, and a row a word."""
    table = np.array(words).reshape(-1, 4)
    return {"counts": np.array(counts), "labels": table[:, 0].astype(int), "timing": table[:, 1:]}


def _in_training(groups: Iterator[Group], system: AnySystem, found: Array) -> Iterator[Group]:
    """The groups as they are; on the way, `found` marks the utterances that trained the model."""
    for utterances, batch in groups:
        sums = checksums(batch)
        nearest = system.recordings.take(np.searchsorted(system.recordings, sums), mode="clip")
        found[utterances[(nearest == sums) & (batch.lengths > 0)]] = True
        yield utterances, batch


def decode_whole(
    decoder: Decoder, utterances: Utterances, transcripts: list[list[int]] | None = None
) -> Arrays:
    """With transcripts, each utterance is searched for its own alone."""
    system, count = decoder.load(), len(utterances.keys)
    repeats = np.zeros(count, bool)
    groups = _in_training(utterances.groups(system.front_end), system, repeats)
    if (shifts := utterances.shifts) is not None:
        groups = ((n, cmvn.moved(b, shifts[n], system.front_end.source)) for n, b in groups)
    if not isinstance(system, ConnectedSystem):
        decided = system.decide(groups, count)
        answers = {"counts": np.ones(count, int), "labels": decided.best, "scores": decided.scores}
        return answers | {"margins": decided.margin, "repeats": repeats}
    batch = whole(groups)
    check_durations(batch, system.front_end, utterances.keys)
    graphs = [word_graph.transcript(words) for words in transcripts] if transcripts else None
    strings = system.transcribe(batch, graphs)
    words = [(w.word, w.start, w.end, w.confidence) for string in strings for w in string.words]
    rows = _rows([len(string.words) for string in strings], words)
    return rows | {"margins": np.array([string.margin for string in strings]), "repeats": repeats}


def decode_keywords(decoder: Decoder, utterances: Utterances) -> Arrays:
    """Each utterance's answer is the surest keyword that is spotted in it."""
    system = require_keywords(decoder.load())
    nothing = Candidate(0, 0, -np.inf, 0, np.full(len(system.labels), -np.inf))
    found = [
        max([nothing, *candidates(system, audio)], key=lambda candidate: candidate.margin)
        for audio in utterances.audios(system.front_end.source.rate)
    ]
    scores = np.array([one.scores for one in found])
    margins = np.array([one.margin for one in found])
    return {
        "counts": np.ones(len(found), int),
        "labels": np.where(margins > -np.inf, scores.argmax(axis=1), -1),
        "scores": scores,
        "margins": margins,
        "repeats": np.zeros(len(found), bool),
    }


def decode_between_pauses(decoder: Decoder, utterances: Utterances) -> Arrays:
    system, found = decoder.load(), []
    for audio in utterances.audios(system.front_end.source.rate):
        heard = [a for a in answers_between_pauses(system, audio, closed_set=True) if a.scores]
        found.append([word for answer in heard for word in answer.words or [answer]])
    words = [word for utterance in found for word in utterance]
    numbers = {label: number for number, label in enumerate(system.labels)}
    rows = [(numbers[word.label], word.start, word.end, word.confidence) for word in words]
    scores = np.array([[word.scores[label] for label in system.labels] for word in words])
    return _rows([len(utterance) for utterance in found], rows) | {
        "scores": scores.reshape(-1, len(numbers)),
        "repeats": np.zeros(len(found), bool),
    }
