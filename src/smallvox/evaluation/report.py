"""What report.html shows. It is one file that needs no other, and runs no script."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from smallvox.data.audio import load
from smallvox.data.batch import Array
from smallvox.data.datadir import DataDir
from smallvox.data.tables import tsv_cell
from smallvox.errors import SmallvoxError
from smallvox.evaluation import drawing
from smallvox.evaluation.outcome import Pair
from smallvox.evaluation.pages import interval_bars, render
from smallvox.evaluation.results import (
    EER,
    Evaluation,
    about_strings,
    default_mode_table,
    summary,
    warnings_of,
)
from smallvox.evaluation.suspects import Suspects
from smallvox.evaluation.unknowns import EXPLANATION, DefaultMode
from smallvox.features.frontend import FrontEnd
from smallvox.models import family
from smallvox.search.edits import align

MAX_UTTERANCES = 36
MAX_SUSPECTS = 18
MAX_SECONDS = 8
TOP = 3
TopScores = list[tuple[str, float]]


class Curve(NamedTuple):
    model: str
    member: str
    measure: str
    points: Array
    svg: str


class Recording(NamedTuple):
    waveform: str
    spectrogram: str
    sound: str
    rate: int
    seconds: float


class Answer(NamedTuple):
    model: str
    heard: str
    scores: TopScores
    pairs: list[Pair]  # for a string of words


class Mistake(NamedTuple):
    key: str
    truth: str
    recording: Recording | str
    answers: list[Answer]


def _trade_off(mode: DefaultMode) -> tuple[dict[str, str], str]:
    """Each line's style and meaning, and the picture."""
    outcomes = [mode.outcomes(sensitivity) for sensitivity in np.linspace(0, 1, 41)]
    columns = enumerate(name for name in outcomes[0] if name != "Rejected")
    legend = {f"line{number}": name for number, name in columns if len(outcomes[0][name])}
    lines = {style: np.array([o[name].mean() for o in outcomes]) for style, name in legend.items()}
    return legend, drawing.shares(lines)


def _curves(result: Evaluation) -> Iterator[Curve]:
    members = result.stored.system.members
    for number, member in enumerate(members, 1):
        if member.diagnostics.curve is not None:
            points, name = member.diagnostics.curve.mean(axis=0), member.config.family
            points = points[: np.flatnonzero(np.diff(points)).max(initial=0) + 2]  # its last change
            which = f"member {number}, {name}" if len(members) > 1 else ""
            yield Curve(result.name, which, family(name).curve, points, drawing.curve(points))


def _top_scores(result: Evaluation, keys: set[str]) -> dict[str, TopScores]:
    labels, found, cells = result.stored.system.labels, {}, {tsv_cell(key): key for key in keys}
    for cell, rest in () if result.outcome.several else result.score_rows():
        if cell in cells:
            scores = np.array(rest.split(), float)
            best = np.argsort(-scores, kind="stable")[:TOP]
            found[cells[cell]] = [(labels[n], scores[n]) for n in best if np.isfinite(scores[n])]
    return found


def _recording(data: DataDir, key: str, front_end: FrontEnd, allow_pipes: bool) -> Recording | str:
    """Or why there is none."""
    if not (data.has("wav.scp") and front_end.source.rate):
        return "This data directory has no audio."
    framing = front_end.source.framing
    try:
        samples = load(data.source(key), rate := framing.rate, allow_pipes, MAX_SECONDS)
    except SmallvoxError as error:
        return f"No audio: {error}"
    if len(samples) < framing.length:
        return "Shorter than one frame."
    _, batch = next(replace(front_end, encoder=None).groups([[samples]]))
    waveform = drawing.waveform(
        samples, np.zeros(0, bool) if batch.speech is None else batch.speech
    )
    pictures = waveform, drawing.spectrogram(samples, rate)
    return Recording(*pictures, drawing.sound(samples, rate), rate, len(samples) / rate)


def _answer(result: Evaluation, index: int, scores: TopScores) -> Answer:
    truth, heard = result.outcome.references[index], result.outcome.hypotheses[index]
    pairs = align(truth.split(), heard.split()) if result.outcome.several else []
    return Answer(result.name, heard, scores, pairs)


def _mistakes(results: list[Evaluation], allow_pipes: bool) -> tuple[list[Mistake], int]:
    """The most accurate model's first, then those that the most models make; and their count."""
    wrong: dict[tuple[Path, str], list[tuple[Evaluation, int]]] = {}
    for result in results:
        for index in np.flatnonzero(result.outcome.wrong).tolist():
            utterance = result.data.path, result.data.utterances[index]
            wrong.setdefault(utterance, []).append((result, index))
    order = sorted(wrong, key=lambda k: (wrong[k][0][0] is not results[0], -len(wrong[k]), k))
    shown, mistakes = order[:MAX_UTTERANCES], []
    scores = {result.name: _top_scores(result, {key for _, key in shown}) for result in results}
    for path, key in shown:
        first, index = wrong[path, key][0]
        recording = _recording(first.data, key, first.stored.system.front_end, allow_pipes)
        answers = [_answer(r, n, scores[r.name].get(key, [])) for r, n in wrong[path, key]]
        mistakes.append(Mistake(key, first.outcome.references[index], recording, answers))
    return mistakes, len(wrong)


def report_page(
    results: list[Evaluation],
    about: str,
    notes: list[str],
    det: Path | None,
    suspects: Suspects | None,
    allow_pipes: bool,
) -> str:
    """`det` is the plot of the voices' error curves."""
    front_end, takes = results[0].stored.system.front_end, []
    if suspects:
        for take in suspects.takes[:MAX_SUSPECTS]:
            heard = _recording(suspects.data, suspects.key(take), front_end, allow_pipes)
            takes.append((take, heard))
    mistakes, wrong = _mistakes(results, allow_pipes)
    return render(
        "report.html",
        about=about,
        notes=notes + warnings_of(results),
        results=results,
        summary=summary(results),
        bars=None if about_strings(results) else interval_bars([r.outcome for r in results]),
        det=det and drawing.data_url("image/png", det.read_bytes()),
        eer=EER,
        explanation=EXPLANATION,
        default_mode=default_mode_table(results),
        trade_offs={r.name: _trade_off(r.default_mode) for r in results if r.default_mode},
        curves=[curve for result in results for curve in _curves(result)],
        mistakes=mistakes,
        wrong=wrong,
        suspects=suspects,
        takes=takes,
    )
