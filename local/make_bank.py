#!/usr/bin/env python3
"""Make the bank again: synthetic words, talk and sounds that are nobody's vocabulary.

It needs espeak-ng on PATH and `pip install piper-tts`, and downloads three Piper voices.
"""

import io
import subprocess
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr

from smallvox import step
from smallvox.data.batch import Array
from smallvox.data.tables import write_table
from smallvox.features.augment_audio import AudioAugmentConfig, random_noise, vary

RATE = 16_000
WORDS, SENTENCES, SOUNDS = 240, 135, 135
PAUSE = 0.12  # seconds on each side of a segment
ROOMS = AudioAugmentConfig(speed=0.1, room=0.4, channel=3, noise=1, min_snr=15, max_snr=45)
PIPER = (
    "en/en_US/ljspeech/medium/en_US-ljspeech-medium",
    "en/en_US/john/medium/en_US-john-medium",
    "en/en_GB/cori/high/en_GB-cori-high",
)
LANGUAGES = (
    "en-us en-gb de fr es it pt nl sv pl cs fi hu tr id sw ro hr cy vi cmn-latn-pinyin".split()
)
VARIANTS = "m1 m2 m3 m4 m5 m6 m7 f1 f2 f3 f4 f5 Annie linda Andy steph klatt klatt3".split()
ONSETS = "b ch d f g h j k l m n p r s sh t v w y z bl br dr fl gr kl pl pr sk sl sn st tr".split()
VOWELS = "a a a e e i i o o u u ai au ei oi ia ou".split()
CODAS = "b d f g k l m n ng p r s sh t z ft ks lt nd nt".split()


def made_up_word(syllables: int, rng: np.random.Generator) -> str:
    """A real word might be some user's label."""
    open_syllables = "".join(rng.choice(ONSETS) + rng.choice(VOWELS) for _ in range(syllables))
    return open_syllables + (str(rng.choice(CODAS)) if syllables == 1 or rng.random() < 0.4 else "")


@cache
def piper_voice(name: str) -> Any:
    from huggingface_hub import hf_hub_download
    from piper import PiperVoice

    files = (hf_hub_download("rhasspy/piper-voices", name + end) for end in (".onnx", ".onnx.json"))
    return PiperVoice.load(*files)


def speak(text: str, voice: str, rng: np.random.Generator) -> Array:
    if voice in PIPER:
        chunks = list(piper_voice(voice).synthesize(f"{text}."))
        audio = np.concatenate([chunk.audio_float_array for chunk in chunks])
        rate = chunks[0].sample_rate * rng.uniform(0.85, 1.15)  # which makes it another voice
    else:
        options = ["-v", voice, "-s", str(rng.integers(130, 190)), "-p", str(rng.integers(25, 75))]
        said = subprocess.run(
            ["espeak-ng", "--stdout", *options, text], capture_output=True, check=True
        )
        audio, rate = soundfile.read(io.BytesIO(said.stdout))
    speech = soxr.resample(audio, rate, RATE)
    loud = np.flatnonzero(np.abs(speech) > 0.005 * np.abs(speech).max())
    return np.asarray(speech[loud[0] : loud[-1]])


def voices_for(number: int, rng: np.random.Generator) -> list[str]:
    """Three that pronounce a text alike: Piper's for every other one, and espeak-ng's."""
    if number % 2:
        return list(rng.permutation(PIPER))
    language = LANGUAGES[number // 2 % len(LANGUAGES)]
    return [f"{language}+{variant}" for variant in rng.permutation(VARIANTS)[:3]]


def words(rng: np.random.Generator) -> Iterator[tuple[str, Array]]:
    for number in range(WORDS):
        word = made_up_word(int(rng.choice([1, 2, 3], p=[0.5, 0.35, 0.15])), rng)
        yield from ((word, speak(word, voice, rng)) for voice in voices_for(number, rng))


def talk(rng: np.random.Generator) -> Iterator[tuple[str, Array]]:
    for number in range(SENTENCES):
        text = " ".join(made_up_word(size, rng) for size in rng.integers(1, 3, rng.integers(3, 7)))
        yield text, speak(text, voices_for(number, rng)[0], rng)


def sound(rng: np.random.Generator) -> Array:
    """Bursts of a gliding tone with harmonics, of noise, or of both, through a resonance."""
    from scipy.signal import iirpeak, lfilter

    time = np.arange(int(rng.uniform(0.3, 2) * RATE)) / RATE
    glide = np.interp(time, np.linspace(0, time[-1], 4), rng.normal(0, rng.uniform(0, 0.3), 4))
    hertz = np.exp(rng.uniform(np.log(50), np.log(1500)) + glide)
    harmonics = np.arange(1, rng.integers(2, 30))[:, None]
    partials = np.sin(2 * np.pi * harmonics * np.cumsum(hertz) / RATE) / harmonics
    tone = np.sum(partials * (harmonics * hertz < RATE / 2), axis=0)
    noise, share = random_noise(len(time), [tone], rng), rng.choice([0, 0.1, 0.5, 1])
    signal = (1 - share) * tone / tone.std() + share * noise / noise.std()
    signal += 5 * lfilter(*iirpeak(rng.uniform(300, 3500), rng.uniform(2, 10), RATE), signal)
    phase = time / rng.uniform(0.1, 1.5) % 1
    envelope = np.minimum(phase / rng.uniform(0.005, 0.3), 1) * (1 - phase) ** rng.uniform(0.2, 8)
    return np.asarray(signal * envelope)


def sounds(rng: np.random.Generator) -> Iterator[tuple[str, Array]]:
    return (("", sound(rng)) for _ in range(SOUNDS))


def main() -> None:
    parser = step.Parser(__doc__)
    parser.path("out", "where to write, such as local/bank")
    out: Path = parser.parse_args().out
    out.mkdir(parents=True, exist_ok=True)
    rng, segments, texts, files = np.random.default_rng(0), {}, {}, {}
    for make in (words, talk, sounds):
        kind = make.__name__
        files[kind] = f"{kind}.ogg"
        with soundfile.SoundFile(out / files[kind], "w", RATE, 1, compression_level=0.9) as file:
            for number, (text, audio) in enumerate(make(rng)):
                padded = np.pad(audio, int(PAUSE * RATE))
                audio = vary(padded, RATE, ROOMS, [padded], rng)
                key, start = f"{kind}-{number:03d}", file.frames / RATE
                segments[key], texts[key] = (
                    f"{kind} {start:.3f} {start + len(audio) / RATE:.3f}",
                    text,
                )
                file.write(audio * rng.uniform(0.05, 0.5) / np.abs(audio).max())
    for name, table in {"wav.scp": files, "segments": segments, "text": texts}.items():
        write_table(out / name, table)


if __name__ == "__main__":
    step.run(main)
