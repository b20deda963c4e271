"""The encoder's frames for training: of the recordings, and of varied and spliced copies."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from smallvox.data.batch import Array, Arrays, Batch, gather, grouped, offsets_of
from smallvox.features.augment_audio import AudioAugmentConfig, retimed, vary
from smallvox.features.encoder import excerpt
from smallvox.features.frontend import FrontEnd
from smallvox.models.base import Run
from smallvox.system.corpus import Corpus

JOB_FRAMES = 8000  # the same for any --nj, so that the copies are too


class Cut(NamedTuple):
    """Some frames of a recording, and how many they are to become."""

    audio: Callable[[], Array]
    span: range
    length: int


Clip = Sequence[Cut]  # end to end


@dataclass(frozen=True)
class EncodingJob:
    front_end: FrontEnd
    clips: list[Clip]
    augment: AudioAugmentConfig | None
    seed: tuple[int, ...]

    def _samples(self, clip: Clip, load: Callable[[Callable[[], Array]], Array]) -> Array:
        """Each cut runs on for a frame, and fades out under the next."""
        framing, at = self.front_end.source.framing, 0
        shift, fade = framing.shift, np.linspace(0, 1, framing.shift)
        if len(clip) == 1 and clip[0].length == len(clip[0].span):
            return excerpt(load(clip[0].audio), clip[0].span, framing)
        joined = np.zeros((sum(cut.length for cut in clip) + 1) * shift, np.float32)
        for audio, span, length in clip:
            part = excerpt(load(audio), range(span.start, span.stop + 1), framing)
            part = retimed(part, framing.rate, (len(span) + 1) / (length + 1), 1)
            part[:shift] *= fade
            part[-shift:] *= fade[::-1]
            joined[at : at + len(part)] += part
            at += length * shift
        return joined[:at]

    def __call__(self) -> Arrays:
        assert self.front_end.encoder
        rate, rng = self.front_end.source.rate, np.random.default_rng(self.seed)
        load = cache(lambda audio: audio())
        clips = [self._samples(clip, load) for clip in self.clips]
        if self.augment:
            clips = [vary(clip, rate, self.augment, clips, rng) for clip in clips]
        encoded = self.front_end.encoder(clips, rate)
        return {"frames": encoded.frames, "lengths": encoded.lengths}


def encode(
    clips: Sequence[Clip],
    front_end: FrontEnd,
    run: Run,
    augment: AudioAugmentConfig | None = None,
    seed: int = 0,
) -> Batch:
    groups = grouped(clips, lambda clip: sum(cut.length for cut in clip), JOB_FRAMES)
    jobs = [EncodingJob(front_end, some, augment, (seed, n)) for n, some in enumerate(groups)]
    found = gather(run(jobs))
    return Batch(found["frames"], offsets_of(found["lengths"]))


def _clips(corpus: Corpus, spans: Sequence[range]) -> list[Clip]:
    pairs = zip(np.asarray(corpus.audio), spans, strict=True)
    return [[Cut(audio, span, len(span))] for audio, span in pairs]


def with_encoded(corpus: Corpus, run: Run) -> Corpus:
    """With the frames of its front end's encoder, if there is one. No frame was dropped yet."""
    front_end = corpus.front_end
    if not front_end.encoder or corpus.batch.encoded is not None:
        return corpus
    frames = encode(_clips(corpus, front_end.spans(corpus.batch)), front_end, run).frames
    return replace(corpus, batch=front_end.with_encoded(corpus.batch, frames))


def heard_clips(corpus: Corpus) -> list[Clip]:
    """What the encoder heard of each utterance."""
    encoded = corpus.batch.encoded
    assert encoded is not None
    times = Batch(np.asarray(encoded.times), encoded.offsets)
    return _clips(corpus, [range(some[0], some[-1] + 1) for some in times])


@dataclass(frozen=True)
class Copies:
    """Varied copies of utterances, as the encoder's frames."""

    batch: Batch
    originals: Array  # each one's utterance

    def of(self, kept: Array) -> Copies:
        """Those of the marked utterances, which are numbered anew."""
        own = kept[self.originals]
        return Copies(self.batch.take(own), (np.cumsum(kept) - 1)[self.originals[own]])


def varied_copies(corpus: Corpus, config: AudioAugmentConfig, run: Run, seed: int) -> Copies | None:
    """A label with many takes gets fewer copies of each."""
    _, labels, takes = np.unique(corpus.labels, return_inverse=True, return_counts=True)
    counts = np.minimum(config.copies, config.enough // takes)[labels]
    if not (corpus.front_end.encoder and counts.any()):
        return None
    rounds = [np.flatnonzero(counts > number) for number in range(counts.max())]
    clips, originals = heard_clips(corpus), np.concatenate(rounds)
    batch = encode([clips[n] for n in originals], corpus.front_end, run, config, seed)
    return Copies(batch, originals)
