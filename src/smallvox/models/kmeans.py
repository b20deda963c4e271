"""Nearest codewords, k-means and the LBG algorithm."""

import numpy as np

from smallvox.data.batch import Array, blocks

BLOCK_VALUES = 1 << 17


def with_ones(x: Array) -> Array:
    """x with a column of ones, so that one product also adds each row's constant."""
    out = np.ones((len(x), x.shape[1] + 1), np.float32)
    out[:, :-1] = x
    return out


def distance_weights(centres: Array) -> Array:
    """W such that with_ones(x) @ W.T + |x|^2 is the squared distance to each centre."""
    return np.column_stack([-2 * centres, np.vecdot(centres, centres)]).astype(np.float32)


def squared_distances(x: Array, centres: Array) -> Array:
    distances: Array = with_ones(x) @ distance_weights(centres).T + np.vecdot(x, x)[:, None]
    return np.maximum(distances, 0, out=distances)


def cell_sums(x: Array, cells: Array, count: int) -> Array:
    """The sum of the rows of x in each cell."""
    dim = x.shape[1]
    flat = (cells[:, None] * dim + np.arange(dim)).ravel()
    return np.bincount(flat, x.ravel(), count * dim).reshape(count, dim).astype(np.float64)


class Cells:
    """Points, and the nearest centre of each. Points are centred for single precision's sake."""

    def __init__(self, points: Array) -> None:
        self.origin = points.mean(axis=0, dtype=np.float64)
        self.extended = with_ones(points - self.origin.astype(np.float32))
        self.x = self.extended[:, :-1]
        self.norms = np.vecdot(self.x, self.x)
        self.cells = np.zeros(len(points), np.int64)
        self.errors = self.norms.copy()
        self.centres: Array = np.zeros((1, points.shape[1]))

    def assign(self) -> None:
        weights = np.ascontiguousarray(distance_weights(self.centres).T)
        for rows in blocks(len(self.x), BLOCK_VALUES // max(len(self.centres), 32)):
            partial = self.extended[rows] @ weights
            self.cells[rows] = best = partial.argmin(axis=1)
            self.errors[rows] = partial[np.arange(len(best)), best]
        self.errors += self.norms
        np.maximum(self.errors, 0, out=self.errors)

    def refine(self, iterations: int, tolerance: float) -> float:
        """Lloyd's iterations, until distortion falls by less than `tolerance` of itself."""
        self.assign()
        totals = cell_sums(self.extended, self.cells, len(self.centres))  # last column: counts
        distortion = float(self.errors.mean())
        for _ in range(iterations):
            empty = totals[:, -1] < 0.5
            self.centres = totals[:, :-1] / np.maximum(totals[:, -1:], 1)
            if empty.any():  # an empty cell moves to the point that is coded worst
                self.centres[empty] = self.x[np.argsort(-self.errors)[: empty.sum()]]
            before = self.cells.copy()
            self.assign()
            moved = np.flatnonzero(before != self.cells)
            points = self.extended[moved]
            totals += cell_sums(points, self.cells[moved], len(totals))
            totals -= cell_sums(points, before[moved], len(totals))
            previous, distortion = distortion, float(self.errors.mean())
            if previous - distortion <= tolerance * distortion and totals[:, -1].min() > 0.5:
                break
        # Cells can stay empty only when points repeat; those centres go.
        used = totals[:, -1] > 0.5
        self.centres, self.cells = self.centres[used], (np.cumsum(used) - 1)[self.cells]
        return distortion

    def split(self, count: int, rng: np.random.Generator) -> None:
        """Split the `count` cells of most distortion, each along its own widest direction."""
        size = len(self.centres)
        residual = self.x - self.centres.astype(np.float32)[self.cells]
        axis = rng.standard_normal(self.centres.shape)
        for _ in range(2):  # power iteration, all cells at once
            side = np.sign(np.vecdot(residual, axis.astype(np.float32)[self.cells]))
            axis = cell_sums(residual * side[:, None], self.cells, size)
        axis /= np.bincount(self.cells, minlength=size)[:, None]
        worst = np.argsort(-np.bincount(self.cells, self.errors, size), kind="stable")[:count]
        self.centres = np.vstack([self.centres, self.centres[worst] + axis[worst]])
        self.centres[worst] -= axis[worst]


def kmeans(
    points: Array, size: int, iterations: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """At most `size` centres from a start at random points, and each point's cell."""
    cells = Cells(points)
    cells.centres = cells.x[rng.choice(len(points), min(size, len(points)), replace=False)]
    cells.refine(iterations, 1e-3)
    return cells.centres + cells.origin, cells.cells


def lbg(
    points: Array, size: int, iterations: int, tolerance: float, rng: np.random.Generator
) -> tuple[Array, float]:
    """A codebook grown by splitting, and its mean squared error. It has no empty cell."""
    cells = Cells(points)
    size, distortion = min(size, len(points)), float(cells.errors.mean())
    while (before := len(cells.centres)) < size:
        # Growing by half lets the worst cells split twice before the best split once.
        count = min(size - before, (before + 1) // 2)
        cells.split(count, rng)
        last = before + count == size
        distortion = cells.refine(iterations if last else min(iterations, 2), tolerance)
        if len(cells.centres) <= before:
            break
    return (cells.centres + cells.origin).astype(np.float32), distortion
