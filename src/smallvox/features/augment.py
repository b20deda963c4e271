"""Random variations of training utterances, made in the mel spectrum.

Working on features costs a small share of working on audio, so each epoch gets fresh ones.
"""

from dataclasses import dataclass, replace

import numpy as np

from smallvox.config import setting
from smallvox.data.batch import Array, Batch, offsets_of, ranges
from smallvox.features.mfcc import Mfcc
from smallvox.features.sources import FeatureSource
from smallvox.features.spectrum import NEPERS, Spectrum

WARP_STEPS = 9
NOISE_FRAMES = 2000
BABBLE_VOICES = 5
HUM_CORNERS, HUM_SNRS = (60, 350), (3, 25)  # Hz, decibels
ECHO_SECONDS, ECHO_DECIBELS = (0.15, 0.8), (-12, 3)  # to fall by 60 dB; over the direct sound
BAND_EDGES = (3300, 4300)  # Hz
PART_FRAMES = 4096


@dataclass(frozen=True)
class AugmentConfig:
    copies: int = setting(0, 0, 100)
    enough: int = setting(800, 1, 10_000_000)
    speed: float = setting(0.0, 0, 0.5)
    tempo: float = setting(0.0, 0, 0.7)
    shift: int = setting(0, 0, 100)
    surround: int = setting(0, 0, 1000)
    pad: int = setting(0, 0, 1000)
    gain: float = setting(0.0, 0, 60)
    channel: float = setting(0.0, 0, 30)
    room: float = setting(0.0, 0, 1)
    band: float = setting(0.0, 0, 1)
    noise: float = setting(0.0, 0, 1)
    min_snr: float = setting(5.0, -20, 100)
    max_snr: float = setting(30.0, -20, 100)
    hum: float = setting(0.0, 0, 1)
    time_mask: float = setting(0.0, 0, 0.9)
    frequency_mask: float = setting(0.0, 0, 0.9)

    @property
    def active(self) -> bool:
        spectral = self.speed, self.gain, self.channel, self.noise, self.hum, self.frequency_mask
        return any(
            (
                *spectral,
                self.room,
                self.band,
                self.tempo,
                self.shift,
                self.surround,
                self.pad,
                self.time_mask,
            )
        )


class Augmenter:
    """Makes variations of batches. Its babble is made of `speech`.

    Features with no likely spectrum are varied in time only.
    """

    def __init__(
        self, config: AugmentConfig, source: FeatureSource, speech: Batch, seed: int
    ) -> None:
        self.config, self.spectrum, self.shift = config, source.likely_spectrum, source.shift
        if source.spectrum:
            self.noises = _noises(speech, source.spectrum, np.random.default_rng(seed))
        else:  # warps and channels are linear in any cepstra, but noise needs their true scale
            self.config = replace(config, noise=0.0, hum=0.0, room=0.0, band=0.0)
        if not self.spectrum:  # there is no way to make a frame quiet
            self.config = replace(self.config, pad=0)
        else:
            self.speeds = np.exp(np.linspace(-config.speed, config.speed, WARP_STEPS))
            self.warps = [self.spectrum.warp(speed) for speed in self.speeds]

    def __call__(self, batch: Batch, rng: np.random.Generator) -> Batch:
        """If the batch marks its speech, only that is kept, with its ends shifted."""
        return Batch.join([self._vary(part, rng) for part in batch.parts(PART_FRAMES)])

    def _vary(self, batch: Batch, rng: np.random.Generator) -> Batch:
        config = self.config
        step = rng.integers(WARP_STEPS, size=len(batch))
        rate = np.exp(rng.uniform(-config.tempo, config.tempo, len(batch)))
        if self.spectrum:
            rate *= self.speeds[step]
        batch, outside = _retime(batch, rate, config, rng)
        if self.spectrum:
            log_mel = self.spectrum.log_mel(batch.frames)
            if config.speed:
                steps = batch.spread(step)
                for index, warp in enumerate(self.warps):
                    rows = np.flatnonzero(steps == index)
                    log_mel[rows] = log_mel[rows] @ warp
            log_mel[outside] -= 25 * NEPERS  # past the recording's ends: its edge, fading out
            power = self._colour(batch.with_frames(log_mel), rng)
            batch = batch.with_frames(self.spectrum.with_power(batch.frames, power))
        if config.time_mask:
            start, end = _spans(batch.lengths, config.time_mask, rng)
            masked = (batch.positions >= batch.spread(start)) & (
                batch.positions < batch.spread(end)
            )
            batch.frames[masked] = np.repeat(batch.mean(batch.frames), end - start, axis=0)
        return batch

    def _colour(self, batch: Batch, rng: np.random.Generator) -> Array:
        """Log mel spectra -> their power after a random channel, gain, noise and band mask."""
        config, count, log_mel = self.config, len(batch), batch.frames
        gain = rng.uniform(-config.gain, config.gain, (count, 1)) * NEPERS
        curves = _curves(count, batch.dim, config.channel, rng) + gain
        if config.frequency_mask:
            start, end = _spans(np.full(count, batch.dim), config.frequency_mask, rng)
            bins = np.arange(batch.dim)
            masked = batch.spread((bins >= start[:, None]) & (bins < end[:, None]))
            np.copyto(log_mel, batch.spread(batch.mean(log_mel)), where=masked)
        log_mel += batch.spread(curves.astype(np.float32))
        power: Array = np.exp(log_mel, out=log_mel)
        if config.room:
            _add_echoes(batch.with_frames(power), config.room, self.shift, rng)
        if config.noise and self.spectrum:
            kind = rng.integers(len(self.noises), size=count)
            time = ranges(rng.integers(NOISE_FRAMES, size=count), batch.lengths) % NOISE_FRAMES
            noise = self.noises.reshape(-1, batch.dim).take(
                batch.spread(kind) * NOISE_FRAMES + time, 0
            )
            snr = config.min_snr + (config.max_snr - config.min_snr) * rng.random(count)
            scale = batch.mean(power @ _loudness(self.spectrum)) * np.exp(-snr * NEPERS)
            scale *= rng.random(count) < config.noise
            shape = scale[:, None] * np.exp(_curves(count, batch.dim, 3, rng))
            noise *= batch.spread(shape.astype(np.float32))
            power += noise
        if config.hum and self.spectrum:
            power += _hum(batch.with_frames(power), self.spectrum, config.hum, rng)
        if config.band and self.spectrum:
            edges = np.where(
                rng.random(count) < config.band, rng.uniform(*BAND_EDGES, count), np.inf
            )
            power[batch.spread(self.spectrum.hertz > edges[:, None])] *= 1e-8
        return power


def around_speech(batch: Batch, reach: int) -> Batch:
    """Drop the frames that no shift of the endpoints can reach."""
    if batch.speech is None:
        return batch
    speech = batch.speech
    first = batch.reduce(np.where(speech, batch.positions, len(speech)), np.minimum)
    last = batch.reduce(np.where(speech, batch.positions, 0), np.maximum)
    before, after = batch.spread(first) - batch.positions, batch.positions - batch.spread(last)
    return batch.keep(
        speech | ((before > 0) & (before <= reach)) | ((after > 0) & (after <= reach))
    )


def _retime(
    batch: Batch, rate: Array, config: AugmentConfig, rng: np.random.Generator
) -> tuple[Batch, Array]:
    """Move both endpoints and resample time. Also marks the frames past the recording's ends."""
    shift, wobble = config.shift, config.tempo
    first, size = np.zeros(len(batch)), batch.lengths
    if batch.speech is not None:
        first = batch.reduce(np.where(batch.speech, batch.positions, len(batch.frames)), np.minimum)
        size = batch.reduce(batch.speech)
    before, after = np.maximum(rng.integers(-shift, shift + 1, (2, len(batch))), -(size // 6))
    if config.pad:  # each end gets some, half of the time
        pads = rng.integers(-config.pad, config.pad + 1, (2, len(batch))).clip(0)
        before, after = before + pads[0], after + pads[1]
    if config.surround and batch.speech is not None:  # of what there really is on each side
        more = rng.integers(-config.surround, 2 * config.surround, (2, len(batch)))
        before = before + more[0].clip(0, first.clip(max=config.surround))
        after = after + more[1].clip(0, (batch.lengths - first - size).clip(max=config.surround))
    span = size + before + after
    lengths = np.maximum(1, np.rint(span / rate)).astype(np.int64)
    out = Batch(np.empty(0), offsets_of(lengths))
    share = (out.positions + 0.5) / out.spread(lengths)
    # Speakers also stretch one half of a word against the other.
    share += out.spread(rng.uniform(-wobble, wobble, len(batch))) * share * (1 - share)
    time = np.floor(out.spread(first - before) + share * out.spread(span)).astype(np.int64)
    inside = np.clip(time, 0, out.spread(batch.lengths - 1))
    rows = out.spread(batch.offsets[:-1]) + inside
    varied = replace(batch, speech=None).gather(rows, lengths)
    if varied.times is not None:
        varied.times[time != inside] = -1  # no time of the recording
    return varied, time != inside


def _spans(sizes: Array, share: float, rng: np.random.Generator) -> tuple[Array, Array]:
    """A random span within each size, of up to `share` of it."""
    width = (rng.uniform(0, share, len(sizes)) * sizes).astype(np.int64)
    start = rng.integers(sizes - width + 1)
    return start, start + width


def _curves(count: int, bins: int, decibels: float, rng: np.random.Generator) -> Array:
    """Smooth random frequency responses, as microphones and rooms have, of about this spread."""
    order = np.arange(1, 7)[:, None]
    waves = np.cos(np.pi * order * (np.arange(bins) + 0.5) / bins) / order**0.5
    curves: Array = rng.standard_normal((count, len(order))) @ waves * (0.9 * decibels * NEPERS)
    return curves


def _add_echoes(power: Batch, share: float, shift: float, rng: np.random.Generator) -> None:
    """A room for a share of the utterances: each band's power lingers, and dies away unevenly."""
    from scipy.signal import lfilter

    for direct in (own for own in power if rng.random() < share):
        decay = 1e-6 ** (shift / rng.uniform(*ECHO_SECONDS))
        echoes = lfilter([0, 1 - decay], [1, -decay], direct, axis=0)
        echoes *= np.exp(rng.uniform(*ECHO_DECIBELS) * NEPERS) * rng.gamma(4, 1 / 4, direct.shape)
        direct += echoes


def _hum(power: Batch, spectrum: Spectrum, share: float, rng: np.random.Generator) -> Array:
    """Mains hum or rumble for a share of the utterances: a noise that falls away above a corner."""
    count, weights = len(power), _loudness(spectrum)
    corners, slopes = rng.uniform(*HUM_CORNERS, (count, 1)), rng.uniform(3, 10, (count, 1))
    shapes = rng.uniform(0.3, 1, (count, power.dim)) / (1 + (spectrum.hertz / corners) ** slopes)
    scale = power.mean(power.frames @ weights) * np.exp(-rng.uniform(*HUM_SNRS, count) * NEPERS)
    shapes *= (scale * (rng.random(count) < share) / shapes.sum(axis=1))[:, None] / weights
    flicker = rng.standard_exponential(power.frames.shape, np.float32)
    rumbling = power.spread(rng.random((count, 1), np.float32))
    return np.asarray(power.spread(shapes.astype(np.float32)) * (1 + rumbling * (flicker - 1)))


def _loudness(spectrum: Spectrum) -> Array:
    """Weights that undo pre-emphasis, so that an SNR refers to the audio."""
    angle = 2 * np.pi * spectrum.hertz / spectrum.config.sample_frequency
    response = np.abs(1 - spectrum.config.preemphasis_coefficient * np.exp(1j * angle)) ** 2
    weights: Array = (1 / np.maximum(response, 0.005)).astype(np.float32)
    return weights


def _noises(speech: Batch, spectrum: Spectrum, rng: np.random.Generator) -> Array:
    """White noise, pink noise and babble of unit loudness: kinds x frames x mel bins."""
    mfcc = Mfcc(spectrum.config)
    hiss = rng.standard_normal((NOISE_FRAMES - 1) * mfcc.framing.shift + mfcc.framing.length)
    white = np.exp(spectrum.log_mel(mfcc([1000 * hiss]).frames))
    pink = white / (100 + spectrum.hertz)
    babble = np.zeros_like(white)
    weights = _loudness(spectrum)
    for _ in range(BABBLE_VOICES):
        picks = rng.integers(len(speech), size=NOISE_FRAMES)
        voice = speech.take(
            picks[: np.searchsorted(np.cumsum(speech.lengths[picks]), NOISE_FRAMES) + 1]
        )
        power = np.exp(spectrum.log_mel(voice.frames))
        babble += (power / voice.spread(voice.mean(power @ weights))[:, None])[:NOISE_FRAMES]
    return np.array([kind / (kind @ weights).mean() for kind in (white, pink, babble)], np.float32)
