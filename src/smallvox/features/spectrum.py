"""From MFCCs back to the mel spectrum, where noise adds and formants can be moved."""

import numpy as np

from smallvox.data.batch import Array
from smallvox.features.mfcc import MfccConfig, cepstral_basis, mel, mel_edges

NEPERS = float(np.log(10) / 10)  # natural-log units of power in one decibel


class Spectrum:
    """Exact when there are as many cepstra as mel bins; otherwise the spectrum is smoothed."""

    def __init__(self, config: MfccConfig) -> None:
        self.config = config
        self.basis = cepstral_basis(config)
        self.inverse = np.linalg.pinv(self.basis.astype(np.float64), 1e-6).astype(np.float32)
        self.centres = mel_edges(config)[1:-1]  # in mels
        self.hertz = 700 * np.expm1(self.centres / 1127)

    def log_mel(self, cepstra: Array) -> Array:
        """frames x cepstra -> frames x mel bins."""
        cepstra = cepstra[:, : self.config.width]
        if not self.config.use_energy:
            return np.asarray(cepstra @ self.inverse)
        shape = cepstra[:, 1:] @ self.inverse[1:]
        scaled: Array = shape + (cepstra[:, 0] - np.log(np.exp(shape).sum(axis=1)))[:, None]
        return scaled

    def cepstra(self, power: Array) -> Array:
        """frames x mel bins, of power and not its log -> frames x cepstra."""
        cepstra: Array = np.log(power) @ self.basis
        if self.config.use_energy:
            cepstra[:, 0] = np.log(power.sum(axis=1))
        return cepstra

    def with_power(self, frames: Array, power: Array) -> Array:
        """Frames with this spectrum, and with whatever follows the cepstra in these."""
        cepstra, rest = self.cepstra(power), frames[:, self.config.width :]
        return np.hstack([cepstra, rest]) if rest.size else cepstra

    def warp(self, factor: float) -> Array:
        """The mel bins x mel bins matrix that multiplies every frequency by `factor`."""
        source = mel(self.hertz / factor)
        bins = np.arange(len(self.centres))
        position = np.interp(source, self.centres, bins)
        matrix: Array = np.maximum(0, 1 - np.abs(position - bins[:, None])).astype(np.float32)
        return matrix
