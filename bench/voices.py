#!/usr/bin/env python3
"""Measure voices on other days, strangers, pauses and lost bands. Writes docs/voices.md."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from tasks import CONF, Task, arabic_voices, by, cached_encoder, encoded, readers, trained

from smallvox import Recognizer, step
from smallvox.data.audio import FULL_SCALE, resampled
from smallvox.data.batch import Array, Arrays, gather
from smallvox.evaluation.markdown import table
from smallvox.evaluation.voices import ErrorCurve
from smallvox.features.speech.runs import runs
from smallvox.pipeline.experiment import Fold, decide, made_by, publish
from smallvox.pipeline.jobs import Runner
from smallvox.system.corpus import Corpus
from smallvox.system.enrolment import enroll
from smallvox.system.settings import read_config
from smallvox.system.system import System

MODELS = ("pretrained", "best", "gmm")
SESSIONS = Task(
    "Other days", "session 1 / 2-4", "sessions", partial(by, lambda t: int(t.take) > 1), "speaker"
)
SECONDS = Task("LibriSpeech", "5 sentences / 1 s", "mini_librispeech", readers, "speaker")
SENTENCES = replace(SECONDS, split="5 sentences / 3 s", divide=partial(readers, seconds=3))
ARABIC = Task("Arabic", "digits 0-6 / a digit of 7-9", "arabic_digits", arabic_voices, "speaker")
MANDARIN = Task(
    "Mandarin", "takes 1-3 / a word", "dspspeech", partial(by, lambda t: int(t.take) > 3), "speaker"
)
TUNED_ON = 15  # the first speakers of the sessions
TRIOS = 5
SAMPLE = 200  # test recordings, for pauses and lost bands
SHORTEST_PAUSE = 30  # frames
ENROLLED = 5


def system_of(name: str, train: Corpus) -> System:
    config = read_config(CONF / f"{name}.yaml", "speaker")
    encoder = cached_encoder(config.encoder) if config.uses_encoder else None
    train = replace(train, front_end=replace(train.front_end, encoder=encoder))
    return trained(train, config, "speaker", Runner())


def answers(system: System, test: Corpus) -> Arrays:
    decided, names = decide(system, test, closed_set=False), np.array(system.labels)
    is_target = test.labels[:, None] == names
    return {
        "right": (names[decided.best] == test.labels) & (decided.best >= 0),
        "named": decided.known,
        "is_known": is_target.any(axis=1),
        "scores": decided.scores.ravel(),
        "is_target": is_target.ravel(),
    }


def pauses(test: Corpus) -> Iterator[Array]:
    """What the detector leaves out, where that lasts."""
    shift, batch = test.front_end.source.framing.shift, test.batch
    starts, ends = runs(~np.asarray(batch.speech), batch)
    for start, end in zip(starts, ends, strict=True):
        if end - start >= SHORTEST_PAUSE:
            number = np.searchsorted(batch.offsets, start, side="right") - 1
            first, last = (np.array([start, end]) - batch.offsets[number]) * shift
            yield np.asarray(test.audio)[number]()[first:last] / FULL_SCALE


def everyone(name: str, fold: Fold) -> Arrays:
    """With every voice enrolled. Pauses and copies go through the API, as files would."""
    (train, test), system = fold, system_of(name, fold[0])
    model, rate = Recognizer(system), train.front_end.source.rate
    some = test.take(np.random.default_rng(0).permutation(len(test.labels))[:SAMPLE])
    found = answers(system, test)
    quiet = list(pauses(some))[:SAMPLE]
    found["pauses"] = np.array([model.recognize(x, rate).label != "<unk>" for x in quiet])
    for low in (8000, 4000):
        copies = (np.concatenate(list(resampled([f()], rate, low))) for f in np.asarray(some.audio))
        heard = np.array([model.recognize(x / FULL_SCALE, low).label for x in copies])
        found[f"{low}"] = np.array(
            [heard == some.labels, (heard != some.labels) & (heard != "<unk>")]
        )
    return found


def some_voices(name: str, fold: Fold, voices: Array) -> Arrays:
    return answers(system_of(name, fold[0].take(np.isin(fold[0].labels, voices))), fold[1])


def enrolled(name: str, fold: Fold) -> Arrays:
    train, late = fold[0], np.unique(fold[0].labels)[-ENROLLED:]
    system = system_of(name, train.take(~np.isin(train.labels, late)))
    for label in late.tolist():
        takes = [read() for read in np.asarray(train.audio)[train.labels == label]]
        system = enroll(system, label, takes, [label] * len(takes))
    return answers(system, fold[1]) | {"is_late": np.isin(fold[1].labels, late)}


def count(marked: Array) -> str:
    return f"{marked.sum()} / {len(marked)}"


def eer(found: Arrays, rows: Array) -> str:
    scores, is_target = (found[key].reshape(len(rows), -1)[rows] for key in ("scores", "is_target"))
    return f"{ErrorCurve.of(scores.ravel(), is_target.ravel()).equal_error_rate:.1%}"


def main() -> None:
    parser = step.Parser(__doc__)
    parser.nj()
    parser.path("--out", "the page to write", default=CONF.parent / "docs/voices.md")
    parser.path("corpora", "the folder of corpora; docs/extending.md lists them")
    args = parser.parse_args()
    runner, tasks = Runner.from_options(args), (SESSIONS, SECONDS, SENTENCES, ARABIC, MANDARIN)
    plain = {task: task.folds(args.corpora)[0] for task in tasks}
    closed, spoiled, strangers, later = [], [], [], []
    for name in MODELS:
        config = read_config(CONF / f"{name}.yaml", "speaker")
        folds = {task: (a, encoded(b, config, runner)) for task, (a, b) in plain.items()}
        jobs = [partial(everyone, name, fold) for fold in folds.values()]
        *results, late = runner([*jobs, partial(enrolled, name, folds[SESSIONS])])
        for task, found in zip(tasks, results, strict=True):
            parts = {task.name: np.ones(len(found["right"]), bool)}
            if task is SESSIONS:
                tuned = folds[task][1].labels.astype(int) <= TUNED_ON
                parts |= {f"speakers 1-{TUNED_ON}": tuned, "the other speakers": ~tuned}
            for part, rows in parts.items():
                right, named = found["right"][rows], found["named"][rows]
                shares = (f"{s.mean():.1%}" for s in (right & named, ~right & named))
                closed.append([name, part, task.split, count(~right), eer(found, rows), *shares])
            if task is not SECONDS:
                cells = [count(side) for low in ("8000", "4000") for side in found[low]]
                spoiled.append([name, task.name, count(found["pauses"]), *cells])
        sides = late["is_late"], ~late["is_late"]
        later.append([name, *(count(~r["right"][s]) for s in sides for r in (results[0], late))])
        for task in (SESSIONS, SENTENCES, ARABIC):
            names = np.random.default_rng(0).permutation(np.unique(folds[task][0].labels))
            groups = {"2": names[:4].reshape(2, 2), "3": names[: 3 * TRIOS].reshape(TRIOS, 3)}
            groups[str(3 * len(names) // 4)] = names[None, : 3 * len(names) // 4]
            for size, sets in groups.items():
                each = runner([partial(some_voices, name, folds[task], voices) for voices in sets])
                found, worst = gather(each), max(r["named"][~r["is_known"]].mean() for r in each)
                known = (found["right"] & found["named"])[found["is_known"]].mean()
                let_in = found["named"][~found["is_known"]].mean()
                strangers.append(
                    [name, task.name, size, f"{known:.1%}", f"{let_in:.1%}", f"{worst:.1%}"]
                )
    publish(
        args.out,
        "# Voices",
        made_by("bench/run.sh voices CORPORA"),
        "## Who speaks",
        '"Other days" is 31 people in four sessions, enrolled on the first. Settings were chosen '
        f"on speakers 1-{TUNED_ON}, on other LibriSpeech readers, and on other Arabic takes. In "
        "the other tasks training and test share a session, so the microphone helps. Errors are "
        "of a forced choice; right and wrong are of the default mode, which may answer `<unk>`. "
        "The equal error rate (EER) is over every pair of a recording and a voice.",
        table(["Model", "Task", "Train / test", "Errors", "EER", "Right", "Wrong"], closed, left=3),
        "## Strangers",
        f"Two pairs, {TRIOS} trios and one large group of voices, drawn at random. Everyone else "
        "is a stranger. LibriSpeech's trials last 3 s.",
        table(
            ["Model", "Task", "Voices", "Known: right", "Strangers named", "Worst group"],
            strangers,
            left=2,
        ),
        "## Pauses, and copies at a lower rate",
        f"In the default mode. A pause is {SHORTEST_PAUSE / 100:g} s or more that the speech "
        "detector leaves out of a test recording.",
        table(
            ["Model", "Task", "Pauses named", "8 kHz: right", "wrong", "4 kHz: right", "wrong"],
            spoiled,
            left=2,
        ),
        "## Enrolment",
        f"Errors on other days, when {ENROLLED} of the voices are trained with the rest or "
        "enrolled afterwards.",
        table(["Model", "Those: together", "enrolled", "The rest: together", "enrolled"], later),
    )


if __name__ == "__main__":
    step.run(main)
