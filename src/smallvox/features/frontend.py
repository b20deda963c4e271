"""The one way from audio to features, for the steps, the command line and the API."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from smallvox.config import Settings, build, plain
from smallvox.data.batch import Array, Batch, grouped
from smallvox.errors import SmallvoxError
from smallvox.features.endpoints import VadConfig, detect
from smallvox.features.framing import Framing
from smallvox.features.mfcc import Mfcc, MfccConfig

GROUP_SAMPLES = 1 << 18
Group = tuple[Array, Batch]  # pieces of utterances, after the number of each piece's utterance


def piece_groups(
    audios: Iterable[Iterable[Array]], framing: Framing
) -> Iterator[tuple[Array, list[Array]]]:
    """Short audios gathered and long ones cut, so that each group is a fair amount of work."""
    pieces = (
        (owner, piece) for owner, audio in enumerate(audios) for piece in framing.pieces(audio)
    )
    for group in grouped(pieces, lambda item: len(item[1]), GROUP_SAMPLES):
        yield np.array([owner for owner, _ in group]), [piece for _, piece in group]


@dataclass(frozen=True)
class FrontEnd:
    """How features were made. None stands for features from elsewhere, or for no endpoints."""

    mfcc: MfccConfig | None
    vad: VadConfig | None

    @classmethod
    def from_settings(cls, settings: Settings, where: str) -> "FrontEnd":
        return cls(
            build(MfccConfig, settings["mfcc"], where) if "mfcc" in settings else None,
            build(VadConfig, settings["vad"], where) if "vad" in settings else None,
        )

    def settings(self) -> Settings:
        return {key: value for key, value in plain(self).items() if value}

    @cached_property
    def cepstra(self) -> Mfcc:
        if self.mfcc is None:
            raise SmallvoxError(
                "this model was trained on given features, so it can't take audio; train it on a "
                "data directory that has wav.scp"
            )
        return Mfcc(self.mfcc)

    @property
    def framing(self) -> Framing:
        return self.cepstra.framing

    def audible(self, batch: Batch) -> Batch:
        """Without the frames of digital silence. Their flat spectrum is far from any sound's."""
        if self.mfcc is None or batch.dim < 2:
            return batch
        heard = np.vecdot(batch.frames[:, 1:], batch.frames[:, 1:]) > 1e-4
        return batch if heard.all() else batch.keep(heard)

    def groups(self, audios: Iterable[Iterable[Array]]) -> Iterator[Group]:
        """Each audio is blocks of samples at this front end's rate."""
        for owners, pieces in piece_groups(audios, self.framing):
            speech = detect(pieces, self.framing, self.vad).speech if self.vad else None
            yield owners, replace(self.cepstra(pieces), speech=speech)


def whole(groups: Iterable[Group]) -> Batch:
    """All the pieces in memory, joined into their utterances again."""
    owners, batches = zip(*groups, strict=True)
    batch = Batch.join(batches)
    firsts = np.flatnonzero(np.diff(np.concatenate(owners), prepend=-1))
    return replace(batch, offsets=np.append(batch.offsets[firsts], batch.offsets[-1]))
