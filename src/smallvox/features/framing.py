"""Cutting signals into overlapping frames, many signals at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import as_strided

from smallvox.data.batch import PIECE_FRAMES, Array, Batch, offsets_of, ranges


@dataclass(frozen=True)
class Framing:
    """Frame length and shift in samples."""

    rate: int
    length: int
    shift: int
    snip_edges: bool = True

    @classmethod
    def usual(cls, rate: int) -> Framing:
        """Frames of 25 ms, every 10 ms."""
        return cls(rate, rate // 40, rate // 100)

    def frames_in(self, seconds: float) -> int:
        return round(seconds * self.rate / self.shift)

    def view(self, signal: Array) -> Array:
        """frames x length, without copying."""
        count = max(0, 1 + (len(signal) - self.length) // self.shift)
        step = signal.strides[0]
        return as_strided(signal, (count, self.length), (step * self.shift, step), writeable=False)

    def pieces(self, audio: Iterable[Array]) -> Iterator[Array]:
        """One or more signals whose whole frames, in order, are the frames of `audio`."""
        step, rest = PIECE_FRAMES * self.shift, None
        for block in audio if self.snip_edges else self._mirrored(audio):
            rest = block if rest is None else np.concatenate([rest, block])
            while len(rest) >= step + step // 2 + self.length - self.shift:
                yield rest[: step + self.length - self.shift]
                rest = rest[step:]
        yield np.zeros(0, np.float32) if rest is None else rest

    def _mirrored(self, audio: Iterable[Array]) -> Iterator[Array]:
        """Kaldi's snip-edges=false: frames are centred on the shifts, and the ends reflected."""
        before = self.length // 2 - self.shift // 2
        total, held = 0, np.zeros(0, np.float32)
        for block in audio:
            total += len(block)
            held = np.concatenate([held, block])
            if len(held) > 4 * self.length:
                yield np.pad(held[: -self.length], (before, 0), "symmetric")
                before, held = 0, held[-self.length :]
        count = (total + self.shift // 2) // self.shift
        if count:
            after = (count - 1) * self.shift + self.shift // 2 + (self.length + 1) // 2 - total
            padded = np.pad(held, (before, self.length), "symmetric")
            yield padded[: before + len(held) + after]


def energy_about(frames: Array, mean: Array) -> Array:
    """Each frame's sum of squares once its mean is taken off."""
    total = np.vecdot(frames, frames)
    energy: Array = total - frames.shape[1] * mean**2
    swamped = np.flatnonzero(energy < 0.01 * total)  # by an offset: too few digits are left
    centred = frames[swamped] - mean[swamped, None]
    energy[swamped] = np.vecdot(centred, centred)
    return energy


class Signals:
    """Signals laid end to end on one frame grid. A few frames of the grid straddle two signals."""

    def __init__(self, signals: Sequence[Array], framing: Framing) -> None:
        self.framing = framing
        self.sizes = np.array([len(signal) for signal in signals])
        self.slots = -(-self.sizes // framing.shift)
        self.starts = offsets_of(self.slots)[:-1]
        self.samples = np.zeros(self.slots.sum() * framing.shift + framing.length, np.float32)
        for start, signal in zip((self.starts * framing.shift).tolist(), signals, strict=True):
            self.samples[start : start + len(signal)] = signal
        self.lengths = np.maximum(0, 1 + (self.sizes - framing.length) // framing.shift)
        self.rows = ranges(self.starts, self.lengths)

    def times_matrix(self, matrix: Array) -> Array:
        """frames @ matrix, a shift's worth of samples at a time, so that no frame is copied."""
        shift, count = self.framing.shift, int(self.slots.sum())
        product = np.zeros((count, matrix.shape[1]), np.float32)
        for start in range(0, len(matrix), shift):
            steps = as_strided(
                self.samples[start:], (count, len(matrix[start:][:shift])), (4 * shift, 4)
            )
            product += steps @ matrix[start:][:shift]
        return product.take(self.rows, axis=0)

    def batch(self, values: Array) -> Batch:
        """From one row a frame of the grid to the frames that lie inside a signal."""
        return Batch(values.take(self.rows, axis=0), offsets_of(self.lengths))
