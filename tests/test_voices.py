"""Voices: the cohort, strangers, lost bands, enrolment and the equal error rate."""

import re
import shutil

import numpy as np
import pytest
import soundfile
import soxr
from helpers import corpus, fails, ok, random_batch, samples
from scipy.signal import welch
from scipy.stats import multivariate_normal
from sklearn.metrics import roc_curve

from smallvox import Recognizer
from smallvox.data.batch import Batch
from smallvox.evaluation.voices import ErrorCurve, named_by_room
from smallvox.features.augment import AugmentConfig, Augmenter
from smallvox.features.bandwidth import bandwidths
from smallvox.features.mfcc import MfccConfig
from smallvox.features.sources import Cepstra
from smallvox.models import gmm, supervector
from smallvox.models.base import Training
from smallvox.models.gaussians import Mixture

SOURCE = Cepstra(MfccConfig(sample_frequency=16000, num_mel_bins=40, num_ceps=40, use_energy=False))


def test_the_equal_error_rate_is_scikit_learns():
    rng = np.random.default_rng(0)
    is_target = rng.random(3000) < 0.2
    scores = np.round(rng.normal(size=3000) + 2 * is_target, 2)  # with ties
    false, true, _ = roc_curve(is_target, scores, drop_intermediate=False)
    theirs = np.interp(0, false - (1 - true), false)
    assert ErrorCurve.of(scores, is_target).equal_error_rate == pytest.approx(theirs, abs=1e-6)
    assert ErrorCurve.of(1.0 * is_target, is_target).equal_error_rate == 0


def test_a_supervector_is_its_formula():
    rng, config = np.random.default_rng(0), supervector.Config(inverse_temperature=0.5, relevance=3)
    mixture = Mixture(np.array([0.3, 0.7]), rng.normal(size=(2, 3)), rng.uniform(1, 2, (2, 3)))
    batch = random_batch(rng, [7], 3)
    parts = zip(mixture.weights, mixture.means, mixture.covariances, strict=True)
    shares = np.sqrt([w * multivariate_normal(m, v).pdf(batch.frames) for w, m, v in parts])
    expected = [
        np.sqrt(mixture.weights[k] / mixture.covariances[k])
        * (r @ (batch.frames - mixture.means[k]))
        / (r.sum() + 3)
        for k, r in enumerate(shares / shares.sum(axis=0))
    ]
    found = supervector.piece_vectors(batch, mixture, config)
    np.testing.assert_allclose(found[0], np.ravel(expected), atol=1e-5)


def test_a_supervector_passes_over_what_varies_within_a_voice():
    rng, labels = np.random.default_rng(0), np.tile([0, 1], 40)

    def takes():  # the channel moves two columns far, and the voice only one of them
        shifts = rng.normal(0, 5, (80, 1)) * [1, 1, 0, 0] + labels[:, None] * [1, 0, 0, 0]
        return Batch.of([rng.normal(shift, 0.5, (30, 4)) for shift in shifts])

    def errors(**options):
        config = supervector.Config(components=1, piece=30, **options)
        model = supervector.train(Training(takes(), labels), config).model
        return np.sum(model.score(takes()).argmax(axis=1) != labels)

    assert errors(directions=3, ridge=0.001) < errors(directions=1) / 3


@pytest.mark.parametrize(
    ("family", "config"),
    [(gmm, gmm.Config(components=2, start="adapted")), (supervector, supervector.Config(2))],
)
def test_enrolment_gives_what_training_gave_and_leaves_the_others(family, config):
    rng = np.random.default_rng(0)
    batch = Batch.of([rng.normal(mean, 1, (200, 3)) for mean in (0, 1, 2)])
    model = family.train(Training(batch, np.arange(3)), config).model
    again = Training(batch.take(np.array([2])), np.array([1]))
    scores = model.enrolled(again, np.array([0, 2, 3])).score(batch)
    np.testing.assert_allclose(scores, model.score(batch)[:, [0, 2, 1, 2]], atol=1e-4)


def test_a_lost_band_is_found_and_a_dull_voice_is_not_taken_for_one():
    noise = np.random.default_rng(0).normal(0, 1000, 16000)
    copies = [
        np.rint(soxr.resample(soxr.resample(noise, 16000, r), r, 16000)) for r in (8000, 4000)
    ]
    found = bandwidths(SOURCE([noise, np.cumsum(noise), *copies]), SOURCE.spectrum)
    np.testing.assert_allclose(found, [7500, 7500, 4200, 2100], rtol=0.08)


def test_rooms_linger_and_bands_end_where_a_telephones_does():
    burst = np.random.default_rng(0).normal(size=16000) * np.repeat([3000, 3], 8000)
    batch, rng = SOURCE([burst]), np.random.default_rng(0)
    echoed, narrow = (
        Augmenter(AugmentConfig(**{key: 1}), SOURCE, batch, 0)(batch, rng)
        for key in ("room", "band")
    )
    tail = (echoed.frames - batch.frames)[50:, 0]
    assert tail[0] > tail[5] > tail[-1] > -0.01
    assert 3300 < bandwidths(narrow, SOURCE.spectrum)[0] < 4700


def test_a_room_names_its_speaker_only_within_a_session():
    rng, names = np.random.default_rng(0), np.arange(20)
    first, second = rng.normal(size=(2, 20, 8))
    assert (named_by_room(first, names, first + 0.1 * second) == names).all()
    assert (named_by_room(first, names, second) == names).mean() < 0.3


@pytest.fixture(scope="module")
def readers(tmp_path_factory):
    """Three readers with five sentences each, and the sentences of all sixteen."""
    work, files = tmp_path_factory.mktemp("voices"), {}
    for path in sorted(corpus("mini_librispeech").rglob("*.flac")):
        files.setdefault(path.name.partition("-")[0], []).append(path)
    for name in list(files)[:3]:
        (work / "c" / name).mkdir(parents=True)
        for path in files[name][:5]:
            shutil.copy(path, work / "c" / name)
    said = ok("run.sh", "--task", "speaker", "--corpus", work / "c", "--work-dir", work)
    return work, files, said


def whispered(x):
    """A breath with the recording's own mean spectrum, between pauses."""
    noise = np.random.default_rng(0).normal(size=8000)
    shape = np.sqrt(np.interp(np.linspace(0, 64, 4001), range(65), welch(x, nperseg=128)[1]))
    return np.pad(np.fft.irfft(np.fft.rfft(noise) * shape) * np.hanning(8000), 4000) + 1e-5


def seconds_of(path):
    return soundfile.read(path, 4 * 16000)[0]


def test_the_results_have_the_equal_error_rate_and_say_what_one_session_hides(readers):
    work, _, said = readers
    for text in (
        said,
        *((work / "exp" / page).read_text() for page in ("RESULTS.md", "report.html")),
    ):
        assert "EER" in text
        assert "seem to share a session" in text
    assert re.findall(r"(?m)^\| (gmm|best) .* 0 / 3 ", said) == ["best", "gmm"]
    assert (work / "exp/det.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", ["best", "gmm"])
def test_strangers_rooms_and_narrow_copies_get_no_wrong_name(readers, name):
    work, files, _ = readers
    model = Recognizer.load(work / "exp" / name)
    known = [(voice, seconds_of(path)) for voice in model.labels for path in files[voice][6:10]]
    assert sum(model.recognize(x, 16000).label == voice for voice, x in known) >= 10
    strangers = [seconds_of(p) for v in files if v not in model.labels for p in files[v][:3]]
    assert sum(model.recognize(x, 16000).label != "<unk>" for x in strangers) <= 3
    for voice, x in known:
        assert model.recognize(soxr.resample(x, 16000, 8000), 8000).label in (voice, "<unk>")
        assert model.recognize(soxr.resample(x, 16000, 4000), 4000).label == "<unk>"
        assert model.recognize(whispered(x), 16000).label == "<unk>"


def test_enroll_adds_a_voice(readers, tmp_path):
    work, files, _ = readers
    takes, old = files[list(files)[5]], Recognizer.load(work / "exp/best")
    said = ok("smallvox", "enroll", work / "exp/best", "0 new", *takes[:4], "--out", tmp_path / "m")
    assert "4 voices" in said
    new = Recognizer.load(tmp_path / "m")
    assert [m.recognize(takes[8]).label for m in (old, new)] == ["<unk>", "0 new"]
    assert all(new.recognize(files[voice][8]).label == voice for voice in old.labels)


def test_pretrained_learns_and_enrols_voices(conf, tmp_path):
    def voice(number, take):  # the demo's voices are much alike, so each gets its own speed
        words = [samples(word, number, take) for word in ("one", "six", "zero", "nine")]
        return soxr.resample(np.concatenate(words), 8000, 9000 - 1200 * number)

    for number in (1, 2):
        (folder := tmp_path / "c" / f"v{number}").mkdir(parents=True)
        for take in (1, 2):
            soundfile.write(folder / f"{take}.wav", voice(number, take), 8000)
    options = "--conf-dir", conf, "--work-dir", tmp_path, "--models", "pretrained"
    ok("run.sh", "--task", "speaker", "--corpus", tmp_path / "c", *options, "--set", "held-out=0")
    model = Recognizer.load(tmp_path / "exp/pretrained").enroll("v3", [(voice(3, 1), 8000)])
    assert [model.recognize(voice(n, 2), 8000).label for n in (1, 2, 3)] == model.labels


def test_a_cohort_is_refused_for_words(trained, tmp_path):
    (tmp_path / "c.yaml").write_text("family: gmm\ncohort: 30\n")
    arguments = "--config", tmp_path / "c.yaml", trained / "data/train", tmp_path
    assert "--task speaker" in fails("steps/train.py", *arguments)
