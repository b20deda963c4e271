"""The audio that the keywords are spotted in, and the job that does it."""

import time
from dataclasses import dataclass

import numpy as np

from smallvox.data.audio import Source, load
from smallvox.data.batch import Array, Arrays
from smallvox.features.framing import Framing
from smallvox.features.speech.detector import VadConfig, detect
from smallvox.pipeline.decode_jobs import Decoder
from smallvox.system.spotting import candidates, require_keywords

CLEAN, SOUNDS, BABBLE, RUNNING, TALK = "Clean", "Sounds", "Babble", "In running speech", "Talk"
SNR = 10  # decibels, of the keyword's own power over the noise's
BABBLE_VOICES = 6
AROUND = 1.0  # seconds of noise or speech on each side


def keyword_in(take: Array, rate: int) -> slice:
    framing = Framing.usual(rate)
    speech = np.flatnonzero(detect([take], framing, VadConfig(margin=0.0)).speech)
    if not len(speech):
        return slice(0, len(take))
    return slice(speech[0] * framing.shift, speech[-1] * framing.shift + framing.length)


def _excerpt(sources: list[Source], length: int, rate: int, rng: np.random.Generator) -> Array:
    """Of a random recording, at a power of one."""
    while True:
        signal = load(sources[rng.integers(len(sources))], rate)
        part = np.resize(np.roll(signal, -rng.integers(len(signal))), length)
        if part.std() > 0.3 * signal.std():  # not one of its pauses
            return np.asarray(part / part.std())


def in_condition(take: Array, condition: str, others: list[Source], rate: int, seed: int) -> Array:
    if condition in (CLEAN, TALK):
        return take
    rng, around, word = np.random.default_rng(seed), int(AROUND * rate), keyword_in(take, rate)
    level = take[word].std()
    if condition == RUNNING:  # with no pause on either side
        talk = level * _excerpt(others, 2 * around, rate, rng)
        return np.concatenate([talk[:around], take[word], talk[around:]])
    take = np.pad(take, around)[word.start : word.stop + 2 * around]
    voices = BABBLE_VOICES if condition == BABBLE else 1
    noise = np.sum([_excerpt(others, len(take), rate, rng) for _ in range(voices)], axis=0)
    return np.asarray(take + noise * level / noise.std() * 10 ** (-SNR / 20))


@dataclass(frozen=True)
class Spotting:
    decoder: Decoder
    condition: str
    recordings: list[tuple[int, Source]]  # after their numbers
    others: list[Source]  # to mix in

    def __call__(self) -> Arrays:
        """A row for each candidate: its recording, label, start, end and margin."""
        system = require_keywords(self.decoder.load())
        rate, rows, seconds = system.front_end.source.rate, [], np.zeros((1, 2))
        for number, source in self.recordings:
            audio = in_condition(load(source, rate), self.condition, self.others, rate, number)
            started = time.process_time()
            found = candidates(system, [audio.astype(np.float32)])
            rows += [(number, c.scores.argmax(), c.start, c.end, c.margin) for c in found]
            seconds += len(audio) / rate, time.process_time() - started
        return {"rows": np.array(rows).reshape(-1, 5), "seconds": seconds}
