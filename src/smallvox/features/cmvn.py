"""Normalisation by speaker, from Kaldi's CMVN statistics.

A speaker's mean is replaced by that of the training speakers, and not by zero. So the frames are
still a spectrum, to add noise to, and a lone file of an unknown speaker can be left as it is.
"""

from collections.abc import Iterable

import numpy as np

from smallvox.data.batch import Array, Batch
from smallvox.features.frontend import Group
from smallvox.features.sources import FeatureSource


def statistics(groups: Iterable[Group], speakers: Array, width: int) -> Array:
    """speakers x 2 x (width + 1): the sums and then the count, over the sums of squares.

    `speakers` has the number of each utterance's.
    """
    totals = np.zeros((speakers.max() + 1, 2, width + 1))
    for utterances, batch in groups:
        x = batch.frames.astype(np.float64)
        np.add.at(totals[:, 0, :-1], speakers[utterances], batch.reduce(x))
        np.add.at(totals[:, 0, -1], speakers[utterances], batch.lengths)
        np.add.at(totals[:, 1, :-1], speakers[utterances], batch.reduce(x * x))
    return totals


def means(totals: Array) -> Array:
    return np.asarray(totals[:, 0, :-1] / np.maximum(totals[:, 0, -1:], 1), np.float32)


def moved(batch: Batch, shifts: Array, source: FeatureSource) -> Batch:
    """`shifts` has a row an utterance. Digital silence stays what it is."""
    heard = source.has_signal(batch.frames)
    return batch.with_frames(batch.frames + batch.spread(shifts) * heard[:, None])
