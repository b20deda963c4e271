"""Feature sources: what turns samples into frames, and what is known about those frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Protocol

import numpy as np

from smallvox import limits
from smallvox.config import Settings, build, plain, section, setting
from smallvox.data.batch import Array, Batch
from smallvox.errors import SmallvoxError
from smallvox.features import pitch
from smallvox.features.framing import Framing
from smallvox.features.mfcc import Mfcc, MfccConfig
from smallvox.features.spectrum import Spectrum

GIVEN_SHIFT = 0.01  # seconds: Kaldi's default, which nearly every recipe keeps
LEAST_SHAPE = 1e-4  # a spectrum with less is flat: digital silence
KALDI_CEPSTRA = MfccConfig(sample_frequency=16000, use_energy=False)  # what 13 columns usually are
_analyser, _spectrum = cache(Mfcc), cache(Spectrum)


class FeatureSource(Protocol):
    @property
    def rate(self) -> int:
        """Samples a second; 0 if it can't take audio."""

    @property
    def shift(self) -> float:
        """Seconds from one frame to the next."""

    @property
    def width(self) -> int:
        """Values a frame."""

    @property
    def framing(self) -> Framing: ...

    @property
    def spectrum(self) -> Spectrum | None:
        """The way from its frames back to the mel spectrum, if there is one."""

    @property
    def likely_spectrum(self) -> Spectrum | None:
        """As `spectrum`, or else a guess that is good enough to move formants by."""

    def __call__(self, pieces: Sequence[Array]) -> Batch:
        """The frames of each signal. Samples are on the 16-bit scale."""

    def columns(self, first_cep: int, last_cep: int) -> Array:
        """The columns that a model with these settings uses."""

    @property
    def level_columns(self) -> slice:
        """Those that a gain raises, all by as much."""

    def has_signal(self, frames: Array) -> Array:
        """False for each frame of digital silence."""

    def settings(self) -> Settings:
        """What `source_from` reads."""


@dataclass(frozen=True)
class Cepstra:
    """MFCCs, a filter bank or LPC cepstra, and perhaps the pitch. The sample rate is filled in."""

    config: MfccConfig

    def __str__(self) -> str:
        kind = "mel bins" if self.is_bank else f"{self.config.feature_type.upper()}s"
        return f"{self.config.width} {kind}{' and the pitch' * self.config.add_pitch} a frame"

    @property
    def is_bank(self) -> bool:
        return self.config.feature_type == "fbank"

    @property
    def rate(self) -> int:
        return self.config.sample_frequency

    @property
    def shift(self) -> float:
        return self.framing.shift / self.rate

    @property
    def width(self) -> int:
        return self.config.width + pitch.COLUMNS * self.config.add_pitch

    @property
    def framing(self) -> Framing:
        return self.config.framing

    @property
    def spectrum(self) -> Spectrum | None:
        return _spectrum(self.config) if self.config.feature_type != "lpcc" else None

    @property
    def likely_spectrum(self) -> Spectrum | None:
        return self.spectrum

    def __call__(self, pieces: Sequence[Array]) -> Batch:
        batch = _analyser(self.config)(pieces)
        if not self.config.add_pitch:
            return batch
        added = np.vstack([pitch.pitch(piece, self.framing) for piece in pieces])
        return batch.with_frames(np.hstack([batch.frames, added], dtype=np.float32))

    def columns(self, first_cep: int, last_cep: int) -> Array:
        """The pitch is always used, and so is all of a filter bank."""
        every, count = np.arange(self.width), self.config.width
        if first_cep >= count and not self.is_bank:
            raise SmallvoxError(f"first-cep must be below the features' num-ceps, {count}")
        return every[self.is_bank | (every >= count) | ((first_cep <= every) & (every <= last_cep))]

    @property
    def level_columns(self) -> slice:
        return slice(0, self.config.width if self.is_bank else 1)

    def has_signal(self, frames: Array) -> Array:
        shape = frames[:, 1 : self.config.width]
        if not shape.size:
            return np.ones(len(frames), bool)
        shape = np.diff(shape) if self.is_bank else shape
        return np.asarray(np.vecdot(shape, shape) > LEAST_SHAPE)

    def settings(self) -> Settings:
        return {"kind": "cepstra", **plain(self.config)}


@dataclass(frozen=True)
class Given:
    """Frames that another program made. Every column is used."""

    width: int = setting(1, 1, limits.MATRIX_COLUMNS)
    rate = 0
    shift = GIVEN_SHIFT
    spectrum = None
    level_columns = slice(0, 1)

    def __str__(self) -> str:
        return f"{self.width} given values a frame"

    @property
    def likely_spectrum(self) -> Spectrum | None:
        return _spectrum(KALDI_CEPSTRA) if self.width == KALDI_CEPSTRA.num_ceps else None

    @property
    def framing(self) -> Framing:
        raise self._takes_no_audio()

    def __call__(self, pieces: Sequence[Array]) -> Batch:
        raise self._takes_no_audio()

    def _takes_no_audio(self) -> SmallvoxError:
        return SmallvoxError(
            "this model was trained on given features, so it can't take audio; train it on a "
            "data directory that has wav.scp"
        )

    def columns(self, first_cep: int, last_cep: int) -> Array:
        return np.arange(self.width)

    def has_signal(self, frames: Array) -> Array:
        return np.ones(len(frames), bool)

    def settings(self) -> Settings:
        return {"kind": "given", **plain(self)}


def level(frames: Array, source: FeatureSource) -> Array:
    """A value a frame that rises with its loudness."""
    return np.asarray(frames[:, source.level_columns].mean(axis=1))


def source_from(settings: Settings, where: str) -> FeatureSource:
    settings = section(settings, where)
    match settings.pop("kind", None):
        case "cepstra":
            return Cepstra(build(MfccConfig, settings, where))
        case "given":
            return build(Given, settings, where)
        case kind:
            raise SmallvoxError(f"{where}: unknown kind of features, {kind}; upgrade smallvox")
