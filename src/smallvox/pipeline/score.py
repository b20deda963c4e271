"""Stage 5."""

from pathlib import Path

from smallvox.data.datadir import DataDir
from smallvox.data.tables import natural, write_tsv
from smallvox.evaluation.outcome import Outcome
from smallvox.files import locked, write_text
from smallvox.pipeline.results import load_result
from smallvox.step import log


def _breakdown(path: Path, outcome: Outcome, heading: str, groups: list[str]) -> None:
    rows = [
        (name, total, errors, f"{100 - 100 * errors / total:.2f}")
        for name, (errors, total) in outcome.errors_by(groups).items()
    ]
    write_tsv(path, rows, [heading, "utterances", "errors", "accuracy"])


def _per_word(path: Path, outcome: Outcome) -> None:
    rows = [
        (word, said, errors, f"{100 - 100 * errors / said:.2f}" if said else "", inserted)
        for word, (said, errors, inserted) in outcome.errors_by_word().items()
    ]
    write_tsv(path, rows, ["label", "said", "errors", "accuracy", "insertions"])


def score(data: DataDir, out: Path) -> None:
    result = load_result(out, data)
    outcome = result.outcome
    with locked(out):
        (out / "wer").unlink(missing_ok=True)  # it comes back last, and marks the rest as whole
        if result.connected:
            _per_word(out / "per_label.tsv", outcome)
        else:
            _breakdown(out / "per_label.tsv", outcome, "label", outcome.references)
        _breakdown(out / "per_speaker.tsv", outcome, "speaker", data.speakers())
        confusions = outcome.confusions
        heard = sorted({answer for _, answer in confusions.counts}, key=natural)
        rows = (
            [truth, *(confusions.counts.get((truth, answer), 0) for answer in heard)]
            for truth in confusions.truths
        )
        write_tsv(out / "confusion.tsv", rows, ["truth \\ answer", *heard])
        triples = zip(data.utterances, outcome.references, outcome.hypotheses, strict=True)
        wrong = [row for row in triples if row[1] != row[2]]
        write_tsv(out / "errors.tsv", wrong, ["utterance", "truth", "answer"])
        write_text(out / "wer", outcome.wer())
    words, strings, _ = outcome.wer().splitlines()
    second = strings if result.connected else f"accuracy {outcome.accuracy:.2%}"
    log.info("%s: %s, %s", out, words, second)
    for note in result.notes():
        log.debug(note)
