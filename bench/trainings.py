"""Whole trainings beside their peers: Kaldi's monophones, and the first release's `best`."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from inputs import ROOT, on_cores, timed

from egs import corpora
from smallvox.data.datadir import DataDir
from smallvox.data.tables import read_table
from smallvox.evaluation.markdown import table
from smallvox.evaluation.outcome import Outcome
from smallvox.pipeline.datadirs import write_derived, write_takes

FIRST_RELEASE = "b7f6d36"
STRINGS = 1000  # as Kaldi's own TIDIGITS recipe trains its monophones on


def _outcome(data: Path, answers: Path) -> Outcome:
    truth, heard = read_table(data / "text"), read_table(answers / "text")
    return Outcome(list(truth.values()), [heard.get(key, "") for key in truth])


def _compared(ours: float, theirs: float) -> list[str]:
    return [f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.1f}"]


def against_kaldi(strings: Path, work: Path, core_counts: range) -> Iterator[str]:
    timed(sys.executable, ROOT / "egs/tidigits/local/prepare_strings.py", strings, work)
    everything, train, test, rows = DataDir(work / "train"), work / "some", work / "test", []
    chosen = np.random.default_rng(0).permutation(everything.utterances)[:STRINGS].tolist()
    write_derived(train, everything.subset(chosen), [everything])
    for cores in core_counts:
        ours, theirs, options = work / f"ours{cores}", work / f"kaldi{cores}", on_cores(cores)
        options["env"] |= on_cores(1)["env"]
        conf = "--task", "connected", "--config", ROOT / "conf/hmm.yaml"
        stages: dict[str, tuple[Path, list[object]]] = {
            "train": (train, [ROOT / "steps/train.py", *conf, train, ours]),
            "decode": (test, [ROOT / "steps/decode.py", ours, test, ours / "out"]),
        }
        for stage, (data, command) in stages.items():
            peer = ROOT / "bench/kaldi_mono.sh", stage, strings / "lang", data, theirs, cores
            seconds = timed(*command, **options)[0], timed(*peer, **options)[0]
            rows.append([stage.capitalize(), cores, *_compared(*seconds)])
    rates = (f"{_outcome(test, answers).word_error_rate:.2%}" for answers in (ours / "out", theirs))
    yield "## Connected words, beside Kaldi"
    yield (
        f"`hmm` and Kaldi's monophones (`bench/kaldi_mono.sh`) train on {STRINGS:,} TIDIGITS "
        "strings, as Kaldi's recipe does, and decode the 8,700 test strings, from the same "
        f"features. Their word error rates are {' and '.join(rates)}."
    )
    yield table(["Work", "Cores", "Ours, s", "Kaldi, s", "Ratio"], rows)


def _best(checkout: Path, data: Path, cores: int) -> tuple[float, int]:
    """The seconds of stage 3, and the errors."""
    options, model = on_cores(cores), data / "best"
    options["env"] |= on_cores(1)["env"] | {"PYTHONPATH": os.fspath(checkout / "src")}

    def step(name: str, *words: object) -> float:
        return timed(sys.executable, checkout / "steps" / name, *words, **options)[0]

    for part in ("train", "test"):
        step("make_mfcc.py", data / part)
        step("compute_vad.py", data / part)
    seconds = step("train.py", "--config", checkout / "conf/best.yaml", data / "train", model)
    step("decode.py", model, data / "test", data / "out")
    return seconds, int(_outcome(data / "test", data / "out").wrong.sum())


def against_first_release(fsdd: Path, work: Path, core_counts: range) -> Iterator[str]:
    (old := work / "checkout").mkdir(parents=True)
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", FIRST_RELEASE])
    subprocess.run(["tar", "-xC", old], input=archive, check=True)
    takes, rows = corpora.FSDD.read(fsdd), []
    few = [take for take in takes if take.take == "5" and take.speaker != "yweweler"]
    for train in (few, [take for take in takes if 5 <= int(take.take) < 45]):
        for cores in core_counts:
            found = []
            for checkout in (ROOT, old):
                data = Path(tempfile.mkdtemp(dir=work))
                write_takes(data / "train", train)
                write_takes(data / "test", [take for take in takes if int(take.take) < 5])
                found.append(_best(checkout, data, cores))
            seconds, errors = zip(*found, strict=True)
            rows.append([f"{len(train):,}", cores, *_compared(*seconds), *errors])
    yield "## Training `best`, beside version 0.1.0"
    yield (
        "On FSDD, with its 300 test takes. That version sets `<unk>` without a bank of other "
        "sound, and its network learns from none."
    )
    yield table(["Takes", "Cores", "Now, s", "0.1.0, s", "Ratio", "Errors now", "0.1.0"], rows)
