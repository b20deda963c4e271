"""Running the detector over audio of any length as it arrives: the speech between pauses."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from smallvox.data.batch import Array
from smallvox.features.framing import Framing
from smallvox.features.speech.detector import VadConfig, detect
from smallvox.features.speech.runs import runs

MIN_PAUSE = 0.25  # seconds, as are the next four
STEP = 0.05
CONTEXT = 0.12  # of the pause goes with each side of a word, as it would in a file of its own
QUIET_KEPT = 1.0  # is enough to know the level of the noise
LONGEST = 30.0  # sound that goes on for longer is cut
FAINT = 0.2  # of the volume of the words around: a breath, or someone far away
FAINTEST_TAKE = 0.15  # of the loud takes' volume; no model is there yet to vouch for a soft one


@dataclass(frozen=True)
class Stretch:
    """Times are seconds from the start of the audio. The samples reach past both ends."""

    start: float
    end: float
    samples: Array
    samples_start: float
    volume: float
    faint: bool  # beside the words before it


def _steps(audio: Iterable[Array], size: int) -> Iterator[tuple[Array, bool]]:
    """Equal steps, however the audio arrives, each with whether it is the last."""
    rest = np.zeros(0, np.float32)
    for block in audio:
        rest = np.concatenate([rest, block])
        while len(rest) >= size:
            yield rest[:size], False
            rest = rest[size:]
    yield rest, True


def _sounds(
    samples: Array, framing: Framing, config: VadConfig
) -> Iterator[tuple[int, int, float, bool]]:
    """The first sample of each, one past its last, its peak volume, and whether it is a knock."""
    found, centre = detect([samples], framing, config), framing.length // 2
    for first, stop in np.transpose(runs(found.words, found.volume)).tolist():
        loudest = first + found.volume.frames[first:stop].argmax()
        start, end = first * framing.shift + centre, stop * framing.shift + centre
        yield start, end, float(found.volume.frames[loudest]), bool(found.knocks[loudest])


def between_pauses(
    audio: Iterable[Array], framing: Framing, config: VadConfig, min_pause: float = MIN_PAUSE
) -> Iterator[Stretch]:
    """Each stretch comes out as soon as the pause after it has lasted `min_pause` seconds."""
    config = replace(config, min_range=max(config.min_range, config.contrast), min_pause=min_pause)
    rate = framing.rate
    context, pause, quiet = (round(seconds * rate) for seconds in (CONTEXT, min_pause, QUIET_KEPT))
    held, origin = np.zeros(0, np.float32), 0  # what has come since the last stretch, and from when
    before = held  # the end of what came earlier
    due, usual_volume = pause, 0.0  # nothing can have ended until `held` is this long
    last_end, last_volume = 0, 0.0
    for step, last in _steps(audio, round(STEP * rate)):
        held = np.concatenate([held, step])
        if len(held) < due and not last:
            continue
        done, emitted, due = max(0, len(held) - quiet), 0, len(held) + pause
        for start, end, volume, knock in _sounds(held, framing, config):
            if len(held) - end < pause and end - start < LONGEST * rate and not last:
                done, due = max(emitted, start - quiet), end + pause  # it may go on: wait
                break
            done = emitted = end
            if origin + start < last_end + pause and volume < FAINT * last_volume:
                continue  # the end of the last one's background, which only now stands out
            last_end, last_volume = origin + end, volume
            if knock:
                continue
            first = max(0, len(before) + start - context)
            yield Stretch(
                (origin + start) / rate,
                (origin + end) / rate,
                np.concatenate([before, held[: end + context]])[first:],
                (origin - len(before) + first) / rate,
                volume,
                faint=volume < FAINT * usual_volume,
            )
            usual_volume = usual_volume**0.7 * volume**0.3 or volume  # a breath lowers it little
        before = np.concatenate([before, held[:done]])[-context:]
        held, origin, due = held[done:], origin + done, due - done


def find_takes(audio: Iterable[Array], rate: int) -> list[tuple[float, float]]:
    """The takes in a file of one repeated word. Breaths are far fainter or shorter."""
    stretches = between_pauses(audio, Framing.usual(rate), VadConfig())
    found = [(stretch.start, stretch.end, stretch.volume) for stretch in stretches]
    if not found:
        return []
    starts, ends, volumes = np.array(found).T
    loud = volumes > FAINTEST_TAKE * np.quantile(volumes, 0.75)
    keep = loud & (ends - starts > 0.4 * np.median((ends - starts)[loud]))
    return [
        (max(0.0, a - CONTEXT), b + CONTEXT) for a, b in zip(starts[keep], ends[keep], strict=True)
    ]
