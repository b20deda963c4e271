#!/usr/bin/env python3
"""Time what a user waits for, on one core and on two. Writes docs/waits.md."""

import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from inputs import ROOT, delays, on_cores, timed, times_of
from trainings import against_first_release, against_kaldi

from egs import corpora
from smallvox import Recognizer, step
from smallvox.data.audio import FULL_SCALE, Source, load
from smallvox.data.batch import offsets_of
from smallvox.evaluation.markdown import table
from smallvox.features.speech.pauses import find_takes
from smallvox.pipeline.experiment import made_by, publish
from smallvox.pipeline.jobs import cpu_count, one_blas_thread

RATE = 16_000
KEYWORD, TRAINING_TAKES, SPOKEN_TAKES = "computer", 6, 40
FAINT = 3e-4  # the noise of a quiet room


def demo(work: Path, core_counts: range) -> Iterator[str]:
    file, rows = ROOT / "local/demo/one/synth05_1.flac", []
    for cores in core_counts:
        options, model = on_cores(cores), work / str(cores) / "exp/best"
        seconds = timed(ROOT / "run.sh", "--work-dir", work / str(cores), **options)[0]
        commands = ["smallvox", "recognize", model, file], [sys.executable, "-c", "import numpy"]
        starts = [[timed(*command, **options)[0] for command in commands] for _ in range(15)]
        rows.append([cores, f"{seconds:.0f} s", *(f"{s:.2f} s" for s in np.median(starts, axis=0))])
    second = np.resize(load(Source(str(file)), RATE) / FULL_SCALE, RATE)
    call = np.median(times_of(partial(Recognizer.load(model).recognize, second, RATE), 200))
    yield "## The demo, and its `best`"
    yield table(["Cores", "./run.sh", "smallvox recognize, from cold", "import numpy"], rows)
    yield f"`Recognizer.recognize` takes {1000 * call:.1f} ms for a second of sound, on one core."


def spotting(root: Path, work: Path) -> Iterator[str]:
    takes = [take for take in corpora.WAKE_WORDS.read(root / "wake_words") if take.word == KEYWORD]
    (work / "words" / KEYWORD).mkdir(parents=True)
    for take in takes[:TRAINING_TAKES]:
        shutil.copy(take.source.path, work / "words" / KEYWORD)
    options = "--task", "keyword", "--corpus", work / "words", "--work-dir", work, "--stop-stage", 3
    spoken = [load(take.source, RATE) for take in takes[-SPOKEN_TAKES:]]
    ends = offsets_of([len(take) for take in spoken])[:-1] / RATE
    ends += [find_takes([take], RATE)[-1][1] for take in spoken]
    readers = corpora.MINI_LIBRISPEECH.read(root / "mini_librispeech")[::16]
    talk = np.concatenate([load(take.source, RATE) for take in readers]) / FULL_SCALE
    rows = []
    for name in ("pretrained", "best"):
        training = timed(ROOT / "run.sh", *options, "--models", name)[0]
        model, shares = Recognizer.load(work / "exp" / name), []
        for sound in (talk, np.random.default_rng(0).normal(0, FAINT, len(talk))):
            started = time.process_time()
            list(model.spot(iter(np.array_split(sound, 10 * len(sound) // RATE)), RATE))
            shares.append(f"{(time.process_time() - started) * RATE / len(sound):.1%}")
        late = delays(model.spot, np.concatenate(spoken) / FULL_SCALE, RATE, ends)
        worst = f"{np.median(late):.2f} s ({late.max():.2f})"
        rows.append([name, f"{training:.0f} s", *shares, f"{len(late)} / {len(spoken)}", worst])
    yield "## Spotting"
    yield (
        f'Five takes of "{KEYWORD}" train each model. The shares are of one core, for a stream in '
        "chunks of 0.1 s. The delay is the audio that has come since the word's endpoint: its "
        "median, and the longest."
    )
    yield table(["Model", "Training", "In talk", "In a quiet room", "Answers", "Delay"], rows)


def main() -> None:
    parser = step.Parser(__doc__)
    parser.path("--out", "the page to write", default=ROOT / "docs/waits.md")
    parser.path("corpora", "the folder of corpora; docs/extending.md lists them")
    args = parser.parse_args()
    one_blas_thread()
    core_counts, root = range(1, min(2, cpu_count()) + 1), args.corpora.absolute()
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        publish(
            args.out,
            "# What you wait for",
            made_by("bench/run.sh waits CORPORA"),
            "A time is one run of whole processes, unless said. A ratio above 1 is in our favour.",
            *demo(work / "demo", core_counts),
            *spotting(root, work / "spotting"),
            *against_kaldi(root / "tidigits_strings", work / "strings", core_counts),
            *against_first_release(root / "fsdd", work / "best", core_counts),
        )


if __name__ == "__main__":
    step.run(main)
