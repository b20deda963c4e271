"""Kill runs at random moments. The tests do a few; for many: python3 tests/faults.py 100"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from helpers import ROOT, call, demo, ok, small_corpus

from smallvox import Recognizer

MODELS = ("gmm", "net")


class Victim:
    """A small finished run, to be rerun with interruptions."""

    def __init__(self, folder):
        self.work, conf = folder / "work", shutil.copytree(ROOT / "conf", folder / "conf")
        (conf / "net.yaml").write_text("family: fsmn\nlayers: 1\nhidden: 32\nmin-updates: 300\n")
        self.options = ["--corpus", small_corpus(folder / "corpus"), "--conf-dir", conf]
        self.options += ["--work-dir", self.work, "--models", " ".join(MODELS)]
        self.seconds = []
        for stage in range(7):
            started = time.monotonic()
            ok("run.sh", *self.options, "--stage", stage, "--stop-stage", stage)
            self.seconds.append(time.monotonic() - started)
        self.expected = self.results()

    def results(self):
        files = [f"exp/{m}/decode_test/{name}" for m in MODELS for name in ("scores.tsv", "wer")]
        return [(self.work / file).read_text() for file in files]

    def start(self, stage):
        command = [
            ROOT / "run.sh",
            *self.options,
            "--stage",
            str(stage),
            "--stop-stage",
            str(stage),
        ]
        return subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True
        )

    def kill(self, stage, share, how):
        """Returns whether the signal came in time."""
        with self.start(stage) as run:
            time.sleep(share * self.seconds[stage])
            with suppress(ProcessLookupError):
                os.killpg(run.pid, how)
            run.communicate()
        return run.returncode != 0

    def check(self, stage):
        for model in MODELS:
            assert (
                Recognizer.load(self.work / "exp" / model)
                .recognize(demo("six"), closed_set=True)
                .label
                == "six"
            )
        # Carrying on past the broken stage must be refused, or be right.
        onward = call("run.sh", *self.options, "--stage", min(stage + 1, 6))
        assert "Traceback" not in onward.stderr
        if onward.returncode:
            assert "stage" in onward.stderr, onward.stderr
            ok("run.sh", *self.options, "--stage", stage)
        assert self.results() == self.expected


def kill_often(folder, count):
    victim, rng, killed = Victim(folder), np.random.default_rng(0), 0
    while killed < count:
        stage, how = killed % 7, rng.choice([signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
        if victim.kill(stage, rng.uniform(0.3, 1), how):
            victim.check(stage)
            killed += 1
    return victim


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        kill_often(Path(scratch), int(sys.argv[1]))
    print(f"{sys.argv[1]} kills lost nothing")
