"""Audio as blocks of mono samples on the 16-bit scale, at the rate asked for."""

import os
import shlex
import stat
import struct
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from smallvox import limits
from smallvox.data.batch import Array
from smallvox.data.channels import Mixer
from smallvox.data.file_part import FilePart
from smallvox.data.headers import is_cut, is_placeholder, wav_layout
from smallvox.errors import SmallvoxError
from smallvox.files import HAS_PREAD, open_to_read, read_at

SUFFIXES = frozenset(
    ".wav .wave .rf64 .w64 .flac .ogg .oga .opus .mp3 .aif .aiff .aifc .sph .nist .au .caf "
    ".m4a .aac .mp4 .wma .webm .amr .3gp".split()  # unreadable, but not to be skipped in silence
)
BLOCK_SAMPLES = 1 << 20
FULL_SCALE = 32768
NUMBER = int | float | np.integer | np.floating
MAX_CHANNELS = 16
ALL_CHANNELS = -1
MAX_OVERSHOOT = 0.5  # seconds that a segment may run past its recording, as in Kaldi


class Source(NamedTuple):
    """A wav.scp value, and the seconds of it to use. An end of -1 is the recording's end."""

    path: str
    start: float = 0.0
    end: float = -1.0
    channel: int = ALL_CHANNELS  # counted from 0

    @property
    def file(self) -> str:
        """The path without the byte offset that an archive of recordings needs."""
        return _place(self.path)[0]

    @property
    def selection(self) -> bytes:
        """Tells apart the sources in one recording."""
        channel = "" if self.channel == ALL_CHANNELS else str(self.channel)
        return struct.pack("<2d", self.start, self.end) + channel.encode()


def is_pipe(path: str) -> bool:
    return path.endswith("|")


def _place(path: str) -> tuple[str, int]:
    """A file, and the byte at which the recording starts: w.ark:2 lies within an archive."""
    file, colon, offset = path.rpartition(":")
    if colon and offset.isdecimal() and len(offset) < 18 and not os.path.exists(path):
        return file, int(offset)
    return path, 0


def check_rate(rate: object, where: str) -> float:
    low, high = limits.SAMPLE_RATES
    if not isinstance(rate, NUMBER):
        raise SmallvoxError("give audio as a path, or as samples and then their rate in Hz")
    if not low <= rate <= high:
        raise SmallvoxError(f"{where}: the sample rate, {rate} Hz, is not within {low}-{high} Hz")
    return float(rate)


def resampled(blocks: Iterable[Array], rate: float, target: int) -> Iterable[Array]:
    return blocks if rate == target else _resample(blocks, rate, target)


def _resample(blocks: Iterable[Array], rate: float, target: int) -> Iterator[Array]:
    import soxr

    stream, offset = soxr.ResampleStream(rate, target, 1), None
    for block in blocks:
        if len(block):  # a DC offset would ring at both ends, so it goes round the filter
            offset = np.float32(block.mean()) if offset is None else offset
            yield stream.resample_chunk(block - offset) + offset
    yield stream.resample_chunk(np.zeros(0, np.float32), last=True) + (offset or 0)


def mono_blocks(chunks: Iterable[Any], rate: float) -> Iterator[Array]:
    """From arrays of floats within +-1, or of integers at their type's full scale."""
    mix = Mixer(rate, "samples")
    return (mix(_as_frames(chunk)) for chunk in chunks)


def _as_frames(values: Any) -> Array:
    """frames x channels, on the 16-bit scale."""
    array = np.asarray(values)
    kind = array.dtype.str[1:]
    if array.ndim not in (1, 2) or not (kind[0] == "f" or kind in ("i2", "i4", "u1")):
        raise SmallvoxError("audio must be a path, or an array of floats, int16, int32 or uint8")
    if not array.size:
        return np.zeros((0, 1), np.float32)
    array = array[:, None] if array.ndim == 1 else array
    if len(array) < array.shape[1] > MAX_CHANNELS:  # channels first, as librosa has them
        array = array.T
    zero, scale = {"i2": (0, 1), "i4": (0, 2.0**-16), "u1": (128, 256)}.get(kind, (0, FULL_SCALE))
    with np.errstate(over="ignore"):
        return (array.astype(np.float32) - zero) * np.float32(scale)


class Recording:
    """An open audio file, or the output of a wav.scp command."""

    def __init__(self, path: str, allow_pipes: bool = False) -> None:
        self.path, self.sound = path, None
        self.rate = self.frames = 0
        try:
            if allow_pipes and is_pipe(path):
                from smallvox.data.commands import run_command

                self.handle, self.start = run_command(path), 0
            else:
                file, self.start = _place(path)
                self.handle = open_to_read(file)
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise SmallvoxError(f"{path}: {cause}; check the path") from None
        try:
            self._read_header()
        except BaseException:
            self.close()
            raise

    def _read_header(self) -> None:
        status = os.fstat(self.handle)
        if not stat.S_ISREG(status.st_mode):
            raise SmallvoxError(f"{self.path}: not a file; save the audio to a file")
        head, size = self._bytes(1024, 0), status.st_size - self.start
        if not status.st_size:
            raise SmallvoxError(f"{self.path}: the file is empty; record or copy it again")
        self.wav = wav = wav_layout(head, self._bytes)
        if self.start and not wav:
            raise SmallvoxError(f"{self.path}: no WAV starts at this offset; correct wav.scp")
        if wav and (missing := wav.offset + wav.size - size) > 1 and not is_placeholder(wav.size):
            raise self._cut(missing / max(1, wav.bytes_per_second))
        if wav and wav.plain:
            self.rate, self.channels = wav.rate, wav.channels
            self.frames = min(wav.size or size, size - wav.offset) // (2 * wav.channels)
        else:
            self._open_sound(head, size)
        check_rate(self.rate, self.path)
        if self.frames > limits.AUDIO_HOURS * 3600 * self.rate:
            raise SmallvoxError(
                f"{self.path}: longer than the limit of {limits.AUDIO_HOURS} hours, or its length "
                f"is unknown; cut it, or rewrite it with: {self._converter(head)}"
            )

    def _open_sound(self, head: bytes, size: int) -> None:
        import soundfile

        try:
            sound = self.sound = soundfile.SoundFile(self._decoder_input(size))
        except soundfile.LibsndfileError:
            raise SmallvoxError(
                f"{self.path}: not audio that can be read, or damaged. If it plays, convert it "
                f"with: {self._converter(head)}"
            ) from None
        self.rate, self.channels, self.frames = sound.samplerate, sound.channels, sound.frames
        if not self.wav and is_cut(head, self._bytes, size, self.frames):
            raise self._cut()
        # Only an MP3 file with a length tag knows its length; for others it is an estimate.
        self.exact = sound.format != "MP3" or b"Xing" in head or b"Info" in head

    def _bytes(self, count: int, at: int) -> bytes:
        return read_at(self.handle, count, self.start + at)

    def _decoder_input(self, size: int) -> int | FilePart:
        wav = self.wav
        if not wav or not (self.start or is_placeholder(wav.size)):
            # Without pread our reads would move libsndfile's place in the file.
            return os.dup(self.handle) if HAS_PREAD else FilePart(self.handle, 0, size, b"")
        # libsndfile takes some placeholders at their word, so it is shown the true length.
        length, field = min(wav.size or size, size - wav.offset), wav.size_field
        width = field.stop - field.start
        claim = min(length, 256**width - 1).to_bytes(
            width, "little" if wav.little_endian else "big"
        )
        header = self._bytes(field.start, 0) + claim
        return FilePart(self.handle, self.start, wav.offset + length, header)

    def _converter(self, head: bytes = b"") -> str:
        old, new = shlex.quote(self.path), shlex.quote(os.path.splitext(self.path)[0] + ".new.wav")
        return f"sph2pipe -f wav {old} {new}" if b"shorten" in head else f"ffmpeg -i {old} {new}"

    def _cut(self, seconds: float = 0.0) -> SmallvoxError:
        """`seconds` is how much is missing, if that is known."""
        what = f": its last {seconds:.3g} s are missing" if seconds else " or damaged"
        is_file = not (self.start or is_pipe(self.path))
        mend = f", or keep what is there with: {self._converter()}" if is_file else ""
        return SmallvoxError(
            f"{self.path}: the file is cut off{what}; record or copy it again{mend}"
        )

    def close(self) -> None:
        if self.sound is not None:
            self.sound.close()
        os.close(self.handle)

    def require_samples(self) -> None:
        if not self.frames:
            raise SmallvoxError(f"{self.path}: has a header but no samples; record it again")

    def check(self, source: Source) -> None:
        """Raise now what reading the source would, while reading as little as will do."""
        self.require_samples()
        start, end = self.span(source)
        if self.sound is not None and self.sound.subtype in ("FLOAT", "DOUBLE"):
            deque(self.blocks(source), 0)
        elif self.sound is not None and self.exact and start < end:
            self._read(end - 1, 1)

    def span(self, source: Source) -> tuple[int, int]:
        """The first sample of a segment, and one past its last."""
        if source.channel >= self.channels:
            raise SmallvoxError(
                f"{self.path}: has no channel {source.channel}, only {self.channels} counted from "
                "0; correct the segments file or --channel"
            )
        seconds = self.frames / self.rate
        if (source.start and source.start >= seconds) or source.end > seconds + MAX_OVERSHOOT:
            raise SmallvoxError(
                f"the segment {source.start:g}-{source.end:g} s is outside {self.path}, which "
                f"lasts {seconds:.2f} s; correct the segments file"
            )
        end = self.frames if source.end < 0 else min(self.frames, round(source.end * self.rate))
        return round(source.start * self.rate), end

    def blocks(self, source: Source) -> Iterator[Array]:
        start, end = self.span(source)
        step, mix = max(1, BLOCK_SAMPLES // self.channels), Mixer(self.rate, self.path)
        for at in range(start, end, step):
            block = self._read(at, min(step, end - at))
            yield mix(block if source.channel == ALL_CHANNELS else block[:, [source.channel]])

    def _read(self, at: int, count: int) -> Array:
        if self.sound is None and self.wav:
            width = 2 * self.channels
            data = self._bytes(count * width, self.wav.offset + at * width)
            return np.frombuffer(data, "<i2").reshape(-1, self.channels)
        sound: Any = self.sound
        try:
            if sound.tell() != at:
                sound.seek(at)
            samples: Array = sound.read(count, "float32", always_2d=True)
        except RuntimeError:
            raise self._cut() from None
        if len(samples) < count and self.exact:
            raise self._cut()
        with np.errstate(over="ignore"):
            samples *= FULL_SCALE
        return samples


class AudioReader:
    """Keeps the last recording open, so that its segments cost one opening."""

    def __init__(self, allow_pipes: bool = False) -> None:
        self.allow_pipes = allow_pipes
        self.recording: Recording | None = None

    def __enter__(self) -> AudioReader:
        return self

    def __exit__(self, *_: object) -> None:
        if self.recording:
            self.recording.close()
        self.recording = None

    def open(self, path: str) -> Recording:
        if not self.recording or self.recording.path != path:
            self.__exit__()
            self.recording = Recording(path, self.allow_pipes)
        return self.recording

    def read(self, source: Source, rate: int) -> Iterable[Array]:
        """Use the blocks up before reading another source."""
        recording = self.open(source.path)
        return resampled(recording.blocks(source), recording.rate, rate)


def load(source: Source, rate: int, allow_pipes: bool = False, seconds: float = np.inf) -> Array:
    """A source's samples, or those of its first `seconds`."""
    blocks, count = [np.zeros(0, np.float32)], 0
    with AudioReader(allow_pipes) as reader:
        for block in reader.read(source, rate):
            blocks.append(block)
            if (count := count + len(block)) > seconds * rate:
                break
    return np.concatenate(blocks)[: int(min(count, seconds * rate))]
