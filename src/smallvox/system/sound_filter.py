"""Telling speech from other sound, by the nearer of two means. A bark can pass for a word."""

from dataclasses import dataclass, replace

import numpy as np

from smallvox.data.batch import Array, Batch
from smallvox.features.sources import FeatureSource
from smallvox.features.transform import TransformConfig, transform

CEPSTRA = TransformConfig(dynamic_range=45, last_cep=19, cmvn="level", deltas=1)


def summaries(batch: Batch, source: FeatureSource) -> Array:
    """A row an utterance: the mean of the encoder's frames, or the cepstra's means and spreads."""
    if batch.encoded is not None:
        return batch.encoded.mean(batch.encoded.frames.astype(np.float32))
    inputs = transform(replace(batch, times=None), CEPSTRA, source)
    means = inputs.mean(inputs.frames)
    variances = inputs.mean((inputs.frames - inputs.spread(means)) ** 2)
    return np.hstack([means, np.log(variances + 1e-3)])


@dataclass(frozen=True)
class SoundFilter:
    middle: Array
    direction: Array

    @classmethod
    def between(cls, speech: Array, sounds: Array) -> SoundFilter:
        """From the summaries of both."""
        variances = speech.var(axis=0) + sounds.var(axis=0) + 1e-6
        means = speech.mean(axis=0), sounds.mean(axis=0)
        return cls((means[0] + means[1]) / 2, (means[0] - means[1]) / variances)

    def is_speech(self, batch: Batch, source: FeatureSource) -> Array:
        return np.asarray((summaries(batch, source) - self.middle) @ self.direction > 0)
