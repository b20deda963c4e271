"""Kaldi's MFCCs and log mel filter banks, and LPC cepstra on the same frames."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from smallvox import limits
from smallvox.config import setting
from smallvox.data.batch import Array, Batch, blocks
from smallvox.errors import SmallvoxError
from smallvox.features.framing import Framing, Signals, energy_about
from smallvox.features.lpc import lpc_cepstra

EPSILON = np.finfo(np.float32).eps
FILTERS_AT_ONCE = 8  # neighbouring filters cover few bins, so their product is small
BLOCK_VALUES = 1 << 16  # a block of frames and its spectrum stay in the second-level cache


@dataclass(frozen=True)
class MfccConfig:
    """The defaults are Kaldi's, except that there is no dither and the rate is found."""

    feature_type: Literal["mfcc", "fbank", "lpcc"] = "mfcc"
    sample_frequency: int = setting(0, 0, 192_000)
    frame_length: float = setting(25.0, 1, 500)
    frame_shift: float = setting(10.0, 0.1, 500)
    frame_length_samples: int = setting(0, 0, 16384)
    frame_shift_samples: int = setting(0, 0, 16384)
    snip_edges: bool = True
    dither: float = setting(0.0, 0, 1000)
    remove_dc_offset: bool = True
    preemphasis_coefficient: float = setting(0.97, 0, 1)
    window_type: Literal["povey", "hamming", "hanning", "sine", "blackman", "rectangular"] = "povey"
    blackman_coeff: float = setting(0.42, 0, 1)
    round_to_power_of_two: bool = True
    num_mel_bins: int = setting(23, 3, 256)
    low_freq: float = setting(20.0, 0, 96_000)
    high_freq: float = setting(0.0, -96_000, 96_000)
    num_ceps: int = setting(13, 1, 256)
    cepstral_lifter: float = setting(22.0, 0, 1000)
    use_energy: bool = True
    raw_energy: bool = True
    energy_floor: float = setting(0.0, 0, 1e12)
    lpc_order: int = setting(12, 1, 64)
    add_pitch: bool = False

    def __post_init__(self) -> None:
        if self.feature_type == "mfcc" and self.num_ceps > self.num_mel_bins:
            raise SmallvoxError("num-ceps can't exceed num-mel-bins; lower it, or raise the other")
        if 0 < self.sample_frequency < limits.SAMPLE_RATES[0]:
            raise SmallvoxError("sample-frequency is in Hz, such as 16000")

    @property
    def width(self) -> int:
        """Values a frame, before any pitch. A filter bank's energy is one more, in front."""
        is_bank = self.feature_type == "fbank"
        return self.num_mel_bins + self.use_energy if is_bank else self.num_ceps

    @property
    def framing(self) -> Framing:
        rate = self.sample_frequency
        length = self.frame_length_samples or int(rate * 0.001 * self.frame_length)
        shift = self.frame_shift_samples or int(rate * 0.001 * self.frame_shift)
        if not 1 <= shift <= length or length < 2:
            raise SmallvoxError("frame-shift must be from one sample to frame-length")
        return Framing(rate, length, shift, self.snip_edges)


def window(config: MfccConfig, length: int) -> Array:
    angle = 2 * np.pi * np.arange(length) / (length - 1)
    hann = 0.5 - 0.5 * np.cos(angle)
    shapes: dict[str, Array] = {
        "povey": hann**0.85,
        "hanning": hann,
        "hamming": 0.54 - 0.46 * np.cos(angle),
        "sine": np.sin(angle / 2),
        "blackman": hann + (0.5 - config.blackman_coeff) * (np.cos(2 * angle) - 1),
        "rectangular": np.ones(length),
    }
    return shapes[config.window_type].astype(np.float32)


def mel(hertz: Array) -> Array:
    mels: Array = 1127 * np.log1p(hertz / 700)
    return mels


def mel_edges(config: MfccConfig) -> Array:
    """The filters' centres in mels, with the band's two ends around them."""
    nyquist = config.sample_frequency / 2
    high = config.high_freq if config.high_freq > 0 else nyquist + config.high_freq
    if not config.low_freq < high <= nyquist:
        raise SmallvoxError(f"low-freq and high-freq must give a band within 0-{nyquist:g} Hz")
    first, last = mel(np.array([config.low_freq, high]))
    edges: Array = np.linspace(first, last, config.num_mel_bins + 2)
    return edges


def mel_filters(config: MfccConfig, fft_size: int) -> Array:
    """FFT bins x triangular filters."""
    edges = mel_edges(config)
    bins = mel(np.fft.rfftfreq(fft_size, 1 / config.sample_frequency))[:, None]
    filters: Array = np.maximum(0, 1 - np.abs(bins - edges[1:-1]) / (edges[1] - edges[0]))
    if not filters.any(axis=0).all():
        raise SmallvoxError("a mel filter is empty; lower num-mel-bins or lengthen the frames")
    return filters


def lifter(config: MfccConfig) -> Array:
    size, order = config.cepstral_lifter, np.arange(config.num_ceps)
    return 1 + size / 2 * np.sin(np.pi * order / size) if size else np.ones(len(order))


def cepstral_basis(config: MfccConfig) -> Array:
    """Mel bins x cepstra: the DCT, liftered. A filter bank's leaves the bins as they are."""
    count = config.num_mel_bins
    if config.feature_type == "fbank":
        return np.eye(count, config.width, config.use_energy, np.float32)
    dct = np.cos(np.pi / count * np.outer(np.arange(count) + 0.5, np.arange(config.num_ceps)))
    dct[:, 0] = np.sqrt(0.5)
    basis: Array = (dct * np.sqrt(2 / count) * lifter(config)).astype(np.float32)
    return basis


class Mfcc:
    """Computes cepstra for one setting, whose sample rate must be filled in."""

    def __init__(self, config: MfccConfig) -> None:
        self.config = config
        self.framing = config.framing
        length = self.framing.length
        self.fft_size = 1 << (length - 1).bit_length() if config.round_to_power_of_two else length
        padded = np.pad(window(config, length), (0, self.fft_size - length))
        self.window = np.tile(padded, (BLOCK_VALUES // self.fft_size + 1, 1))
        if config.feature_type != "lpcc":
            weights = mel_filters(config, self.fft_size)
            self.basis = cepstral_basis(config)
        else:  # the autocorrelation is the cosine transform of the power spectrum
            bins = np.eye(self.fft_size // 2 + 1)
            weights = np.fft.irfft(bins, self.fft_size)[:, : config.lpc_order + 1]
        # A row for each real and imaginary part; the factor undoes norm="forward".
        weights = np.repeat(weights * self.fft_size**2, 2, axis=0).astype(np.float32)
        self.band_count, self.groups = weights.shape[1], []
        for columns in blocks(self.band_count, FILTERS_AT_ONCE):
            used = np.flatnonzero(weights[:, columns].any(axis=1))
            rows = slice(used[0], used[-1] + 1)
            self.groups.append((rows, columns, weights[rows, columns].copy()))

    def __call__(self, pieces: Sequence[Array]) -> Batch:
        """Cepstra of the whole frames of each signal. Samples are on the 16-bit scale."""
        config = self.config
        if config.dither:
            pieces = [dithered(piece, config.dither) for piece in pieces]
        signals = Signals(pieces, self.framing)
        bands, energy = self._analyse(signals.samples)
        if config.feature_type != "lpcc":
            cepstra = np.log(bands.clip(EPSILON, np.inf, out=bands), out=bands) @ self.basis
        else:
            cepstra = (lpc_cepstra(bands, config.num_ceps) * lifter(config)).astype(np.float32)
        if config.use_energy:
            cepstra[:, 0] = np.log(np.maximum(energy, max(config.energy_floor, float(EPSILON))))
        return signals.batch(cepstra)

    def _analyse(self, samples: Array) -> tuple[Array, Array]:
        """Each frame's weighted power spectrum (frames x bands), and its energy."""
        config, length = self.config, self.framing.length
        keep = np.float32(1 - config.preemphasis_coefficient)
        # Pre-emphasis is linear, so it runs once on the signal and not on each frame.
        emphasised = np.empty_like(samples)
        np.multiply(samples[:-1], -config.preemphasis_coefficient, out=emphasised[1:])
        emphasised[0] = 0
        emphasised += samples
        raw, frames = self.framing.view(samples), self.framing.view(emphasised)
        mean = np.einsum("ij->i", raw) * np.float32(config.remove_dc_offset) / length
        first, offset = keep * (raw[:, 0] - mean), (keep * mean)[:, None]

        padded = np.zeros_like(self.window[: len(raw)])
        spectrum: Array = np.empty((len(padded), self.fft_size // 2 + 1), np.complex64)
        bands = np.empty((len(raw), self.band_count), np.float32)
        energy = np.zeros(len(raw), np.float32)
        with np.errstate():
            np.setbufsize(16)  # rows are long enough as they lie; buffering would only copy them
            for rows in blocks(len(raw), len(padded)):
                block = padded[: rows.stop - rows.start]
                np.subtract(frames[rows], offset[rows], out=block[:, :length])
                block[:, 0] = first[rows]
                block *= self.window[: len(block)]
                if config.use_energy and not config.raw_energy:
                    np.vecdot(block, block, out=energy[rows])
                # With a scale factor numpy keeps the transform in single precision.
                parts = np.fft.rfft(block, norm="forward", out=spectrum[: len(block)])
                power = np.square(parts.view(np.float32), out=parts.view(np.float32))
                for bins, columns, weights in self.groups:
                    np.matmul(power[:, bins], weights, out=bands[rows, columns])
        if config.use_energy and config.raw_energy:
            energy = energy_about(raw, mean)
        return bands, energy


def dithered(signal: Array, amount: float) -> Array:
    """Noise seeded by the signal itself, so that no order or sharding changes it."""
    signal = np.ascontiguousarray(signal, np.float32)
    rng = np.random.default_rng(zlib.crc32(signal.data))
    noisy: Array = signal + amount * rng.standard_normal(len(signal), np.float32)
    return noisy
