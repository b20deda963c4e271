"""Words among clicks, knocks, hum, rumble and long quiet."""

import shutil

import kaldiio
import numpy as np
import pytest
import soundfile
from helpers import ROOT, corpus, joined, ok, samples, small_corpus
from scipy.signal import butter, iirpeak, lfilter, sosfilt

from smallvox import Recognizer
from smallvox.features.speech.pauses import find_takes

RATE = 8000
WORDS = "zero one two three four five six seven eight nine".split()


@pytest.fixture(scope="module")
def best(trained):
    return Recognizer.load(trained / "exp/best")


def mouse_click(rng):
    signal = np.zeros(RATE // 4)
    signal[:24], signal[800:824] = rng.uniform(-1, 1, (2, 24))
    return signal


def knock(rng):
    time = np.arange(RATE // 4) / RATE
    ringing = np.sin(2 * np.pi * rng.uniform(300, 700) * time) + rng.normal(0, 0.5, len(time))
    return ringing * np.exp(-time / 0.03) / 2


def low_noise(kind, size):
    if kind == "rumble":
        return sosfilt(
            butter(2, 90, fs=RATE, output="sos"), np.random.default_rng(0).normal(size=size)
        )
    return sum(np.sin(2 * np.pi * kind * n * np.arange(size) / RATE) / n**2 for n in (1, 2, 3))


def speech_seconds(folder, signals):
    """How much of each signal stage 2 keeps."""
    for number, signal in enumerate(signals):
        soundfile.write(folder / f"{number}.wav", signal, RATE, "FLOAT")
    (folder / "wav.scp").write_text("".join(f"u{n:02d} {n}.wav\n" for n in range(len(signals))))
    ok("steps/make_mfcc.py", "--nj", 1, folder)
    ok("steps/compute_vad.py", "--nj", 1, folder)
    return np.array(
        [marks.sum() / 100 for marks in kaldiio.load_scp(str(folder / "vad.scp")).values()]
    )


def test_a_weak_syllable_is_no_background_and_a_trimmed_word_s_n_is_no_hum(tmp_path):
    def voice(seconds, level, harmonics=25):
        time = np.arange(int(seconds * RATE)) / RATE
        wave = sum(np.cos(2 * np.pi * 140 * n * time) for n in range(1, harmonics + 1))
        return level * wave / wave.std()

    two_syllables = np.pad(np.append(voice(0.3, 0.1), voice(0.5, 0.008)), RATE // 2)
    two_syllables += np.random.default_rng(0).normal(0, 1e-4, len(two_syllables))
    nasal = voice(0.15, 0.002) + np.pad(voice(0.1, 0.04, 1), (0, int(0.05 * RATE)))
    kept = speech_seconds(tmp_path, [two_syllables, np.append(voice(0.3, 0.1), nasal)])
    assert kept[0] > 0.7
    assert kept[1] > 0.4


@pytest.mark.parametrize("noise", [mouse_click, knock])
def test_noises_before_and_after_the_take_leave_its_answer_alone(best, noise):
    rng, gap = np.random.default_rng(0), np.zeros(int(0.7 * RATE))
    for word in WORDS:
        take = samples(word, 2)
        hiss = rng.normal(0, take[:200].std(), len(take) + 2 * (len(gap) + RATE // 4))
        hiss[len(gap) + RATE // 4 :][: len(take)] = 0
        clean, noisy = (
            best.recognize(hiss + np.concatenate([sound, gap, take, gap, sound]), RATE)
            for sound in (np.zeros(RATE // 4), noise(rng) * np.abs(take).max())
        )
        assert noisy.label == clean.label
        assert noisy.scores[word] == pytest.approx(clean.scores[word], abs=0.5)


@pytest.mark.parametrize("kind", [50, 60, "rumble"])
def test_hum_and_rumble_hide_no_word_of_a_long_recording_or_a_stream(best, kind):
    takes = [samples(word, 3) for word in WORDS]
    takes = [take / np.abs(take).max() / 4 for take in takes]
    signal, _ = joined(takes, np.random.default_rng(0), 1e-3)
    noise, loudness = low_noise(kind, len(signal)), signal[np.abs(signal) > 0.05].std()
    signal += noise / noise.std() * loudness * 10**-0.5
    found = list(best.split(signal, RATE, closed_set=True))
    assert [word.label for word in found] == WORDS
    assert list(best.stream(np.array_split(signal, 99), RATE, closed_set=True)) == found


def test_a_fan_that_starts_and_stops_is_no_word_and_hides_none(best):
    rng, take = np.random.default_rng(0), samples("seven", 3)
    fan = rng.normal(0, np.abs(take).max() / 30, 4 * RATE)
    fan[2 * RATE :][: len(take)] += take
    signal, _ = joined([fan], rng, np.abs(take).max() / 1000)
    (word,) = best.split(signal, RATE, closed_set=True)
    assert (word.label, word.start) == ("seven", pytest.approx(2.7, abs=0.25))


def test_noises_alone_get_no_line(best):
    rng = np.random.default_rng(0)
    signal, _ = joined([noise(rng) / 2 for noise in (mouse_click, knock) * 4], rng, 1e-3)
    assert not list(best.split(signal + low_noise(50, len(signal)) / 20, RATE))


def quick_vowel(rng):
    """It dies away as a knock does, and hiss hides its harmonics."""
    size = RATE // 4
    sound = (np.arange(size) % rng.integers(70, 100) == 0) + rng.normal(0, 0.07, size)
    for hertz in (450, 1800):
        sound = lfilter([1], iirpeak(hertz, 4, RATE)[1], sound)
    sound *= np.exp(-np.arange(size) / RATE / 0.04)
    return sound / np.abs(sound).max() / 2


def test_a_word_with_a_knock_s_shape_is_a_take_and_a_knock_is_none():
    rng = np.random.default_rng(0)
    signal, _ = joined(
        [sound(rng) for sound in (quick_vowel, knock) * 10], rng, 1e-3, pauses=(1, 1)
    )
    starts = [start for start, _ in find_takes([signal], RATE)]
    assert np.diff(starts) == pytest.approx([2.5] * 9, abs=0.1)


@pytest.mark.parametrize("speaker", ["jackson", "yweweler"])
def test_real_quick_sixes_are_takes(speaker):
    files = sorted(corpus("fsdd").rglob(f"6_{speaker}_*"))
    takes = [soundfile.read(file)[0] for file in files]
    signal, _ = joined(takes, np.random.default_rng(0), 1e-4, pauses=(0.8, 1))
    assert 0.9 * len(files) <= len(find_takes([signal], RATE)) <= len(files) == 50


@pytest.mark.parametrize("level", [0.03, 2.5])
def test_faint_noise_around_the_take_changes_its_endpoints_little(tmp_path, level):
    """It is fainter than the take's own background, or louder."""
    rng = np.random.default_rng(0)
    words = [samples(word, 2) for word in ("one", "nine", "four")]
    own = [np.abs(word).max() * 0.012 for word in words]
    takes = [
        np.pad(w, 2000) + rng.normal(0, o, len(w) + 4000) for w, o in zip(words, own, strict=True)
    ]
    padded = [
        np.concatenate([rng.normal(0, o * level, RATE), take, rng.normal(0, o * level, RATE)])
        for take, o in zip(takes, own, strict=True)
    ]
    alone, within = speech_seconds(tmp_path, takes + padded).reshape(2, -1)
    assert within == pytest.approx(alone, abs=0.08)


def test_split_obeys_the_models_own_settings(tmp_path):
    conf = shutil.copytree(ROOT / "conf", tmp_path / "conf")
    (conf / "vad.yaml").write_text("high: 0.9\nlow: 0.9\nzero-crossings: 1\nmin-speech: 0.02\n")
    options = "--conf-dir", conf, "--models", "gmm", "--work-dir", tmp_path, "--stop-stage", 3
    ok("run.sh", "--corpus", small_corpus(tmp_path / "c"), *options)
    swell = np.sin(np.linspace(0, np.pi, RATE)) * np.sign(np.sin(np.arange(RATE) * 0.15)) / 4
    signal, _ = joined([swell], np.random.default_rng(0), 1e-3)
    word = next(Recognizer.load(tmp_path / "exp/gmm").split(signal, RATE, closed_set=True))
    assert 0.3 < word.end - word.start < 0.7  # the default thresholds would keep the whole second
