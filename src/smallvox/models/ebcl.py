"""Energy-based competitive learning: a codebook that finds its own size.

docs/methods.md gives the formulas, and says which of them are reconstructed.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from smallvox.config import setting
from smallvox.data.batch import Array, Batch, blocks
from smallvox.models import codebook
from smallvox.models.base import Diagnostics, Family, Trained, Training
from smallvox.models.kmeans import BLOCK_VALUES, cell_sums, squared_distances

SAMPLE = 2000  # frames that stand for all of them wherever pairs are compared
DRAWS = 64  # frames that compete for the same prototypes before these move
HALVING_EPOCHS = 4  # after so many, the learning rate is half its first


@dataclass(frozen=True)
class Config:
    width: float = setting(0.25, 0.05, 10)
    energy_power: float = setting(1.0, 0.01, 10)
    radius: float = setting(0.75, 0.01, 10)
    share: float = setting(0.9, 0, 1)
    min_cluster: float = setting(0.01, 0, 1)
    start: Literal["search", "random"] = "search"
    balance: float = setting(0.1, 0, 1)
    rate: Literal["energy", "constant"] = "energy"
    max_epochs: int = setting(30, 0, 1000)
    tolerance: float = setting(0.002, 0, 1)
    distortion: Literal["squared", "euclidean"] = "euclidean"
    size_allowance: float = setting(0.0, 0, 1)


def mean_distance(squared: Array) -> float:
    return float(np.sqrt(squared).sum() / max(1, len(squared) * (len(squared) - 1)))


def sample_energy(x: Array, sample: Array, width: float) -> Array:
    """Each frame shares one unit among the others by weight; a frame's energy is what it gets.

    So the middle of a small or sparse cluster is as rich as that of a large, tight one.
    """
    others = x[sample]
    scale = (width * mean_distance(squared_distances(others, others))) ** 2 or 1.0
    place = np.full(len(x), -1)
    place[sample] = np.arange(len(sample))

    def weights(rows: Array) -> Array:
        h: Array = np.exp(-np.minimum(squared_distances(x[rows], others) / scale, 60))
        own = np.flatnonzero(place[rows] >= 0)
        h[own, place[rows][own]] = 0
        return h

    given = 1 / (weights(sample).sum(axis=1) + 1)  # with its own weight, a lone frame gives little
    everyone = np.arange(len(x))
    energy = np.concatenate([weights(everyone[r]) @ given for r in blocks(len(x), 256)])
    return np.asarray(energy / (energy.max() or 1.0))


def search_clusters(core: Array, radius: float, share: float) -> list[Array]:
    """Breadth-first clusters of core points, which come richest first.

    A point joins only if it neighbours `share` of the cluster so far. With a share of 0 these
    are the connected components.
    """
    squared = squared_distances(core, core)
    near = squared <= (radius * mean_distance(squared)) ** 2
    free, clusters = np.ones(len(core), bool), []
    while free.any():
        seed = int(free.argmax())
        members, links, seen = [seed], near[seed].astype(int), ~free
        seen[seed] = True
        for member in members:  # the list grows as we go: it is the queue
            found = np.flatnonzero(near[member] & ~seen)
            seen[found] = True
            for point in found[np.argsort(squared[member, found], kind="stable")].tolist():
                if links[point] >= share * len(members):
                    members.append(point)
                    links += near[point]
        free[members] = False
        clusters.append(np.array(members))
    return clusters


def first_prototypes(x: Array, energy: Array, config: Config) -> Array:
    core = x[np.argsort(-energy, kind="stable")[: (len(x) + 1) // 2]]
    clusters = search_clusters(core, config.radius, config.share)
    least = min(config.min_cluster * len(core), max(map(len, clusters)))
    return np.array([core[members].mean(axis=0) for members in clusters if len(members) >= least])


def prototype_energy(wins: Array, errors: Array) -> Array:
    """Wins over mean distance, so that a larger, tighter cluster has more. The mean is one."""
    typical = errors.sum() / wins.sum() or 1.0
    energy: Array = (wins + 1) / np.sqrt((errors + typical) / (wins + 1))
    return np.asarray(energy / energy.mean())


def nearest(x: Array, prototypes: Array) -> tuple[Array, Array]:
    """Each frame's nearest prototype, and the squared distance to it."""
    cells, errors = np.empty(len(x), np.int64), np.empty(len(x))
    for rows in blocks(len(x), BLOCK_VALUES // len(prototypes)):
        squared = squared_distances(x[rows], prototypes)
        cells[rows], errors[rows] = squared.argmin(axis=1), squared.min(axis=1)
    return cells, errors


def compete(
    x: Array, energy: Array, prototypes: Array, config: Config, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The prototypes after competitive learning, and the squared error after each epoch."""
    count = len(prototypes)
    rates = energy / 10 if config.rate == "energy" else np.full(len(x), energy.mean() / 10)
    cells, distances = nearest(x, prototypes)
    wins = np.bincount(cells, minlength=count).astype(float)
    errors = np.bincount(cells, distances, count).astype(float)
    curve = [np.average(distances, weights=rates + 1e-12)]
    for epoch in range(config.max_epochs):
        order = rng.permutation(len(x))
        for rows in blocks(len(x), DRAWS):
            drawn, rate = x[order[rows]], rates[order[rows]] / (1 + epoch / HALVING_EPOCHS)
            squared = squared_distances(drawn, prototypes)
            winners = (squared * prototype_energy(wins, errors) ** config.balance).argmin(axis=1)
            # Moving to each frame in turn, averaged over the orders that they could come in.
            pull = np.bincount(winners, rate, count)[:, None] + 1e-12
            left = np.exp(np.bincount(winners, np.log1p(-rate), count))[:, None]
            target = cell_sums(drawn * rate[:, None], winners, count) / pull
            prototypes = left * prototypes + (1 - left) * target
            fade = 1 - len(drawn) / len(x)  # about one epoch is remembered
            wins = fade * wins + np.bincount(winners, minlength=count)
            errors = fade * errors + np.bincount(
                winners, squared[np.arange(len(drawn)), winners], count
            )
        curve.append(np.average(nearest(x, prototypes)[1], weights=rates + 1e-12))
        if abs(curve[-2] - curve[-1]) <= config.tolerance * curve[-1]:
            break
    return prototypes, np.pad(curve, (0, config.max_epochs + 1 - len(curve)), "edge")


@dataclass(frozen=True)
class Model:
    config: Config
    book: codebook.Book

    @cached_property
    def _as_vq(self) -> codebook.Model:
        return codebook.Model(codebook.Config(distortion=self.config.distortion), (self.book,))

    def score(self, batch: Batch) -> Array:
        """A larger codebook is nearer to any frame, so its distortion counts for more."""
        sizes = self.book.sizes / self.book.sizes.mean()
        return np.asarray(self._as_vq.score(batch) * sizes**self.config.size_allowance)


def train_label(batch: Batch, config: Config, seed: list[int]) -> Trained[Model]:
    rng, frames = np.random.default_rng(seed), batch.frames
    origin = frames.mean(axis=0)
    x = frames - origin
    sample = rng.permutation(len(x))[:SAMPLE]
    energy = sample_energy(x, sample, config.width) ** config.energy_power
    prototypes = first_prototypes(x[sample], energy[sample], config)
    if config.start == "random":
        prototypes = x[sample[: len(prototypes)]]
    prototypes, curve = compete(x, energy, prototypes, config, rng)
    book = codebook.Book((prototypes + origin).astype(np.float32), np.array([len(prototypes)]))
    return Trained(Model(config, book), Diagnostics(curve[None], book.sizes))


def train(data: Training, config: Config) -> Trained[Model]:
    return data.train_each_label(Model, config, train_label)


FAMILY = Family(Config, train, Model, "squared error a frame")
