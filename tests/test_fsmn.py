from dataclasses import replace

import numpy as np
import pytest
from helpers import random_batch

from smallvox.models.base import Checkpoint, Training
from smallvox.models.fsmn import learning
from smallvox.models.fsmn import words as fsmn
from smallvox.models.fsmn.memory import Memory
from smallvox.models.fsmn.network import ForwardPass, Shape, initial_weights

PLAIN = Shape(layers=3, hidden=5, back=2, ahead=3, stride=1, projection=0, skip=False)
VARIANTS = {
    "no memory": replace(PLAIN, memory="none"),
    "scalar": replace(PLAIN, memory="scalar"),
    "vector": PLAIN,
    "causal": replace(PLAIN, ahead=0),
    "compact": replace(PLAIN, projection=3),
    "deep": replace(PLAIN, projection=3, skip=True, stride=2),
    "deep scalar": replace(PLAIN, projection=3, skip=True, memory="scalar"),
    "deep, no memory": replace(PLAIN, projection=3, skip=True, memory="none"),
}


def double_weights(shape, rng):
    weights = initial_weights(shape, 4, 3, rng)
    return {name: array + rng.normal(0.1, 0.1, array.shape) for name, array in weights.items()}


@pytest.mark.parametrize("name", VARIANTS)
def test_gradients_match_finite_differences(name):
    rng, shape = np.random.default_rng(0), VARIANTS[name]
    weights, x = double_weights(shape, rng), rng.normal(size=(9, 3, 4))
    valid, labels = np.arange(9)[:, None] < [9, 1, 6], np.array([2, 0, 1])

    def loss():
        run = ForwardPass(shape, weights, x, valid)
        return *learning.cross_entropy(run.logits(importance), labels, 0.1), run

    importance = rng.random((9, 3))
    _, dlogits, run = loss()
    gradients = run.gradients(dlogits)
    assert gradients.keys() == weights.keys()
    for key, array in weights.items():
        assert np.abs(gradients[key]).max() > 0
        for index in np.ndindex(array.shape):
            array[index] += 1e-6
            above = loss()[0]
            array[index] -= 2e-6
            slope = (above - loss()[0]) / 2e-6
            array[index] += 1e-6
            assert gradients[key][index] == pytest.approx(slope, abs=1e-6), key


@pytest.mark.parametrize("units", [1, 3])
def test_memory_matches_its_formula(units):
    rng = np.random.default_rng(0)
    h, taps = rng.normal(size=(11, 2, 3)), rng.normal(size=(6, units))
    found, _ = Memory(back=2, ahead=3, stride=2).forward(h, taps)
    for t in range(11):
        terms = [taps[2 + j] * h[t + 2 * j] for j in range(-2, 4) if 0 <= t + 2 * j < 11]
        np.testing.assert_allclose(found[t], sum(terms))


@pytest.mark.parametrize(("layers", "ahead", "stride"), [(3, 0, 1), (1, 4, 1), (2, 3, 2)])
def test_a_frame_reads_exactly_as_far_ahead_as_the_taps_reach(layers, ahead, stride):
    rng = np.random.default_rng(0)
    shape = replace(PLAIN, hidden=32, layers=layers, ahead=ahead, stride=stride)
    weights, x, valid = (
        double_weights(shape, rng),
        rng.normal(size=(30, 1, 4)),
        np.ones((30, 1), bool),
    )
    before = ForwardPass(shape, weights, x, valid).frames
    x[20] += 1
    changed = np.flatnonzero(
        (ForwardPass(shape, weights, x, valid).frames != before).any(axis=(1, 2))
    )
    assert changed[0] == 20 - layers * ahead * stride


class Interrupting(Checkpoint):
    state = None

    def load(self):
        return self.state

    def save(self, state, done, total):
        self.state = {name: array.copy() for name, array in state.items()}
        self.epochs = [*getattr(self, "epochs", []), done]
        if done == 3:
            raise KeyboardInterrupt


@pytest.mark.parametrize("optimizer", ["adam", "muon"])
def test_training_learns_and_resumes_to_the_same_weights(optimizer):
    rng, labels = np.random.default_rng(0), np.arange(60) % 3
    batch = random_batch(rng, rng.integers(1, 30, 60), 4)
    batch.frames[:, 0] += 5 * batch.spread(labels)
    config = learning.Config(
        layers=2,
        hidden=16,
        projection=8,
        epochs=12,
        min_updates=0,
        batch_size=8,
        optimizer=optimizer,
    )
    whole = fsmn.train(Training(batch, labels), config).model
    assert (whole.score(batch).argmax(1) == labels).mean() > 0.95

    data = Training(batch, labels, checkpoint=Interrupting())
    with pytest.raises(KeyboardInterrupt):
        fsmn.train(data, config)
    resumed = fsmn.train(data, config).model.weights
    assert data.checkpoint.epochs == list(range(1, 13))
    assert all(np.array_equal(whole.weights[name], resumed[name]) for name in resumed)
