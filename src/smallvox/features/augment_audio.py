"""Random variations of the audio itself, for a source whose frames can't be varied afterwards."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from smallvox.config import setting
from smallvox.data.batch import Array

REVERBERATION_SECONDS = (0.1, 0.7)  # for the echoes to fall by 60 dB
DIRECT_DECIBELS = (-3, 15)  # of the direct sound over the echoes
CHANNEL_TAPS = 129
NARROW_SHARE, NARROW_HERTZ = 0.2, (3400, 5000)  # of the channels cut the band off, and where
BABBLE_VOICES = 4


@dataclass(frozen=True)
class AudioAugmentConfig:
    copies: int = setting(0, 0, 100)
    enough: int = setting(200, 1, 10_000_000)
    speed: float = setting(0.0, 0, 0.5)
    pitch: float = setting(0.0, 0, 0.5)
    tempo: float = setting(0.0, 0, 0.7)
    room: float = setting(0.0, 0, 1)
    channel: float = setting(0.0, 0, 30)
    noise: float = setting(0.0, 0, 1)
    min_snr: float = setting(5.0, -20, 100)
    max_snr: float = setting(30.0, -20, 100)


def retimed(signal: Array, rate: int, pace: float, pitch: float) -> Array:
    """`pace` times as fast, with every frequency `pitch` times as high."""
    from librosa import resample
    from librosa.effects import time_stretch

    if pace != pitch:
        window = 1 << round(np.log2(0.032 * rate))  # longer ones smear the consonants
        padded = np.pad(signal, (0, window))
        # At an exact ratio, librosa's last step may round to past the end, and it refuses that.
        stretched = time_stretch(padded, rate=pace / pitch * (1 + 1e-9), n_fft=window)
        signal = stretched[: round(len(signal) * pitch / pace)]
    return np.asarray(resample(signal, orig_sr=rate * pitch, target_sr=rate))


def room_response(rate: int, rng: np.random.Generator) -> Array:
    """The direct sound, and then echoes as a noise that dies away."""
    seconds = rng.uniform(*REVERBERATION_SECONDS)
    time = np.arange(int(seconds * rate)) / rate
    response: Array = rng.standard_normal(len(time)) * 1000 ** (-time / seconds) * (time > 0.003)
    response[0] = np.linalg.norm(response) * 10 ** (rng.uniform(*DIRECT_DECIBELS) / 20)
    return response


def channel_response(rate: int, decibels: float, rng: np.random.Generator) -> Array:
    """A microphone's smooth random response, of about this spread. Some are a telephone's."""
    from scipy.signal import firwin2

    hertz = np.append(0, np.geomspace(100, rate / 2, 32))
    knots = np.cumsum(rng.standard_normal(8)) * decibels
    gains = 10 ** (np.interp(np.linspace(0, 7, len(hertz)), range(8), knots - knots.mean()) / 20)
    if rng.random() < NARROW_SHARE:
        gains[hertz > rng.uniform(*NARROW_HERTZ)] = 0
    return np.asarray(firwin2(CHANNEL_TAPS, hertz, gains, fs=rate))


def random_noise(length: int, voices: Sequence[Array], rng: np.random.Generator) -> Array:
    """Hiss, rumble or something between; or else the babble of these voices, backwards."""
    from scipy.signal import lfilter

    if rng.random() < 0.7:
        pole = 1 - 10 ** rng.uniform(-2.5, 0)
        return np.asarray(lfilter([1], [1, -pole], rng.standard_normal(length)))
    chosen = (voices[number] for number in rng.integers(len(voices), size=BABBLE_VOICES))
    looped = (np.resize(np.roll(v[::-1], rng.integers(len(v))), length) for v in chosen)
    return np.asarray(sum(voice / (voice.std() or 1) for voice in looped))


def vary(
    signal: Array,
    rate: int,
    config: AudioAugmentConfig,
    voices: Sequence[Array],
    rng: np.random.Generator,
) -> Array:
    """Time is scaled evenly, so the new length says where each moment has gone."""
    from scipy.signal import fftconvolve

    speed, pitch, tempo = np.exp(rng.uniform(-1, 1, 3) * (config.speed, config.pitch, config.tempo))
    signal = retimed(signal, rate, speed * tempo, speed * pitch)
    if rng.random() < config.room:
        signal = fftconvolve(signal, room_response(rate, rng))[: len(signal)]
    if rng.random() < config.noise:
        noise = random_noise(len(signal), voices, rng)
        below = 10 ** (-rng.uniform(config.min_snr, config.max_snr) / 20)
        signal = signal + noise * (below * signal.std() / (noise.std() or 1))
    if config.channel:
        signal = fftconvolve(signal, channel_response(rate, config.channel, rng), "same")
    return signal.astype(np.float32)
