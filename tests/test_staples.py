"""Filter banks, pitch, and normalisation by speaker."""

import kaldi_native_fbank as knf
import kaldiio
import numpy as np
import pytest
import soundfile
from helpers import fails, needs_kaldi, ok, samples, small_corpus, table
from scipy.signal import chirp, lfilter

from smallvox import Recognizer
from smallvox.features.mfcc import MfccConfig
from smallvox.features.sources import Cepstra
from smallvox.features.transform import TransformConfig, transform


@pytest.mark.parametrize("energy", [False, True])
def test_a_filter_bank_is_kaldis(energy):
    options, signal = knf.FbankOptions(), 32768 * samples()
    options.frame_opts.samp_freq, options.frame_opts.dither, options.use_energy = 8000, 0, energy
    options.energy_floor, options.mel_opts.num_bins = 0, 23
    theirs = knf.OnlineFbank(options)
    theirs.accept_waveform(8000, signal.tolist())
    source = Cepstra(MfccConfig("fbank", 8000, use_energy=energy))
    expected = [theirs.get_frame(n) for n in range(theirs.num_frames_ready)]
    np.testing.assert_allclose(source([signal]).frames, expected, atol=5e-3)

    config = TransformConfig(endpoints=False, dynamic_range=40, cmvn="level", deltas=0)
    loud, soft = (transform(source([signal * g]), config, source).frames for g in (1, 0.1))
    assert loud.shape[1] == 23 + energy
    np.testing.assert_allclose(loud, soft, atol=0.01)


def test_pitch_follows_a_glide_and_leaves_the_cepstra_alone():
    time, config = np.arange(8000) / 8000, {"sample_frequency": 8000}
    glide = 5000 * np.sign(chirp(time, 100, 1, 200, "logarithmic"))
    hiss = np.random.default_rng(0).normal(0, 1000, 4000)
    signals = [lfilter([1], [1, -0.9], glide), hiss, hiss[:200], hiss[:9]]
    found = Cepstra(MfccConfig(**config, add_pitch=True))(signals)
    np.testing.assert_array_equal(
        found.frames[:, :13], Cepstra(MfccConfig(**config))(signals).frames
    )
    voiced, unvoiced, *_ = found
    np.testing.assert_allclose(voiced[5:-5, 14], np.log(2) * np.arange(-43.5, 44) / 100, atol=0.03)
    assert np.median(voiced[:, 13]) > 0.9 > 0.4 > unvoiced[:, 13].max()


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """Each speaker has a microphone of their own. The models have all three staples."""
    work = tmp_path_factory.mktemp("staples")
    for path in small_corpus(work / "c", voices=range(1, 7)).rglob("*.wav"):
        colour = [1, 0.98 * (-1) ** int(path.stem[-1])]
        soundfile.write(
            path, lfilter(colour, [8 ** (path.stem[-1] == "6") * 2], soundfile.read(path)[0]), 8000
        )
    source = "--corpus", work / "c", "--pattern", "{word}/{take}_{speaker}", "--work-dir", work
    changes = "feature-type=fbank", "add-pitch=true", "features.cmvn=speaker", "augment.copies=1"
    ok("run.sh", *source, "--models", "hmm", "--stop-stage", 5, *(f"--set={c}" for c in changes))
    return work


def test_cmvn_scp_has_each_speakers_sums(work):
    features = kaldiio.load_scp(str(work / "data/train/feats.scp"))
    statistics = kaldiio.load_scp(str(work / "data/train/cmvn.scp"))
    for speaker, keys in table(work / "data/train/spk2utt").items():
        x = np.vstack([features[key] for key in keys.split()]).astype(float)
        expected = [[*x.sum(axis=0), len(x)], [*(x**2).sum(axis=0), 0]]
        np.testing.assert_allclose(statistics[speaker], expected, atol=1e-6)


def test_a_test_speakers_channel_is_taken_out(work, tmp_path):
    assert len(table(work / "exp/hmm/decode_test/errors.tsv")) == 1  # its header
    assert (
        Recognizer.load(work / "exp/hmm").recognize(work / "c/six/1_2.wav", closed_set=True).label
        == "six"
    )
    scores = [np.loadtxt(work / "exp/hmm/decode_test/scores.tsv", skiprows=1, usecols=(1, 2, 3))]
    ok("utils/subset_data_dir.py", "--speakers", 6, work / "data/test", tmp_path / "d")
    for path in table(tmp_path / "d/wav.scp").values():
        soundfile.write(path, soundfile.read(path)[0] * 8, 8000)
    ok("steps/make_mfcc.py", "--config", work / "exp/.conf/mfcc.yaml", tmp_path / "d")
    ok("steps/compute_vad.py", tmp_path / "d")
    ok("steps/decode.py", work / "exp/hmm", tmp_path / "d", tmp_path / "o")  # with no cmvn.scp
    scores.append(np.loadtxt(tmp_path / "o/scores.tsv", skiprows=1, usecols=(1, 2, 3)))
    np.testing.assert_allclose(*scores, atol=0.05)


def test_the_speaker_task_cant_normalise_by_speaker(tmp_path):
    options = "--task", "speaker", "--set", "features.cmvn=speaker", "--work-dir", tmp_path
    assert "who speaks" in fails("run.sh", *options)


@needs_kaldi
def test_kaldi_makes_the_same_filter_banks_and_statistics(work):
    script = """compute-cmvn-stats --spk2utt=ark:spk2utt scp:feats.scp ark:../cmvn.ark
    apply-cmvn --utt2spk=ark:utt2spk scp:cmvn.scp scp:feats.scp ark:/dev/null
    compute-fbank-feats --sample-frequency=8000 --dither=0 --num-mel-bins=40 \
      scp:wav.scp ark:../feats.ark"""
    ok("bash", "-ec", script, cwd=work / "data/train")
    for name, tolerance in (("cmvn", {"rtol": 1e-5}), ("feats", {"atol": 0.02})):
        ours = kaldiio.load_scp(str(work / f"data/train/{name}.scp"))
        theirs = dict(kaldiio.load_ark(str(work / f"data/{name}.ark")))
        assert theirs.keys() == set(ours)
        for key, matrix in theirs.items():
            np.testing.assert_allclose(ours[key][:, : matrix.shape[1]], matrix, **tolerance)
