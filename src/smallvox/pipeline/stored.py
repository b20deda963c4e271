"""Reading a data directory's features back, after checking that they are not stale."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat, zip_longest

import numpy as np

from smallvox.config import Settings, differences, plain
from smallvox.data.archive import ArkReader
from smallvox.data.batch import Array, Batch, grouped
from smallvox.data.datadir import DataDir
from smallvox.errors import SmallvoxError
from smallvox.features.frontend import FrontEnd, Group, whole
from smallvox.features.sources import Given
from smallvox.pipeline.provenance import Record, archive_record
from smallvox.system.corpus import Corpus

GROUP_FRAMES = 8192
CORPUS_GROUP_FRAMES = 1 << 18  # groups this large go back to the system once they are joined
STAGES = {"feats": "stage 1 (steps/make_mfcc.py)", "vad": "stage 2 (steps/compute_vad.py)"}


def front_end_of(record: Record | None) -> FrontEnd:
    """From the record of feats.scp or vad.scp. Another program's have none."""
    return (
        FrontEnd.from_settings(record.settings, str(record.path)) if record else FrontEnd(Given())
    )


def made_with(data: DataDir, kind: str) -> FrontEnd:
    """The settings behind feats.scp or vad.scp. Refuses them if they are stale."""
    if not data.has(f"{kind}.scp"):
        raise SmallvoxError(f"{data.path}: has no {kind}.scp; run {STAGES[kind]}")
    return front_end_of(archive_record(data, kind))


@dataclass(frozen=True)
class Entries:
    """Where some utterances' features and endpoints lie."""

    keys: list[str]
    feats: list[str]
    vad: list[str] | None
    encoded: list[str] | None = None

    def __getitem__(self, part: slice) -> Entries:
        vad, encoded = (column and column[part] for column in (self.vad, self.encoded))
        return Entries(self.keys[part], self.feats[part], vad, encoded)

    def _pieces(self, dim: int) -> Iterator[tuple[int, Array, Array]]:
        with ArkReader() as feats, ArkReader() as vad:
            for utterance, entry in enumerate(self.feats):
                marks = vad.pieces(self.vad[utterance]) if self.vad else repeat(None, 0)
                for frames, speech in zip_longest(feats.pieces(entry), marks):
                    if frames is None or (
                        self.vad and (speech is None or speech.size != len(frames))
                    ):
                        raise SmallvoxError(
                            f"{self.keys[utterance]}: its features and endpoints differ in length; "
                            f"rerun {STAGES['vad']}"
                        )
                    if len(frames) and frames.shape[1] != dim:
                        raise SmallvoxError(
                            f"{self.keys[utterance]}: has {frames.shape[1]} features a frame where "
                            f"{dim} are expected; make all features alike, in {STAGES['feats']}"
                        )
                    yield (
                        utterance,
                        frames.reshape(-1, dim),
                        frames if speech is None else speech.ravel(),
                    )

    def groups(self, dim: int, size: int = GROUP_FRAMES) -> Iterator[Group]:
        for group in grouped(self._pieces(dim), lambda piece: len(piece[1]), size):
            utterances, frames, speech = zip(*group, strict=True)
            with np.errstate(all="ignore"):
                batch = Batch.of(frames, speech if self.vad else None)
            if not np.abs(batch.frames).max(initial=0) < 1e15:
                key = next(self.keys[o] for o, f, _ in group if not (np.abs(f) < 1e15).all())
                raise SmallvoxError(f"{key}: its features hold NaN or infinity; make them again")
            yield np.array(utterances), batch


class Features:
    def __init__(self, data: DataDir) -> None:
        self.data = data
        self.front_end = made_with(data, "feats")
        if data.has("vad.scp"):
            endpoints = made_with(data, "vad")
            if endpoints.source != self.front_end.source and data.has("wav.scp"):
                raise SmallvoxError(
                    f"{data.path}: vad.scp is for other features; rerun {STAGES['vad']}"
                )
            self.front_end = FrontEnd(self.front_end.source, endpoints.detector)
        vad = data.column("vad.scp") if data.has("vad.scp") else None
        self.entries = Entries(data.utterances, data.column("feats.scp"), vad)
        if not self.front_end.source.rate:
            self.front_end = FrontEnd(Given(self._width()))

    def _width(self) -> int:
        with ArkReader() as reader:
            firsts = (next(reader.pieces(entry)) for entry in self.entries.feats)
            return next((int(first.shape[1]) for first in firsts if len(first)), 1)

    def groups(self) -> Iterator[Group]:
        return self.entries.groups(self.front_end.source.width)

    def corpus(self, task: str) -> Corpus:
        labels, speakers = np.array(self.data.labels(task)), np.array(self.data.speakers())
        groups = self.entries.groups(self.front_end.source.width, CORPUS_GROUP_FRAMES)
        return Corpus(whole(groups), labels, speakers, self.front_end)

    def entries_for(self, wanted: FrontEnd) -> Entries | None:
        """The entries, if made as a model's were. None if only the audio can give its endpoints."""
        found = self.front_end
        self._require_alike("feats", wanted.source.settings(), found.source.settings())
        if wanted.detector:
            if wanted.detector != found.detector and self.data.has("wav.scp"):
                return None
            self._require_alike("vad", plain(wanted.detector), plain(found.detector) or {})
        unused = wanted.source.rate and not wanted.detector
        return Entries(self.entries.keys, self.entries.feats, None) if unused else self.entries

    def _require_alike(self, kind: str, old: Settings, new: Settings) -> None:
        if old != new:
            how = differences(old, new) if old.keys() == new.keys() else f"only one has {kind}.yaml"
            raise SmallvoxError(
                f"{self.data.path}: {kind}.scp wasn't made as the model's was ({how}); rerun "
                f"{STAGES[kind]} with the model's settings, or train again (stage 3)"
            )
