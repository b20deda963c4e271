"""A decoded test set with its model, and the table of several."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

from smallvox.data.datadir import DataDir
from smallvox.data.tables import as_label, natural, read_table
from smallvox.errors import SmallvoxError, some
from smallvox.evaluation import markdown
from smallvox.evaluation.outcome import Outcome
from smallvox.evaluation.suspects import HEADER, Suspects
from smallvox.evaluation.unknowns import EXPLANATION, DefaultMode, weaknesses
from smallvox.evaluation.voices import ErrorCurve
from smallvox.system import store

MAX_SUSPECTS = 50
MAX_TRIALS = 2_000_000
EER = (
    "Each test recording is tried against each voice. The equal error rate (EER) is where a "
    "threshold on the scores rejects as large a share of the right pairs as it accepts of the rest."
)


@dataclass(frozen=True)
class Evaluation:
    directory: Path
    stored: store.Stored
    data: DataDir
    split: bool  # each utterance was searched for several words
    seconds: float
    in_training: tuple[str, ...]
    trained_on: DataDir | None = None  # if that is still there

    @property
    def name(self) -> str:
        part = self.directory.name.removeprefix("decode_")
        return self.directory.parent.name + ("" if part == "test" else f" ({part})")

    @property
    def connected(self) -> bool:
        return self.stored.system.task == "connected"

    @cached_property
    def outcome(self) -> Outcome:
        task, said = self.stored.system.task, read_table(self.directory / "text")
        if missing := [key for key in self.data.utterances if key not in said]:
            raise SmallvoxError(f"{self.directory / 'text'}: lacks {some(missing)}; rerun stage 4")
        answers = [as_label(said[key]) for key in self.data.utterances]
        return Outcome(
            self.data.labels(task), answers, task != "speaker", self.split or self.connected
        )

    @cached_property
    def default_mode(self) -> DefaultMode | None:
        """None if stage 4 left no margins, as with --split, or the model never rejects."""
        system, path = self.stored.system, self.directory / "margins"
        if not (path.is_file() and system.calibration.rejects):
            return None
        table, labels = read_table(path), set(system.labels)
        margins = np.array([table[key] for key in self.data.utterances], float)
        said = (truth.split() if self.connected else [truth] for truth in self.outcome.references)
        is_known = np.array([labels.issuperset(words) for words in said])
        return DefaultMode(system, margins, ~self.outcome.wrong, is_known)

    def score_rows(self) -> Iterator[tuple[str, str]]:
        """The utterance and the scores of each line of scores.tsv, as they are written."""
        with open(self.directory / "scores.tsv", encoding="utf-8") as lines:
            next(lines)
            yield from (line.partition("\t")[::2] for line in lines)

    @cached_property
    def error_curve(self) -> ErrorCurve | None:
        """For voices: every test recording, or an even sample of very many, against every voice."""
        system, truths = self.stored.system, np.array(self.outcome.references)
        if system.task != "speaker" or self.split:
            return None
        step = 1 + len(truths) * len(system.labels) // MAX_TRIALS
        rows = islice(self.score_rows(), 0, None, step)
        scores = np.array([np.array(cells.split(), float) for _, cells in rows])
        is_target = truths[::step, None] == np.array(system.labels)
        if not system.config.cohort:  # its scores rise and fall with the recording
            heard = np.isfinite(scores[:, 0])
            scores[heard] -= scores[heard].mean(axis=1, keepdims=True)
        return ErrorCurve.of(scores, is_target) if is_target.any() else None

    def warnings(self) -> list[str]:
        mode = self.default_mode
        return weaknesses(self.stored.system, mode.margins[mode.is_known] if mode else None)

    def _voices_note(self) -> str:
        if not self.trained_on or self.stored.system.task == "speaker":
            return ""
        trained, tested = self.trained_on.speakers(), self.data.speakers()
        if set(tested) <= set(trained):
            return "The test has no new voice, so these results hold for the training voices only."
        if tested == self.data.utterances:
            return (
                "No speakers are named, so the test may have no new voice: take these results to "
                "hold for the training voices only. {speaker} in --pattern names them."
            )
        return ""

    def require_scored(self) -> None:
        wer = self.directory / "wer"
        if not wer.exists() or wer.read_text() != self.outcome.wer():
            raise SmallvoxError(f"{wer}: is missing, or the labels changed; rerun from stage 5")

    def notes(self) -> list[str]:
        """What a reader of the accuracy should know."""
        notes, labels = [], set(self.stored.system.labels)
        truths = set(self.outcome.references) - labels
        words = {word for label in labels for word in label.split()}
        strings = {truth for truth in truths if " " in truth and words.issuperset(truth.split())}
        if strings and not self.outcome.several:
            notes.append(
                "Test transcripts hold several words; add --split to find each between pauses, "
                "or train with --task connected."
            )
        if self.outcome.several:
            truths = {word for truth in truths for word in truth.split()} - words
        if unseen := sorted(truths - strings, key=natural):
            notes.append(f"Never in training, so always wrong: {some(unseen, 20)}.")
        if self.connected and not any(" " in truth for truth in self.outcome.references):
            notes.append("The test has only single words, so it says little about strings.")
        if repeats := self.in_training:
            notes.append(
                f"Also in the training data, so the accuracy is too good: {some(repeats, 20)}."
            )
        if skipped := self.stored.history.skipped:
            notes.append(
                f"Training utterances skipped for want of speech: {skipped} (see log/skipped.txt)."
            )
        return notes + list(filter(None, [self._voices_note()]))


def notes_of(results: list[Evaluation]) -> list[str]:
    return list(dict.fromkeys(note for result in results for note in result.notes()))


def by_labels(outcome: Outcome) -> dict[str, str]:
    low, high = outcome.interval
    return {
        "Errors": f"{outcome.errors} / {len(outcome)}",
        "Accuracy": f"{outcome.accuracy:.2%}",
        "95% interval": f"{100 * low:.1f}-{high:.1%}",
        "WER": f"{outcome.word_error_rate:.2%}",
    }


def by_words(outcome: Outcome) -> dict[str, str]:
    (said, *errors), (low, high) = outcome.edits, outcome.interval
    return {
        "WER": f"{outcome.word_error_rate:.2%}",
        "Word errors": f"{sum(errors)} / {said}",
        "Ins, del, sub": ", ".join(map(str, errors)),
        "String errors": f"{outcome.errors} / {len(outcome)}",
        "SER": f"{outcome.string_error_rate:.2%}",
        "95% interval": f"{100 - 100 * high:.1f}-{1 - low:.1%}",
    }


def _equal_error_rate(result: Evaluation, results: list[Evaluation]) -> dict[str, str]:
    if not any(other.error_curve for other in results):
        return {}
    return {"EER": f"{result.error_curve.equal_error_rate:.2%}" if result.error_curve else ""}


def about_strings(results: list[Evaluation]) -> bool:
    """Whether these are compared by their word error rates."""
    return any(result.connected for result in results)


def summary(results: list[Evaluation]) -> tuple[list[str], list[list[str]]]:
    """The header and rows of the table of models."""
    figures = by_words if about_strings(results) else by_labels
    rows = [
        {
            "Model": result.name,
            **figures(result.outcome),
            **_equal_error_rate(result, results),
            "Parameters": f"{result.stored.system.parameters:,}",
            "Train": f"{result.stored.history.seconds:.1f} s",
            "Decode": f"{result.seconds:.1f} s",
        }
        for result in results
    ]
    return list(rows[0]), [list(row.values()) for row in rows]


def default_mode_table(results: list[Evaluation]) -> tuple[list[str], list[list[str]]]:
    """Without the columns that no model has. It has no rows if no model rejects."""
    rows = [{"Model": r.name} | r.default_mode.row() for r in results if r.default_mode]
    header = [name for name in rows[0] if any(row[name] for row in rows)] if rows else []
    return header, [[row[name] for name in header] for row in rows]


def warnings_of(results: list[Evaluation]) -> list[str]:
    """Each once, after the models that it holds for."""
    models: dict[str, list[str]] = {}
    for result in results:
        for warning in result.warnings():
            models.setdefault(warning, []).append(result.name)
    return [f"Warning ({', '.join(names)}): it {warning}" for warning, names in models.items()]


def results_page(
    results: list[Evaluation], about: str, notes: list[str], suspects: Suspects | None
) -> str:
    parts = [markdown.table(*summary(results)), *map(markdown.text, notes)]
    if any(result.error_curve for result in results):
        parts.append(f"{EER}\n\n![False rejections against false acceptances](det.png)")
    if (default_mode := default_mode_table(results))[1]:
        parts += [markdown.text(EXPLANATION), markdown.table(*default_mode)]
    parts += map(markdown.text, warnings_of(results))
    if suspects:
        parts.append(suspects.heading(MAX_SUSPECTS))
        parts.append(markdown.table(HEADER, suspects.rows()[:MAX_SUSPECTS], left=len(HEADER)))
    return markdown.document("# Results", markdown.text(about), *parts)
