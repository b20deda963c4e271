"""Endpoint detection by volume and zero-crossing rate, among clicks, knocks, hum and rumble."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from smallvox.config import setting
from smallvox.data.batch import Array, Batch
from smallvox.errors import SmallvoxError
from smallvox.features.framing import Framing, Signals
from smallvox.features.speech.noises import (
    FAINTEST_SYLLABLE,
    has_voice,
    knocks,
    lasting,
    noise_beside,
    steady_noise,
)
from smallvox.features.speech.runs import bridge, grow, widen
from smallvox.features.speech.volume import frame_volumes, ranked_rows, without_hum

Needs = Literal["nothing", "words", "a voice"]  # to stand out, before a recording counts as speech
CREST = 2.5  # a noise's largest sample in a frame, over its volume
ABOVE_NOISE = 1.5  # times the noise's volume: a fricative has this much at least
LOUD_CLICK = 0.2  # of the word's peak volume; the burst of a stop is quieter
CLICK = 15.0  # decibels by which a click stands above whatever lasts
KNOCK_APART_SECONDS = 0.3  # what is nearer to other sound may be a syllable of it
LOUDEST_BESIDE = 0.08  # of the peak's volume, for the background next to the words
FAINTEST_WORD = 0.05  # of a knock's volume
CLOSURE_SECONDS = 0.1  # the silence inside a word before a stop, as in "eight"
SHORT_SECONDS = 0.3  # a recording this short is all word: it has no room for silence


@dataclass(frozen=True)
class VadConfig:
    enabled: bool = True
    robust: bool = True
    scale: Literal["log", "linear"] = "log"
    high: float = setting(0.65, 0, 1)
    low: float = setting(0.3, 0, 1)
    zero_crossings: float = setting(0.1, 0, 1)
    max_range: float = setting(45.0, 10, 120)
    min_range: float = setting(4.0, 0, 60)
    contrast: float = setting(10.0, 0, 60)
    hum_pause: float = setting(0.15, 0, 60)
    min_speech: float = setting(0.06, 0, 2)
    reach: float = setting(0.35, 0, 60)
    min_pause: float = setting(0.2, 0, 60)
    margin: float = setting(0.05, 0, 2)

    def __post_init__(self) -> None:
        if self.low > self.high:
            raise SmallvoxError("low can't be above high")


@dataclass(frozen=True)
class Endpoints:
    """Every step of the detection, one value a frame."""

    volume: Batch
    high: Array
    low: Array
    crossings: Array
    crossing_threshold: Array
    loud: Array
    widened: Array
    fricatives: Array
    knocks: Array
    words: Array  # with short pauses filled, and what is too brief or too faint left out
    speech: Array  # with the margin


def _crossings(
    signals: Signals, volume: Batch, mean: Array, quietest: Array, beside: Array
) -> Array:
    """How often each frame crosses a level just above the noise."""
    framing, centre = signals.framing, volume.mean(mean[signals.rows])
    row = signals.rows[quietest]
    noise = np.abs(framing.view(signals.samples)[row] - mean[row, None]).max(axis=1)
    noise = np.maximum(noise, CREST * beside)
    peak = volume.reduce(volume.frames, np.maximum) * np.sqrt(2)
    level = (centre + np.maximum(4 * noise, 0.01 * peak)).astype(np.float32)
    grid = signals.samples[: -framing.length].reshape(-1, framing.shift)
    above = (grid > np.repeat(level, signals.slots)[:, None]).ravel()
    at = np.flatnonzero(above[1:] != above[:-1])
    starts = signals.rows * framing.shift
    counts: Array = np.searchsorted(at, starts + framing.length - 1) - np.searchsorted(at, starts)
    return counts


def _ratio(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def _thresholds(volume: Batch, noise: Array, peak: Array, config: VadConfig) -> tuple[Array, Array]:
    """The high one and the low one, for each frame."""
    noise = np.maximum(noise, peak / _ratio(config.max_range))
    high, low = (
        noise ** (1 - share) * peak**share
        if config.scale == "log"
        else noise + share * (peak - noise)
        for share in (config.high, config.low)
    )
    return volume.spread(high), volume.spread(low)


def _silenced(
    signals: Signals, volume: Batch, least: int, config: VadConfig
) -> tuple[Batch, Array, Array]:
    """The volume without clicks, knocks and steady noise; the clicks; and the knocks."""
    framing, level = signals.framing, volume.frames
    noise, held = level[ranked_rows(volume, least).noise], lasting(volume, least)
    peak = volume.reduce(held, np.maximum)
    brief = (level > held * _ratio(CLICK)) & volume.spread(volume.lengths >= least)
    clicks = grow(brief & (level > LOUD_CLICK * volume.spread(peak)), brief, volume)
    room = steady_noise(volume, peak, signals)

    apart = framing.frames_in(KNOCK_APART_SECONDS)
    _, low = _thresholds(volume, noise, peak, config)
    knocked = knocks(volume, bridge((level > low) & ~clicks & ~room, volume, apart), signals)
    # If nothing else stands out, what has a knock's shape may yet be a short word.
    elsewhere = volume.reduce(held * ~widen(knocked, volume, apart), np.maximum)
    outdone = elsewhere > np.maximum(noise * _ratio(config.contrast), FAINTEST_WORD * peak)
    silenced = clicks | room | knocked & volume.spread(outdone)
    quiet = np.minimum(level, volume.spread(noise))
    return volume.with_frames(np.where(silenced, quiet, level)), clicks, knocked


def _three_steps(
    volume: Batch, high: Array, low: Array, hissing: Array, gaps: Array, reach: int
) -> tuple[Array, Array, Array]:
    """The frames after each step. The second crosses each utterance's `gaps` of quiet frames."""
    loud = volume.frames > high
    near = widen(loud, volume, reach)
    widened = grow(loud, bridge(volume.frames > low, volume, volume.spread(gaps)) & near, volume)
    return loud, widened, grow(widened, widened | hissing & near, volume)


def detect(pieces: Sequence[Array], framing: Framing, config: VadConfig) -> Endpoints:
    """Find the speech in each signal. Every threshold is relative, so gain changes nothing."""
    signals, frames_in = Signals(pieces, framing), framing.frames_in
    volume, mean = frame_volumes(signals)
    least = max(1, frames_in(config.min_speech))
    clicks = knocked = np.zeros(len(volume.frames), bool)
    if not len(volume.frames):
        return Endpoints(volume, *[volume.frames] * 4, *[knocked] * 6)
    if config.robust:
        volume, humming = without_hum(signals, volume, least, frames_in(config.hum_pause))
        volume, clicks, knocked = _silenced(signals, volume, least, config)

    level, rows = volume.frames, ranked_rows(volume, least)
    noise, peak = level[rows.noise], level[rows.peak]
    gaps, beside = np.full(len(volume), frames_in(CLOSURE_SECONDS)), np.zeros(len(volume))
    if config.robust:
        peak = volume.reduce(lasting(volume, least), np.maximum)
        # What is left of hum hides a word's weak sounds, so longer gaps are crossed.
        gaps[humming & (noise > peak / _ratio(config.max_range))] *= 2
        # Padding and noise gates are quieter than the background that the words themselves have.
        loud = level > _thresholds(volume, noise, peak, config)[0]
        doubt = np.maximum(FAINTEST_SYLLABLE * peak, 2 * noise)
        beside = np.minimum(noise_beside(volume, loud, doubt, signals), LOUDEST_BESIDE * peak)
        noise = np.maximum(noise, beside)
    high, low = _thresholds(volume, noise, peak, config)
    crossings = _crossings(signals, volume, mean, rows.quietest, beside)
    threshold = volume.spread(config.zero_crossings * volume.reduce(crossings, np.maximum))
    hissing = crossings > threshold
    if config.robust:  # rumble and clicks cross the level too
        hissing &= level > ABOVE_NOISE * volume.spread(noise)
    loud, widened, fricatives = _three_steps(
        volume, high, low, hissing, gaps, frames_in(config.reach)
    )

    words = bridge(fricatives, volume, frames_in(config.min_pause))
    words = grow(loud, words, volume, least) & volume.spread(
        peak > noise * _ratio(config.min_range)
    )
    speech = widen(words, volume, frames_in(config.margin)) & ~clicks
    short = (volume.lengths <= frames_in(SHORT_SECONDS)) & (volume.reduce(words) == 0)
    speech |= volume.spread((short | (not config.enabled)) & (level[rows.peak] > 0))
    return Endpoints(
        volume, high, low, crossings, threshold, loud, widened, fricatives, knocked, words, speech
    )


def speech_marks(
    pieces: Sequence[Array], framing: Framing, config: VadConfig, needs: Needs
) -> Array:
    """A piece that lacks what is needed has none, whatever the settings."""
    found = detect(pieces, framing, config)
    if needs == "nothing":
        return found.speech
    volume = found.volume
    words = found.words if config.robust else detect(pieces, framing, VadConfig()).words
    if needs == "a voice":  # a breath or a rustle stands out too, and tells only of the room
        enough = has_voice(volume, words, Signals(pieces, framing))
    else:
        enough = volume.reduce(words) > 0
    return np.asarray(found.speech & volume.spread(enough))
