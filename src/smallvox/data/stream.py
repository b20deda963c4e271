"""Audio from a pipe: WAV, or raw mono 16-bit little-endian samples."""

import io
import math
import re
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from smallvox.data.audio import check_rate
from smallvox.data.batch import Array
from smallvox.data.headers import PCM, Wav, is_placeholder, wav_layout
from smallvox.errors import SmallvoxError

CHUNKS_A_SECOND = 50
MAX_HEADER = 1 << 20
SUBTYPES = {  # a WAV file's encoding and bits, by libsndfile's name
    (PCM, 8): "PCM_U8",
    (PCM, 16): "PCM_16",
    (PCM, 24): "PCM_24",
    (PCM, 32): "PCM_32",
    (3, 32): "FLOAT",
    (3, 64): "DOUBLE",
    (6, 8): "ALAW",
    (7, 8): "ULAW",
}
SIGNATURES = {  # each is long enough that raw samples don't start with it by chance
    "FLAC": rb'fLaC[\0\x80]\0\0"',
    "MP3": rb"ID3[\2-\4]\0.[\0-\x7f]{4}",
    "Ogg": rb"OggS\0\x02",
    "WebM or Matroska": rb"\x1a\x45\xdf\xa3.{1,8}\x42",
    "AIFF": rb"FORM....AIF[FC]",
    "MP4": rb"\0\0..ftyp",
    "AU": rb"\.snd\0\0",
    "CAF": rb"caff\0\x01",
    "SPHERE": rb"NIST_1A",
    "Wave64": rb"riff\x2e\x91",
    "AMR": rb"#!AMR",
    "a damaged WAV": rb"(RIF[FX]|RF64)....WAVE",
}
MPEG1_KBITS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
MPEG2_KBITS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)
FRAMES_AS_PROOF = 4


class Pipe:
    """Input that can't seek, with a view of what comes next."""

    def __init__(self, source: BinaryIO) -> None:
        self.source, self.ahead = source, b""

    def peek(self, size: int, offset: int = 0) -> bytes:
        self.ahead += self.source.read(max(0, min(offset + size, MAX_HEADER) - len(self.ahead)))
        return self.ahead[offset : offset + size]

    def read(self, size: int) -> bytes:
        data = self.peek(size)
        self.ahead = self.ahead[len(data) :]
        return data

    def wav(self) -> Wav | None:
        return wav_layout(self.peek(12), self.peek)


def read_stream(source: BinaryIO, rate: int) -> tuple[Iterator[Array], int]:
    """Chunks of frames x channels as they arrive, and their rate. A WAV header overrides `rate`."""
    if source.isatty():
        raise SmallvoxError("--stream reads a pipe; to listen to the microphone, use --mic")
    pipe = Pipe(source)
    wav = pipe.wav()
    if not wav and (name := _other_format(pipe)):
        raise _refusal(name)
    wav = wav or Wav(0, 0, slice(0), rate, 1, 2 * rate, PCM, 16, little_endian=True)
    check_rate(wav.rate, "--stream")
    return _chunks(pipe, wav), wav.rate


def _refusal(name: str) -> SmallvoxError:
    return SmallvoxError(
        f"--stream reads WAV or raw samples, and this is {name}; name the file in place of "
        "--stream, or convert it on the way: ... | ffmpeg -v error -i - -f wav - | smallvox ..."
    )


def _other_format(pipe: Pipe) -> str | None:
    for name, signature in SIGNATURES.items():
        if re.match(signature, pipe.peek(16), re.DOTALL):
            return name
    # Without a tag, MP3 starts with two bytes that are also a likely sample. Only a chain of
    # frames, each where the last said it would be, tells the two apart.
    offset = 0
    for _ in range(FRAMES_AS_PROOF):
        if not (length := _frame_length(pipe.peek(6, offset))):
            return None
        offset += length
    return "MP3" if pipe.peek(2)[1] & 6 else "AAC"


def _frame_length(head: bytes) -> int:
    """The bytes in the MP3 or AAC frame that starts so, or 0 if none does."""
    if len(head) < 6 or head[0] != 0xFF:
        return 0
    if head[1] & 0xF6 == 0xF0 and head[2] >> 2 & 15 < 13:
        return int.from_bytes(head[3:6]) >> 5 & 0x1FFF
    version, rate_index, padding = head[1] >> 3 & 3, head[2] >> 2 & 3, head[2] >> 1 & 1
    if head[1] & 0xE6 != 0xE2 or version == 1 or rate_index == 3:
        return 0
    rate = (44100, 48000, 32000)[rate_index] // {3: 1, 2: 2, 0: 4}[version]
    samples, kbits = (1152, MPEG1_KBITS) if version == 3 else (576, MPEG2_KBITS)
    length = samples * kbits[head[2] >> 4] * 125 // rate
    return length and length + padding


def _chunks(pipe: Pipe, wav: Wav) -> Iterator[Array]:
    """Several WAV files in a row are one stream, and samples may run past a header's claim."""
    while True:
        if (wav.encoding, wav.bits) not in SUBTYPES or not 0 < wav.channels <= 1024:
            raise _refusal("a compressed or unusual WAV")
        file_size = 8 + int.from_bytes(pipe.peek(4, 4), "little" if wav.little_endian else "big")
        pipe.read(wav.offset)
        yield from _samples(pipe, wav, math.inf if is_placeholder(wav.size) else wav.size)
        if not is_placeholder(file_size):
            pipe.read(max(0, file_size - wav.offset - wav.size))  # tags, which are no sound
        if not pipe.peek(1):
            return
        following = pipe.wav() or wav._replace(offset=0, size=0)
        if following.rate != wav.rate:
            raise SmallvoxError("--stream: the sample rate changes; send files of one rate")
        wav = following


def _samples(pipe: Pipe, wav: Wav, left: float) -> Iterator[Array]:
    width = wav.channels * wav.bits // 8
    size = width * min(wav.rate // CHUNKS_A_SECOND, MAX_HEADER // width)
    while len(data := pipe.read(int(min(size, left)))) >= width:
        left -= len(data)
        yield _decode(data[: len(data) - len(data) % width], wav)


def _decode(data: bytes, wav: Wav) -> Array:
    if wav.plain:
        return np.frombuffer(data, "<i2").reshape(-1, wav.channels)
    import soundfile

    samples: Array = soundfile.read(
        io.BytesIO(data),
        dtype="float32",
        always_2d=True,
        format="RAW",
        subtype=SUBTYPES[wav.encoding, wav.bits],
        endian="LITTLE" if wav.little_endian else "BIG",
        samplerate=wav.rate,
        channels=wav.channels,
    )[0]
    return samples
