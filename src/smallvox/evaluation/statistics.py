"""How far to trust an accuracy, or a difference between two."""

from smallvox.data.batch import Array

SIGNIFICANCE = 0.05


def wilson(right: int, total: int) -> tuple[float, float]:
    """The 95% interval of a proportion. Unlike the textbook one, it holds near 100%."""
    from scipy.stats import binomtest

    low, high = binomtest(right, total).proportion_ci(method="wilson")
    return float(low), float(high)


def verdict(ours: Array, theirs: Array) -> tuple[str, float]:
    """On the claim that `ours` is lower, pair by pair. The sign test; on errors, McNemar's."""
    from scipy.stats import binomtest

    wins, losses = int((ours < theirs).sum()), int((ours > theirs).sum())
    p = float(binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0
    if p >= SIGNIFICANCE:
        return "within noise", p
    return "reproduced" if wins > losses else "not reproduced", p


def p_value(ours: Array, theirs: Array) -> str:
    p = verdict(ours, theirs)[1]
    return "below 0.001" if p < 0.001 else f"{p:.3f}"
