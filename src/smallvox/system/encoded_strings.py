"""Aligned strings as the encoder hears them. Its frames depend on their neighbours, so words are
spliced and varied as audio, and then encoded."""

from dataclasses import dataclass, replace

import numpy as np

from smallvox.data.batch import Array, Batch
from smallvox.features.augment_audio import AudioAugmentConfig
from smallvox.models.base import Run
from smallvox.models.frames import Aligned, Topology
from smallvox.system.corpus import Corpus
from smallvox.system.encoding import Clip, Cut, encode, heard_clips
from smallvox.system.splicing import Plan, Splicer


def _utterances(plan: Plan, batch: Batch) -> Array:
    return np.searchsorted(batch.offsets, plan.starts, side="right") - 1


def spliced_clips(plan: Plan, corpus: Corpus) -> list[Clip]:
    times, audio = np.asarray(corpus.batch.times), np.asarray(corpus.audio)
    spans = map(range, times[plan.starts], times[plan.ends - 1] + 1, strict=True)
    cuts = list(map(Cut, audio[_utterances(plan, corpus.batch)], spans, plan.lengths, strict=True))
    firsts = np.flatnonzero(plan.begins).tolist()
    return [cuts[a:b] for a, b in zip(firsts, [*firsts[1:], len(cuts)], strict=False)]


def encoded_strings(strings: Aligned, clips: list[Clip], corpus: Corpus, run: Run) -> Aligned:
    """Spliced strings, with the encoder's frames of their clips."""
    assert corpus.front_end.encoder
    encoded = encode(clips, corpus.front_end, run)
    times = (
        encoded.positions * encoded.spread(strings.batch.lengths) // encoded.spread(encoded.lengths)
    )
    return Aligned(replace(strings.batch, encoded=replace(encoded, times=times)), strings.states)


@dataclass(frozen=True)
class Versions:
    """The utterances as they are, and then rounds of varied copies with new strings."""

    aligned: Aligned
    rounds: Array  # of each utterance, from 0
    originals: Array  # an utterance of the corpus that each was made from

    def of(self, kept: Array) -> Versions:
        own = kept[self.originals]
        return Versions(self.aligned.take(own), self.rounds[own], self.originals[own])


def versions(
    corpus: Corpus,
    splice: Splicer,
    topology: Topology,
    config: AudioAugmentConfig,
    run: Run,
    seed: int,
) -> Versions:
    batch, states, rng = corpus.batch, splice.aligned.states, np.random.default_rng(seed)
    assert batch.encoded is not None
    encoded, everyone = batch.encoded, np.arange(len(batch))
    plain = Aligned(Batch(encoded.frames, encoded.offsets), states[batch.rows_at(encoded)])
    count = min(config.copies, max(1, config.enough * topology.silence // len(splice.starts)))
    clips: list[Clip] = []
    timelines, originals, heard = list[Array](), [everyone], heard_clips(corpus)
    for _ in range(count):
        strings = splice.render(plan := splice.plan(rng))
        clips += heard + spliced_clips(plan, corpus)
        for some in (plain, strings):
            timelines += Batch(some.states, some.batch.offsets)
        originals.append(np.append(everyone, _utterances(plan, batch)[plan.begins]))
    parts = [plain]
    if clips:
        varied = encode(clips, corpus.front_end, run, config, seed)
        stretched = (
            timeline[(2 * np.arange(steps) + 1) * len(timeline) // (2 * steps)]
            for timeline, steps in zip(timelines, varied.lengths, strict=True)
        )
        parts.append(Aligned(varied, np.concatenate(list(stretched))))
    rounds = np.repeat(np.arange(count + 1), [len(some) for some in originals])
    return Versions(Aligned.join(parts), rounds, np.concatenate(originals))
