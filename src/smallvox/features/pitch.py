"""Pitch by YIN, as two more values a frame: how periodic the frame is, and its log frequency."""

import numpy as np

from smallvox.data.batch import Array
from smallvox.features.framing import Framing

COLUMNS = 2
LOWEST, HIGHEST = 60, 450  # Hz
WINDOW = 0.05  # seconds: three periods of the lowest pitch
VOICED = 0.7  # of periodicity
SMOOTHED = 5  # frames; their median passes over a jump by an octave


def _periodicity(frames: Array, periods: Array) -> Array:
    """Each frame's correlation with itself one period later."""
    frames, columns = frames - frames.mean(axis=1, keepdims=True), np.arange(frames.shape[1] // 2)
    now, later = frames[:, columns], np.take_along_axis(frames, columns + periods[:, None], 1)
    norms = np.sqrt(np.vecdot(now, now) * np.vecdot(later, later))
    return np.asarray(np.vecdot(now, later) / (norms + 1))


def pitch(signal: Array, framing: Framing) -> Array:
    """The log frequency is less its mean, and runs straight across what is unvoiced."""
    from librosa import yin
    from scipy.ndimage import median_filter

    if len(signal) < framing.length:
        return np.zeros((0, COLUMNS))
    wide = Framing(framing.rate, max(framing.length, round(WINDOW * framing.rate)), framing.shift)
    extra = wide.length - framing.length
    padded = np.pad(signal.astype(np.float64), (extra // 2, extra - extra // 2), "reflect")
    hertz = yin(
        padded,
        fmin=LOWEST,
        fmax=HIGHEST,
        sr=wide.rate,
        frame_length=wide.length,
        hop_length=wide.shift,
        center=False,
    )
    periodicity = _periodicity(wide.view(padded), np.rint(wide.rate / hertz).astype(int))
    contour = np.zeros(len(hertz))
    if len(voiced := np.flatnonzero(periodicity > VOICED)):
        logs = median_filter(np.log(hertz[voiced]), SMOOTHED, mode="nearest")
        contour = np.interp(np.arange(len(hertz)), voiced, logs - logs.mean())
    return np.column_stack([periodicity, contour])
