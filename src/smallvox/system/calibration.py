"""Fusion weights and confidence, from held-out utterances.

Scores are members x utterances x labels."""

from dataclasses import dataclass, replace

import numpy as np

from smallvox.data.batch import Array
from smallvox.errors import SmallvoxError
from smallvox.models.numerics import log_softmax

DEFAULT_SENSITIVITY = 0.5
DOUBLINGS = 10  # of the unknown words let in, from a sensitivity of 0 to one of 1
MOST_CHANGE = 6.0  # of a logarithm, from where the search starts
PRIOR_STRENGTH = 4.0  # how firmly a member's weight is held to its conf value


@dataclass(frozen=True)
class Calibration:
    weights: tuple[float, ...]
    inverse_temperature: float = 1.0  # scores times this are logits
    held_out: int = 0
    rejects: bool = False
    threshold: float = 0.0
    doubling: float = 0.0  # a threshold lower by this lets in about twice as many unknown words
    word_penalty: float = 0.0  # what each word costs in a search for connected words
    short_word: int = 0  # frames; nineteen in twenty training utterances are longer
    least_band: float = 0.0  # Hz; a voice with less bandwidth is <unk>

    def confidence(self, scores: Array) -> Array:
        """The probability that the best label is right, if one of them is."""
        return np.asarray(np.exp(log_softmax(self.inverse_temperature * scores).max(axis=1)))

    def margins(self, evidence: Array) -> Array:
        """Below 0 the answer is <unk>."""
        return evidence - self.threshold if self.rejects else np.full(len(evidence), np.inf)

    def least_margin(self, sensitivity: float) -> float:
        return (DEFAULT_SENSITIVITY - sensitivity) * DOUBLINGS * self.doubling

    def at(self, sensitivity: float) -> Calibration:
        if not (isinstance(sensitivity, int | float | np.number) and 0 <= sensitivity <= 1):
            raise SmallvoxError(f"the sensitivity must be from 0 to 1, not {sensitivity!r}")
        if sensitivity != DEFAULT_SENSITIVITY and not self.doubling:
            raise SmallvoxError(
                "this model has no scale of sensitivity, being of format 1 or trained with nothing "
                "held out; train it again"
            )
        return replace(self, threshold=self.threshold + self.least_margin(sensitivity))


def _loss(scores: Array, labels: Array) -> float:
    """Cross-entropy with Platt's targets: n right answers prove no more than (n + 1) / (n + 2)."""
    log_p = log_softmax(scores)
    right = log_p[np.arange(len(labels)), labels]
    log_p[np.arange(len(labels)), labels] = -np.inf
    doubt = 1 / (len(labels) + 2)
    return float(-((1 - doubt) * right + doubt * np.logaddexp.reduce(log_p, axis=1)).sum())


def fit_weights(
    scores: Array, labels: Array, prior: Array, fixed: bool = False
) -> tuple[Array, float]:
    """Weights and the inverse temperature, found as logarithms so that they stay positive."""
    from scipy.optimize import minimize

    scores = scores.astype(np.float64)  # for its differences

    def cost(point: Array) -> float:
        fused = np.einsum("mul,m->ul", scores, prior * np.exp(point[1:] + point[0]))
        return _loss(fused, labels) + PRIOR_STRENGTH * float(point[1:] @ point[1:])

    point = np.zeros(1 + len(prior))
    point[0] = -np.log(np.einsum("mul,m->ul", scores, prior).std(axis=1).mean() or 1)
    free = (-MOST_CHANGE, MOST_CHANGE) if len(prior) > 1 and not fixed else (0, 0)
    bounds = [(point[0] - MOST_CHANGE, point[0] + MOST_CHANGE), *[free] * len(prior)]
    point = minimize(cost, point, method="L-BFGS-B", bounds=bounds).x
    return prior * np.exp(point[1:]), float(np.exp(point[0]))


def calibrate(scores: Array, labels: Array, prior: list[float], fixed: bool = False) -> Calibration:
    """With `fixed`, the weights stay at their prior."""
    if scores.shape[2] == 1:  # a single keyword has no rival
        return Calibration(tuple(prior), held_out=len(labels))
    weights, inverse_temperature = fit_weights(scores, labels, np.array(prior), fixed)
    return Calibration(tuple(weights.tolist()), inverse_temperature, len(labels))
