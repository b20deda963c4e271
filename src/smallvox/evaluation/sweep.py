"""The table, the plot and the pages of a sweep."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from smallvox.evaluation import drawing, markdown, plots
from smallvox.evaluation.outcome import Outcome
from smallvox.evaluation.pages import interval_bars, render
from smallvox.evaluation.results import by_labels, by_words
from smallvox.evaluation.statistics import p_value

MODEL = "Model"


@dataclass(frozen=True, eq=False)
class Row:
    model: str
    values: dict[str, str]  # of the swept keys that the model has
    outcome: Outcome  # of all the folds together
    parameters: float
    seconds: float

    @property
    def name(self) -> str:
        return " ".join([self.model, *map("=".join, self.values.items())])


@dataclass(frozen=True)
class Comparison:
    rows: list[Row]
    about: str

    @cached_property
    def best(self) -> Row:
        return min(self.rows, key=lambda row: (row.outcome.errors, row.parameters))

    @cached_property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(key for row in self.rows for key in row.values))

    @property
    def left(self) -> int:
        return 1 + len(self.keys)

    @property
    def explanation(self) -> str:
        return (
            "p is McNemar's exact test against the best row, on the same recordings: above 0.05, "
            "chance could explain the gap. The best of many rows is a little flattered by being "
            "picked. Parameters and training time, on one core, are those of one model."
        )

    @cached_property
    def table(self) -> tuple[list[str], list[list[str]]]:
        figures, best = by_words if self.best.outcome.several else by_labels, self.best.outcome
        rows = [
            {
                MODEL: row.model,
                **{key: row.values.get(key, "") for key in self.keys},
                **figures(row.outcome),
                "p": "best" if row is self.best else p_value(row.outcome.wrong, best.wrong),
                "Parameters": f"{row.parameters:,.0f}",
                "Train": f"{row.seconds:.1f} s",
            }
            for row in self.rows
        ]
        return list(rows[0]), [list(row.values()) for row in rows]

    def plot(self) -> Any:
        """The key with the most values lies along the axis, and the others make the lines."""
        settings = [{MODEL: row.model} | row.values for row in self.rows]
        ticks = {
            key: list(dict.fromkeys(setting.get(key, "none") for setting in settings))
            for key in self.keys or [MODEL]
        }
        along = max(ticks, key=lambda key: len(ticks[key]))
        lines: dict[str, list[tuple[float, ...]]] = {}
        for row, setting in zip(self.rows, settings, strict=True):
            place = ticks[along].index(setting.pop(along, "none"))
            name = ", ".join(v if k == MODEL else f"{k} = {v}" for k, v in setting.items())
            low, high = row.outcome.interval
            lines.setdefault(name, []).append((place, 1 - row.outcome.accuracy, 1 - high, 1 - low))
        drawn = plots.figure(7, 4.2)
        axes, bars = drawn.subplots(), []
        for number, points in enumerate(lines.values()):
            places, errors, least, most = np.transpose(points)
            places += 0.2 * (number - (len(lines) - 1) / 2) / len(lines)  # so that bars don't hide
            spans = 100 * np.abs([errors - least, most - errors])
            style = "o" if along == MODEL else "o-"
            bars.append(axes.errorbar(places, 100 * errors, spans, fmt=style, capsize=3))
        axes.set_xticks(range(len(ticks[along])), map(plots.as_text, ticks[along]))
        what = "strings" if self.best.outcome.several else "recordings"
        axes.set(xlabel=along, ylabel=f"{what} wrong (%), with 95% intervals", ylim=(0, None))
        axes.grid(axis="y", alpha=0.3)
        if along != MODEL:
            axes.legend(bars, map(plots.as_text, lines), fontsize="small")
        return drawn

    def results_page(self, picture: str) -> str:
        return markdown.document(
            "# Results",
            markdown.text(self.about),
            markdown.table(*self.table, self.left),
            self.explanation,
            f"![Errors of each row]({picture})",
        )

    def report_page(self, picture: Path) -> str:
        outcomes = [row.outcome for row in self.rows]
        return render(
            "sweep.html",
            about=self.about,
            notes=[],
            comparison=self,
            bars=None if self.best.outcome.several else interval_bars(outcomes),
            picture=drawing.data_url("image/png", picture.read_bytes()),
        )
