"""Endpoint detection by volume and zero-crossing rate."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from smallvox.config import setting
from smallvox.data.batch import Array, Batch
from smallvox.errors import SmallvoxError
from smallvox.features.framing import Framing, Signals, energy_about

DIGITAL_SILENCE = 1e-4  # of the loudest frame: quieter frames say nothing about the noise
CLOSURE_SECONDS = 0.1  # the silence inside a word before a stop, as in "eight"
SHORT_SECONDS = 0.3  # a recording this short is all word: it has no room for silence


@dataclass(frozen=True)
class VadConfig:
    enabled: bool = True
    scale: Literal["log", "linear"] = "log"
    high: float = setting(0.65, 0, 1)
    low: float = setting(0.3, 0, 1)
    zero_crossings: float = setting(0.1, 0, 1)
    max_range: float = setting(45.0, 10, 120)
    min_range: float = setting(4.0, 0, 60)
    min_speech: float = setting(0.06, 0, 2)
    reach: float = setting(0.35, 0, 60)
    min_pause: float = setting(0.2, 0, 60)
    margin: float = setting(0.05, 0, 2)

    def __post_init__(self) -> None:
        if self.low > self.high:
            raise SmallvoxError("low can't be above high")


@dataclass(frozen=True)
class Endpoints:
    """Every step of the detection, one value a frame."""

    volume: Batch
    high: Array
    low: Array
    crossings: Array
    crossing_threshold: Array
    loud: Array
    widened: Array
    fricatives: Array
    speech: Array


def runs(mask: Array, batch: Batch) -> tuple[Array, Array]:
    """Starts and ends of the runs of marked frames. No run spans two utterances."""
    opens, closes = mask.copy(), mask.copy()
    joined = mask[1:] & mask[:-1] & (batch.positions[1:] > 0)
    opens[1:] &= ~joined
    closes[:-1] &= ~joined
    return np.flatnonzero(opens), np.flatnonzero(closes) + 1


def _marks(starts: Array, ends: Array, size: int) -> Array:
    edges = np.bincount(starts, minlength=size + 1) - np.bincount(ends, minlength=size + 1)
    marks: Array = np.cumsum(edges[:size]) > 0
    return marks


def _grow(seeds: Array, allowed: Array, batch: Batch, least: int = 1) -> Array:
    """The runs of `allowed` that hold at least `least` seeds."""
    starts, ends = runs(allowed, batch)
    count = np.append(0, np.cumsum(seeds))
    keep = count[ends] - count[starts] >= least
    return _marks(starts[keep], ends[keep], len(seeds))


def _widen(mask: Array, batch: Batch, frames: int) -> Array:
    starts, ends = runs(mask, batch)
    return _marks(batch.shifted(-frames)[starts], batch.shifted(frames)[ends - 1] + 1, len(mask))


def _bridge(mask: Array, batch: Batch, gap: int) -> Array:
    """Fill the pauses of fewer than `gap` frames."""
    starts, ends = runs(mask, batch)
    pauses = starts[1:] - ends[:-1]
    short = (pauses < gap) & (batch.positions[starts[1:]] > pauses)
    filled: Array = mask | _marks(ends[:-1][short], starts[1:][short], len(mask))
    return filled


def _levels(volume: Batch, click: int) -> tuple[Array, Array, Array]:
    """For each utterance, the rows of its quietest frame and its 3rd and 97th percentiles."""
    level, first = volume.frames, volume.offsets[:-1]
    dead = level < volume.spread(volume.reduce(level, np.maximum)) * DIGITAL_SILENCE
    dead |= dead[volume.shifted(-2)] | dead[volume.shifted(2)]  # and the frames partly in it
    silent = volume.reduce(dead)
    # Floats from zero up sort as their bits do, so one sort orders every utterance's frames.
    bits = np.where(dead, 0, level).astype(np.float32).view(np.int32)
    order = np.argsort(volume.spread(np.arange(len(volume)) << 32) + bits)
    tail = (volume.lengths - silent) * 3 // 100
    # In a long silence the word itself is under 3% of the frames: skip only a click's worth.
    last = volume.offsets[1:] - 1
    ranks = first + silent, first + silent + tail, last - np.minimum(tail, click)
    quietest, noise, peak = (order[np.minimum(rank, last)] for rank in ranks)
    return quietest, noise, peak


def _crossings(signals: Signals, volume: Batch, mean: Array, quietest: Array) -> Array:
    """How often each frame crosses a level just above the noise."""
    framing, centre = signals.framing, volume.mean(mean[signals.rows])
    row = signals.rows[quietest]
    noise = np.abs(framing.view(signals.samples)[row] - mean[row, None]).max(axis=1)
    peak = volume.reduce(volume.frames, np.maximum) * np.sqrt(2)
    level = (centre + np.maximum(4 * noise, 0.01 * peak)).astype(np.float32)
    grid = signals.samples[: -framing.length].reshape(-1, framing.shift)
    above = (grid > np.repeat(level, signals.slots)[:, None]).ravel()
    at = np.flatnonzero(above[1:] != above[:-1])
    starts = signals.rows * framing.shift
    counts: Array = np.searchsorted(at, starts + framing.length - 1) - np.searchsorted(at, starts)
    return counts


def detect(pieces: Sequence[Array], framing: Framing, config: VadConfig) -> Endpoints:
    """Find the speech in each signal. Every threshold is relative, so gain changes nothing."""
    signals = Signals(pieces, framing)
    frames = framing.view(signals.samples)
    mean = np.einsum("ij->i", frames) / framing.length
    volume = signals.batch(np.sqrt(energy_about(frames, mean) / framing.length))
    volume.frames[volume.frames < 1e-5 * np.abs(mean[signals.rows])] = 0  # rounding, not sound
    level = volume.frames
    if not len(level):
        nothing = np.zeros(0, bool)
        return Endpoints(volume, level, level, level, level, nothing, nothing, nothing, nothing)

    least = framing.frames_in(config.min_speech)
    quietest, noise_row, peak_row = _levels(volume, least)
    peak = level[peak_row]
    noise = np.maximum(level[noise_row], peak * 10 ** (-config.max_range / 20))
    high, low = (
        volume.spread(
            noise ** (1 - share) * peak**share
            if config.scale == "log"
            else noise + share * (peak - noise)
        )
        for share in (config.high, config.low)
    )
    crossings = _crossings(signals, volume, mean, quietest)
    threshold = volume.spread(config.zero_crossings * volume.reduce(crossings, np.maximum))

    loud = level > high
    near = _widen(loud, volume, framing.frames_in(config.reach))
    audible = _bridge(level > low, volume, framing.frames_in(CLOSURE_SECONDS))
    widened = _grow(loud, audible & near, volume)
    fricatives = _grow(widened, widened | (crossings > threshold) & near, volume)

    words = _bridge(fricatives, volume, framing.frames_in(config.min_pause))
    words = _grow(loud, words, volume, max(least, 1))
    words &= volume.spread(peak > noise * 10 ** (config.min_range / 20))
    short = volume.lengths <= framing.frames_in(SHORT_SECONDS)
    words |= volume.spread(short & (volume.reduce(words) == 0) & (peak > 0))
    speech = _widen(words, volume, framing.frames_in(config.margin))
    if not config.enabled:
        speech = volume.spread(peak > 0)
    return Endpoints(volume, high, low, crossings, threshold, loud, widened, fricatives, speech)
