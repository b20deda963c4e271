"""One Gaussian mixture a label. The score is the mean log-likelihood of the frames."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal

import numpy as np

from smallvox.config import setting
from smallvox.data.batch import Array, Batch, blocks
from smallvox.errors import SmallvoxError
from smallvox.models.base import Diagnostics, Family, Trained, Training
from smallvox.models.gaussians import Densities, Estimator, Mixture, end_to_end, variance_floor
from smallvox.models.kmeans import kmeans

POOL_FRAMES = 100_000  # a sample of this size stands for all labels' frames
GROUP_SIZE = 1024  # components in one product; more would fall out of the cache


@dataclass(frozen=True)
class Config:
    components: int = setting(32, 1, 4096)
    covariance: Literal["diagonal", "full"] = "diagonal"
    start: Literal["per-label", "pooled", "adapted"] = "per-label"
    kmeans_iterations: int = setting(10, 0, 1000)
    iterations: int = setting(20, 1, 1000)
    variance_floor: float = setting(0.05, 1e-6, 1)
    min_frames: int = setting(20, 1, 100_000)
    relevance: float = setting(8.0, 0.01, 10_000)


@dataclass(frozen=True)
class Model:
    config: Config
    mixtures: Mixture  # the labels', end to end
    prior: Mixture | None = None  # that they were adapted from,
    frames: Array | None = None  # each on this many frames

    @cached_property
    def _groups(self) -> list[Densities]:
        step = max(1, GROUP_SIZE // self.config.components) * self.config.components
        return [Densities(self.mixtures[rows]) for rows in blocks(len(self.mixtures.weights), step)]

    def score(self, batch: Batch) -> Array:
        size = self.config.components
        frame_scores = (group.mixtures(batch.frames, group.count // size) for group in self._groups)
        return np.hstack([batch.mean(scores.T.astype(np.float64)) for scores in frame_scores])

    def enrolled(self, data: Training, old_labels: Array) -> Model:
        """A known label's means count as the frames that they were adapted on."""
        if self.prior is None or self.frames is None:
            raise SmallvoxError(
                "this gmm can't enrol, as it wasn't adapted: for words, `pretrained` and `dtw` "
                "can. Or add the recordings to the corpus and train again"
            )
        size, prior = self.config.components, self.prior
        frames = np.zeros(max(data.label_count, old_labels.max() + 1))
        frames[old_labels], mixtures = self.frames, [prior] * len(frames)
        for label, rows in zip(old_labels, blocks(len(self.mixtures.weights), size), strict=True):
            mixtures[label] = self.mixtures[rows][: len(prior.weights)]
        for label in np.unique(data.labels):
            x = data.batch.take(data.labels == label).frames
            relevance = self.config.relevance + frames[label] * prior.weights[:, None]
            estimator = Estimator(x, prior.full, np.zeros(x.shape[1]))
            mixtures[label], _ = estimator.adapt(mixtures[label], relevance, 1)
            frames[label] += len(x)
        return Model(self.config, end_to_end(mixtures, size), prior, frames)


def _start(x: Array, config: Config, floor: Array, seed: list[int]) -> tuple[Estimator, Mixture]:
    size = max(1, min(config.components, len(x) // config.min_frames))
    _, cells = kmeans(x, size, config.kmeans_iterations, np.random.default_rng(seed))
    estimator = Estimator(x, config.covariance == "full", floor)
    return estimator, estimator.from_cells(cells)


def _train_label(
    floor: Array, shared: Mixture | None, batch: Batch, config: Config, seed: list[int]
) -> Trained[Model]:
    x = batch.frames
    too_few = config.start == "pooled" and len(x) < config.components * config.min_frames
    if shared is None or too_few:
        estimator, mixture = _start(x, config, floor, seed)
    else:
        estimator, mixture = Estimator(x, shared.full, floor), shared
    if config.start == "adapted":
        mixture, curve = estimator.adapt(mixture, config.relevance, 1)
    else:
        mixture, curve = estimator.fit(mixture, config.iterations)
    diagnostics = Diagnostics(curve[None], np.array([len(mixture.weights)]))
    return Trained(Model(config, mixture.padded(config.components)), diagnostics)


def train(data: Training, config: Config) -> Trained[Model]:
    frames = data.batch.frames
    floor = variance_floor(frames, config.variance_floor)
    shared, background_curve = None, None
    if config.start != "per-label":
        pool = frames[:: -(-len(frames) // POOL_FRAMES)]
        estimator, shared = _start(pool, config, floor, [data.seed])
        if config.start == "adapted":
            shared, background_curve = estimator.fit(shared, config.iterations)
    trained = data.train_each_label(Model, config, partial(_train_label, floor, shared))
    if background_curve is None:
        return trained
    model = replace(
        trained.model, prior=shared, frames=np.bincount(data.labels, data.batch.lengths)
    )
    return Trained(model, Diagnostics(background_curve[None], trained.diagnostics.sizes))


FAMILY = Family(Config, train, Model, "log-likelihood a frame", lambda config: config.components)
