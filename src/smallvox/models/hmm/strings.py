"""The HMM for connected words: a mixture for each state, of the frames aligned to it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from smallvox.data.batch import Array, Batch, indices_by
from smallvox.models.base import Diagnostics, Trained
from smallvox.models.frames import Aligned, FrameTraining, Topology
from smallvox.models.gaussians import Densities, Estimator, Mixture, end_to_end, variance_floor
from smallvox.models.hmm.words import Config
from smallvox.models.kmeans import cell_sums, kmeans
from smallvox.models.numerics import leading_directions

SILENCE_FACTOR = 4  # silence gets this many times the Gaussians, as it stands for any noise
LDA_FRAMES = 300_000  # stand for all
FRAMES_A_GAUSSIAN = 400  # more would not make it better


@dataclass(frozen=True)
class Model:
    config: Config
    topology: Topology
    states: Mixture  # of the words, end to end
    silence: Mixture
    projection: Array | None = None  # columns x dimensions, applied to each frame first

    @cached_property
    def _densities(self) -> tuple[Densities, Densities]:
        return Densities(self.states), Densities(self.silence)

    def frame_scores(self, batch: Batch) -> Array:
        speech, silence = self._densities
        x = batch.frames if self.projection is None else batch.frames @ self.projection
        scores = np.empty((len(batch.frames), self.topology.state_count), np.float32)
        scores[:, :-1] = speech.mixtures(x, self.topology.state_count - 1).T
        scores[:, -1] = silence.mixtures(x, 1)[0]
        return scores


def estimate(
    aligned: Aligned, topology: Topology, config: Config, rng: np.random.Generator
) -> Trained[Model]:
    """k-means and then EM in each state. One with no frames takes those of all the states."""
    frames = aligned.batch.frames
    floor = variance_floor(frames, config.variance_floor)
    counts = np.bincount(aligned.states, minlength=topology.state_count)
    mixtures, curves = [], []
    for state, rows in enumerate(indices_by(aligned.states, topology.state_count)):
        rows = rows if len(rows) else np.arange(len(frames))
        is_silence = state == topology.state_count - 1
        size = config.components * (SILENCE_FACTOR if is_silence else 1)
        size = max(1, min(size, len(rows) // config.min_frames))
        x = frames[rows[:: 1 + len(rows) // (size * FRAMES_A_GAUSSIAN)]]
        estimator = Estimator(x, False, floor)
        cells = kmeans(x / np.sqrt(floor), size, 3, rng)[1] if size > 1 else np.zeros(len(x), int)
        mixture, curve = estimator.from_cells(cells), np.zeros(0)
        if config.components > 1:
            mixture, curve = estimator.fit(mixture, config.iterations)
        mixtures.append(mixture)
        curves.append(curve)
    *speech, silence = mixtures
    states = end_to_end(speech, max(len(mixture.weights) for mixture in speech))
    mean_curve = np.average(curves, axis=0, weights=counts)[None] if config.components > 1 else None
    return Trained(Model(config, topology, states, silence), Diagnostics(mean_curve))


def discriminants(aligned: Aligned, count: int) -> Array:
    """LDA: the `count` directions in which the states differ most, for the spread within each.

    Along them the frames of a state are uncorrelated, as diagonal Gaussians assume.
    """
    step = 1 + len(aligned.states) // LDA_FRAMES
    x, states = aligned.batch.frames[::step].astype(np.float64), aligned.states[::step]
    x -= x.mean(axis=0)
    counts = np.bincount(states)
    means = cell_sums(x, states, len(counts)) / np.maximum(counts, 1)[:, None]
    total, between = x.T @ x, (means.T * counts) @ means
    within = total - between + np.diag(1e-3 * np.diag(total) + 1e-6)
    return leading_directions(between, within / len(x), count)


def train(data: FrameTraining, config: Config) -> Trained[Model]:
    rng = np.random.default_rng(data.seed)
    aligned = Aligned.join([data.aligned, *(data.vary(rng) for _ in range(data.copies))])
    if not config.lda:
        return estimate(aligned, data.topology, config, rng)
    projection = discriminants(aligned, config.lda)
    projected = Aligned(
        aligned.batch.with_frames(aligned.batch.frames @ projection), aligned.states
    )
    trained = estimate(projected, data.topology, config, rng)
    return Trained(replace(trained.model, projection=projection), trained.diagnostics)
