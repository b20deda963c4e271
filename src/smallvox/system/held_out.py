"""What a second training makes of the takes that it didn't hear, and of near misses."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from smallvox.data.batch import Array, Batch
from smallvox.features.non_words import non_words

NEAR_MISSES = 300


@dataclass(frozen=True)
class HeldOut:
    """The evidence of a training that didn't hear these."""

    known: Array = field(default_factory=lambda: np.zeros(0))
    right: Array = field(default_factory=lambda: np.zeros(0, bool))
    near_misses: Array = field(default_factory=lambda: np.zeros(0))


def with_near_misses(takes: Batch, labels: Array) -> Batch:
    """They follow the takes, and are the same in the cepstra and in any encoder's frames."""

    def spliced(batch: Batch) -> Batch:
        return non_words(batch, labels, NEAR_MISSES, np.random.default_rng(0))

    speech = takes
    if takes.speech is not None:  # a model that uses no endpoints may have a take with none
        speech = takes.keep(takes.speech | takes.spread(takes.reduce(takes.speech) == 0))
    encoded = takes.encoded and spliced(takes.encoded)
    return Batch.join([takes, replace(spliced(speech), encoded=encoded)])


def evidence_of(
    scores: Array, ratios: Array, labels: Array, weights: Sequence[float], normalised: bool
) -> HeldOut:
    """Both are members x trials x labels. Any trials after the labelled ones are near misses."""
    fused, ratio = np.einsum("mul,m->ul", scores, weights), ratios.sum(axis=0)
    best, rows = fused.argmax(axis=1), np.arange(len(labels))
    evidence = ratio[np.arange(len(best)), best]
    near_misses = evidence[len(labels) :]
    if not len(near_misses):  # the best other voice, as if the right one had never been enrolled
        fused[rows, labels], plain_sum = -np.inf, ratio if normalised else scores.sum(axis=0)
        rivals = plain_sum[rows, fused.argmax(axis=1)] - plain_sum[rows, labels]
        near_misses = ratio[rows, labels] + rivals
    return HeldOut(evidence[rows], best[rows] == labels, near_misses)
