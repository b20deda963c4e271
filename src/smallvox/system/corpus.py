"""Utterances in memory, to train or test on."""

import zlib
from dataclasses import dataclass

import numpy as np

from smallvox.data.batch import Array, Batch
from smallvox.features.frontend import FrontEnd


@dataclass(frozen=True)
class Corpus:
    """Features, with the label or transcript and the speaker of each utterance."""

    batch: Batch
    labels: Array
    speakers: Array
    front_end: FrontEnd
    audio: Array | None = None  # for each utterance, a call that gives its samples

    def take(self, which: Array) -> Corpus:
        columns = self.batch.take(which), self.labels[which], self.speakers[which]
        return Corpus(*columns, self.front_end, None if self.audio is None else self.audio[which])

    def without_repeats(self) -> Corpus:
        """A copy of a take would be held out against itself, and make every new take look poor."""
        takes = zip(self.labels.tolist(), checksums(self.batch).tolist(), strict=True)
        firsts: dict[tuple[str, int], int] = {}
        for number, take in enumerate(takes):
            firsts.setdefault(take, number)
        return self if len(firsts) == len(self.batch) else self.take(np.array([*firsts.values()]))


def checksums(batch: Batch) -> Array:
    """The same recording gives the same number, whatever its name: its length and level contour."""
    steps = np.ascontiguousarray(np.rint(batch.frames[:, :4]), np.int16)
    parts = (part.tobytes() for part in batch.with_frames(steps))
    return np.array([zlib.crc32(part) << 31 ^ zlib.adler32(part) for part in parts], np.int64)
