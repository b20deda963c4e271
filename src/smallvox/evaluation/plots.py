"""Figures made with matplotlib."""

from pathlib import Path
from typing import Any

import numpy as np

from smallvox.data.batch import Array
from smallvox.evaluation.voices import ErrorCurve
from smallvox.features.framing import Framing
from smallvox.features.speech.detector import VadConfig, detect
from smallvox.files import atomic


def figure(width: float, height: float) -> Any:
    from matplotlib.figure import Figure

    return Figure((width, height), dpi=100, layout="constrained")


def as_text(words: str) -> str:
    return words.replace("$", r"\$")  # or matplotlib reads a formula


def save(drawn: Any, path: Path) -> None:
    with atomic(path) as stream:
        drawn.savefig(stream, format=path.suffix[1:].lower())


def plot_error_curves(curves: dict[str, ErrorCurve]) -> Any:
    """A DET plot: on normal-deviate axes, two bell curves of scores give a straight line."""
    from scipy.special import ndtr, ndtri

    drawn, ticks = figure(5.5, 5), [0.001, 0.005, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6]
    axes, ends = drawn.subplots(), (ticks[0] / 2, ticks[-1])
    lines = []
    for curve in curves.values():
        lines += axes.plot(*np.clip(curve, ends[0], 0.999), clip_on=True)
        axes.plot(*[max(ends[0], curve.equal_error_rate)] * 2, "o", color=lines[-1].get_color())
    axes.plot(ends, ends, ":", color="grey")
    for set_scale in (axes.set_xscale, axes.set_yscale):
        set_scale("function", functions=(lambda p: ndtri(np.clip(p, 1e-9, 1 - 1e-9)), ndtr))
    labels = [f"{100 * tick:g}" for tick in ticks]
    axes.set(xticks=ticks, xticklabels=labels, xlabel="false acceptances (%)")
    axes.set(yticks=ticks, yticklabels=labels, ylabel="false rejections (%)")
    axes.set(xlim=(ends[0] * 0.9, ends[1]), ylim=(ends[0] * 0.9, ends[1]))
    axes.grid(alpha=0.3)
    names = (f"{as_text(name)}: EER {c.equal_error_rate:.1%}" for name, c in curves.items())
    axes.legend(lines, names, loc="upper right")
    return drawn


def plot_endpoints(samples: Array, framing: Framing, config: VadConfig) -> Any:
    """The three steps of the detection, and what is kept in the end."""
    found = detect([samples], framing, config)
    times = (np.arange(len(found.speech)) * framing.shift + framing.length / 2) / framing.rate
    volume, high, low = (
        20 * np.log10(np.maximum(v, 0.1)) for v in (found.volume.frames, found.high, found.low)
    )
    steps = [
        ("1. Above the high threshold", "volume (dB)", volume, high, found.loud),
        ("2. Widened to the low threshold", "volume (dB)", volume, low, found.widened),
        (
            "3. Widened while zero crossings are frequent",
            "crossings a frame",
            found.crossings,
            found.crossing_threshold,
            found.fricatives,
        ),
        (
            "Kept: short pauses filled, clicks dropped, a margin added",
            "amplitude",
            None,
            None,
            found.speech,
        ),
    ]
    drawn = figure(9, 8)
    for axes, (title, unit, values, threshold, marks) in zip(
        drawn.subplots(4, sharex=True), steps, strict=True
    ):
        if values is None:
            axes.plot(
                np.arange(len(samples)) / framing.rate, samples, color="#1c2430", linewidth=0.5
            )
            axes.set_xlabel("seconds")
        else:
            axes.plot(times, values, color="#1c2430")
            axes.plot(times, threshold, "--", color="#b2182b")
        axes.fill_between(
            times, 0, 1, where=marks, color="#d6e6f4", transform=axes.get_xaxis_transform()
        )
        axes.set_title(title, loc="left")
        axes.set_ylabel(unit)
    return drawn
