"""Nearest codewords, k-means and the LBG algorithm."""

from copy import copy

import numpy as np

from smallvox.data.batch import Array, Batch, blocks, offsets_of

BLOCK_VALUES = 1 << 17
OVERSHOOT = 0.9  # a centre goes this much further than its cell's mean: fewer steps, better cells
POINTS_A_CELL = 24  # are enough while a codebook is still growing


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
    return distances.clip(0, np.inf, out=distances)


def cell_sums(x: Array, cells: Array, count: int) -> Array:
    """The sum of the rows of x in each cell."""
    if count * len(x) < BLOCK_VALUES * 8 and count <= 64:  # then a product is quicker
        return np.asarray((cells == np.arange(count)[:, None]).astype(x.dtype) @ x, np.float64)
    sizes = np.bincount(cells, minlength=count)
    by_cell = Batch(
        x.take(np.argsort(cells.astype(np.uint16), kind="stable"), 0), offsets_of(sizes)
    )
    return by_cell.reduce(by_cell.frames).astype(np.float64)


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

    def first(self, count: int) -> Cells:
        """A view of the first points alone."""
        some = copy(self)
        for name in ("extended", "x", "norms", "cells", "errors"):
            setattr(some, name, getattr(self, name)[:count])
        return some

    def assign(self) -> None:
        weights = np.ascontiguousarray(distance_weights(self.centres).T)
        for rows in blocks(len(self.x), BLOCK_VALUES // max(len(self.centres), 32)):
            partial = self.extended[rows] @ weights
            self.cells[rows] = best = partial.argmin(axis=1)
            self.errors[rows] = partial[np.arange(len(best)), best]
        self.errors += self.norms
        np.maximum(self.errors, 0, out=self.errors)

    def refine(self, iterations: int, tolerance: float) -> None:
        """Lloyd's iterations, until distortion falls by less than `tolerance` of itself."""
        self.assign()
        totals = cell_sums(self.extended, self.cells, len(self.centres))  # last column: counts
        distortion = float(self.errors.mean())
        for _ in range(iterations):
            empty = totals[:, -1] < 0.5
            means = totals[:, :-1] / np.maximum(totals[:, -1:], 1)
            self.centres = means + OVERSHOOT * (means - self.centres) * (totals[:, -1:] > 3)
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
        self.centres = totals[used, :-1] / totals[used, -1:]
        self.cells = (np.cumsum(used) - 1)[self.cells]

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

    def merge(self, size: int) -> None:
        """Join cells until `size` are left. By Ward, joining a and b adds the distortion

        |centre(a) - centre(b)|^2 / (1 / count(a) + 1 / count(b))
        """
        counts = np.bincount(self.cells).astype(np.float32)
        while (surplus := len(counts) - size) > 0:
            numbers = np.arange(len(counts))
            partners, costs = np.empty_like(numbers), np.empty(len(counts))
            for rows in blocks(len(counts), BLOCK_VALUES // len(counts)):
                added = squared_distances(self.centres[rows], self.centres)
                added /= 1 / counts[rows, None] + 1 / counts
                np.fill_diagonal(added[:, rows], np.inf)
                partners[rows], costs[rows] = added.argmin(axis=1), added.min(axis=1)
            # The cheapest first, and half of the surplus at a time, since a join changes the costs.
            joined, gone = np.zeros((2, len(counts)), bool)
            for a in np.argsort(costs)[: surplus + 1]:
                if not (joined[a] or joined[b := partners[a]]) and gone.sum() < surplus:
                    counts[a] += counts[b]
                    self.centres[a] += (self.centres[b] - self.centres[a]) * counts[b] / counts[a]
                    joined[[a, b]] = gone[b] = True
            self.centres, counts = self.centres[~gone], counts[~gone]


def kmeans(
    points: Array, size: int, iterations: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """At most `size` centres from a start at random points, and each point's cell."""
    cells = Cells(points)
    cells.centres = cells.x[rng.choice(len(points), min(size, len(points)), replace=False)]
    cells.refine(iterations, 1e-3)
    return cells.centres + cells.origin, cells.cells


def lbg(
    points: Array,
    size: int,
    iterations: int,
    tolerance: float,
    rng: np.random.Generator,
    surplus: float = 0.0,
) -> Array:
    """A codebook grown by splitting. It has no empty cell.

    With a `surplus` it first grows larger by that share, and the cheapest cells merge again.
    """
    everything = Cells(points[rng.permutation(len(points))])
    largest, centres, least = min(int(size * (1 + surplus)), len(points)), everything.centres, 2000
    while (before := len(centres)) < largest:
        # Growing by half lets the worst cells split twice before the best split once.
        goal = min(largest, before + (before + 1) // 2)
        count = len(points) if goal == largest else max(least, POINTS_A_CELL * goal)
        cells = everything.first(count)
        cells.centres = centres
        cells.refine(0, 0)
        cells.split(goal - len(cells.centres), rng)
        cells.refine(iterations if goal == largest <= size else 1, tolerance)
        centres = cells.centres
        if len(centres) <= before:
            if len(cells.x) == len(points):
                break
            least = len(points)  # the sample has run out of different points
    if len(centres) > size:
        cells.merge(size)
        cells.refine(iterations, tolerance)
        centres = cells.centres
    return np.asarray(centres + everything.origin, np.float32)
