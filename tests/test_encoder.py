"""The encoder, its weights, and the variations of audio that it is given."""

import os

import numpy as np
import pytest
import soxr
from helpers import fails, needs_hub, samples, small_corpus
from safetensors.numpy import save_file
from scipy.signal import welch
from scipy.special import ndtr
from whisper_stand_in import WIDTH, plain_layers

from smallvox import SmallvoxError
from smallvox.features.augment_audio import AudioAugmentConfig, retimed, room_response, vary
from smallvox.features.encoder import EncoderConfig
from smallvox.features.pretrained import load_encoder
from smallvox.features.whisper import Whisper, gelu, standardised

TINY = pytest.param("openai/whisper-tiny", marks=needs_hub)


def speech(*words):
    clip = soxr.resample(np.concatenate([samples(word) for word in words]), 8000, 16000)
    return (clip / np.abs(clip).max() / 2).astype(np.float32)[: len(clip) // 320 * 320]


@pytest.fixture(scope="module")
def folder(conf):
    return conf.with_name("whisper")


def test_gelu_is_x_times_the_normal_distribution():
    x = np.append(np.linspace(-12, 12, 4000), [-1e4, 1e4]).astype(np.float32)[:, None]
    assert gelu(x.copy()) == pytest.approx(x * ndtr(x.astype(float)), abs=1e-6)


@pytest.mark.parametrize("name", ["", TINY])
def test_batched_layers_equal_the_plain_formulas(folder, name):
    weights = load_encoder(EncoderConfig(name or str(folder))).weights
    weights = {key: array for key, array in weights.items() if not key.endswith("silence")}
    clips = [speech("six", "one"), speech("zero")[:640], speech("two")]
    _, *layers = Whisper(weights).layers(clips, 3)
    for number, clip in enumerate(clips):
        for ours, plain in zip(layers, plain_layers(weights, clip, 3), strict=True):
            assert np.abs(standardised(list(ours)[number]) - standardised(plain)).max() < 1e-3


@needs_hub
def test_the_stored_silence_stands_in_for_padding_to_30_seconds():
    encoder, clip = load_encoder(EncoderConfig("openai/whisper-tiny", (-1,))), speech("six", "one")
    ours = encoder([clip], 16000).frames.astype(float)

    def gap(padding):
        *_, last = plain_layers(encoder.weights, np.pad(clip, (0, padding)), 4)
        return np.mean((standardised(last)[: len(ours)] - ours) ** 2)

    assert gap(480_000 - len(clip)) < gap(3200) / 4


def test_only_the_layers_that_are_used_are_kept_and_in_half_precision(folder):
    encoder = load_encoder(EncoderConfig(str(folder), (1, -2)))
    assert (encoder.layers, encoder.width, encoder.name) == ((1, 2), 2 * WIDTH, "whisper")
    assert {name.split(".")[1] for name in encoder.weights if name.startswith("layers")} == {
        "0",
        "1",
    }
    assert {a.dtype for name, a in encoder.weights.items() if name != "mel_filters"} == {
        np.dtype("f2")
    }


def test_frames_depend_on_neither_level_nor_company_and_long_audio_goes_in_windows(folder):
    encoder, clip = load_encoder(EncoderConfig(str(folder))), speech("six")
    long = np.resize(clip, 16000 * 40 + 1)  # past the end of the position table
    together = encoder([long, clip[:0], clip / 50, np.zeros(500)], 16000)
    assert together.lengths.tolist() == [2001, 0, len(clip) // 320, 2]
    assert np.isfinite(together.frames).all()
    assert list(together)[2] == pytest.approx(encoder([clip], 16000).frames, abs=0.02)


def test_weights_that_cannot_be_used_are_refused_by_name(folder, tmp_path):
    (tmp_path / "pytorch_model.bin").write_bytes(b"a pickle")
    with pytest.raises(SmallvoxError, match=r"has no model\.safetensors"):
        load_encoder(EncoderConfig(str(tmp_path)))
    (tmp_path / "model.safetensors").write_bytes((folder / "model.safetensors").read_bytes()[:9999])
    with pytest.raises(SmallvoxError, match="damaged"):
        load_encoder(EncoderConfig(str(tmp_path)))
    save_file({"embeddings": np.zeros(3)}, tmp_path / "model.safetensors")
    with pytest.raises(SmallvoxError, match="isn't Whisper's"):
        load_encoder(EncoderConfig(str(tmp_path)))
    with pytest.raises(SmallvoxError, match="has 3 layers"):
        load_encoder(EncoderConfig(str(folder), (4,)))


def test_with_no_network_the_error_names_a_folder_and_best(tmp_path):
    no_hub = os.environ | {"HF_HOME": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    options = "--corpus", small_corpus(tmp_path / "c"), "--work-dir", tmp_path
    said = fails("run.sh", *options, "--models", "pretrained", env=no_hub)
    assert all(part in said for part in ("openai/whisper-base", "folder", "--models best"))


@pytest.mark.parametrize(("pace", "pitch"), [(1.25, 1.25), (0.8, 1), (1, 1.2), (1.1, 0.9)])
def test_pace_and_pitch_change_apart(pace, pitch):
    changed = retimed(np.sin(2 * np.pi * 500 * np.arange(16000) / 16000), 16000, pace, pitch)
    hertz, power = welch(changed, 16000, nperseg=8000)
    assert (len(changed), hertz[power.argmax()]) == pytest.approx(
        (16000 / pace, 500 * pitch), abs=3
    )


def test_rooms_die_away_and_noise_has_its_level():
    rng, clip = np.random.default_rng(0), speech("six")
    for _ in range(20):
        early, *_, late = np.array_split(room_response(16000, rng)[1:], 10)
        assert 45 < 20 * np.log10(early.std() / late.std()) < 60
        noisy = vary(clip, 16000, AudioAugmentConfig(noise=1, min_snr=10, max_snr=10), [clip], rng)
        assert 20 * np.log10(clip.std() / (noisy - clip).std()) == pytest.approx(10, abs=0.01)


def test_a_pace_whose_last_step_rounds_to_the_end():
    noise, frames = np.random.default_rng(0).standard_normal(4000), 42
    clip = noise[: 64 * (frames - 5)]  # with its padding, so many frames of the transform
    paces = {have / want for have in range(5, 80) for want in range(5, 80)}
    awkward = [pace for pace in paces if np.arange(0, frames, pace)[-1] >= frames]
    assert awkward
    for pace in awkward:
        assert len(retimed(clip, 8000, pace, 1)) == round(len(clip) / pace)
