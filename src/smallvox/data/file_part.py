"""Part of an open file, for libsndfile to read as if it were a whole one."""

import io
import os

from smallvox.files import read_at


class FilePart(io.RawIOBase):
    """`size` bytes from `start` on, of which the first are replaced by `header`."""

    def __init__(self, handle: int, start: int, size: int, header: bytes) -> None:
        self.handle, self.start, self.size, self.header = handle, start, size, header
        self.position = 0

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origin = {os.SEEK_SET: 0, os.SEEK_CUR: self.position, os.SEEK_END: self.size}[whence]
        self.position = max(0, origin + offset)
        return self.position

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        count = max(0, min(len(buffer), self.size - self.position))
        data = self.header[self.position : self.position + count]
        if count > len(data):
            data += read_at(self.handle, count - len(data), self.start + self.position + len(data))
        buffer[: len(data)] = data
        self.position += len(data)
        return len(data)
