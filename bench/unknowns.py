#!/usr/bin/env python3
"""Measure the default mode: <unk>, its confidence and long recordings. Writes docs/unknowns.md."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
from inputs import delays
from noises import SPOILS
from open_sets import near_pairs_table, strings_table, synthetic_table, vocabulary_tables
from tasks import CONF, TASKS, long_recording, trained

from smallvox import Recognizer, step
from smallvox.data.audio import FULL_SCALE, load
from smallvox.evaluation.markdown import table
from smallvox.evaluation.outcome import Outcome
from smallvox.pipeline.experiment import decide, made_by, publish
from smallvox.pipeline.jobs import Runner
from smallvox.system.settings import read_config

CONFIDENCES = (0, 0.5, 0.8, 0.95, 0.99, 1)


def confidence_table(corpora: Path, runner: Runner) -> Iterator[str]:
    tasks = [task for task in TASKS if task.name in ("TIDIGITS", "Mandarin words")]
    stated, right = [], []
    for task in tasks:
        ((train, test),) = task.folds(corpora)
        config = read_config(CONF / "best.yaml", task.label)
        system = trained(train, config, task.label, runner)
        decided = decide(system, test)
        stated += decided.confidence.tolist()
        right += (np.array(system.labels)[decided.best] == test.labels).tolist()
    bins = np.digitize(stated, CONFIDENCES[1:-1])
    rows = [
        [
            f"{low}-{high}",
            some.sum(),
            f"{np.mean(stated, where=some):.1%}",
            f"{np.mean(right, where=some):.1%}",
        ]
        for number, (low, high) in enumerate(pairwise(CONFIDENCES))
        if (some := bins == number).any()
    ]
    yield "## Confidence"
    names = ", ".join(task.name for task in tasks)
    yield f"Of `best`, on the tasks with the least to train on: {names}."
    yield table(["Confidence", "Tests", "Mean confidence", "Right"], rows)


def _right(truth: list[str], heard: list[str]) -> str:
    return f"{1 - Outcome([' '.join(truth)], [' '.join(heard)]).word_error_rate:.1%}"


def room_table(corpora: Path, runner: Runner) -> Iterator[str]:
    task = next(task for task in TASKS if task.name == "Mandarin words")
    ((train, test),) = task.splits(corpora)
    config = read_config(CONF / "best.yaml", "word")
    model = Recognizer(trained(task.corpus(corpora, train), config, "word", runner))
    rate, truth, rows = model.sample_rate, [take.word for take in test[::2]], []
    takes = [load(take.source, rate) / FULL_SCALE for take in test[::2]]
    for name, spoil in {"As recorded": lambda take, *_: take, **SPOILS}.items():
        rng = np.random.default_rng(0)
        signals = [spoil(take, rate, rng) for take in takes]
        files = [model.recognize(signal, rate).label for signal in signals]
        words = [word.label for signal in signals for word in model.split(signal, rate)]
        rows.append([name, _right(truth, files), _right(truth, words)])
    yield "## `best` among other sounds"
    yield (
        f"{len(takes)} Mandarin test words, in the default mode, where `<unk>` is an error. With "
        "`--split`, so is a line too many. The sounds are made up (`bench/noises.py`). Clicks and "
        "knocks are as high as the take's peak; hum and rumble are 10 dB below its speech."
    )
    yield table(["Takes", "Right as files", "With --split"], rows)


def long_recording_table(corpora: Path, runner: Runner) -> Iterator[str]:
    train, clean, truth, signal, noise, ends = long_recording(corpora)
    noisy = [word + np.random.default_rng(0).normal(0, noise, len(word)) for word in clean]
    model = Recognizer(trained(train, read_config(CONF / "best.yaml", "word"), "word", runner))
    rate, rows = model.sample_rate, []
    for closed in (True, False):
        outcomes = [
            Outcome(truth, [model.recognize(word, rate, closed_set=closed).label for word in words])
            for words in (clean, noisy)
        ]
        heard = " ".join(word.label for word in model.split(signal, rate, closed_set=closed))
        outcomes.append(Outcome([" ".join(truth)], [heard]))
        figures = (f"{1 - outcome.word_error_rate:.1%}" for outcome in outcomes)
        rows.append(["--closed-set" if closed else "default", *figures, *outcomes[-1].edits[1:3]])
    yield "## `best` on a long recording"
    yield (
        f"{len(truth)} Arabic test words, 0.3 to 1 s apart, over white noise 30 dB below "
        f"the speech. Accuracy is 100% less the WER. It trains on {len(train.labels)} "
        "utterances by other speakers."
    )
    yield table(
        ["Mode", "Separate files", "Those in the same noise", "--split", "Insertions", "Deletions"],
        rows,
    )
    late = delays(model.stream, signal, rate, ends)
    yield (
        f"As a stream, the median answer came {np.median(late):.2f} s of audio after its word "
        f"ended, as found in the separate file. {(late <= 0.5).sum()} of {len(late)} came within "
        f"0.5 s, and the latest after {late.max():.2f} s."
    )


def main() -> None:
    parser = step.Parser(__doc__)
    parser.nj()
    parser.path("--out", "the page to write", default=CONF.parent / "docs/unknowns.md")
    parser.path("corpora", "the folder of corpora, as for accuracy.py")
    args = parser.parse_args()
    parts = (
        vocabulary_tables,
        near_pairs_table,
        synthetic_table,
        strings_table,
        confidence_table,
        room_table,
        long_recording_table,
    )
    publish(
        args.out,
        "# The default mode: `<unk>` and confidence",
        made_by("bench/run.sh unknowns CORPORA"),
        *(
            paragraph
            for part in parts
            for paragraph in part(args.corpora, Runner.from_options(args))
        ),
    )


if __name__ == "__main__":
    step.run(main)
