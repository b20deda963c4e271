"""Uneven and repeated takes, the updates of a network, and what a fusion rejects."""

import shutil
from dataclasses import fields, replace
from functools import partial

import numpy as np
import pytest
from helpers import DEMO, ROOT, WHOLE_BANK, demo, ok, samples

from smallvox import Recognizer
from smallvox.features.frontend import FrontEnd, whole
from smallvox.features.sources import Cepstra
from smallvox.features.speech.detector import VadConfig
from smallvox.pipeline.conf import read_mfcc_config
from smallvox.pipeline.jobs import Runner
from smallvox.system import store
from smallvox.system.connected_training import train_connected
from smallvox.system.corpus import Corpus
from smallvox.system.settings import config_for
from smallvox.system.training import train_system


class Fixed:
    def __init__(self, scores):
        self.scores = np.array(scores)

    def score(self, batch):
        return self.scores


def train(folder, takes, settings, env=None):
    """A model of these (word, path) pairs."""
    (folder / "d").mkdir(parents=True)
    for name, column in (("text", 0), ("wav.scp", 1)):
        lines = (f"u{number:03d} {take[column]}\n" for number, take in enumerate(takes))
        (folder / "d" / name).write_text("".join(lines))
    (folder / "c.yaml").write_text(settings)
    for step in ("make_mfcc", "compute_vad"):
        ok(f"steps/{step}.py", "--nj", 1, folder / "d")
    ok(
        "steps/train.py",
        "--nj",
        1,
        "--config",
        folder / "c.yaml",
        folder / "d",
        folder / "m",
        env=env,
    )
    return Recognizer.load(folder / "m")


def takes_of(word, voices, takes=(1, 2)):
    return [(word, demo(word, voice, take)) for voice in voices for take in takes]


def test_many_takes_of_one_word_do_not_swallow_a_word_with_three(tmp_path):
    takes = takes_of("nine", range(1, 16)) + takes_of("one", (1, 2, 3), [1])
    model = train(tmp_path, takes, (ROOT / "conf/hmm.yaml").read_text())
    words, paths = zip(*takes_of("one", range(4, 16)), *takes_of("nine", range(4, 16)), strict=True)
    assert tuple(answer.label for answer in model.recognize_many(paths, closed_set=True)) == words


def test_copies_of_takes_change_nothing(tmp_path):
    takes = [take for word in ("one", "six", "nine") for take in takes_of(word, (1, 2, 3, 4))]
    copies = [(w, shutil.copy(path, tmp_path / f"{n}.flac")) for n, (w, path) in enumerate(takes)]
    once = train(tmp_path / "once", takes, "family: gmm")
    twice = train(tmp_path / "twice", takes + copies, "family: gmm")
    tests = sorted(DEMO.glob("[osn][ni][exn]*/synth0[5-9]_1.flac"))
    for found, wanted in zip(twice.recognize_many(tests), once.recognize_many(tests), strict=True):
        assert found.label == wanted.label
        assert found.confidence == pytest.approx(wanted.confidence, abs=1e-3)


def test_copies_leave_a_network_the_updates_that_were_asked_for(tmp_path):
    settings = "{family: fsmn, layers: 1, epochs: 1, min-updates: 40, batch-size: 8, held-out: 0,"
    takes = takes_of("one", (1, 2, 3, 4)) + takes_of("six", (1, 2, 3, 4))
    train(tmp_path, takes, settings + " augment: {copies: 8, tempo: 0.1}}")
    assert (tmp_path / "m/log/train.log").read_text().count("cross-entropy") == 40 / 2


@pytest.mark.parametrize(
    ("task", "train_task"),
    [("word", partial(train_system, task="word")), ("connected", train_connected)],
)
def test_held_out_epochs_shorten_only_the_network_that_is_not_kept(tmp_path, task, train_task):
    mfcc = replace(read_mfcc_config(ROOT / "conf/mfcc.yaml"), sample_frequency=8000)
    front, labels = FrontEnd(Cepstra(mfcc), VadConfig()), np.repeat(["one", "six"], 5)
    voices = np.tile(np.arange(1, 6), 2)
    signals = [[32768 * samples(*take).astype("f4")] for take in zip(labels, voices, strict=True)]
    corpus = Corpus(whole(front.groups(signals)), labels, voices.astype(str), front)
    settings = {"family": "fsmn", "layers": 1, "epochs": 8, "min-updates": 0, "held-out": 0.2}
    config = config_for(settings | {"held-out-epochs": 0.25}, task, "the test")
    train_task(corpus, config, workers=Runner(), checkpoints=tmp_path)
    epochs = {path.name: len(np.load(path)["curve"]) for path in tmp_path.glob("*.npz")}
    assert epochs == {"all.0.npz": 8, "part.0.npz": 2}


def test_a_fusion_counts_the_networks_odds_of_the_label_that_it_chose():
    """The network gives the first label 0.009 and the second 0.99; the gmm insists on the first."""
    system = store.load(ROOT / "tests/format1/fusion").system
    gmm, network = system.members
    probabilities = np.array([[0.009, 0.99, 0.001]])

    class Network(type(network.model)):
        def score(self, batch):
            return np.log(probabilities)

    members = (
        replace(gmm, model=Fixed([[50.0, 0, 0]]), background=Fixed([[47.0]])),
        replace(
            network,
            model=Network(
                **{f.name: getattr(network.model, f.name) for f in fields(network.model)}
            ),
        ),
    )
    ratio = 3 + np.log(0.009 / 0.991)
    for threshold, label in ((ratio - 0.01, system.labels[0]), (ratio + 0.01, "<unk>")):
        calibration = replace(system.calibration, threshold=threshold)
        model = Recognizer(replace(system, members=members, calibration=calibration))
        assert model.recognize(demo()).label == label


def test_recognize_many_takes_a_generator():
    model = Recognizer.load(ROOT / "tests/format1/gmm")
    paths = [demo(word, 15) for word in model.labels] * 50
    assert list(model.recognize_many(path for path in paths)) == list(model.recognize_many(paths))


def test_a_word_with_one_take_among_many_leaves_the_rejection_on(tmp_path):
    takes = (
        takes_of("nine", range(1, 13)) + takes_of("zero", range(1, 13)) + takes_of("six", [1], [1])
    )
    model = train(tmp_path, takes, (ROOT / "conf/hmm.yaml").read_text(), WHOLE_BANK)
    assert model.recognize(demo("six")).label == "six"
    assert model.system.balanced
    assert {model.recognize(demo(word)).label for word in ("one", "four", "eight")} == {"<unk>"}
