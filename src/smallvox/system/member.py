"""One trained model of a system, with its own view of the features."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from smallvox.data.arrays import flatten, restore, under
from smallvox.data.batch import Array, Arrays, Batch
from smallvox.features.bandwidth import bandwidths
from smallvox.features.frontend import FrontEnd
from smallvox.features.sources import FeatureSource
from smallvox.features.speech.detector import Needs
from smallvox.features.transform import transform
from smallvox.models.base import Diagnostics, Discriminative, Scorer, Trained, Verifying
from smallvox.system.calibration import Calibration
from smallvox.system.rejection import Rejection
from smallvox.system.settings import MemberConfig, ModelConfig
from smallvox.system.sound_filter import SoundFilter

SHORT, LONG = 1.0, 4.0  # seconds of speech, between which `short-weight` fades out


def single_precision(encoded: Batch | None) -> Batch:
    assert encoded is not None
    return encoded.with_frames(encoded.frames.astype(np.float32))


@dataclass(frozen=True)
class Member[Model]:
    config: MemberConfig
    source: FeatureSource
    model: Model
    diagnostics: Diagnostics = field(default_factory=Diagnostics)
    background: Model | None = None  # the same kind of model, of all the labels' speech as one
    cohort: int = 0  # the model's last labels are so many made-up voices

    def inputs(self, batch: Batch) -> Batch:
        if self.config.encoded:
            return single_precision(batch.encoded)
        return transform(replace(batch, encoded=None), self.config.features, self.source)


@dataclass(frozen=True)
class Fusion[Model]:
    """What every trained system has."""

    task: str
    labels: tuple[str, ...]
    front_end: FrontEnd
    config: ModelConfig
    members: tuple[Member[Model], ...]
    calibration: Calibration
    recordings: Array  # the training utterances' checksums, sorted
    sound_filter: SoundFilter | None = field(default=None, kw_only=True)
    rejection: Rejection | None = field(default=None, kw_only=True)
    mean_frame: Array | None = field(default=None, kw_only=True)  # with `cmvn: speaker`

    @property
    def needs(self) -> Needs:
        """Of a recording, for any answer but <unk>."""
        return "a voice" if self.task == "speaker" else "words"

    def at(self, sensitivity: float) -> Self:
        return replace(self, calibration=self.calibration.at(sensitivity))

    def is_speech(self, batch: Batch) -> Array:
        """For each utterance, as far as it can tell; for a voice, with enough of its band."""
        passed, source = np.ones(len(batch), bool), self.front_end.source
        if self.calibration.least_band and source.spectrum:
            passed &= bandwidths(batch, source.spectrum) >= self.calibration.least_band
        return passed & self.sound_filter.is_speech(batch, source) if self.sound_filter else passed

    @property
    def parameters(self) -> int:
        arrays = flatten((self.front_end, *(member.model for member in self.members))).values()
        return sum(array.size for array in arrays if array.dtype.kind == "f")


def restore_members[Model](
    model_of: Callable[[str], type[Model]],
    config: ModelConfig,
    front_end: FrontEnd,
    flattened: Sequence[Arrays],
) -> tuple[Member[Model], ...]:
    """The inverse of `flatten`, for each member. `model_of` gives a family's model class."""
    members = []
    for member, arrays in zip(config.members, flattened, strict=True):
        kind, source = model_of(member.family), front_end.source
        trained, general = Trained.restore(kind, member.model, arrays), under(arrays, "background")
        background = restore(kind, general, config=member.model) if general else None
        model, diagnostics = trained.model, trained.diagnostics
        members.append(Member(member, source, model, diagnostics, background, config.cohort))
    return tuple(members)


def _voice_scores(member: Member[Scorer], batch: Batch) -> Array:
    """Each above the mean of all the voices but the best, made-up ones included.

    A short trial can't show its channel, so other members count most in it.
    """
    scores = member.model.score(member.inputs(batch))
    rest = (scores.sum(axis=1) - scores.max(axis=1)) / (scores.shape[1] - 1)
    scores = scores[:, : -member.cohort] - rest[:, None]
    frames = batch.lengths if batch.speech is None else batch.reduce(batch.speech)
    seconds = np.maximum(frames, 1) * member.source.shift
    factors = np.interp(np.log(seconds), np.log([SHORT, LONG]), [member.config.short_weight, 1])
    return np.asarray(scores * factors[:, None])


def scores_of(member: Member[Scorer], batch: Batch) -> Array:
    """utterances x labels."""
    return (
        _voice_scores(member, batch) if member.cohort else member.model.score(member.inputs(batch))
    )


def scores_and_ratios(member: Member[Scorer], batch: Batch) -> tuple[Array, Array]:
    """Both utterances x labels. A ratio is how much better a label fits than other speech does."""
    if member.cohort:
        return (scores := _voice_scores(member, batch)), member.config.weight * scores
    inputs = member.inputs(batch)
    scores = member.model.score(inputs)
    if isinstance(member.model, Discriminative):
        return scores, member.model.log_odds(scores)
    if isinstance(member.model, Verifying):
        return scores, member.model.evidence(inputs, scores)
    return scores, scores - member.background.score(inputs) if member.background else scores
