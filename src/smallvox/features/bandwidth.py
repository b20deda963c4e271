"""Where a recording's spectrum was cut off, by a low sample rate or by a filter."""

import numpy as np

from smallvox.data.batch import Array, Batch
from smallvox.features.spectrum import NEPERS, Spectrum

CLIFF_DECIBELS, CLIFF_BINS = 30, 4  # no voice falls so steeply, to stay down


def bandwidths(batch: Batch, spectrum: Spectrum) -> Array:
    """Hz, for each utterance: the foot of any cliff in its mean spectrum, or else the top bin."""
    levels = np.log(batch.mean(np.exp(spectrum.log_mel(batch.frames))) + 1e-9) / NEPERS
    from_here_up = np.maximum.accumulate(levels[:, ::-1], axis=1)[:, ::-1]
    steep = from_here_up[:, :-CLIFF_BINS] - from_here_up[:, CLIFF_BINS:] > CLIFF_DECIBELS
    feet = np.where(steep, spectrum.hertz[CLIFF_BINS:], np.inf)
    return np.asarray(feet.min(axis=1, initial=spectrum.hertz[-1]))
