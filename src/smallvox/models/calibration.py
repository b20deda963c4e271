"""Fusion weights, confidence and the threshold for <unk>, all from held-out utterances.

Evidence is utterances x members x (labels + 1); the last column scores speech in general.
"""

from dataclasses import dataclass, replace

import numpy as np

from smallvox.data.batch import Array

FALSE_REJECTIONS = 0.04  # of held-out utterances that are recognised correctly
# The threshold is at least this share of the way from a typical known utterance to a stranger.
LEEWAY = 0.35
PRIOR_STRENGTH = 4.0  # how firmly a member's weight is held to its conf value


@dataclass(frozen=True)
class Calibration:
    weights: tuple[float, ...]
    sharpness: float = 1.0  # scores times this are logits
    held_out: int = 0
    rejects: bool = False
    threshold: float = 0.0
    short_word: int = 0  # frames; nineteen in twenty training utterances are longer

    def fuse(self, evidence: Array) -> Array:
        scores: Array = np.einsum("uml,m->ul", evidence[:, :, :-1], self.weights)
        return scores

    def confidence(self, scores: Array) -> Array:
        """The probability that the best label is right, if one of them is."""
        return np.asarray(np.exp(log_softmax(self.sharpness * scores).max(axis=1)))

    def support(self, evidence: Array, labels: Array) -> Array:
        """How much better each utterance's label fits than speech in general does."""
        gains = evidence[np.arange(len(labels)), :, labels] - evidence[:, :, -1]
        total: Array = gains.sum(axis=1)  # the weights that choose labels best reject worse
        return total

    def accepts(self, evidence: Array, labels: Array) -> Array:
        return (self.support(evidence, labels) >= self.threshold) | (not self.rejects)


def log_softmax(logits: Array) -> Array:
    shifted = logits - logits.max(axis=1, keepdims=True)
    result: Array = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return result


def _loss(scores: Array, labels: Array) -> float:
    """Cross-entropy with Platt's targets: n right answers prove no more than (n + 1) / (n + 2)."""
    log_p = log_softmax(scores)
    right = log_p[np.arange(len(labels)), labels]
    log_p[np.arange(len(labels)), labels] = -np.inf
    doubt = 1 / (len(labels) + 2)
    return float(-((1 - doubt) * right + doubt * np.logaddexp.reduce(log_p, axis=1)).sum())


def _descend(scores: Array, labels: Array, prior: Array) -> tuple[Array, float]:
    """Weights and sharpness by coordinate search on their logarithms. There are only a few."""

    def cost(point: Array) -> float:
        fused = np.einsum("uml,m->ul", scores, prior * np.exp(point[1:] + point[0]))
        return _loss(fused, labels) + PRIOR_STRENGTH * float(point[1:] @ point[1:])

    point = np.zeros(1 + len(prior))
    point[0] = -np.log(np.einsum("uml,m->ul", scores, prior).std(axis=1).mean() or 1)
    moves = np.eye(len(point))[: len(point) if len(prior) > 1 else 1]
    least = cost(point)
    for step in np.repeat([1, 0.3, 0.1, 0.03], 4):
        for move in (*moves * step, *moves * -step):
            if (tried := cost(point + move)) < least:
                point, least = point + move, tried
    return prior * np.exp(point[1:]), float(np.exp(point[0]))


def calibrate(evidence: Array, labels: Array, prior: list[float]) -> Calibration:
    weights, sharpness = _descend(evidence[:, :, :-1], labels, np.array(prior))
    closed = Calibration(tuple(weights.tolist()), sharpness, len(labels))
    scores = closed.fuse(evidence)
    right = scores.argmax(axis=1) == labels
    if right.sum() < 2:
        return closed
    known = closed.support(evidence, labels)[right]
    scores[np.arange(len(labels)), labels] = -np.inf  # as if its label had never been enrolled
    typical, stranger = np.median(known), np.median(closed.support(evidence, scores.argmax(axis=1)))
    threshold = min(np.quantile(known, FALSE_REJECTIONS), typical - LEEWAY * (typical - stranger))
    return replace(closed, rejects=True, threshold=float(threshold))
