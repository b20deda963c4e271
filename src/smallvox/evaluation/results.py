"""Decoded test sets, checked against the model and data that are there now, and their table."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from smallvox import limits
from smallvox.config import build, read_yaml
from smallvox.data.datadir import DataDir
from smallvox.data.tables import as_label, natural, read_table
from smallvox.errors import SmallvoxError, some
from smallvox.evaluation import markdown
from smallvox.evaluation.outcome import Outcome
from smallvox.features.stored import Features
from smallvox.models import store

DECODING = "decoding.yaml"
OUTPUTS = (
    *("wer", DECODING, "text", "scores.tsv"),
    *("per_label.tsv", "per_speaker.tsv", "confusion.tsv", "errors.tsv"),
)


@dataclass(frozen=True)
class Decoding:
    """What made a decoding directory. Paths are relative to it."""

    model: str
    data: str
    model_id: str
    data_digest: str
    split: bool
    seconds: float
    in_training: tuple[str, ...]


@dataclass(frozen=True)
class Result:
    directory: Path
    decoding: Decoding
    stored: store.Stored
    data: DataDir

    @property
    def name(self) -> str:
        part = self.directory.name.removeprefix("decode_")
        return self.directory.parent.name + ("" if part == "test" else f" ({part})")

    @cached_property
    def outcome(self) -> Outcome:
        task, said = self.stored.system.task, read_table(self.directory / "text")
        if missing := [key for key in self.data.utterances if key not in said]:
            raise SmallvoxError(f"{self.directory / 'text'}: lacks {some(missing)}; rerun stage 4")
        answers = [as_label(said[key]) for key in self.data.utterances]
        return Outcome(self.data.labels(task), answers, task == "word", self.decoding.split)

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
        if strings and not self.decoding.split:
            notes.append(
                "Test transcripts hold several words; add --split to find each between pauses."
            )
        if self.decoding.split:
            truths = {word for truth in truths for word in truth.split()} - words
        if unseen := sorted(truths - strings, key=natural):
            notes.append(f"Never in training, so always wrong: {some(unseen, 20)}.")
        if repeats := self.decoding.in_training:
            notes.append(
                f"Also in the training data, so the accuracy is too good: {some(repeats, 20)}."
            )
        if skipped := self.stored.history.skipped:
            notes.append(
                f"Training utterances skipped for want of speech: {skipped} (see log/skipped.txt)."
            )
        return notes


def _near(directory: Path, relative: str) -> Path:
    return Path(os.path.normpath(directory.resolve() / relative))


def load_result(
    directory: Path, data: DataDir | None = None, seen: dict[Path, Features] | None = None
) -> Result:
    """Refuses a decoding whose model or data has changed. `seen` saves reading data again."""
    if not (directory / DECODING).is_file():
        raise SmallvoxError(
            f"{directory}: holds no finished decoding; run stage 4 (steps/decode.py)"
        )
    decoding = build(Decoding, read_yaml(directory / DECODING, limits.TABLE_BYTES), DECODING)
    stored = store.load(_near(directory, decoding.model))
    seen = {} if seen is None else seen
    path = data.path if data else _near(directory, decoding.data)
    if path not in seen:
        seen[path] = Features(data or DataDir(path))
    if stored.id != decoding.model_id or seen[path].digest != decoding.data_digest:
        what = "model" if stored.id != decoding.model_id else "data"
        raise SmallvoxError(f"{directory}: was decoded from another {what}; rerun from stage 4")
    return Result(directory, decoding, stored, seen[path].data)


def load_results(root: Path) -> tuple[list[Result], list[str]]:
    """Every scored decoding below `root` that is current, and why any other is left out."""
    results, stale, seen = [], [], dict[Path, Features]()
    for directory in sorted(path.parent for path in root.glob(f"*/*/{DECODING}")):
        try:
            result = load_result(directory, None, seen)
            history, task = result.stored.history, result.stored.system.task
            train = _near(_near(directory, result.decoding.model), history.data)
            if train.exists():
                seen[train] = seen.get(train) or Features(DataDir(train))
                if seen[train].labelled_digest(task) != history.data_digest:
                    raise SmallvoxError(
                        f"{directory.parent}: its training data changed; rerun from stage 3"
                    )
            result.require_scored()
            results.append(result)
        except SmallvoxError as error:
            stale.append(str(error))
    if not results:
        raise SmallvoxError(stale[0] if stale else f"{root}: holds no decoding; run stages 3 to 5")
    return sorted(results, key=lambda result: (-result.outcome.accuracy, result.name)), stale


def notes_of(results: list[Result]) -> list[str]:
    return list(dict.fromkeys(note for result in results for note in result.notes()))


def summary(results: list[Result]) -> tuple[list[str], list[list[str]]]:
    """The header and rows of the table of models."""
    header = ["Model", "Errors", "Accuracy", "95% interval", "WER", "Parameters", "Train", "Decode"]
    rows = []
    for result in results:
        outcome, (low, high) = result.outcome, result.outcome.interval
        rows.append(
            [
                *(result.name, f"{outcome.errors} / {len(outcome)}", f"{outcome.accuracy:.2%}"),
                *(f"{100 * low:.1f}-{high:.1%}", f"{outcome.word_error_rate:.2%}"),
                f"{result.stored.system.parameters:,}",
                *(f"{result.stored.history.seconds:.1f} s", f"{result.decoding.seconds:.1f} s"),
            ]
        )
    return header, rows


def results_page(results: list[Result], about: str) -> str:
    notes = (markdown.text(note) for note in notes_of(results))
    return markdown.document(
        "# Results", markdown.text(about), markdown.table(*summary(results)), *notes
    )
