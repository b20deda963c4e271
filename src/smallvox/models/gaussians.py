"""Mixtures of Gaussians: densities, EM and MAP adaptation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from smallvox.data.batch import Array, blocks

BLOCK_VALUES = 1 << 17
WHITENED_FRAMES = 256  # at a time: with AVX-512, OpenBLAS is quicker on a product this small
IMPOSSIBLE = -1e30  # the log weight of an unused component; -inf would give NaN in products
NEGLIGIBLE = -50.0  # exp() of less is a denormal number, and those are very slow


@dataclass(frozen=True)
class Mixture:
    """weights: K. means: K x D. covariances: K x D (diagonal) or K x D x D (full)."""

    weights: Array
    means: Array
    covariances: Array

    @property
    def full(self) -> bool:
        return self.covariances.ndim == 3

    def padded(self, size: int) -> Mixture:
        """With components of no weight up to `size`, so that mixtures can be laid end to end."""
        rows = np.minimum(np.arange(size), len(self.weights) - 1)
        weights = np.pad(self.weights, (0, size - len(self.weights)))
        return Mixture(weights, self.means[rows], self.covariances[rows])

    def __getitem__(self, rows: slice | Array) -> Mixture:
        return Mixture(self.weights[rows], self.means[rows], self.covariances[rows])


def end_to_end(mixtures: Sequence[Mixture], size: int) -> Mixture:
    """The components of several mixtures, `size` for each."""
    padded = [mixture.padded(size) for mixture in mixtures]
    return Mixture(
        np.concatenate([mixture.weights for mixture in padded]),
        np.concatenate([mixture.means for mixture in padded]),
        np.concatenate([mixture.covariances for mixture in padded]),
    )


def expand(x: Array, origin: Array, full: bool) -> Array:
    """The terms that densities and statistics are linear in: [x, 1], and x^2 if diagonal."""
    dim = x.shape[1]
    terms = np.empty((len(x), (1 if full else 2) * dim + 1), np.float32)
    centred = np.subtract(x, origin.astype(np.float32), out=terms[:, -1 - dim : -1])
    if not full:
        np.square(centred, out=terms[:, :dim])
    terms[:, -1] = 1
    return terms


class Densities:
    """Many Gaussians as one matrix product, about an origin near the data."""

    def __init__(self, mixture: Mixture, origin: Array | None = None) -> None:
        self.full = mixture.full
        self.count, dim = mixture.means.shape
        self.origin = np.average(mixture.means, 0, mixture.weights) if origin is None else origin
        means = mixture.means - self.origin
        constant = np.full(self.count, IMPOSSIBLE)
        np.log(mixture.weights, out=constant, where=mixture.weights > 0)
        constant -= dim / 2 * np.log(2 * np.pi)
        if self.full:
            whiten = np.linalg.inv(np.linalg.cholesky(mixture.covariances))
            constant += np.log(np.diagonal(whiten, axis1=1, axis2=2)).sum(axis=1)
            matrix = np.concatenate([whiten, -whiten @ means[:, :, None]], axis=2) * np.sqrt(0.5)
            self.constant = constant.astype(np.float32)[:, None]
        else:
            precision = 1 / mixture.covariances
            constant += 0.5 * (np.log(precision) - means**2 * precision).sum(axis=1)
            matrix = np.column_stack([-0.5 * precision, means * precision, constant])
        self.matrix = matrix.astype(np.float32)
        outputs = matrix.size // matrix.shape[-1]
        self.block = max(1024 if self.full else 128, BLOCK_VALUES // max(outputs, matrix.shape[-1]))

    def __call__(self, terms: Array) -> Array:
        """log(weight x density), components x frames."""
        if not self.full:
            return np.asarray(self.matrix @ terms.T)
        distances = np.empty((self.count, len(terms)), np.float32)
        for rows in blocks(len(terms), WHITENED_FRAMES):
            white = self.matrix @ terms[rows].T.copy()  # components x dimensions x frames
            np.einsum("kdn,kdn->kn", white, white, out=distances[:, rows])
        return self.constant - distances

    def mixtures(self, x: Array, count: int) -> Array:
        """The log-likelihoods, count x frames, of `count` mixtures laid end to end."""
        out = np.empty((count, len(x)), np.float32)
        for rows in blocks(len(x), self.block):
            joint = self(expand(x[rows], self.origin, self.full))
            out[:, rows] = _exponentiate(joint.reshape(count, -1, joint.shape[1]))[0]
        return out


def _exponentiate(joint: Array) -> tuple[Array, Array]:
    """Log-sum-exp over components (axis -2). `joint` becomes the terms of the returned sum."""
    top = joint.max(axis=-2)
    joint -= top[..., None, :]
    np.exp(joint.clip(NEGLIGIBLE, 0, out=joint), out=joint)
    total = np.ones(joint.shape[-2], joint.dtype) @ joint
    return top + np.log(total), total


def _moments(terms: Array, responsibilities: Array, full: bool) -> Array:
    """Each component's weighted sum of the terms, or of their outer products."""
    if not full:
        return np.asarray(responsibilities @ terms)
    moments = []
    for responsibility in responsibilities:
        rows = np.flatnonzero(responsibility > 1e-5)  # most frames are nothing to most components
        weighted = terms.take(rows, axis=0)
        weighted *= np.sqrt(responsibility.take(rows))[:, None]
        moments.append(weighted.T @ weighted)
    return np.array(moments)


def _at_least_identity(matrices: Array) -> Array:
    """Symmetric matrices with every eigenvalue below one raised to one."""
    try:
        np.linalg.cholesky(matrices - np.eye(matrices.shape[-1]))  # a quick proof that none is
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(matrices)
        matrices = (vectors * np.maximum(values, 1)[:, None]) @ vectors.mT
    return matrices


class Estimator:
    """EM on one set of frames. `floor` is the least variance in each dimension."""

    def __init__(self, x: Array, full: bool, floor: Array) -> None:
        self.full, self.floor = full, floor
        self.origin = x.mean(axis=0, dtype=np.float64).astype(np.float32)
        self.terms = expand(x, self.origin, full)

    def from_cells(self, cells: Array) -> Mixture:
        """One Gaussian for the frames of each cell."""
        numbers = np.arange(cells.max() + 1)[:, None]
        moments: Array = np.zeros(())
        for rows in blocks(len(cells), 1024):
            responsibilities = (cells[rows] == numbers).astype(np.float32)
            moments = moments + _moments(self.terms[rows], responsibilities, self.full)
        return self.maximise(moments)

    def expect(self, mixture: Mixture) -> tuple[Array, float]:
        """The E-step: each component's moments, and the log-likelihood a frame.

        responsibility(k, t) = w(k) N(x(t); mean(k), covariance(k)) / the sum of that over k
        moments(k) = the sum over t of responsibility(k, t) [x(t)^2, x(t), 1]
        """
        densities = Densities(mixture, self.origin)
        moments: Array = np.zeros(())
        likelihood = 0.0
        for rows in blocks(len(self.terms), densities.block):
            responsibilities = densities(self.terms[rows])
            frames, total = _exponentiate(responsibilities)
            responsibilities *= 1 / total
            moments = moments + _moments(self.terms[rows], responsibilities, self.full)
            likelihood += frames.sum(dtype=np.float64)
        return moments, float(likelihood / len(self.terms))

    def maximise(self, moments: Array) -> Mixture:
        """The likeliest mixture that respects the floor. Components without frames go."""
        counts = moments[:, -1, -1] if self.full else moments[:, -1]
        moments, counts = moments[counts > 1e-4], counts[counts > 1e-4]
        if self.full:
            moments = moments / counts[:, None, None]
            means = moments[:, -1, :-1]
            scale = np.sqrt(np.outer(self.floor, self.floor))
            scatter = (moments[:, :-1, :-1] - means[:, :, None] * means[:, None]) / scale
            covariances = _at_least_identity(scatter) * scale
        else:
            squares, means = np.hsplit(moments[:, :-1] / counts[:, None], 2)
            covariances = np.maximum(squares - means**2, self.floor)
        return Mixture(counts / counts.sum(), means + self.origin, covariances)

    def fit(self, mixture: Mixture, iterations: int) -> tuple[Mixture, Array]:
        """The mixture after EM, and the log-likelihood a frame that each iteration began with."""
        curve = np.zeros(iterations)
        for iteration in range(iterations):
            moments, curve[iteration] = self.expect(mixture)
            mixture = self.maximise(moments)
        return mixture, curve

    def adapt(
        self, prior: Mixture, relevance: float | Array, iterations: int
    ) -> tuple[Mixture, Array]:
        """MAP adaptation of the means: each counts its prior as `relevance` frames."""
        mixture, curve, dim = prior, np.zeros(iterations), len(self.origin)
        for iteration in range(iterations):
            moments, curve[iteration] = self.expect(mixture)
            linear = moments[:, -1] if self.full else moments[:, dim:]
            total = linear[:, :-1] + relevance * (prior.means - self.origin)
            means = total / (linear[:, -1:] + relevance) + self.origin
            mixture = Mixture(prior.weights, means, prior.covariances)
        return mixture, curve


def variance_floor(x: Array, share: float) -> Array:
    """A share of the data's own variance, so that the floor suits any scale."""
    variance = x[:: max(1, len(x) // 20_000)].var(axis=0, dtype=np.float64)
    floor: Array = share * np.maximum(variance, 1e-6 * variance.mean() or 1.0)
    return floor
