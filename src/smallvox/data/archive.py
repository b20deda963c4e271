"""Kaldi archives of matrices and vectors. Nothing else that an ark can hold is ever opened."""

import io
import os
import re
import stat
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from smallvox import limits
from smallvox.data.batch import Array, piece_edges
from smallvox.errors import SmallvoxError
from smallvox.files import atomic, open_to_read, read_at

PLAIN = {b"FM ": "<f4", b"DM ": "<f8", b"FV ": "<f4", b"DV ": "<f8"}
COMPRESSED = {b"CM ": (1, 8), b"CM2": (2, 0), b"CM3": (1, 0)}  # bytes a value, and a column
TEXT_BYTES = 64 << 20
PART = re.compile(r":[0-9]{1,17}(\[[0-9:,]*\])?$|\[[0-9:,]*:[0-9]*\]$")
RANGE_OVERSHOOT = 3  # rows that a range may run past its matrix, as in Kaldi


def split_entry(entry: str) -> tuple[str, str]:
    """An scp value as a path, and what follows it: a byte offset and a range, as in :4[20:119]."""
    part = PART.search(entry)
    return (entry[: part.start()], part[0]) if part else (entry, "")


def _select(matrix: Array, wanted: str, entry: str) -> Array:
    """Kaldi's ranges: first:last of the rows and then of the columns, or a bare : for all."""
    match = re.fullmatch(r"(?:(\d{1,18}):(\d{1,18})|:)(?:,(?:(\d{1,18}):(\d{1,18})|:))?", wanted)
    rows, columns = matrix.shape
    if match:
        whole = (0, rows - 1, 0, columns - 1)
        top, bottom, left, right = (int(a or b) for a, b in zip(match.groups(), whole, strict=True))
        if top <= bottom < rows + RANGE_OVERSHOOT and top < rows and left <= right < columns:
            return matrix[top : bottom + 1, left : right + 1]
    raise SmallvoxError(
        f"{entry}: not a range within this matrix of {rows} x {columns}; correct the scp table"
    )


class ArkWriter:
    """Writes float matrices or vectors, each of which may come in several pieces."""

    def __init__(self, stream: BinaryIO) -> None:
        self.stream, self.size, self.key = stream, 0, ""
        self.offsets: list[int] = []
        self.rows: list[int] = []

    def add(self, key: str, array: Array) -> None:
        """With the same key as the last call, this adds rows to that entry."""
        data = np.ascontiguousarray(array, "<f4")
        if key == self.key:
            self.rows[-1] += len(data)
            self.stream.seek(self.offsets[-1] + 6)
            self.stream.write(struct.pack("<i", self.rows[-1]))
            self.stream.seek(self.size)
        else:
            self.key, name = key, key.encode() + b" "
            self.offsets.append(self.size + len(name))
            self.rows.append(len(data))
            if data.ndim == 2:  # Kaldi's empty matrix has no columns either
                shape = struct.pack("<3sbibi", b"FM ", 4, len(data), 4, len(data) and data.shape[1])
            else:
                shape = struct.pack("<3sbi", b"FV ", 4, len(data))
            self.size += self.stream.write(name + b"\0B" + shape)
        self.size += self.stream.write(data.data) if data.size else 0


def write_matrices(path: Path, keys: list[str], matrices: Array) -> dict[str, str]:
    """In their own precision. Returns the scp table."""
    from kaldiio import save_ark

    entries = {}
    with atomic(path) as stream:
        for key, matrix in zip(keys, matrices, strict=True):
            entries[key] = f"{path}:{stream.tell() + len(key.encode()) + 1}"
            save_ark(stream, {key: matrix})
    return entries


class ArkReader:
    """Reads scp entries as rows x columns of float32. A vector is one column."""

    def __init__(self) -> None:
        self.path, self.handle, self.size = "", -1, 0

    def __enter__(self) -> ArkReader:
        return self

    def __exit__(self, *_: object) -> None:
        if self.handle >= 0:
            os.close(self.handle)
        self.path, self.handle = "", -1

    def _open(self, path: str) -> None:
        self.__exit__()
        try:
            self.handle = open_to_read(path)
        except OSError, ValueError:
            raise SmallvoxError(f"{path}: can't be opened; make it again (stage 1)") from None
        status = os.fstat(self.handle)
        if not stat.S_ISREG(status.st_mode):
            raise SmallvoxError(f"{path}: not a file; correct the scp table")
        self.path, self.size = path, status.st_size

    def pieces(self, entry: str) -> Iterator[Array]:
        """The entry's rows, in one piece or, if they are many, in several."""
        path, part = split_entry(entry)
        if path != self.path or self.handle < 0:
            self._open(path)
        offset, bracket, wanted = part.partition("[")
        pieces = self._pieces(entry, int(offset[1:] or 0))
        if not bracket:
            return pieces
        matrix = _select(np.concatenate(list(pieces)), wanted[:-1], entry)
        return (matrix[start:end] for start, end in piece_edges(len(matrix)))

    def _pieces(self, entry: str, at: int) -> Iterator[Array]:
        head = read_at(self.handle, 24, at).ljust(24, b"\0")
        kind = head[2:5] if head[:2] == b"\0B" else b""
        if kind in PLAIN:
            rows, columns = struct.unpack_from("<xixi", head, 5)
            columns, at = (columns, at + 15) if kind[1:] == b"M " else (1, at + 10)
            width = columns * int(PLAIN[kind][2])
            self._check(entry, rows, columns, at + rows * width)
            for start, end in piece_edges(rows):
                data = read_at(self.handle, (end - start) * width, at + start * width)
                yield np.frombuffer(data, PLAIN[kind]).reshape(end - start, columns)
            return
        matrix = self._compressed(entry, head, at) if kind in COMPRESSED else self._text(entry, at)
        yield from (matrix[start:end] for start, end in piece_edges(len(matrix)))

    def _check(self, entry: str, rows: int, columns: int, end: int) -> None:
        if min(rows, columns) < 0 or end > self.size or (rows and not columns):
            raise SmallvoxError(
                f"{entry}: the archive is cut off or damaged; make it again (stage 1)"
            )
        if rows * columns > limits.MATRIX_VALUES or columns > limits.MATRIX_COLUMNS:
            raise SmallvoxError(f"{entry}: a matrix of {rows} x {columns} is beyond the size limit")

    def _compressed(self, entry: str, head: bytes, at: int) -> Array:
        from kaldiio.matio import read_matrix_or_vector

        start = 5 if head[2:5] == b"CM " else 6
        rows, columns = struct.unpack_from("<ii", head, start + 8)
        value, column = COMPRESSED[head[2:5]]
        size = start + 16 + columns * (column + rows * value)
        self._check(
            entry, rows, columns, at + size if head[start - 1 : start] == b" " else self.size + 1
        )
        with np.errstate(all="ignore"):
            return np.asarray(read_matrix_or_vector(io.BytesIO(read_at(self.handle, size, at))))

    def _text(self, entry: str, at: int) -> Array:
        size, data = 1 << 12, b""
        while b"]" not in data and size < TEXT_BYTES:
            size *= 4
            data = read_at(self.handle, size, at).lstrip()
            if not data.startswith(b"["):
                break
        body, closed, _ = data[1:].partition(b"]")
        try:
            if not data.startswith(b"[") or not closed:
                raise ValueError
            matrix = np.array([line.split() for line in body.splitlines() if line.strip()], float)
        except ValueError:
            raise SmallvoxError(
                f"{entry}: no whole Kaldi matrix or vector is here (pickles and other objects are "
                "never loaded); make the archive again (stage 1)"
            ) from None
        return matrix if b"\n" in body and matrix.size else matrix.reshape(-1, 1)
