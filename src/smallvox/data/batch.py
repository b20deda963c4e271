"""Many utterances as one matrix."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]
PIECE_FRAMES = 6000  # longer utterances are handled piece by piece, so memory stays flat

# Once it has freed a block this large, glibc's malloc keeps smaller ones for reuse. Without that it
# returns each batch's arrays to the system, and faulting them back in takes a quarter of the time.
np.empty(16 << 20, np.uint8)


def gather(results: Sequence[Arrays]) -> Arrays:
    """The arrays of several jobs, end to end."""
    return {name: np.concatenate([result[name] for result in results]) for name in results[0]}


def offsets_of(lengths: Array | Sequence[int]) -> Array:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def ranges(starts: Array, lengths: Array) -> Array:
    """range(start, start + length) for each pair, end to end."""
    offsets = offsets_of(lengths)
    rows: Array = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)
    return rows


def indices_by(numbers: Array, count: int = 0) -> list[Array]:
    """Where each of 0, 1, ... stands among the numbers, for `count` of them at least."""
    ends = np.bincount(numbers, minlength=count).cumsum()
    return np.split(np.argsort(numbers, kind="stable"), ends[:-1])


def blocks(count: int, size: int) -> Iterator[slice]:
    for start in range(0, count, max(size, 1)):
        yield slice(start, min(start + max(size, 1), count))


def piece_edges(count: int) -> Iterable[tuple[int, int]]:
    """Pieces of PIECE_FRAMES frames. A remainder of less than half of that joins the last."""
    starts = range(0, max(count - PIECE_FRAMES // 2 + 1, 1), PIECE_FRAMES)
    return pairwise([*starts, count])


def grouped[T](items: Iterable[T], size: Callable[[T], int], budget: int) -> Iterator[list[T]]:
    """Consecutive items, in groups whose sizes add up to about `budget`."""
    group, total = [], 0
    for item in items:
        group.append(item)
        total += size(item) + 1
        if total >= budget:
            yield group
            group, total = [], 0
    if group:
        yield group


@dataclass(frozen=True)
class Batch:
    """Utterance i is frames[offsets[i]:offsets[i + 1]].

    `speech` marks frames, if known. `times` says where in its recording each frame was, in frames,
    once some have been left out or repeated; None stands for where it is now. `encoded` has
    the same utterances as an encoder's frames, whose times are counted in this batch's frames.
    """

    frames: Array
    offsets: Array
    speech: Array | None = None
    times: Array | None = None
    encoded: Batch | None = None

    @classmethod
    def of(cls, utterances: Sequence[Array], speech: Sequence[Array] | None = None) -> Batch:
        frames = np.concatenate(utterances, dtype=np.float32)
        marks = None if speech is None else np.concatenate(speech) > 0
        return cls(frames, offsets_of([len(u) for u in utterances]), marks)

    @classmethod
    def join(cls, batches: Sequence[Batch]) -> Batch:
        if len(batches) == 1:
            return batches[0]
        lengths = np.concatenate([b.lengths for b in batches])
        marks = [b.speech for b in batches if b.speech is not None]
        times = [b.times for b in batches if b.times is not None]
        encoded = [b.encoded for b in batches if b.encoded is not None]
        return cls(
            np.concatenate([b.frames for b in batches]),
            offsets_of(lengths),
            np.concatenate(marks) if marks else None,
            np.concatenate(times) if times else None,
            cls.join(encoded) if encoded else None,
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[Array]:
        return (self.frames[a:b] for a, b in pairwise(self.offsets.tolist()))

    @property
    def dim(self) -> int:
        return int(self.frames.shape[1])

    @cached_property
    def lengths(self) -> Array:
        return self.offsets[1:] - self.offsets[:-1]

    @cached_property
    def positions(self) -> Array:
        """Each frame's index within its utterance."""
        return np.arange(self.offsets[-1]) - self.spread(self.offsets[:-1])

    @cached_property
    def none_is_empty(self) -> bool:
        return bool(self.lengths.all())

    def with_frames(self, frames: Array) -> Batch:
        return Batch(frames, self.offsets, self.speech, self.times, self.encoded)

    def spread(self, values: Array) -> Array:
        """One row an utterance -> one row a frame."""
        return values.repeat(self.lengths, axis=0)

    def reduce(self, values: Array, how: np.ufunc = np.add) -> Array:
        """One row a frame -> one row an utterance; zeros for an empty one."""
        if self.none_is_empty:
            return how.reduceat(values, self.offsets[:-1], axis=0)
        filled = self.lengths > 0
        part = how.reduceat(values, self.offsets[:-1][filled], axis=0)
        out = np.zeros((len(self), *values.shape[1:]), part.dtype)
        out[filled] = part
        return out

    def mean(self, values: Array) -> Array:
        counts = np.maximum(self.lengths, 1).astype(np.float32)
        means: Array = (self.reduce(values).T / counts).T
        return means

    def gather(self, rows: Array, lengths: Array) -> Batch:
        """New utterances of these lengths, made of these rows."""
        speech = None if self.speech is None else self.speech[rows]
        times = None if self.times is None else self.times[rows]
        return Batch(self.frames.take(rows, axis=0), offsets_of(lengths), speech, times)

    def take(self, which: Array) -> Batch:
        """The utterances picked by an index array or a mask."""
        encoded = None if self.encoded is None else self.encoded.take(which)
        return replace(self.gather(self.rows(which), self.lengths[which]), encoded=encoded)

    def rows(self, which: Array) -> Array:
        return ranges(self.offsets[:-1][which], self.lengths[which])

    def spans(self, starts: Array, ends: Array) -> Batch:
        """Each of these stretches of rows as an utterance of its own."""
        return self.gather(ranges(starts, ends - starts), ends - starts)

    def timed(self) -> Batch:
        """A batch whose frames will remember their times."""
        return self if self.times is not None else replace(self, times=self.positions)

    def keep(self, mask: Array) -> Batch:
        """Every utterance, with only the marked frames."""
        return replace(self.gather(np.flatnonzero(mask), self.reduce(mask)), encoded=self.encoded)

    def speech_only(self) -> Batch:
        return self if self.speech is None else self.keep(self.speech)

    def cut(self, size: int) -> tuple[Batch, Array]:
        """Long utterances in equal pieces of at most `size` frames, and each piece's source."""
        counts = np.maximum(-(-self.lengths // size), 1)
        source = np.repeat(np.arange(len(self)), counts)
        within = ranges(np.zeros_like(counts), counts) * self.lengths[source] // counts[source]
        offsets = np.append(self.offsets[source] + within, self.offsets[-1])
        return replace(self, offsets=offsets, encoded=None), source

    def parts(self, size: int) -> Iterator[Batch]:
        """Runs of whole utterances, of about `size` frames: work that fits in cache."""
        edges = np.flatnonzero(np.diff(self.offsets[:-1] // size)) + 1
        return (self.between(a, b) for a, b in pairwise([0, *edges.tolist(), len(self)]))

    def between(self, start: int, stop: int) -> Batch:
        """Consecutive utterances, without copying."""
        rows = slice(self.offsets[start], self.offsets[stop])
        speech = None if self.speech is None else self.speech[rows]
        times = None if self.times is None else self.times[rows]
        encoded = None if self.encoded is None else self.encoded.between(start, stop)
        offsets = self.offsets[start : stop + 1] - rows.start
        return Batch(self.frames[rows], offsets, speech, times, encoded)

    def rows_at(self, other: Batch) -> Array:
        """For each frame of the same utterances at another rate, our row at its time or before."""
        ours, theirs = (
            np.asarray(batch.timed().times) + (batch.spread(np.arange(len(batch))) << 32)
            for batch in (self, other)
        )
        rows = np.searchsorted(ours, theirs, side="right") - 1
        return np.asarray(np.maximum(rows, other.spread(self.offsets[:-1])))

    def shifted(self, step: int) -> Array:
        """The row `step` frames on from each frame, stopping at its utterance's ends."""
        rows = np.arange(len(self.frames)) + step
        if step < 0:
            return np.maximum(rows, self.spread(self.offsets[:-1]))
        return np.minimum(rows, self.spread(self.offsets[1:] - 1))

    def at_least(self, size: int) -> Batch:
        """Short utterances stretched to `size` frames by repeating frames."""
        if self.lengths.min() >= size:
            return self
        lengths = np.maximum(self.lengths, size)
        source = np.repeat(np.arange(len(self)), lengths)
        within = ranges(np.zeros_like(lengths), lengths) * self.lengths[source] // lengths[source]
        return self.gather(self.offsets[source] + within, lengths)

    def padded_rows(self, which: Array) -> tuple[Array, Array]:
        """Rows and validity, both time x utterances, of some utterances side by side."""
        lengths = self.lengths[which]
        time = np.arange(lengths.max())[:, None]
        return self.offsets[which] + np.minimum(time, lengths - 1), time < lengths

    def backwards(self) -> Batch:
        """Each utterance's frames in reverse."""
        return self.with_frames(self.frames[self.spread(self.offsets[1:] - 1) - self.positions])

    def weakest(self, values: Array, size: int) -> Array:
        """Each utterance's least mean of `size` values in a row, or of all if it has fewer."""
        totals, sizes = np.append(0, np.cumsum(values, dtype=float)), np.minimum(self.lengths, size)
        starts = np.minimum(np.arange(len(values)), self.spread(self.offsets[1:] - sizes))
        sums = totals[starts + self.spread(sizes)] - totals[starts]
        return np.asarray(self.reduce(sums, np.minimum) / np.maximum(sizes, 1))

    def by_length(self, size: int) -> Iterator[Array]:
        """Groups of utterances of like length, each about `size` frames once padded."""
        order = np.argsort(-self.lengths, kind="stable")
        start = 0
        while start < len(order):
            count = max(1, size // max(1, int(self.lengths[order[start]])))
            yield order[start : start + count]
            start += count
