"""Kill runs at random moments. The tests do a few; for many: python3 tests/faults.py 100"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import cycle
from pathlib import Path

import numpy as np
from helpers import ROOT, call, demo, ok, small_corpus
from whisper_stand_in import save_random_whisper

from smallvox import Recognizer, SmallvoxError

CONF_FILES = {
    "net": "family: fsmn\nheld-out: 0\nlayers: 1\nhidden: 32\nmin-updates: 300\n",
    "heard": "family: templates\nsource: encoder\nheld-out: 0\nencoder: {name: WHISPER}\n",
    "normed": "family: gmm\nheld-out: 0\nfeatures: {cmvn: speaker}\n",
}


def start(*command):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(list(map(str, command)), start_new_session=True, **pipes)


def seconds_of(process):
    started = time.monotonic()
    _, said = process.communicate()
    assert process.returncode == 0, said
    return time.monotonic() - started


class Run:
    """A small finished run, to be rerun with interruptions."""

    def __init__(self, folder, models, *options, stages=range(7)):
        self.work, conf = folder / "work", shutil.copytree(ROOT / "conf", folder / "conf")
        whisper = str(save_random_whisper(folder / "whisper"))
        for name, text in CONF_FILES.items():
            (conf / f"{name}.yaml").write_text(text.replace("WHISPER", whisper))
        self.models, self.stages = models.split(), stages
        self.options = ["--corpus", small_corpus(folder / "corpus"), "--conf-dir", conf]
        self.options += ["--work-dir", self.work, "--models", models, *options]
        self.seconds = [seconds_of(self.start(stage)) for stage in range(max(stages) + 1)]
        ok("run.sh", *self.options, "--stage", min(max(stages) + 1, 6))
        self.expected = self.results()

    def results(self):
        """The models still answer, and these files say what they said."""
        for name in self.models:
            model = Recognizer.load(self.work / "exp" / name)
            assert model.recognize(demo("six"), closed_set=True).label == "six"
        answers = (self.work / "exp").glob("*/decode_test/*")
        return {f: f.read_text() for f in answers if f.name in ("scores.tsv", "ctm", "wer")}

    def start(self, stage):
        return start(ROOT / "run.sh", *self.options, "--stage", stage, "--stop-stage", stage)

    def check(self, stage):
        self.results()
        # Carrying on past the broken stage must be refused, or be right.
        options = *self.options, "--stop-stage", max(stage, 5)
        onward = call("run.sh", *options, "--stage", min(stage + 1, max(stage, 5)))
        assert "Traceback" not in onward.stderr
        if onward.returncode:
            assert "stage" in onward.stderr, onward.stderr
            ok("run.sh", *options, "--stage", stage)
        assert self.results() == self.expected


class Sweep(Run):
    def __init__(self, folder):
        super().__init__(folder, "gmm", "--folds", 2, "--sweep", "num-ceps=13,20", stages=[3])

    def start(self, stage):
        shutil.rmtree(self.work / "exp/sweep", ignore_errors=True)  # or there is nothing to do
        shutil.rmtree(self.work / "data/sweep", ignore_errors=True)
        return super().start(stage)

    def results(self):
        """The table, without its times."""
        path = self.work / "exp/sweep/results.tsv"
        cells = path.read_text().split("\t") if path.exists() else []
        return [cell for cell in cells if " s" not in cell]


class Enrolment:
    stages = (0,)

    def __init__(self, folder):
        options = "--corpus", small_corpus(folder / "corpus"), "--work-dir", folder
        ok("run.sh", *options, "--models", "dtw", "--stop-stage", 3)
        self.old, self.new = folder / "exp/dtw", folder / "new"
        self.command = "enroll", self.old, "two", demo("two").parent, "--out", self.new
        self.seconds = [seconds_of(self.start(0))]
        self.expected = self.results()

    def results(self):
        return [Recognizer.load(path).recognize(demo("two")) for path in (self.old, self.new)]

    def start(self, _):
        shutil.rmtree(self.new, ignore_errors=True)
        return start(sys.executable, "-m", "smallvox", *self.command)

    def check(self, _):
        """The new model is whole, or the same command makes it."""
        try:
            Recognizer.load(self.new)
        except SmallvoxError:
            ok("smallvox", *self.command)
        assert self.results() == self.expected


VICTIMS = {
    "words": lambda folder: Run(folder, "gmm net"),
    "encoder and cmvn": lambda folder: Run(folder, "heard normed", stages=[2, 3, 4]),
    "connected": lambda folder: Run(folder, "hmm", "--task", "connected", stages=[3, 4]),
    "keyword": lambda folder: Run(folder, "heard", "--task", "keyword", stages=[3, 4]),
    "sweep": Sweep,
    "enroll": Enrolment,
}


def kill(victim, stage, rng):
    """At a random moment, and again until a signal comes in time."""
    while True:
        with victim.start(stage) as run:
            time.sleep(rng.uniform(0.3, 1) * victim.seconds[stage])
            with suppress(ProcessLookupError):
                os.killpg(run.pid, rng.choice([signal.SIGKILL, signal.SIGTERM, signal.SIGINT]))
            run.communicate()
        if run.returncode:
            return victim.check(stage)


def kill_often(victims, count):
    rng, targets = np.random.default_rng(0), cycle((v, s) for v in victims for s in v.stages)
    for _ in range(count):
        kill(*next(targets), rng)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        kill_often([make(Path(scratch, name)) for name, make in VICTIMS.items()], int(sys.argv[1]))
    print(f"{sys.argv[1]} kills lost nothing")
