import os
import struct
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from helpers import corpus, samples

from smallvox import Recognizer, SmallvoxError
from smallvox.data.audio import Source, load
from smallvox.data.validate import Inspection

CLEAN = np.rint(samples("seven", 5) * 8 * 32768) / 32768
LOSSLESS = [
    *(("WAV", kind) for kind in ("PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")),
    *((form, "PCM_16") for form in ("WAVEX", "RF64", "W64", "FLAC", "AIFF", "NIST", "AU")),
    ("WAVEX", "FLOAT"),
]
LOSSY = [
    ("WAV", "PCM_U8"),
    ("WAV", "ULAW"),
    ("WAV", "ALAW"),
    ("OGG", "VORBIS"),
    ("MP3", "MPEG_LAYER_III"),
]


def saved(folder, signal=CLEAN, rate=8000, form="WAV", kind="PCM_16"):
    soundfile.write(folder / "take.WAV", signal, rate, kind, format=form)
    return folder / "take.WAV"


def read(path):
    return load(Source(str(path)), 8000) / 32768


@pytest.fixture(scope="module", params=["gmm", "best"])
def model(request, trained):
    return Recognizer.load(trained / "exp" / request.param)


@pytest.mark.parametrize(("form", "kind"), LOSSLESS)
def test_lossless_formats_give_the_same_samples(tmp_path, form, kind):
    np.testing.assert_allclose(read(saved(tmp_path, form=form, kind=kind)), CLEAN, atol=1e-6)


@pytest.mark.parametrize(("form", "kind"), LOSSY)
def test_lossy_formats_give_the_same_but_for_their_own_noise(tmp_path, form, kind):
    assert (read(saved(tmp_path, form=form, kind=kind)) - CLEAN).std() < CLEAN.std() / 5


@pytest.mark.parametrize("kind", ["PCM_16", "PCM_24"])
@pytest.mark.parametrize("length", [0, 0xFFFFFFFF, 0x7FFFF000, 0x80000000])
def test_a_header_of_unknown_length(tmp_path, length, kind):
    path = saved(tmp_path, CLEAN[:4000], kind=kind)
    data = path.read_bytes()
    at, size = data.index(b"data") + 4, struct.pack("<I", length)
    path.write_bytes(data[:4] + size + data[8:at] + size + data[at + 4 :])
    np.testing.assert_allclose(read(path), CLEAN[:4000], atol=1e-6)


def test_channels_offset_level_and_rate_leave_the_scores_alone(model, tmp_path):
    expected = model.recognize(CLEAN, 8000)
    spread = np.ptp(list(expected.scores.values()))
    variants = [
        (np.column_stack([CLEAN, CLEAN]), 8000, 1e-4),
        (np.column_stack([0 * CLEAN, CLEAN]), 8000, 1e-4),
        (CLEAN + 0.1, 8000, 1e-3),
        (CLEAN * 10**-1.5, 8000, 1e-3),
        (soxr.resample(CLEAN, 8000, 44100) + 0.1, 44100, 0.1),
    ]
    for signal, rate, tolerance in variants:
        found = model.recognize(saved(tmp_path, signal, rate, kind="FLOAT"))
        assert found.scores == pytest.approx(expected.scores, abs=tolerance * spread)
        assert next(iter(found.scores)) == "seven"


@pytest.mark.parametrize(("form", "kind"), LOSSLESS + LOSSY)
def test_a_cut_file_is_refused(tmp_path, form, kind):
    path = saved(tmp_path, np.tile(CLEAN, 8), form=form, kind=kind)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(SmallvoxError, match=r"take\.WAV.*(cut off|damaged)"):
        read(path)
    (tmp_path / "wav.scp").write_text(f"a {path}\n")
    assert "a" in Inspection(tmp_path, allow_pipes=False).bad


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"a note, not a sound", "not audio"),
        (b"\0\0\0\x20ftypM4A " + bytes(200), "ffmpeg -i '"),
        (
            b"NIST_1A\n   1024\nsample_coding -s26 pcm,embedded-shorten-v2.00\nend_head\n".ljust(
                2000
            ),
            "sph2pipe",
        ),
    ],
)
def test_what_is_not_audio_is_named_with_a_remedy(tmp_path, content, message):
    (tmp_path / "my take").write_bytes(content)
    with pytest.raises(SmallvoxError, match=f"my take.*{message}"):
        read(tmp_path / "my take")


def test_missing_files_pipes_and_nan_are_refused(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    bad = saved(tmp_path, np.append(CLEAN, np.nan), kind="FLOAT")
    for path, message in {
        tmp_path / "gone": "No such file",
        tmp_path / "fifo": "not a file",
        bad: "NaN",
    }.items():
        with pytest.raises(SmallvoxError, match=message):
            read(path)
    (tmp_path / "wav.scp").write_text(f"a {bad}\n")
    assert "NaN" in Inspection(tmp_path, allow_pipes=False).bad["a"]


def test_the_public_format_samples():
    paths = sorted(Path(corpus(".."), "formats").glob("*/*.[ws][ap][vh]"))
    if not paths:
        pytest.skip("there is no formats folder beside the corpora")
    for path in paths:
        if any(
            mark in path.name
            for mark in ("early-eof", "incomplete", "36bit", "45bit", "53bit", "5S-64bit")
        ):
            with pytest.raises(SmallvoxError):
                read(path)
        else:
            signal, rate = soundfile.read(path, always_2d=True)
            expected = signal[:, signal.any(axis=0)].mean(axis=1)
            np.testing.assert_allclose(load(Source(str(path)), rate) / 32768, expected, atol=1e-6)
