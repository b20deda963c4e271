"""Made-up voices, which a model learns beside the real ones, to measure a score against.

Each is a real voice with a longer or shorter vocal tract. It has the real one's room, microphone
and language, so it stands for the stranger who is hardest to keep out.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from smallvox.data.batch import Array, Batch
from smallvox.features.augment_audio import retimed
from smallvox.features.sources import FeatureSource
from smallvox.system.corpus import Corpus

PIECE_FRAMES = 600  # of speech: training hears a voice in pieces as long as a usual trial
WARPS = (0.08, 0.24)  # logs of the factors on frequency; a smaller one would leave the same voice
PIECES_A_VOICE = 4
MADE_UP = "\U0010ffff"  # starts their names, which so sort after the real ones
Audio = Callable[[], Array]


@lru_cache(1)
def _loaded(audio: Audio) -> Array:
    return audio()


def _between(audio: Audio, start: int, stop: int) -> Array:
    return _loaded(audio)[start:stop]


def in_pieces(corpus: Corpus) -> Corpus:
    """Long utterances cut evenly by their speech. Those with none are left out."""
    batch, source = corpus.batch, corpus.front_end.source
    rows = batch.with_frames(np.arange(len(batch.frames)))
    pieces, owners = rows.speech_only().cut(PIECE_FRAMES)
    filled = np.flatnonzero(pieces.lengths)
    starts, ends = (
        pieces.frames[pieces.offsets[filled]],
        pieces.frames[pieces.offsets[filled + 1] - 1] + 1,
    )
    owners, audio = owners[filled], None
    if corpus.audio is not None:
        firsts, stops = (np.array([starts, ends]) - batch.offsets[owners]) * source.framing.shift
        cuts = zip(corpus.audio[owners], firsts, stops + source.framing.length, strict=True)
        audio = np.array([partial(_between, *cut) for cut in cuts])
    labels = corpus.labels[owners]
    return Corpus(batch.spans(starts, ends), labels, labels, corpus.front_end, audio)


def names_of_cohort(size: int) -> Array:
    return np.array([f"{MADE_UP}{number:04}" for number in range(size)], str)


def _warped_audio(audio: Audio, rate: int, factor: float) -> Array:
    samples = audio()
    return np.resize(retimed(samples, rate, factor, factor), len(samples))


def _warped(batch: Batch, source: FeatureSource, factor: float) -> Batch:
    spectrum = source.likely_spectrum
    assert spectrum
    heard, frames = source.has_signal(batch.frames), batch.frames.copy()
    power = np.exp(spectrum.log_mel(frames[heard]) @ spectrum.warp(factor))
    frames[heard] = spectrum.with_power(frames[heard], power)
    return batch.with_frames(frames)


def with_cohort(corpus: Corpus, size: int) -> Corpus:
    """The real voices take turns, and each goes up and down in turn."""
    real, source, parts = np.unique(corpus.labels), corpus.front_end.source, [corpus]
    for number, name in enumerate(names_of_cohort(size)):
        turn, voice = divmod(number, len(real))
        factor = float(np.exp(np.interp(number, [0, size - 1], WARPS) * (-1) ** (turn + voice)))
        pieces = np.flatnonzero(corpus.labels == real[voice])
        own = corpus.take(pieces[:: -(-len(pieces) // PIECES_A_VOICE)])
        if own.audio is not None:
            audio = [partial(_warped_audio, piece, source.rate, factor) for piece in own.audio]
            own = replace(own, audio=np.array(audio))
        labels = np.full(len(own.labels), name)
        parts.append(replace(own, batch=_warped(own.batch, source, factor), labels=labels))
    labels = np.concatenate([part.labels for part in parts])
    heard = None if corpus.audio is None else np.concatenate([part.audio for part in parts])
    return Corpus(Batch.join([p.batch for p in parts]), labels, labels, corpus.front_end, heard)
