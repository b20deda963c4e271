"""One Gaussian mixture a label. The score is the mean log-likelihood of the frames."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from smallvox.config import setting
from smallvox.data.batch import Array, Arrays, Batch, gather
from smallvox.models.base import Training
from smallvox.models.gaussians import Densities, Estimator, Mixture, variance_floor
from smallvox.models.kmeans import kmeans

CURVE = "log-likelihood a frame"
BY_LABEL = True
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


def _start(x: Array, config: Config, floor: Array, seed: list[int]) -> tuple[Estimator, Mixture]:
    estimator = Estimator(x, config.covariance == "full", floor)
    size = max(1, min(config.components, len(x) // config.min_frames))
    _, cells = kmeans(x, size, config.kmeans_iterations, np.random.default_rng(seed))
    return estimator, estimator.from_cells(cells)


def _train_label(
    x: Array, config: Config, floor: Array, shared: Mixture | None, seed: list[int]
) -> Arrays:
    if shared is None or (
        config.start == "pooled" and len(x) < config.components * config.min_frames
    ):
        estimator, mixture = _start(x, config, floor, seed)
    else:
        estimator, mixture = Estimator(x, shared.full, floor), shared
    if config.start == "adapted":
        mixture, curve = estimator.adapt(mixture, config.relevance, 1)
    else:
        mixture, curve = estimator.fit(mixture, config.iterations)
    sizes = np.array([len(mixture.weights)])
    return {**mixture.arrays(config.components), "sizes": sizes, "curve": curve[None]}


def train(data: Training, config: Config) -> Arrays:
    frames = data.batch.frames
    floor = variance_floor(frames, config.variance_floor)
    shared, background_curve = None, None
    if config.start != "per-label":
        pool = frames[:: -(-len(frames) // POOL_FRAMES)]
        estimator, shared = _start(pool, config, floor, [data.seed])
        if config.start == "adapted":
            shared, background_curve = estimator.fit(shared, config.iterations)
    jobs = [
        partial(_train_label, part.frames, config, floor, shared, [data.seed, label])
        for label, part in enumerate(data.by_label())
    ]
    arrays = gather(data.run(jobs))
    if background_curve is not None:
        arrays["curve"] = background_curve[None]
    return arrays


def wanted_size(config: Config) -> int:
    return config.components


class Model:
    def __init__(self, config: Config, arrays: Arrays) -> None:
        step = max(1, GROUP_SIZE // config.components) * config.components
        everything = Mixture.of(arrays)
        self.size = config.components
        self.groups = [
            Densities(Mixture(*(array[at : at + step] for array in vars(everything).values())))
            for at in range(0, len(everything.weights), step)
        ]

    def score(self, batch: Batch) -> Array:
        columns = [
            batch.mean(group.mixtures(batch.frames, group.count // self.size).T.astype(np.float64))
            for group in self.groups
        ]
        return np.hstack(columns)
