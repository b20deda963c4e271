"""Made-up sounds of a room, added to a take. None has a shape that the detector was tuned on."""

from collections.abc import Callable

import numpy as np

from smallvox.data.batch import Array

Spoil = Callable[[Array, int, np.random.Generator], Array]
GAP = 1.0  # seconds of faint noise on each side of a take
HUM_DECIBELS = 10  # below the speech


def _padded(take: Array, rate: int, rng: np.random.Generator) -> Array:
    before, after = rng.normal(0, np.abs(take).max() / 1000, (2, int(GAP * rate)))
    return np.concatenate([before, take, after])


def _struck(times: tuple[float, ...], decay: float, tones: int) -> Spoil:
    """Sounds at the take's own peak, these seconds into the gap on each side."""

    def spoil(take: Array, rate: int, rng: np.random.Generator) -> Array:
        signal, time = _padded(take, rate, rng), np.arange(rate // 4) / rate
        for start in (*times, *(GAP + len(take) / rate + at for at in times)):
            waves = np.sin(2 * np.pi * rng.uniform(80, 2500, (tones, 1)) * time).sum(axis=0)
            sound = (waves + rng.normal(size=len(time))) * np.exp(-time / decay)
            signal[int(start * rate) :][: len(sound)] += (
                sound * np.abs(take).max() / np.abs(sound).max()
            )
        return signal

    return spoil


def _under(noise: Callable[[Array, np.random.Generator], Array]) -> Spoil:
    def spoil(take: Array, rate: int, rng: np.random.Generator) -> Array:
        signal = _padded(take, rate, rng)
        power = take[: len(take) // 400 * 400].reshape(-1, 400).var(axis=1)
        speech = np.sqrt(power[power > power.max() / 1000].mean())  # within 30 dB of its peak
        added = noise(np.arange(len(signal)) / rate, rng)
        return np.asarray(signal + added / added.std() * speech * 10 ** (-HUM_DECIBELS / 20))

    return spoil


def _mains(hertz: float, harmonics: dict[int, float]) -> Spoil:
    def hum(time: Array, rng: np.random.Generator) -> Array:
        waves = (
            size * np.sin(2 * np.pi * (hertz * n * time + rng.random()))
            for n, size in harmonics.items()
        )
        return np.asarray(sum(waves))

    return _under(hum)


def _traffic(time: Array, rng: np.random.Generator) -> Array:
    """Noise from 20 Hz up that falls steeply above 70 Hz, and swells once a second."""
    hertz = np.fft.rfftfreq(len(time), time[1])
    spectrum = np.fft.rfft(rng.normal(size=len(time))) * (hertz > 20) / (1 + (hertz / 70) ** 2.5)
    return np.asarray(np.fft.irfft(spectrum, len(time)) * (1 + 0.3 * np.sin(2 * np.pi * time)))


def _opposite_phase(take: Array, rate: int, rng: np.random.Generator) -> Array:
    signal = _padded(take, rate, rng)
    return np.column_stack([signal, -0.8 * signal])


SPOILS: dict[str, Spoil] = {
    "A second of faint noise on each side": _padded,
    "and three key clicks in each": _struck((0.35, 0.43, 0.56), 0.002, 0),
    "and a knock in each": _struck((0.4,), 0.03, 5),
    "and 50 Hz hum with a stronger 100 Hz": _mains(50.1, {1: 0.7, 2: 1, 3: 0.3, 4: 0.15}),
    "and 60 Hz hum with odd harmonics": _mains(59.9, {1: 1, 3: 0.3, 5: 0.1, 7: 0.04}),
    "and the rumble of traffic": _under(_traffic),
    "in stereo of opposite phase": _opposite_phase,
}
