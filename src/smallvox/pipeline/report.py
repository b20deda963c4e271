"""Stage 6."""

from pathlib import Path

import numpy as np

from smallvox.data.tables import write_tsv
from smallvox.evaluation import markdown, plots
from smallvox.evaluation.report import report_page
from smallvox.evaluation.results import (
    Evaluation,
    about_strings,
    default_mode_table,
    notes_of,
    results_page,
    summary,
    warnings_of,
)
from smallvox.evaluation.suspects import HEADER, Suspects, find_suspects
from smallvox.evaluation.voices import named_by_room, rooms
from smallvox.files import write_text
from smallvox.pipeline.origin import read_origin
from smallvox.pipeline.results import load_results
from smallvox.pipeline.stored import Features
from smallvox.step import log

PRINTED_SUSPECTS = 10
SAME_SESSION = 0.4  # of the way from chance to naming every test recording by its room
REAL_SPEECH = """
This was synthetic speech: it shows that everything works, and says little about accuracy.
For real speech, put your recordings in a folder for each word and run
  ./run.sh --corpus DIR --models pretrained
or reproduce the results on a public corpus with egs/fsdd/run.sh."""


def _check_takes(result: Evaluation) -> Suspects | None:
    """Those that look wrong in a model's training data, if any do and the data is still there."""
    if not (data := result.trained_on):
        return None
    features, task = Features(data), result.stored.system.task
    task = "word" if task == "keyword" else task
    takes = find_suspects(features.groups(), features.front_end, task, data.labels(task))
    return Suspects(data, takes) if takes else None


def _session_notes(result: Evaluation) -> list[str]:
    """The pauses of one sitting sound alike, so they show whether the test had its own."""
    if not (result.trained_on and result.stored.system.task == "speaker"):
        return []
    train, test = (
        rooms((found := Features(data)).groups(), found.front_end, len(data.utterances))
        for data in (result.trained_on, result.data)
    )
    names, truths = np.array(result.trained_on.speakers()), np.array(result.data.speakers())
    known, chance = np.isin(truths, names), 1 / len(set(names))
    share = (named_by_room(train, names, test) == truths)[known].sum() / max(1, known.sum())
    if share < chance + SAME_SESSION * (1 - chance):
        return []
    return [
        f"Training and test seem to share a session: the quietest moments alone name {share:.0%} "
        "of the test recordings. So these figures hide what another day, room or microphone costs; "
        "expect several times the errors and rejections then. To measure that, put another "
        "day's recordings in a test/ folder beside train/."
    ]


def report(root: Path, allow_pipes: bool) -> None:
    results, stale = load_results(root)
    if about_strings(results):
        results.sort(key=lambda result: result.outcome.word_error_rate)
    first = results[0]
    origin, system = read_origin(first.data.path), first.stored.system
    synthetic = bool(origin and origin.synthetic)
    noun = (
        "words in connected speech"
        if first.connected
        else system.task + "s" * (len(system.labels) > 1)
    )
    about = (
        f"{len(system.labels)} {noun}, learned from {first.stored.history.utterances} "
        f"utterances{' of synthetic speech (the demo corpus)' * synthetic}."
    )
    suspects = _check_takes(first)
    write_tsv(root / "suspects.tsv", suspects.rows() if suspects else [], map(str.lower, HEADER))
    notes, det = notes_of(results) + _session_notes(first), root / "det.png"
    if curves := {result.name: result.error_curve for result in results if result.error_curve}:
        plots.save(plots.plot_error_curves(curves), det)
    page = report_page(results, about, notes, det if curves else None, suspects, allow_pipes)
    write_text(root / "report.html", page)
    write_text(root / "RESULTS.md", results_page(results, about, notes, suspects))
    log.info("%s\n\n%s\n", about, markdown.table(*summary(results)))
    if (default_mode := default_mode_table(results))[1]:
        log.info(
            "In the default mode, which may answer <unk>:\n\n%s\n", markdown.table(*default_mode)
        )
    for note in notes + warnings_of(results) + [f"Left out: {reason}" for reason in stale]:
        log.info("%s", note)
    if suspects:
        log.info("%s", suspects.heading(PRINTED_SUSPECTS))
        for place, label, reason in suspects.rows()[:PRINTED_SUSPECTS]:
            log.info("  %s (%s) %s", place, label, reason)
    log.info(
        "Saved as %s. To see and hear the errors, open %s",
        root / "RESULTS.md",
        root / "report.html",
    )
    if synthetic:
        log.info(REAL_SPEECH)
