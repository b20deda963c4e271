"""A pretrained encoder as a source of features. It hears the speech only, with a little context."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from smallvox.config import Settings, plain, setting
from smallvox.data.audio import resampled
from smallvox.data.batch import Array, Arrays, Batch, grouped, offsets_of
from smallvox.errors import SmallvoxError
from smallvox.features.augment_audio import AudioAugmentConfig
from smallvox.features.framing import Framing
from smallvox.features.whisper import RATE, STEP_SAMPLES, Whisper, standardised

PEAK = 0.5  # every window is brought to this level
WINDOW_STEPS, OVERLAP_STEPS = 400, 50  # a long clip is heard 8 s at a time, with 1 s on each side
TAIL_STEPS = 10  # of real silence after a window; the network supplies the rest
GROUP_STEPS = 1000  # share each product


@dataclass(frozen=True)
class EncoderConfig:
    name: str = "openai/whisper-base"
    layers: tuple[int, ...] = setting((-3, -2, -1), -64, 64)
    context: float = setting(0.1, 0, 2)
    augment: AudioAugmentConfig = AudioAugmentConfig()  # noqa: RUF009 (it is frozen)

    def __post_init__(self) -> None:
        if not self.layers or 0 in self.layers:
            raise SmallvoxError("layers are counted from 1, or from the last as -1; name some")


@dataclass(frozen=True)
class Encoder:
    """A frame is the outputs of some layers side by side, each standardised, in half precision."""

    name: str
    checksum: str  # of the weights
    layers: tuple[int, ...]  # counted from 1
    context: float  # seconds before and after the speech
    weights: Arrays = field(default_factory=dict, repr=False, compare=False)
    rate = RATE
    shift = STEP_SAMPLES / RATE

    def __str__(self) -> str:
        return f"layers {', '.join(map(str, self.layers))} of {self.name}"

    @property
    def width(self) -> int:
        return len(self.layers) * len(self.weights["conv2.bias"])

    def settings(self) -> Settings:
        return {key: value for key, value in plain(self).items() if key != "weights"}

    def __call__(self, clips: Sequence[Array], rate: int) -> Batch:
        """A frame for every 20 ms, or part of that, of each clip."""
        steps = [-(-len(clip) * RATE // (rate * STEP_SAMPLES)) for clip in clips]
        frames, at = np.empty((sum(steps), self.width), np.float16), 0
        windows = (w for pair in zip(clips, steps, strict=True) for w in _windows(*pair, rate))
        for group in grouped(windows, lambda window: len(window[0]) // STEP_SAMPLES, GROUP_STEPS):
            outputs = list(_network(self).layers([heard for heard, _ in group], max(self.layers)))
            rows = np.concatenate(
                [outputs[0].offsets[n] + kept for n, (_, kept) in enumerate(group)]
            )
            layers = [standardised(outputs[number].frames[rows]) for number in self.layers]
            frames[at : (at := at + len(rows))] = np.hstack(layers)
        return Batch(frames, offsets_of(steps))

    def span(self, speech: Array, framing: Framing) -> range:
        """The frames that it hears of a recording whose speech is so marked, even past the ends."""
        marked, context = np.flatnonzero(speech), framing.frames_in(self.context)
        return range(marked[0] - context, marked[-1] + 1 + context) if len(marked) else range(0)

    def times(self, span: range, framing: Framing) -> Array:
        """The frame of the recording at which each of its own frames lies."""
        scaled = np.arange(0, len(span) * framing.shift * RATE, framing.rate * STEP_SAMPLES)
        return np.asarray(span.start + scaled // (framing.shift * RATE))


@lru_cache(2)
def _network(encoder: Encoder) -> Whisper:
    return Whisper(encoder.weights)


def _windows(clip: Array, steps: int, rate: int) -> Iterator[tuple[Array, Array]]:
    """What the network hears, and which of its steps are kept."""
    if not steps:
        return
    signal = np.concatenate(list(resampled([np.asarray(clip, np.float32)], rate, RATE)))
    for first in range(0, steps, WINDOW_STEPS):
        start = max(0, first - OVERLAP_STEPS)
        stop = min(steps, first + WINDOW_STEPS + OVERLAP_STEPS)
        heard = np.zeros((stop - start + TAIL_STEPS) * STEP_SAMPLES, np.float32)
        part = signal[start * STEP_SAMPLES : stop * STEP_SAMPLES]
        heard[: len(part)] = part * (PEAK / (np.abs(part).max(initial=0) or 1))
        yield heard, np.arange(first, min(steps, first + WINDOW_STEPS)) - start


def excerpt(samples: Array, span: range, framing: Framing) -> Array:
    """The samples from the middle of one frame to that of another, with silence past the ends."""
    start = span.start * framing.shift + framing.length // 2
    clip = np.zeros(len(span) * framing.shift, np.float32)
    if len(inside := samples[max(0, start) : max(0, start + len(clip))]):
        clip[max(0, -start) :][: len(inside)] = inside - inside.mean()
    return clip
