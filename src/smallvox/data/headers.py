"""What an audio file's header promises. libsndfile reads a cut file short, without a word."""

import re
import struct
from collections.abc import Callable
from typing import NamedTuple

UNKNOWN_LENGTH = 0x7FFF0000  # a program that writes to a pipe claims this much or more, or zero
MAX_HEADER = 1 << 20
PCM = 1
EXTENSIBLE = 0xFFFE
STRUCTS = [
    [struct.Struct(order + form).unpack_from for form in ("4sI", "8xHHI6xH8xH")] for order in "><"
]


class Wav(NamedTuple):
    offset: int
    size: int  # bytes of samples that the header claims
    rate: int
    channels: int
    plain: bool  # little-endian 16-bit samples, which numpy reads as they lie


def wav_layout(head: bytes, read_at: Callable[[int, int], bytes]) -> Wav | None:
    """Where a WAV file's samples are; None for another file. read_at takes a size and an offset."""
    if head[8:12] != b"WAVE" or head[:4] not in (b"RIFF", b"RIFX", b"RF64"):
        return None
    little = head[:4] != b"RIFX"
    chunk_head, format_chunk = STRUCTS[little]
    offset, long_size, form = 12, None, None
    for _ in range(1000):
        data, at = (head, offset) if offset + 34 <= len(head) else (read_at(34, offset), 0)
        if len(data) - at < 8:
            break
        name, size = chunk_head(data, at)
        if name == b"data" and form:
            tag, channels, rate, bits, subtag = form
            plain = (subtag if tag == EXTENSIBLE else tag) == PCM and bits == 16 and little
            return Wav(offset + 8, long_size or size, rate, channels, plain and channels > 0)
        if name == b"fmt ":
            form = format_chunk(data.ljust(34), at)
        elif name == b"ds64":
            long_size = int.from_bytes(data[at + 16 : at + 24], "little")
        offset += 8 + size + size % 2
    return None


def stream_layout(read: Callable[[int], bytes]) -> tuple[bytes, Wav | None]:
    """For input that can't seek: the samples read so far, and the header if there was one."""
    data = read(12)

    def read_at(size: int, offset: int) -> bytes:
        nonlocal data
        data += read(max(0, min(offset + size, MAX_HEADER) - len(data)))
        return data[offset : offset + size]

    wav = wav_layout(data, read_at)
    return data[wav.offset if wav else 0 :], wav


def is_cut(head: bytes, log: str, frames: int) -> bool:
    """For other formats, from the first bytes and from what libsndfile logged on opening."""
    if head.startswith(b"NIST"):
        claim = re.search(rb"sample_count -i (\d{1,18})", head)
        return claim is not None and int(claim[1]) > frames
    sizes = re.findall(r"(?:SSND|riff|Data Size) +: (\d+) \(should be (\d+)\)", log)
    short = any(int(actual) + 1 < int(claim) < UNKNOWN_LENGTH for claim, actual in sizes)
    return short or "lacks an end-of-stream" in log or "without an End-Of-Stream" in log
