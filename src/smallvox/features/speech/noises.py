"""Telling clicks, knocks and steady noise from speech. A level is a volume in decibels."""

from itertools import pairwise

import numpy as np

from smallvox.data.batch import Array, Batch
from smallvox.features.framing import Framing, Signals
from smallvox.features.speech.pulses import PITCH_SECONDS, pulsing
from smallvox.features.speech.runs import marked, runs, widen

STEADY_RATIO, STEADY_SECONDS = 2.0, 0.4
BESIDE_SECONDS = (0.17, 0.33)  # the second is longer than any s or n
LOUDEST_ROOM = 0.15  # of the peak's volume; a steady sound that is louder may be a long vowel
FAINTEST_SYLLABLE = 0.03  # of the peak's volume; what is louder and voiced is no background
LOUD_STEADY_SECONDS = 0.6  # unless it lasts this long, and has no pitch
RISE, RISE_SECONDS = 18.0, 0.05  # a knock gains this many decibels in this time
FALL, FALL_SECONDS = 5.0, 0.06  # and has lost this many this long after its peak
DECAY = 130.0  # decibels a second that it goes on losing, at least
DEPTH = 25.0  # decibels below its own peak, down to which a sound's course is looked at
LEAST_OTHER_SECONDS = 0.04  # of a sound must be more than knocks, for it to be speech
PITCH_WINDOW, PITCH_BAND = 0.04, 2000  # seconds, Hz
UNVOICED = 0.35  # the cepstral peak of hiss is lower
VOICE_PROBES = 16  # frames
VOICED = 0.7  # the cepstral peak of most vowels; a knock's is lower
PULSED = 0.35  # a vowel that lacks that peak, as in a quick "six", mostly pulses more regularly


def _over_windows(how: np.ufunc, x: Array, size: int) -> Array:
    """The least or the largest of each value and the size - 1 after it."""
    x, covered = np.concatenate([x, np.zeros(size - 1, x.dtype)]), 1
    while step := min(covered, size - covered):  # each pass doubles the window
        x, covered = how(x[:-step], x[step:]), covered + step
    return x


def lasting(volume: Batch, frames: int) -> Array:
    """For each frame, the highest volume that is held for so many frames, this among them."""
    held = _over_windows(np.minimum, volume.frames, frames)
    held *= volume.positions + frames <= volume.spread(volume.lengths)
    return _over_windows(np.maximum, held[::-1], frames)[::-1]


def _cepstral_peaks(signals: Signals, frames: Array) -> Array:
    """How evenly spaced the spectrum's peaks are, from each of these frames on: a voice's are."""
    framing = signals.framing
    size = round(PITCH_WINDOW * framing.rate)
    starts = (signals.rows[frames, None] + np.arange(-1, 3)) * framing.shift
    windows = signals.samples.take(starts[:, :, None] + np.arange(size), mode="clip")
    power = np.abs(np.fft.rfft(windows * np.hanning(size), 2 * size)) ** 2
    spectrum = np.log(power[:, :, : round(PITCH_BAND * 2 * PITCH_WINDOW)] + 1e-20)
    spectrum = np.maximum(spectrum, spectrum.max(axis=2, keepdims=True) - 12)
    spectrum -= spectrum.mean(axis=2, keepdims=True)
    hertz = np.arange(spectrum.shape[2]) / (2 * PITCH_WINDOW)
    combs = np.cos(2 * np.pi * np.outer(hertz, np.linspace(*PITCH_SECONDS, 90))) / len(hertz)
    return np.asarray((spectrum.mean(axis=1) @ combs).max(axis=1))


def _voicing(signals: Signals, starts: Array, ends: Array) -> Array:
    """The highest cepstral peak within each of these spans."""
    if not len(starts):
        return np.zeros(0)
    places = np.linspace(starts, ends, 8, endpoint=False, dtype=int)[1:]
    return np.asarray(_cepstral_peaks(signals, places.ravel()).reshape(places.shape).max(axis=0))


def has_voice(volume: Batch, words: Array, signals: Signals) -> Array:
    """For each utterance: whether any of some of its words' louder frames has a pitch."""
    found = np.zeros(len(volume), bool)
    for number, (start, stop) in enumerate(pairwise(volume.offsets)):
        if len(rows := start + np.flatnonzero(words[start:stop])):
            louder = rows[np.argsort(-volume.frames[rows])[: len(rows) // 2 + 1]]
            peaks = _cepstral_peaks(signals, louder[:: 1 + len(louder) // VOICE_PROBES])
            found[number] = peaks.max() > UNVOICED
    return found


def noise_beside(volume: Batch, loud: Array, doubt: Array, signals: Signals) -> Array:
    """The background next to each utterance's words: what lies on both sides, or long on one.

    Above each utterance's level of `doubt`, a side that has a voice is a weak syllable instead.
    """
    rows = np.arange(len(loud))
    first = volume.reduce(np.where(loud, rows, len(rows)), np.minimum)
    after = volume.reduce(np.where(loud, rows, 0), np.maximum) + 1

    def least_on_each_side(seconds: float) -> Array:
        frames = max(1, signals.framing.frames_in(seconds))
        starts = np.array([first - frames, after])
        inside = (starts >= volume.offsets[:-1]) & (starts + frames <= volume.offsets[1:])
        least = _over_windows(np.minimum, volume.frames, frames).take(starts, mode="clip") * inside
        doubtful = least > doubt
        least[doubtful] *= _voicing(signals, starts[doubtful], starts[doubtful] + frames) < VOICED
        return np.asarray(least)

    near, far = map(least_on_each_side, BESIDE_SECONDS)
    return np.asarray(np.maximum(near.min(axis=0), far.max(axis=0)))


def steady_noise(volume: Batch, peak: Array, signals: Signals) -> Array:
    """The frames of long stretches that hardly vary, and are far below the peak or unvoiced."""
    frames = max(2, signals.framing.frames_in(STEADY_SECONDS))
    least = _over_windows(np.minimum, volume.frames, frames)
    steady = _over_windows(np.maximum, volume.frames, frames) < STEADY_RATIO * least
    starts, ends = runs(
        steady & (volume.positions + frames <= volume.spread(volume.lengths)), volume
    )
    ends += frames - 1
    share = least[starts] / volume.spread(np.maximum(peak, 1e-20))[starts]
    quiet = share < LOUDEST_ROOM
    noise = quiet | (ends - starts > signals.framing.frames_in(LOUD_STEADY_SECONDS))
    doubtful = noise & (share > FAINTEST_SYLLABLE)  # each may be a held vowel
    limits = np.where(quiet[doubtful], VOICED, UNVOICED)
    noise[doubtful] = _voicing(signals, starts[doubtful], ends[doubtful]) < limits
    return marked(starts[noise], ends[noise], len(least))


def _strikes(level: Batch, rise: int, framing: Framing) -> Array:
    """The peaks that come suddenly, and fall away at once."""
    x, fall = level.frames, max(1, framing.frames_in(FALL_SECONDS))
    before = np.where(level.positions < rise, -np.inf, x[level.shifted(-rise)])
    peaks = (x >= x[level.shifted(-1)]) & (x >= x[level.shifted(1)])
    return np.asarray(peaks & (x > before + RISE) & (x > x[level.shifted(fall)] + FALL))


def knocks(volume: Batch, sounds: Array, signals: Signals) -> Array:
    """The runs of `sounds` that hold nothing but unvoiced strikes and their decay.

    A short syllable in a bare room has a knock's shape too, hence the test for a voice.
    """
    framing, x = signals.framing, 20 * np.log10(np.maximum(volume.frames, 1e-20))
    level = volume.with_frames(x)
    rise = max(1, framing.frames_in(RISE_SECONDS))
    starts, ends = runs(sounds, level)
    each = level.spans(starts, ends)
    near_peak = each.frames > each.spread(each.reduce(each.frames, np.maximum)) - DEPTH
    strikes = _strikes(level, rise, framing) & sounds

    # With the decay added back, what is left of all the strikes so far is a running maximum.
    decay = np.arange(len(x)) * (DECAY * framing.shift / framing.rate)
    decay += level.spread(np.arange(len(level))) * 1000  # nothing is left in the next utterance
    ringing = np.maximum.accumulate(np.where(strikes, x + decay, -np.inf)) - decay
    other = ((x > ringing + 1) & ~widen(strikes, level, framing.length // framing.shift))[
        sounds
    ] & near_peak
    shaped = each.reduce(other) < framing.frames_in(LEAST_OTHER_SECONDS)

    suspects = np.flatnonzero(strikes[sounds] & near_peak & each.spread(shaped))
    if not len(suspects):
        return np.zeros(len(x), bool)
    struck, voiced = np.zeros((2, len(other)), bool)
    struck[suspects] = True
    frames = np.flatnonzero(sounds)[suspects]
    voiced[suspects] = [
        peak > VOICED or pulsing(signals, frame) > PULSED
        for frame, peak in zip(frames, _cepstral_peaks(signals, frames), strict=True)
    ]
    found = (each.reduce(struck) > 0) & (each.reduce(voiced) == 0)
    return marked(starts[found], ends[found], len(x))
