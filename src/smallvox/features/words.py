"""Finding the words between pauses, in audio of any length, as it arrives."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from smallvox.data.batch import Array
from smallvox.features.endpoints import SHORT_SECONDS, VadConfig, detect, runs
from smallvox.features.framing import Framing

MIN_PAUSE = 0.25  # seconds, as are the next five
STEP = 0.05
REACH = 0.25  # beyond the loud part: a breath after the word must not hold its answer back
CONTEXT = 0.12  # of the pause goes with each side of a word, as it would in a file of its own
QUIET_KEPT = 1.0  # is enough to know the level of the noise
LONGEST_WORD = 10.0
CONTRAST = 12.0  # decibels by which a word must rise above the noise


@dataclass(frozen=True)
class Stretch:
    """Seconds from the start of the audio. `samples` reach past both ends; `inner` don't."""

    start: float
    end: float
    samples: Array
    inner: Array
    volume: float


def _steps(audio: Iterable[Array], size: int) -> Iterator[tuple[Array, bool]]:
    """Equal steps, however the audio arrives, each with whether it is the last."""
    rest = np.zeros(0, np.float32)
    for block in audio:
        rest = np.concatenate([rest, block])
        while len(rest) >= size:
            yield rest[:size], False
            rest = rest[size:]
    yield rest, True


def _loud_parts(
    samples: Array, framing: Framing, config: VadConfig
) -> Iterator[tuple[int, int, float]]:
    """The first sample of each, one past its last, and its peak volume."""
    found, centre = detect([samples], framing, config), framing.length // 2
    for first, stop in np.transpose(runs(found.speech, found.volume)).tolist():
        volume = float(found.volume.frames[first:stop].max())
        yield first * framing.shift + centre, stop * framing.shift + centre, volume


def find_words(
    audio: Iterable[Array], rate: int, min_pause: float = MIN_PAUSE
) -> Iterator[Stretch]:
    """Each word comes out as soon as the pause after it has lasted `min_pause` seconds."""
    framing = Framing(rate, rate // 40, rate // 100)
    config = VadConfig(reach=REACH, min_range=CONTRAST, min_pause=min_pause, margin=0.0)
    context = round(CONTEXT * rate)
    held, origin = np.zeros(0, np.float32), 0  # what has come since the last word, and from when
    before = held  # the end of what came earlier
    for step, last in _steps(audio, round(STEP * rate)):
        held = np.concatenate([held, step])
        # detect() takes a very short recording for all word. Only a whole recording can be.
        if len(held) < (SHORT_SECONDS + 0.05) * rate and not (last and origin == 0):
            continue
        done, emitted = max(0, len(held) - round(QUIET_KEPT * rate)), 0
        for start, end, volume in _loud_parts(held, framing, config):
            if (
                len(held) - end < min_pause * rate
                and end - start < LONGEST_WORD * rate
                and not last
            ):
                done = max(emitted, start - round(QUIET_KEPT * rate))  # it may go on: wait
                break
            around = np.concatenate([before, held[: end + context]])
            samples = around[max(0, len(before) + start - context) :]
            inner = held[start + framing.length : end - framing.length]
            yield Stretch((origin + start) / rate, (origin + end) / rate, samples, inner, volume)
            done = emitted = end
        before = np.concatenate([before, held[:done]])[-context:]
        held, origin = held[done:], origin + done


def find_takes(audio: Iterable[Array], rate: int) -> list[tuple[float, float]]:
    """The takes in a file of one repeated word. Breaths and clicks are far quieter or shorter."""
    found = [(word.start, word.end, word.volume) for word in find_words(audio, rate)]
    if not found:
        return []
    starts, ends, levels = np.array(found).T
    loud = levels > np.quantile(levels, 0.8) / 6
    keep = loud & (ends - starts > 0.4 * np.median((ends - starts)[loud]))
    return [
        (max(0.0, a - CONTEXT), b + CONTEXT) for a, b in zip(starts[keep], ends[keep], strict=True)
    ]
