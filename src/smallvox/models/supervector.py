"""A voice as one long vector: how its frames lie about each Gaussian of a shared mixture.

    v(k) = sqrt(w(k)) sum(r(k, t) (x(t) - mean(k)) / sigma(k)) / (sum(r(k, t)) + relevance)

That is averaged over short pieces. The directions in which one voice's pieces differ are then
shrunk, and the score is the cosine. With one Gaussian, v is the standardised mean frame.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from smallvox.config import setting
from smallvox.data.batch import Array, Batch, blocks
from smallvox.models.base import Family, Trained, Training
from smallvox.models.gaussians import Densities, Estimator, Mixture, expand, variance_floor
from smallvox.models.kmeans import cell_sums, kmeans, with_ones
from smallvox.models.numerics import log_softmax, unit_length

POOL_VALUES = 4_000_000  # of the frames that the mixture is trained on
ITERATIONS = 5
MOST_PIECES = 6000  # show how a voice varies
AT_ONCE = 256  # pieces


@dataclass(frozen=True)
class Config:
    components: int = setting(128, 1, 1024)
    inverse_temperature: float = setting(0.5, 0.01, 1)
    relevance: float = setting(2.0, 0.01, 1000)
    piece: int = setting(50, 1, 100_000)
    directions: int = setting(100, 1, 4096)
    ridge: float = setting(1.0, 0.001, 1000)


def piece_vectors(pieces: Batch, mixture: Mixture, config: Config) -> Array:
    densities = Densities(mixture)
    counts = np.empty((len(pieces), densities.count, 1), np.float32)
    sums = np.empty((len(pieces), densities.count, pieces.dim), np.float32)
    for row, x in enumerate(pieces):
        log_p = log_softmax(
            config.inverse_temperature * densities(expand(x, densities.origin, False)).T
        )
        responsibilities = np.exp(np.maximum(log_p, -30))
        counts[row, :, 0], sums[row] = responsibilities.sum(axis=0), responsibilities.T @ x
    sums -= counts * mixture.means.astype(np.float32)
    sums *= np.sqrt(mixture.weights[:, None] / mixture.covariances, dtype=np.float32)
    return np.asarray((sums / (counts + config.relevance)).reshape(len(pieces), -1))


def _totals(batch: Batch, rows: Array, mixture: Mixture, config: Config) -> Array:
    """For each row, the sum of its utterances' pieces' vectors, and then how many those are."""
    pieces, source = batch.cut(config.piece)
    totals = np.zeros((rows.max() + 1, mixture.means.size + 1), np.float32)
    for some in blocks(len(pieces), AT_ONCE):
        vectors = piece_vectors(pieces.between(some.start, some.stop), mixture, config)
        present, own = np.unique(rows[source[some]], return_inverse=True)
        totals[present] += cell_sums(with_ones(vectors), own, len(present))
    return totals


@dataclass(frozen=True)
class Model:
    config: Config
    mixture: Mixture
    totals: Array  # a row a label
    centre: Array
    nuisance: Array  # orthogonal rows; the square of one's length is the share that is taken out

    @cached_property
    def _nuisance(self) -> Array:
        return self.nuisance.astype(np.float32)

    def _comparable(self, totals: Array) -> Array:
        vectors = totals[:, :-1] / totals[:, -1:] - self.centre
        return unit_length(vectors - vectors @ self._nuisance.T @ self._nuisance)

    @cached_property
    def _voices(self) -> Array:
        return self._comparable(self.totals)

    def score(self, batch: Batch) -> Array:
        totals = _totals(batch, np.arange(len(batch)), self.mixture, self.config)
        return np.asarray(self._comparable(totals) @ self._voices.T)

    def enrolled(self, data: Training, old_labels: Array) -> Model:
        totals = _totals(data.batch, data.labels, self.mixture, self.config)
        totals = np.pad(totals, ((0, max(0, old_labels.max() + 1 - len(totals))), (0, 0)))
        totals[old_labels] += self.totals
        return replace(self, totals=totals)


def nuisance_directions(deviations: Array, config: Config, rng: np.random.Generator) -> Array:
    """Their widest directions, scaled to leave each as wide as the last. By a randomised SVD."""
    count = min(config.directions, *deviations.shape)
    basis = deviations.T @ rng.standard_normal((len(deviations), count), np.float32)
    for _ in range(2):
        basis = np.linalg.qr(deviations.T @ (deviations @ basis))[0]
    _, widths, rotation = np.linalg.svd(deviations @ basis, full_matrices=False)
    widths = np.sqrt(widths**2 + config.ridge * np.sum(deviations**2) / len(basis) + 1e-12)
    return np.asarray(rotation @ basis.T * np.sqrt(1 - widths[-1] / widths)[:, None])


def train(data: Training, config: Config) -> Trained[Model]:
    rng, pool = np.random.default_rng(data.seed), data.batch.frames
    pool = pool[:: 1 + pool.size // POOL_VALUES]
    estimator = Estimator(pool, False, variance_floor(pool, 0.05))
    size = max(1, min(config.components, len(pool) // 50))
    mixture, _ = estimator.fit(estimator.from_cells(kmeans(pool, size, 4, rng)[1]), ITERATIONS)

    totals = _totals(data.batch, data.labels, mixture, config)
    voices, (pieces, source) = totals[:, :-1] / totals[:, -1:], data.batch.cut(config.piece)
    chosen = rng.permutation(len(pieces))[:MOST_PIECES]
    deviations = piece_vectors(pieces.take(chosen), mixture, config)
    deviations -= voices[data.labels[source[chosen]]]
    nuisance = nuisance_directions(deviations, config, rng).astype(np.float16)
    return Trained(Model(config, mixture, totals, voices.mean(axis=0), nuisance))


FAMILY = Family(Config, train, Model)
