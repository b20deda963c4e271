"""Benchmark inputs of any size and shape, made from the audio of one corpus, and clocks."""

import os
import subprocess
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from smallvox import step
from smallvox.data.audio import load
from smallvox.data.batch import Array
from smallvox.data.folder import Take, read_folder
from smallvox.data.tables import write_table

ROOT = Path(__file__).resolve().parents[1]
DISTINCT_SECONDS = 1800  # far more than the processor's cache; further files are hard links


def add_corpus_options(parser: step.Parser) -> None:
    parser.path("--corpus", "a folder of words (default: the synthetic demo)", metavar="DIR")
    parser.add_argument("--pattern", help="how its files are named, as for run.sh")


def read_takes(args: Namespace) -> list[Take]:
    return read_folder(args.corpus or ROOT / "local" / "demo", args.pattern, "word")


def speech(takes: list[Take], rate: int) -> Array:
    return np.concatenate([load(take.source, rate) for take in takes[:600]]).astype(np.int16)


def make_data(
    path: Path,
    audio: Array,
    rate: int,
    seconds: float,
    count: int,
    suffix: str = "wav",
    speakers: int = 10,
    all_distinct: bool = False,
) -> Path:
    """A data directory of `count` files of this length. Its labels mean nothing.

    Training counts a repeated take once, so it needs `all_distinct`.
    """
    (path / "audio").mkdir(parents=True)
    size, distinct = int(rate * seconds), max(1, int(DISTINCT_SECONDS / seconds))
    files = [path.absolute() / "audio" / f"{number:07d}.{suffix}" for number in range(count)]
    for number, name in enumerate(files):
        if number >= distinct and not all_distinct:
            name.hardlink_to(files[number % distinct])
            continue
        with soundfile.SoundFile(name, "w", rate, audio[0].size) as file:
            for start in range(0, size, 1 << 20):
                rows = np.arange(start, min(size, start + (1 << 20))) + number * size
                file.write(audio[rows % len(audio)])
    keys = [f"s{n % speakers:04d}-{n:07d}" for n in range(count)]
    write_table(path / "wav.scp", {key: files[n] for n, key in enumerate(keys)})
    for table in ("text", "utt2spk"):
        write_table(path / table, {key: key[:5] for key in keys})
    return path


def timed(*command: object, **options: Any) -> tuple[float, float, str]:
    """A process's seconds, the peak MB of it or its largest child, and its output."""
    started = time.perf_counter()
    # Through GNU time: a direct child would start out with our own peak memory.
    words = ["/usr/bin/time", "-f", "%M", *map(str, command)]
    done = subprocess.run(words, capture_output=True, text=True, check=False, **options)
    if done.returncode:
        raise RuntimeError(f"{command} failed: {done.stderr}")
    return time.perf_counter() - started, int(done.stderr.split()[-1]) / 1024, done.stdout


def on_cores(count: int) -> dict[str, Any]:
    """Options for `timed` that confine a process and its thread pools."""
    cores = sorted(os.sched_getaffinity(0))[:count]
    threads = dict.fromkeys(
        ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), str(count)
    )
    return {"env": os.environ | threads, "preexec_fn": lambda: os.sched_setaffinity(0, cores)}


def times_of(work: Callable[[], object], count: int) -> list[float]:
    times = []
    for _ in range(count):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return times


def delays(listen: Callable[..., Iterator[Any]], signal: Array, rate: int, ends: Array) -> Array:
    """How much of a stream had come, past the end of each word, when the word was answered."""
    size, fed = rate // 50, [0.0]

    def chunks() -> Iterator[Array]:
        for start in range(0, len(signal), size):
            fed[0] = (start + size) / rate
            yield signal[start : start + size]

    words = listen(chunks(), rate)
    return np.array([fed[0] - ends[np.abs(ends - word.end).argmin()] for word in words])
