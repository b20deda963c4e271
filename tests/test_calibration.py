"""Weights and confidence, on scores whose true probabilities are known."""

import numpy as np
import pytest

from smallvox.system.calibration import calibrate


def trials(rng, count, noise=1.0):
    """The right label scores 2 more, so the log-odds are 2 / noise^2 times the scores."""
    labels = rng.integers(4, size=count)
    return rng.normal(2 * np.eye(4)[labels], noise), labels


@pytest.mark.parametrize("scale", [1e-3, 1, 500])
def test_the_temperature_is_the_true_one_at_any_scale(scale):
    scores, labels = trials(np.random.default_rng(0), 4000)
    found = calibrate(scale * scores[None], labels, [1.0])
    assert found.inverse_temperature * scale == pytest.approx(2, rel=0.05)
    right = scores.argmax(axis=1) == labels
    assert found.confidence(scale * scores).mean() == pytest.approx(right.mean(), abs=0.01)


def test_a_noisier_member_gets_less_weight_unless_the_weights_are_fixed():
    clear, labels = trials(np.random.default_rng(0), 4000)
    scores = np.array([clear, np.random.default_rng(1).normal(2 * np.eye(4)[labels], 2)])
    weights = calibrate(scores, labels, [1.0, 1.0]).weights
    assert weights[0] / weights[1] == pytest.approx(4, rel=0.15)
    assert calibrate(scores, labels, [1.0, 3.0], fixed=True).weights == (1, 3)


def test_a_few_right_answers_prove_little():
    labels = np.array([0, 1, 0, 1])
    scores = 100 * np.eye(2)[labels]
    assert calibrate(scores[None], labels, [1.0]).confidence(scores) == pytest.approx(
        5 / 6, abs=0.01
    )
