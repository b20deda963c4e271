"""Time warping and the templates, against direct loops and scipy."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import random_batch
from scipy.linalg import eigh, subspace_angles
from scipy.spatial.distance import cdist

from smallvox.data.batch import Batch
from smallvox.models.base import Training
from smallvox.models.numerics import unit_length
from smallvox.models.templates import Config, dtw, train
from smallvox.models.templates.projection import whitening


def plain_dtw(d):
    total = np.full(np.add(d.shape, 1), np.inf)
    total[0, 0] = 0
    for i, j in np.ndindex(d.shape):
        total[i + 1, j + 1] = d[i, j] + min(total[i, j + 1], total[i + 1, j], total[i, j] + d[i, j])
    return total[-1, -1] / sum(d.shape)


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
@pytest.mark.parametrize("seed", range(4))
def test_distances_and_paths_equal_a_direct_loop(metric, seed, monkeypatch):
    monkeypatch.setattr(dtw, "BLOCK_CELLS", 900)
    monkeypatch.setattr(dtw, "TEMPLATE_FRAMES", 30)
    rng = np.random.default_rng(seed)
    batch, templates = (random_batch(rng, [1, *rng.integers(1, 15, 6)], 4) for _ in range(2))
    batch, templates = (b.with_frames(unit_length(b.frames)) for b in (batch, templates))
    wanted = np.array([[plain_dtw(cdist(x, y, metric)) for y in templates] for x in batch])
    assert dtw.distances(batch, templates, metric) == pytest.approx(wanted, abs=1e-5)

    for number, template in enumerate(templates):
        rows, columns = dtw.alignments(batch, template, metric)
        for utterance, x in enumerate(batch):
            i = rows - batch.offsets[utterance]
            path = np.array(sorted(np.column_stack([i, columns])[(i >= 0) & (i < len(x))].tolist()))
            steps = np.diff(path, axis=0, prepend=[[-1, -1]])
            assert steps.max() == 1
            cost = (
                steps.sum(axis=1) @ cdist(x, template, metric)[*path.T] / (len(x) + len(template))
            )
            assert cost == pytest.approx(wanted[utterance, number], abs=1e-5)


def test_the_weakest_stretch_equals_a_direct_loop():
    batch = random_batch(np.random.default_rng(0), [1, 9, 4, 20, 3], 1)
    wanted = [min(x[at : at + 4].mean() for at in range(max(1, len(x) - 3))) for x in batch]
    assert batch.weakest(batch.frames[:, 0], 4) == pytest.approx(wanted, abs=1e-6)


def test_the_projection_spans_the_leading_generalised_eigenvectors():
    rng = np.random.default_rng(0)
    frames, noise = (rng.normal(size=(200, 6)) @ rng.normal(size=(6, 6)) for _ in range(2))
    within = np.cov(noise.T)
    _, vectors = eigh(np.cov(frames.T, bias=True) + within, within)
    ours = whitening(frames, within[None], 1e-9, 2).matrices[0]
    assert subspace_angles(ours, vectors[:, -2:]).max() < 1e-4


def takes_of(words, labels, rng):
    """Each word at a random pace, with an offset in two columns that drowns it."""
    takes = []
    for label in labels:
        word = words[label][np.linspace(0, 11, rng.integers(10, 25)).round().astype(int)]
        offset = np.pad(rng.normal(0, 20, 2), (0, 6))
        takes.append(word + offset + rng.normal(0, 0.1, word.shape))
    return Training(Batch.of(takes), np.array(labels))


def test_whitening_removes_what_varies_and_enrolment_learns_like_training():
    rng = np.random.default_rng(0)
    words, config = rng.normal(size=(4, 12, 8)), Config(templates=1, dimensions=6)
    test = takes_of(words, np.repeat(range(4), 20), rng)
    first = train(takes_of(words[[0, 2]], np.repeat([0, 1], 8), rng), config).model
    before = first.templates.frames.copy()
    model = first.enrolled(takes_of(words, np.repeat([1, 3, 0], 8), rng), np.array([0, 2]))
    assert (model.score(test.batch).argmax(axis=1) == test.labels).all()
    assert model.takes.tolist() == [16, 8, 8, 8]
    assert (first.templates.frames == before).all()


def test_templates_stop_growing_with_the_takes():
    rng = np.random.default_rng(0)
    data = takes_of(rng.normal(size=(2, 12, 8)), [0] * 300 + [1] * 2, rng)
    model = train(data, Config(templates=5)).model
    assert np.bincount(model.labels).tolist() == [5, 2]
    assert np.bincount(model.labels, model.takes).tolist() == [300, 2]


def test_one_wrong_part_counts_for_more_than_the_same_distance_spread_out():
    rng = np.random.default_rng(0)
    word = rng.normal(size=(40, 30))
    model = train(Training(Batch.of([word]), np.zeros(1, int)), Config()).model
    changed = np.vstack([word[:16], rng.normal(size=(8, 30)), word[24:]])
    batch = Batch.of([changed, word + rng.normal(0, 0.9, word.shape)])
    scores = model.score(batch)
    evidence = replace(model, config=Config(part=8)).evidence(batch, scores)
    assert scores[0] > scores[1]
    assert evidence[0] < evidence[1] - 0.1
