"""Running independent jobs on local processes or on Slurm. Both run the same code.

A job is a picklable call that returns named arrays. With a scratch directory each result is kept
under a digest of its job, so that a rerun after a failure does only what is missing.
"""

import os
import pickle
import shutil
import signal
import sys
from argparse import Namespace
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from smallvox.data.arrays import pack, unpack
from smallvox.data.batch import Arrays
from smallvox.errors import SmallvoxError
from smallvox.files import atomic, digest, discard_unfinished
from smallvox.models.base import Job
from smallvox.progress import progress

KeptJob = tuple[Job, Path | None]
SHARD_UTTERANCES = 500
_tasks: Sequence[KeptJob] = ()  # forked workers inherit their work; it isn't copied to them


def cpu_count() -> int:
    return os.process_cpu_count() or 1


def one_blas_thread() -> None:
    """Processes share the cores; BLAS threads on top of them only slow small products down."""
    if os.environ.get("OPENBLAS_NUM_THREADS") != "1":
        from threadpoolctl import threadpool_limits

        threadpool_limits(1)


def execute(job: Job, keep: Path | None) -> Arrays:
    result = job()
    if keep:
        with atomic(keep) as stream:
            stream.write(pack(result))
    return result


def read_result(path: Path) -> Arrays:
    return unpack(path.read_bytes())


def _execute_inherited(index: int) -> Arrays:
    return execute(*_tasks[index])


def _execute_all(tasks: Sequence[KeptJob]) -> None:
    one_blas_thread()
    for task in tasks:
        execute(*task)


def _start_worker(forked: bool) -> None:
    import multiprocessing
    import threading

    def stop(*_: object) -> None:
        discard_unfinished()
        os._exit(1)

    def follow(parent: Any) -> None:
        parent.join()
        stop()  # a killed step must leave no worker behind, holding its locks

    if not forked:
        one_blas_thread()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, stop)
    threading.Thread(target=follow, args=[multiprocessing.parent_process()], daemon=True).start()


def _in_processes(tasks: Sequence[KeptJob], count: int) -> Iterator[Arrays]:
    import multiprocessing
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    global _tasks
    _tasks = tasks
    fork = sys.platform != "darwin"  # there, Accelerate's threads don't survive a fork
    context = multiprocessing.get_context("fork" if fork else "spawn")
    if not fork:
        os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")  # threadpoolctl can't limit Accelerate
    try:
        with ProcessPoolExecutor(count, context, _start_worker, (fork,)) as pool:
            try:
                if fork:
                    yield from pool.map(_execute_inherited, range(len(tasks)))
                else:
                    yield from pool.map(execute, *zip(*tasks, strict=True))
            except BaseException:
                for child in multiprocessing.active_children():
                    child.terminate()
                raise
    except BrokenExecutor:
        raise SmallvoxError(
            "a job was killed, perhaps for want of memory; rerun with a lower --nj"
        ) from None
    finally:
        _tasks = ()


@dataclass(frozen=True)
class Runner:
    nj: int = 1
    slurm: Path | None = None  # the queue's conf file
    scratch: Path | None = None
    name: str = "jobs"

    @classmethod
    def from_options(cls, args: Namespace) -> Runner:
        """As --nj, --cmd and --slurm-config ask."""
        one_blas_thread()
        return cls(args.nj or cpu_count(), args.slurm_config if args.cmd == "slurm" else None)

    def shards(self, count: int) -> list[slice]:
        """Consecutive parts of `count` utterances, which keep every process busy to the end."""
        parts = min(count, self.nj * -(-count // (self.nj * SHARD_UTTERANCES)))
        return [slice(count * part // parts, count * (part + 1) // parts) for part in range(parts)]

    def has_room_beyond(self, count: int) -> bool:
        return self.slurm is not None or self.nj > count

    def keeping(self, directory: Path, name: str) -> Runner:
        """A runner that keeps results, and Slurm's logs, below this directory."""
        return replace(self, scratch=directory / f".{name}.jobs", name=name)

    def __call__(self, jobs: Sequence[Job]) -> list[Arrays]:
        if self.scratch:
            return [read_result(path) for path in self.into_files(jobs)]
        return list(self._locally([(job, None) for job in jobs]))

    def into_files(self, jobs: Sequence[Job]) -> list[Path]:
        """Where each job's result is kept, for results that wouldn't all fit in memory."""
        assert self.scratch
        paths = [self.scratch / f"{digest(pickle.dumps(job))}.npz" for job in jobs]
        tasks = [(job, path) for job, path in zip(jobs, paths, strict=True) if not path.exists()]
        if self.slurm and tasks:
            from smallvox.pipeline.slurm import Share, run_on_slurm

            parts = [tasks[start :: self.nj] for start in range(min(self.nj, len(tasks)))]
            shares = [
                Share(partial(_execute_all, part), [path for _, path in part]) for part in parts
            ]
            run_on_slurm(shares, self.slurm, self.scratch.parent / "log", self.name)
        else:
            deque(self._locally(tasks), maxlen=0)
        return paths

    def _locally(self, tasks: Sequence[KeptJob]) -> Iterator[Arrays]:
        count = min(self.nj, len(tasks))
        done = _in_processes(tasks, count) if count > 1 else (execute(*task) for task in tasks)
        return progress(done, len(tasks), self.name)

    def clear(self) -> None:
        """Forget the kept results, once the step's own output is safe."""
        if self.scratch:
            shutil.rmtree(self.scratch, ignore_errors=True)
