"""Whether a brief sound is driven by the pulses of a voice, or was struck once."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from smallvox.data.batch import Array
from smallvox.features.framing import Signals

PITCH_SECONDS = (0.0025, 0.0135)  # the periods of voices from 400 down to 75 Hz
SECONDS, LEAD_SECONDS = 0.08, 0.015  # that are looked at, and of those before the frame
RATE = 8000  # the next four are in samples at this rate
ORDER = 12  # of the linear prediction
SLOW, FAST = 161, 9  # windows: longer than a voice's period, and about as long as a pulse
EDGE = 40  # where the slow window reaches past the ends


def _smoothed(x: Array, size: int) -> Array:
    return np.convolve(x, np.hanning(size) / np.hanning(size).sum(), "same")


def pulsing(signals: Signals, frame: int) -> float:
    """From 0 to 1: how regularly the error of a linear prediction peaks.

    Prediction takes out whatever rings, a vowel's formants as much as a table. It leaves what
    drives them. That shows a pitch in a vowel too short and unsteady to have clear harmonics.
    """
    framing = signals.framing
    start = signals.rows[frame] * framing.shift - round(LEAD_SECONDS * framing.rate)
    sound = signals.samples.take(start + np.arange(round(SECONDS * framing.rate)), mode="clip")
    sound = np.fft.irfft(np.fft.rfft(sound.astype(np.float64)), round(SECONDS * RATE))
    # Least squares predicts a ringing tone exactly. Levinson's recursion would leave some of it.
    past, present = sliding_window_view(sound[:-1], ORDER), sound[ORDER:]
    error = np.abs(present - past @ np.linalg.lstsq(past, present)[0])
    pulses = _smoothed(error / (_smoothed(error, SLOW) + 1e-20) - 1, FAST)[EDGE:-EDGE]
    likeness = np.correlate(pulses, pulses, "full")[len(pulses) - 1 :]
    shortest, longest = (round(period * RATE) for period in PITCH_SECONDS)
    return float(likeness[shortest:longest].max() / likeness[0])
