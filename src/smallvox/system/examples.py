"""What one member learns from: its view of the utterances, and of variations of them."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from smallvox.data.batch import Array, Batch
from smallvox.features.augment import Augmenter, around_speech
from smallvox.features.sources import FeatureSource
from smallvox.features.transform import transform
from smallvox.models import family
from smallvox.models.base import Discriminative, Training
from smallvox.system.encoding import Copies
from smallvox.system.member import single_precision
from smallvox.system.settings import MemberConfig

COPIED_FRAMES = 2_000_000  # at most; a set of many hours has its own variety


def learns_by_label(config: MemberConfig) -> bool:
    """Any other model learns in epochs. Each has fresh variations, so it needs no copies."""
    return not issubclass(family(config.family).model, Discriminative)


@dataclass(frozen=True)
class Examples:
    batch: Batch
    labels: Array  # numbers
    source: FeatureSource
    copies: Copies | None = None
    encoder_layers: int = 0
    others: Batch | None = None  # sound that is none of the labels, in pieces of a word's length

    def take(self, kept: Array) -> Examples:
        copies = self.copies and self.copies.of(kept)
        return replace(self, batch=self.batch.take(kept), labels=self.labels[kept], copies=copies)

    def training(self, config: MemberConfig, seed: int, rng: np.random.Generator) -> Training:
        return self._encoded(config, seed) if config.encoded else self._cepstra(config, seed, rng)

    def _cepstra(self, config: MemberConfig, seed: int, rng: np.random.Generator) -> Training:
        prepare = partial(transform, config=config.features, source=self.source)
        raw, labels, augment = replace(self.batch, encoded=None), self.labels, config.augment
        data = Training(prepare(raw), labels, seed)
        augmenter, trims = None, config.features.endpoints or augment.surround
        if augment.active:
            speech = raw.speech_only() if trims else replace(raw, speech=None)
            augmenter = Augmenter(augment, self.source, speech, seed)

        def varied(batch: Batch, rng: np.random.Generator) -> Batch:
            if not augmenter:
                return prepare(batch)
            if trims:
                return prepare(
                    augmenter(around_speech(batch, augment.shift + augment.surround), rng)
                )
            return prepare(augmenter(replace(batch, speech=None), rng))

        def others(count: int, rng: np.random.Generator) -> Batch:
            assert self.others is not None
            return varied(self.others.take(rng.integers(len(self.others), size=count)), rng)

        data, vary = replace(data, others=others if self.others else None), partial(varied, raw)
        if not augmenter:
            return data
        if not learns_by_label(config):
            return replace(data, vary=vary)
        copies = min(augment.copies, augment.enough * len(np.unique(labels)) // len(labels))
        copies = min(copies, COPIED_FRAMES // len(data.batch.frames))
        batch = Batch.join([data.batch, *(vary(rng) for _ in range(copies))])
        return replace(data, batch=batch, labels=np.tile(labels, copies + 1))

    def _encoded(self, config: MemberConfig, seed: int) -> Training:
        assert self.batch.encoded is not None
        pool, originals = replace(self.batch.encoded, times=None), np.arange(len(self.labels))
        if self.copies:
            pool = Batch.join([pool, self.copies.batch])
            originals = np.append(originals, self.copies.originals)
        pool, parts = single_precision(pool), self.encoder_layers
        if learns_by_label(config):
            return Training(pool, self.labels[originals], seed, parts=parts)

        def vary(rng: np.random.Generator) -> Batch:
            """Each utterance itself, or one of its copies."""
            order = rng.permutation(len(pool))
            return pool.take(order[np.unique(originals[order], return_index=True)[1]])

        plain = pool.between(0, len(self.labels))
        return Training(plain, self.labels, seed, vary=vary, parts=parts)
