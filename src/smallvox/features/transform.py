"""From stored cepstra to a model's input: endpoints, normalisation, deltas and stacking."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from smallvox.config import setting
from smallvox.data.batch import Array, Batch, offsets_of, ranges
from smallvox.errors import SmallvoxError
from smallvox.features.sources import FeatureSource, level
from smallvox.features.spectrum import NEPERS, Spectrum

LOUD = 0.4  # of the way from an utterance's quietest frame to its loudest
PART_FRAMES = 2048


@dataclass(frozen=True)
class TransformConfig:
    endpoints: bool = True
    dynamic_range: float = setting(0.0, 0, 120)
    first_cep: int = setting(0, 0, 255)
    last_cep: int = setting(12, 0, 255)
    cmvn: Literal["none", "level", "mean", "mean-variance", "speech-mean", "speaker"] = "mean"
    deltas: int = setting(2, 0, 3)

    def __post_init__(self) -> None:
        if self.first_cep > self.last_cep:
            raise SmallvoxError("first-cep can't be above last-cep")


def transform(batch: Batch, config: TransformConfig, source: FeatureSource) -> Batch:
    columns = source.columns(config.first_cep, config.last_cep)
    marks = batch.speech if config.endpoints else None
    offsets, at = batch.offsets if marks is None else offsets_of(batch.reduce(marks)), 0
    width = len(columns) * (config.deltas + 1)
    frames = np.empty((offsets[-1], width), np.float32)
    for part in batch.parts(PART_FRAMES):
        done = _transform(part, config, source, columns).frames
        frames[at : (at := at + len(done))] = done
    return Batch(frames, offsets)


def _transform(
    batch: Batch, config: TransformConfig, source: FeatureSource, columns: Array
) -> Batch:
    batch = batch.speech_only() if config.endpoints else batch
    if source.spectrum and config.dynamic_range:
        batch = limit_range(batch, source.spectrum, config.dynamic_range)
    frames = batch.frames.take(columns, axis=1).astype(np.float32, copy=False)
    if config.cmvn == "level" and columns[0] == 0:
        peaks = batch.reduce(level(frames, source), np.maximum)
        frames[:, source.level_columns] -= batch.spread(peaks)[:, None]
    if config.cmvn.startswith("mean"):
        frames -= batch.spread(batch.mean(frames))
    if config.cmvn == "speech-mean":  # pauses of any length leave it alone
        levels = level(batch.frames, source)
        low, high = batch.reduce(levels, np.minimum), batch.reduce(levels, np.maximum)
        loud = batch.with_frames(frames).keep(levels >= batch.spread(low + LOUD * (high - low)))
        frames -= batch.spread(loud.mean(loud.frames))
    if config.cmvn == "mean-variance":
        frames /= batch.spread(np.sqrt(np.maximum(batch.mean(frames**2), 1e-10)))
    return add_deltas(Batch(frames, batch.offsets), config.deltas)


def limit_range(batch: Batch, spectrum: Spectrum, decibels: float) -> Batch:
    """Lay a floor under the spectrum, so that what is far below the word no longer matters."""
    power = np.exp(spectrum.log_mel(batch.frames))
    peak = batch.reduce(np.einsum("ij->i", power), np.maximum) / power.shape[1]
    power += batch.spread(peak * np.float32(np.exp(-decibels * NEPERS)))[:, None]
    return batch.with_frames(spectrum.with_power(batch.frames, power))


def add_deltas(batch: Batch, order: int) -> Batch:
    """Kaldi's add-deltas with its window of 2: the end frames repeat, then the filter runs."""
    if not order or not len(batch.frames):
        return batch.with_frames(np.tile(batch.frames, order + 1)) if order else batch
    reach = 2 * order
    lengths = np.where(batch.lengths, batch.lengths + 2 * reach, 0)
    rows = ranges(batch.offsets[:-1] - reach, lengths)
    first, last = np.repeat(batch.offsets[:-1], lengths), np.repeat(batch.offsets[1:] - 1, lengths)
    inside = np.flatnonzero((rows >= first) & (rows <= last))
    x: Array = batch.frames.take(np.clip(rows, first, last), axis=0)
    columns = [batch.frames]
    for step in range(1, order + 1):
        x = (x[3:-1] - x[1:-3]) * np.float32(0.1) + (x[4:] - x[:-4]) * np.float32(0.2)
        columns.append(x.take(inside - 2 * step, axis=0))
    return batch.with_frames(np.hstack(columns))


def stack(batch: Batch, count: int, step: int = 1) -> Batch:
    """Runs of `count` frames, every `step` frames, each as one row. No run spans two utterances."""
    if count == step == 1:
        return batch
    batch = batch.at_least(count)
    starts = (batch.positions % step == 0) & (
        batch.positions + count <= batch.spread(batch.lengths)
    )
    rows = np.flatnonzero(starts)[:, None] + np.arange(count)
    stacked = batch.gather(rows, batch.reduce(starts))
    return Batch(stacked.frames.reshape(len(rows), -1), stacked.offsets)
