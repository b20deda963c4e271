"""`smallvox record`: prompting for takes, and saving the good ones."""

import math
import re
import sys
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path

import numpy as np
import soundfile

from smallvox import limits
from smallvox.data.audio import FULL_SCALE, mono_blocks, resampled
from smallvox.data.batch import Array
from smallvox.data.labels import check_labels
from smallvox.data.microphone import microphone
from smallvox.data.tables import as_label
from smallvox.errors import SmallvoxError
from smallvox.features.framing import Framing
from smallvox.features.speech.detector import VadConfig
from smallvox.features.speech.pauses import between_pauses

RATE = 16_000
FRAMING = Framing.usual(RATE)
PATIENCE = 6.0  # seconds to wait for a word, as are the next two
PAUSE = 0.5  # ends a take
BEFORE = 0.3  # of the pause before it is kept
CLIPPED_LEVEL, CLIPPED_SAMPLES = 0.98 * FULL_SCALE, 3
FAINTEST = -45  # dB below full scale, for a take's peak
MOST_TRIES = 5
METER_DECIBELS, METER_WIDTH = 60, 30


def _decibels(samples: Array) -> float:
    return 20 * math.log10(max(1.0, float(np.abs(samples).max(initial=0))) / FULL_SCALE)


def _meter(samples: Array) -> str:
    filled = round(METER_WIDTH * np.clip(1 + _decibels(samples) / METER_DECIBELS, 0, 1))
    return f"[{'#' * filled:{METER_WIDTH}}] {_decibels(samples):3.0f} dB"


def _listening(audio: Iterator[Array], seconds: float, heard: list[Array]) -> Iterator[Array]:
    """So many seconds of the audio, which are also kept in `heard`. A terminal shows the level."""
    while sum(map(len, heard)) < seconds * RATE:
        heard.append(next(audio))
        if sys.stdout.isatty():
            print(f"  {_meter(heard[-1])}", end="\r", flush=True)
        yield heard[-1]


def _take(audio: Iterator[Array], seconds: float | None) -> tuple[Array, str]:
    """The samples, and what is wrong with them, if anything."""
    heard: list[Array] = []
    sounds = between_pauses(
        _listening(audio, seconds or PATIENCE, heard), FRAMING, VadConfig(), PAUSE
    )
    spoken = (sound for sound in sounds if _decibels(sound.samples) > FAINTEST)
    first = next(iter(list(spoken)) if seconds else spoken, None)
    samples = np.concatenate(heard)
    if not first:
        return samples, "I heard nothing: speak up, or come nearer"
    if not seconds:
        if first.end > PATIENCE - PAUSE / 2:
            return samples, "That was cut off: start sooner, or give --seconds"
        samples = samples[max(0, round((first.start - BEFORE) * RATE)) :]
    if np.sum(np.abs(samples) >= CLIPPED_LEVEL) >= CLIPPED_SAMPLES:
        return samples, "That was clipped: speak more softly, or move back"
    return samples, ""


def _save(samples: Array, folder: Path) -> Path:
    """Under the first number that no file there has."""
    folder.mkdir(parents=True, exist_ok=True)
    taken = {path.stem for path in folder.iterdir()}
    path = folder / f"{next(number for number in count(1) if str(number) not in taken)}.wav"
    with open(path, "xb") as file:
        soundfile.write(
            file,
            np.rint(samples).clip(-FULL_SCALE, FULL_SCALE - 1).astype(np.int16),
            RATE,
            format="WAV",
        )
    return path


def _checked(labels: Iterable[str], directory: Path) -> list[str]:
    names = list(dict.fromkeys(map(as_label, labels)))
    for name in names:
        if not name or name.startswith(".") or re.search(r"[/\\]", name):
            raise SmallvoxError(f"the label \"{name}\" can't be a folder's name; choose another")
    directory.mkdir(parents=True, exist_ok=True)
    present = {as_label(path.name) for path in directory.iterdir() if path.is_dir()}
    check_labels(present.union(names), "recorded word", directory)
    return names


def record(
    directory: Path, labels: list[str], takes: int, seconds: float | None, device: str | None
) -> None:
    """The labels take turns, so that a voice that tires does so in all of them."""
    if seconds and seconds > limits.VOICE_SECONDS:
        raise SmallvoxError(f"--seconds: the limit is {limits.VOICE_SECONDS}; record more takes")
    with microphone(device) as (chunks, rate):
        labels = _checked(labels, directory)
        audio = iter(resampled(mono_blocks(chunks, rate), rate, RATE))
        for number in range(1, takes + 1):
            for label in labels:
                ask = f"{label}: speak for {seconds:g} s" if seconds else f"Say: {label}"
                for _ in range(MOST_TRIES):
                    print(f"{ask}  (take {number} of {takes})", flush=True)
                    samples, fault = _take(audio, seconds)
                    print(f"  {_meter(samples)}  {fault or _save(samples, directory / label)}")
                    if not fault:
                        break
                else:
                    raise SmallvoxError(
                        f"{MOST_TRIES} tries in a row were no good; check the microphone's level, "
                        "or choose another --device. The takes so far are kept"
                    )
