import itertools
from dataclasses import replace

import kaldi_native_fbank as knf
import numpy as np
import pytest
from helpers import random_batch, samples
from scipy.linalg import solve_toeplitz

from smallvox.data.batch import Batch
from smallvox.features.augment import AugmentConfig, Augmenter
from smallvox.features.frontend import FrontEnd, whole
from smallvox.features.mfcc import Mfcc, MfccConfig
from smallvox.features.sources import Cepstra, Given
from smallvox.features.spectrum import Spectrum
from smallvox.features.speech.detector import VadConfig, detect
from smallvox.features.transform import TransformConfig, add_deltas, stack, transform

BASE = MfccConfig(sample_frequency=8000)
FULL = replace(BASE, num_ceps=23, use_energy=False)
SPEECH = np.rint(samples() * 32768 * 8).astype(np.float32)


def ours(config, *signals):
    return list(whole(FrontEnd(Cepstra(config)).groups([[signal] for signal in signals])))


def reference(config, signal):
    options = knf.MfccOptions()
    frame, mel = options.frame_opts, options.mel_opts
    frame.samp_freq, frame.dither = config.sample_frequency, 0
    frame.frame_length_ms, frame.frame_shift_ms = config.frame_length, config.frame_shift
    frame.preemph_coeff = config.preemphasis_coefficient
    for name in (
        "window_type",
        "snip_edges",
        "remove_dc_offset",
        "round_to_power_of_two",
        "blackman_coeff",
    ):
        setattr(frame, name, getattr(config, name))
    mel.num_bins, mel.low_freq, mel.high_freq = (
        config.num_mel_bins,
        config.low_freq,
        config.high_freq,
    )
    for name in ("num_ceps", "use_energy", "raw_energy", "energy_floor", "cepstral_lifter"):
        setattr(options, name, getattr(config, name))
    online = knf.OnlineMfcc(options)
    online.accept_waveform(config.sample_frequency, signal.tolist())
    online.input_finished()
    return np.array([online.get_frame(i) for i in range(online.num_frames_ready)])


CHANGES = [
    {},
    *({"window_type": name} for name in ("hamming", "hanning", "sine", "rectangular")),
    {"window_type": "blackman", "blackman_coeff": 0.4},
    {"preemphasis_coefficient": 0.0},
    {"remove_dc_offset": False},
    {"round_to_power_of_two": False},
    {"frame_length": 32.0, "frame_shift": 4.75},
    {"frame_length": 20.125, "frame_shift": 7.125},
    {"low_freq": 200.0, "high_freq": -400.0},
    {"num_mel_bins": 40, "num_ceps": 40},
    {"cepstral_lifter": 0.0},
    {"raw_energy": False},
    {"energy_floor": 1e7},
]


@pytest.mark.parametrize("changes", CHANGES, ids=str)
def test_mfccs_equal_kaldi_native_fbank(changes):
    for rate, snip, energy in itertools.product((8000, 16000), (True, False), (True, False)):
        config = MfccConfig(sample_frequency=rate, snip_edges=snip, use_energy=energy, **changes)
        signals = SPEECH + 50, SPEECH[777:2000], np.append(np.zeros(900, np.float32), SPEECH)
        for signal, found in zip(signals, ours(config, *signals), strict=True):
            np.testing.assert_allclose(found, reference(config, signal), atol=0.01)


@pytest.mark.parametrize("snip", [True, False])
def test_long_audio_in_blocks_has_the_frames_of_the_whole(snip):
    config, signal = replace(BASE, snip_edges=snip), np.resize(SPEECH, 8000 * 155 + 13)
    found = whole(FrontEnd(Cepstra(config)).groups([np.array_split(signal, 37)]))
    np.testing.assert_allclose(found.frames, reference(config, signal), atol=0.01)


def test_frame_sizes_in_samples():
    in_samples = replace(BASE, frame_length_samples=256, frame_shift_samples=38)
    in_ms = replace(BASE, frame_length=32.0, frame_shift=4.75)
    np.testing.assert_allclose(ours(in_samples, SPEECH)[0], reference(in_ms, SPEECH), atol=0.01)


def test_dither_depends_on_the_utterance_alone():
    config = replace(BASE, dither=20.0)
    alone, second = ours(config, SPEECH)[0], ours(config, SPEECH[:900], SPEECH)[1]
    np.testing.assert_allclose(alone, second, atol=1e-3)
    assert np.abs(alone - ours(BASE, SPEECH)[0]).max() > 0.1


def test_lpc_cepstra_are_the_cepstra_of_the_all_pole_spectrum():
    plain = {"preemphasis_coefficient": 0.0, "remove_dc_offset": False, "cepstral_lifter": 0.0}
    config = replace(
        BASE, feature_type="lpcc", window_type="hamming", num_ceps=16, lpc_order=10, **plain
    )
    signal = SPEECH + np.random.default_rng(0).normal(0, 300, len(SPEECH)).astype(np.float32)
    frame = signal[2400:2600] * np.hamming(200)
    lags = np.correlate(frame, frame, "full")[199:210]
    poles = np.append(1, -solve_toeplitz(lags[:-1], lags[1:]))
    expected = np.fft.irfft(-2 * np.log(np.abs(np.fft.rfft(poles, 8192))))[1:16]
    np.testing.assert_allclose(ours(config, signal)[0][30, 1:], expected, atol=2e-3)


def test_deltas_follow_kaldis_filters():
    batch = random_batch(np.random.default_rng(0), [9, 1, 0, 3, 20], 3)
    first = np.array([-2, -1, 0, 1, 2]) / 10
    for x, found in zip(batch, add_deltas(batch, 2), strict=True):
        for t in range(len(x)):
            around = x[np.clip(np.arange(t - 4, t + 5), 0, len(x) - 1)]
            expected = [x[t], first @ around[2:7], np.convolve(first, first) @ around]
            np.testing.assert_allclose(found[t], np.concatenate(expected), atol=1e-5)


def test_cmvn_is_per_utterance():
    batch = random_batch(np.random.default_rng(0), [30, 5], 4)
    found = transform(batch, TransformConfig(cmvn="mean-variance", deltas=0), Given(4))
    for x, y in zip(batch, found, strict=True):
        np.testing.assert_allclose(y, (x - x.mean(0)) / x.std(0), atol=1e-5)


def test_runs_of_frames_never_span_utterances():
    batch = Batch.of([np.arange(4)[:, None], 10 + np.arange(2)[:, None]])
    assert [x.tolist() for x in stack(batch, 3)] == [[[0, 1, 2], [1, 2, 3]], [[10, 10, 11]]]


@pytest.mark.parametrize("energy", [True, False])
def test_the_mel_spectrum_round_trip(energy):
    config = replace(FULL, use_energy=energy)
    spectrum, cepstra = Spectrum(config), ours(config, SPEECH)[0]
    np.testing.assert_allclose(
        spectrum.cepstra(np.exp(spectrum.log_mel(cepstra))), cepstra, atol=0.01
    )


def test_a_warp_moves_a_tone_as_a_change_of_speed_does():
    spectrum, time = Spectrum(FULL), np.arange(800) / 8000
    low, high = (
        spectrum.log_mel(ours(FULL, 1e4 * np.sin(2 * np.pi * f * time))[0])[3] for f in (1000, 1250)
    )
    assert (low @ spectrum.warp(1.25)).argmax() == high.argmax() != low.argmax()


def test_added_noise_has_the_asked_ratio_and_leaves_the_original_alone():
    batch = Mfcc(FULL)([SPEECH] * 50)
    before = batch.frames.copy()
    config = AugmentConfig(noise=1.0, min_snr=-20.0, max_snr=-20.0)
    noisy = Augmenter(config, Cepstra(FULL), batch, 0)(batch, np.random.default_rng(0))
    spectrum = Spectrum(FULL)
    emphasis = np.abs(1 - 0.97 * np.exp(2j * np.pi * spectrum.hertz / 8000)) ** 2
    clean, both = (np.exp(spectrum.log_mel(b.frames)) @ (1 / emphasis) for b in (batch, noisy))
    ratios = noisy.mean(both) / batch.mean(clean) - 1  # each noise is also coloured at random
    assert np.median(ratios) == pytest.approx(100, rel=0.25)
    assert np.array_equal(batch.frames, before)


def tone(seconds, level):
    return level * np.sin(np.arange(int(8000 * seconds)) * 0.4)


def kept(signal, **changes):
    return np.flatnonzero(
        detect([signal.astype(np.float32)], BASE.framing, VadConfig(**changes)).speech
    )


def test_each_endpoint_step_widens_the_last():
    rng = np.random.default_rng(0)
    parts = [
        np.zeros(4000),
        rng.normal(0, 300, 1600),
        tone(0.2, 2000),
        tone(0.3, 12000),
        np.zeros(4000),
    ]
    signal = np.concatenate(parts) + rng.normal(0, 10, 13600)
    found = detect(
        [signal.astype(np.float32)],
        BASE.framing,
        VadConfig(robust=False, scale="linear", low=0.1, high=0.2, reach=1.0),
    )
    starts = [np.flatnonzero(marks)[0] for marks in (found.loud, found.widened, found.fricatives)]
    np.testing.assert_allclose(starts, [90, 70, 50], atol=2)


def test_endpoints_ignore_gain_offset_digital_silence_and_clicks():
    signal = np.pad(tone(0.4, 8000), 8000) + np.random.default_rng(0).normal(0, 50, 19200)
    expected = kept(signal)
    np.testing.assert_allclose(expected[[0, -1]], [95, 144], atol=3)
    clicked = signal.copy()
    clicked[1000:1020] = 30000
    for variant in (signal / 100, signal + 9000, clicked, np.append(signal, np.zeros(8000))):
        np.testing.assert_allclose(kept(variant)[[0, -1]], expected[[0, -1]], atol=1)


def test_noise_that_starts_after_the_word_is_not_followed_to_its_end():
    signal = np.concatenate([tone(0.5, 10), tone(0.4, 8000), tone(2, 400)])
    assert kept(signal, robust=False)[-1] < 135 < kept(signal, robust=False, reach=9.0)[-1]
    assert kept(signal, reach=9.0)[-1] < 100


def test_silence_and_steady_noise_hold_no_speech_but_three_frames_do():
    noise = np.random.default_rng(0).normal(0, 500, 8000)
    assert not any(len(kept(x)) for x in (np.zeros(8000), np.full(8000, 7.0), noise, noise[:100]))
    assert len(kept(noise[:360])) == 3


def test_endpoints_do_not_depend_on_the_batch():
    signals = [(samples(word) * 32768).astype(np.float32) for word in ("six", "one", "eight")]
    signals.insert(1, np.zeros(50, np.float32))
    together = detect(signals, BASE.framing, VadConfig()).speech
    alone = [detect([signal], BASE.framing, VadConfig()).speech for signal in signals]
    assert np.array_equal(together, np.concatenate(alone))
