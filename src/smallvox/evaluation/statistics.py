"""How far to trust an accuracy, or a difference between two."""

from smallvox.data.batch import Array

SIGNIFICANCE = 0.05


def wilson(right: int, total: int) -> tuple[float, float]:
    """The 95% interval of a proportion. Unlike the textbook one, it holds near 100%."""
    from scipy.special import ndtri  # scipy.stats takes three times as long to import

    z = float(ndtri(1 - SIGNIFICANCE / 2))
    centre = right + z**2 / 2
    reach = z * (right * (total - right) / total + z**2 / 4) ** 0.5
    return max(0, centre - reach) / (total + z**2), min(1, (centre + reach) / (total + z**2))


def verdict(ours: Array, theirs: Array) -> tuple[str, float]:
    """On the claim that `ours` is lower, pair by pair. The sign test; on errors, McNemar's."""
    from scipy.special import bdtr  # the binomial distribution function

    wins, losses = int((ours < theirs).sum()), int((ours > theirs).sum())
    p = min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5)))
    if p >= SIGNIFICANCE:
        return "within noise", p
    return "reproduced" if wins > losses else "not reproduced", p


def p_value(ours: Array, theirs: Array) -> str:
    p = verdict(ours, theirs)[1]
    return "below 0.001" if p < 0.001 else f"{p:.3f}"
