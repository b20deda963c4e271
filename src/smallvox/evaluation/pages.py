"""Filling in the pages of templates/. Whatever goes into one is escaped."""

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from smallvox.evaluation.outcome import Outcome


def render(name: str, **values: object) -> str:
    pages = Environment(
        loader=PackageLoader("smallvox.evaluation"),
        autoescape=True,
        trim_blocks=True,
        undefined=StrictUndefined,
    )
    pages.filters["percent"] = lambda share, digits=1: f"{share:.{digits}%}"
    return pages.get_template(name).render(values)


def interval_bars(outcomes: list[Outcome]) -> tuple[float, list[list[float]]]:
    """Where an axis up to 100% starts, and each interval's ends and accuracy as shares of it."""
    values = np.array([(*outcome.interval, outcome.accuracy) for outcome in outcomes])
    least = float(np.floor(values.min() * 20 - 1e-9).clip(0) / 20)
    return least, ((values - least) / (1 - least)).tolist()
