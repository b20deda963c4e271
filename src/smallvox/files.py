"""Reading text, and writing so that a file is there whole or not at all."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import BinaryIO

from smallvox.errors import SmallvoxError

DIGEST_GLOB = "[0-9a-f]" * 16
HAS_PREAD = hasattr(os, "pread")  # Windows has none
_held: set[Path] = set()  # the directories that this process has locked
_unfinished: set[Path] = set()  # the files that it is writing


def open_to_read(path: str) -> int:
    """A descriptor, at once even for a named pipe."""
    return os.open(path, getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0))


def read_at(descriptor: int, count: int, offset: int) -> bytes:
    if HAS_PREAD:
        return os.pread(descriptor, count, offset)
    os.lseek(descriptor, offset, os.SEEK_SET)
    return os.read(descriptor, count)


def read_bytes(path: Path, limit: int) -> bytes:
    if not path.is_file():
        raise SmallvoxError(f"{path}: no such file")
    if path.stat().st_size > limit:
        raise SmallvoxError(f"{path}: larger than the limit of {limit >> 20} MB")
    return path.read_bytes()


def read_text(path: Path, limit: int) -> str:
    data = read_bytes(path, limit)
    try:
        text = data.decode("utf-8-sig")
        bad = data.find(b"\0")
    except UnicodeDecodeError as error:
        text, bad = "", error.start
    if bad >= 0:
        line = data.count(b"\n", 0, bad) + 1
        raise SmallvoxError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def atomic(path: Path, durable: bool = False) -> Iterator[BinaryIO]:
    """Write beside `path`, then rename. `durable` also waits for the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    _unfinished.add(partial)
    try:
        with open(partial, "wb", buffering=1 << 20) as stream:
            yield stream
            if durable:
                stream.flush()
                os.fsync(stream.fileno())
        partial.replace(path)
    except OSError as error:
        error.filename = error.filename or str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)
        _unfinished.discard(partial)


def discard_unfinished() -> None:
    """For a process that is about to end without leaving its `atomic` blocks."""
    for partial in list(_unfinished):
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str, durable: bool = False) -> None:
    with atomic(path, durable) as stream:
        stream.write(text.encode("utf-8", "surrogateescape"))


def try_lock(descriptor: int) -> bool:
    """False if another process holds the file. The system frees the lock of a killed process."""
    try:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError, ImportError:
        pass  # Windows and some network filesystems have no such locks, and the work must go on
    return True


@contextmanager
def locked(directory: Path) -> Iterator[None]:
    """Be the only process that writes to a directory."""
    directory.mkdir(parents=True, exist_ok=True)
    if (place := directory.resolve()) in _held:
        yield
        return
    with open(directory / ".lock", "w") as handle:
        if not try_lock(handle.fileno()):
            raise SmallvoxError(f"another step is writing to {directory}; let it end")
        _held.add(place)
        try:
            yield
        finally:
            _held.remove(place)


def next_numbered(parent: Path) -> Path:
    """A new directory: parent/1, or parent/2 if that is taken, and so on."""
    directory = next(place for n in count(1) if not (place := parent / str(n)).exists())
    directory.mkdir(parents=True)
    return directory


def check_outside(output: Path, given: Path) -> None:
    if output.resolve().is_relative_to(given.resolve()):
        raise SmallvoxError(
            f"{output}: would be written inside {given}, which is only read; choose another place"
        )


def digest(*parts: str | bytes | memoryview) -> str:
    """A short fingerprint of some content."""
    total = hashlib.sha256()
    for part in parts:
        total.update(part.encode("utf-8", "surrogateescape") if isinstance(part, str) else part)
        total.update(b"\0")
    return total.hexdigest()[:16]


def file_digest(path: Path) -> str:
    """The `digest` of a file's content, which may be too large for the memory."""
    with open(path, "rb") as stream:
        total = hashlib.file_digest(stream, "sha256")
    total.update(b"\0")
    return total.hexdigest()[:16]
