"""What every command shares: its arguments, its log, and errors without a traceback."""

import argparse
import gc
import io
import logging
import os
import shlex
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

from smallvox import limits
from smallvox.errors import SmallvoxError, missing_package, suggest
from smallvox.files import locked

TASKS = ("word", "speaker", "connected", "keyword")
BROKEN_PIPE = 141  # the status of a program that SIGPIPE ended
log = logging.getLogger("smallvox")


def positive(text: str) -> int:
    if not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"must be a whole number from 1, not {text!r}")
    return int(text)


def folds(text: str) -> int:
    if not (text.isdecimal() and 2 <= int(text) <= limits.FOLDS):
        raise argparse.ArgumentTypeError(
            f"must be a whole number from 2 to {limits.FOLDS}, not {text!r}"
        )
    return int(text)


def share(text: str) -> float:
    if not 0 < float(text) < 1:
        raise argparse.ArgumentTypeError(f"must be between 0 and 1, not {text}")
    return float(text)


def sensitivity(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"must be from 0 to 1, not {text}")
    return float(text)


def seconds(text: str) -> float:
    if not 0.02 <= float(text) <= 10:
        raise argparse.ArgumentTypeError(f"must be from 0.02 to 10 seconds, not {text}")
    return float(text)


class Parser(argparse.ArgumentParser):
    def __init__(self, description: str | None = None, **options: Any) -> None:
        super().__init__(description=description, allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see --help)\n")

    def parse_known_args(self, args: Sequence[str] | None = None, namespace: Any = None) -> Any:  # type: ignore[override]
        parsed, rest = super().parse_known_args(args, namespace)
        for name in (word.partition("=")[0] for word in rest if word.startswith("--")):
            self.error(f"unknown option {name}; {suggest(name, self._option_string_actions)}")
        return parsed, rest

    def path(self, name: str, help: str, **options: Any) -> None:
        if not name.startswith("-"):
            options["metavar"] = name.upper()
        self.add_argument(name, type=Path, help=help, **options)

    def flag(self, name: str, help: str) -> None:
        self.add_argument(name, action="store_true", help=help)

    def task(self) -> None:
        self.add_argument(
            "--task",
            choices=TASKS,
            default="word",
            help="what to recognise (default: word)",
        )

    def grammar(self) -> None:
        self.path("--grammar", "the sentences that may be recognised, in JSGF", metavar="FILE")

    def pipes(self) -> None:
        self.flag("--allow-pipes", "run the commands that wav.scp holds")

    def nj(self) -> None:
        self.add_argument("--nj", type=positive, help="parallel jobs (default: one a core)")
        self.set_defaults(cmd="local")

    def jobs(self) -> None:
        self.nj()
        self.add_argument(
            "--cmd",
            choices=["local", "slurm"],
            default="local",
            help="where jobs run (default: local)",
        )
        self.path(
            "--slurm-config", "queue options (default: conf/slurm.yaml)", default=conf("slurm")
        )


def conf(name: str) -> Path:
    """A conf file of the recipe that this step belongs to."""
    return Path(sys.argv[0]).absolute().parent.parent / "conf" / f"{name}.yaml"


def bank() -> Path:
    """The sound that is none of the labels: the recipe's own, unless SMALLVOX_BANK names other."""
    own = Path(sys.argv[0]).resolve().parents[1] / "local" / "bank"
    return Path(os.environ.get("SMALLVOX_BANK") or own).absolute()


def start_log(path: Path) -> None:
    """From here on, write to this file, and to no earlier one: what is printed, and the details."""
    for earlier in [found for found in log.handlers if isinstance(found, logging.FileHandler)]:
        log.removeHandler(earlier)
        earlier.close()
    path.parent.mkdir(parents=True, exist_ok=True)
    log.addHandler(logging.FileHandler(path, "w", "utf-8", errors="backslashreplace"))
    log.debug("# %s", shlex.join(sys.argv))


@contextmanager
def writing(directory: Path, name: str) -> Iterator[None]:
    """Lock a step's output and only then start its log, so that a refused step changes neither."""
    with locked(directory):
        start_log(directory / "log" / f"{name}.log")
        yield


def run(main: Callable[[], int | None]) -> NoReturn:
    console = logging.StreamHandler(sys.stdout)
    console.setLevel(logging.INFO)
    log.addHandler(console)
    log.setLevel(logging.DEBUG)
    if isinstance(sys.stdout, io.TextIOWrapper):  # labels are UTF-8, whatever the locale says
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    gc.set_threshold(100_000)  # tables make many small objects, and few cycles
    logging.raiseExceptions = False  # a full disk is reported once, by the write that matters
    try:
        status = main()
        sys.stdout.flush()
        gc.freeze()  # or the exit looks for cycles among all of numpy's and scipy's objects
        sys.exit(status)
    except SmallvoxError as error:
        message = str(error)
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os._exit(BROKEN_PIPE)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        message = f"{place}{error.strerror or error}; put that right and rerun"
    except ModuleNotFoundError as error:
        message = str(missing_package(error))
    except MemoryError:
        message = "out of memory; use a lower --nj, a smaller model or less data"
    except KeyboardInterrupt:
        print("interrupted; rerun to finish", file=sys.stderr)
        sys.exit(128 + signal.SIGINT)
    log.debug("error: %s", message)
    sys.exit(f"error: {message}")
