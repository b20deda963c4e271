"""How far to trust an accuracy, or a difference between two."""

import math

from smallvox.data.batch import Array

Z_95 = 1.959964
SIGNIFICANCE = 0.05


def wilson(right: int, total: int) -> tuple[float, float]:
    """The 95% interval of a proportion. Unlike the textbook one, it holds near 100%."""
    centre = right + Z_95**2 / 2
    half = Z_95 * math.sqrt(right * (total - right) / total + Z_95**2 / 4)
    return max(0.0, (centre - half) / (total + Z_95**2)), min(
        1.0, (centre + half) / (total + Z_95**2)
    )


def sign_test(wins: int, losses: int) -> float:
    """The two-sided chance of so uneven a split, were each side as likely to win."""
    count = wins + losses
    tail = sum(math.comb(count, k) for k in range(min(wins, losses) + 1))
    return min(1.0, 2 * tail / (1 << count))


def verdict(ours: Array, theirs: Array) -> tuple[str, float]:
    """On the claim that `ours` is lower, pair by pair. On errors this is McNemar's exact test."""
    wins, losses = int((ours < theirs).sum()), int((ours > theirs).sum())
    p = sign_test(wins, losses)
    if p >= SIGNIFICANCE:
        return "within noise", p
    return "reproduced" if wins > losses else "not reproduced", p


def p_value(ours: Array, theirs: Array) -> str:
    p = verdict(ours, theirs)[1]
    return "below 0.001" if p < 0.001 else f"{p:.3f}"
