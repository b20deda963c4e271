"""LBG codebooks: VQ, matrix quantisation (rank > 1) and separate MQ (several parts).

The score is minus the mean distortion.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from smallvox.config import setting
from smallvox.data.batch import Array, Batch, blocks
from smallvox.errors import SmallvoxError
from smallvox.features.transform import stack
from smallvox.models.base import Diagnostics, Family, Trained, Training
from smallvox.models.kmeans import BLOCK_VALUES, distance_weights, lbg, with_ones

PART_FRAMES = 2048


@dataclass(frozen=True)
class Config:
    size: int = setting(32, 1, 65_536)
    rank: int = setting(1, 1, 100)
    splits: tuple[int, ...] = setting((), 1, 10_000)
    distortion: Literal["squared", "euclidean"] = "squared"
    iterations: int = setting(20, 1, 1000)
    tolerance: float = setting(0.004, 0, 1)
    surplus: float = setting(0.0, 0, 3)


def parts_of(batch: Batch, config: Config) -> list[Batch]:
    """The batch's columns, divided at the splits."""
    parts = np.hsplit(batch.frames, list(config.splits))
    if not all(part.shape[1] for part in parts):
        raise SmallvoxError(f"splits must rise, and be below the {batch.dim} columns of a frame")
    return [Batch(part, batch.offsets) for part in parts]


@dataclass(frozen=True)
class Book:
    """The labels' codebooks, end to end. A codeword is a row of `rank` frames."""

    codewords: Array
    sizes: Array


class Quantiser:
    """Finds the nearest codewords of one part, for every label."""

    def __init__(self, book: Book, rank: int, squared: bool) -> None:
        self.rank, self.squared = rank, squared
        frames = book.codewords.reshape(len(book.codewords), rank, -1)
        self.origin = frames.mean(axis=(0, 1))
        frames = frames - self.origin
        # A sum of squares is one distance between whole runs; a sum of roots needs each frame's.
        pieces = frames.reshape(len(frames), 1, -1) if squared else frames
        weights = np.array([distance_weights(piece) for piece in pieces.swapaxes(0, 1)])
        self.books = np.split(weights, np.cumsum(book.sizes)[:-1], axis=1)

    def distortions(self, batch: Batch) -> Array:
        """utterances x labels: the mean, over runs of frames, of the nearest codeword's."""
        runs = stack(batch.with_frames(batch.frames - self.origin), self.rank)
        pieces = np.hsplit(runs.frames, 1 if self.squared else self.rank)
        terms = [with_ones(piece) for piece in pieces]
        norms = [np.vecdot(piece, piece) for piece in pieces]
        least = np.empty((len(self.books), len(runs.frames)), np.float32)
        for label, book in enumerate(self.books):
            for rows in blocks(len(runs.frames), max(256, BLOCK_VALUES // book.shape[1])):
                if self.squared:
                    total = book[0] @ terms[0][rows].T
                else:
                    total = sum(
                        np.sqrt(np.maximum(weights @ term[rows].T + norm[rows], 0))
                        for weights, term, norm in zip(book, terms, norms, strict=True)
                    )
                total.min(axis=0, out=least[label, rows])
        if self.squared:
            least += norms[0]
        return runs.mean(least.T.astype(np.float64))


@dataclass(frozen=True)
class Model:
    config: Config
    books: tuple[Book, ...]  # one a part
    left_out: frozenset[int] = frozenset()

    @cached_property
    def _quantisers(self) -> dict[int, Quantiser]:
        squared = self.config.distortion == "squared"
        used = (pair for pair in enumerate(self.books) if pair[0] not in self.left_out)
        return {part: Quantiser(book, self.config.rank, squared) for part, book in used}

    def score(self, batch: Batch) -> Array:
        rows = []
        for some in batch.parts(PART_FRAMES):
            columns = parts_of(some, self.config)
            distortions = [each.distortions(columns[n]) for n, each in self._quantisers.items()]
            rows.append(-np.sum(distortions, axis=0))
        return np.vstack(rows)

    def only(self, parts: Sequence[int]) -> Model:
        if max(parts) > len(self.books):
            raise SmallvoxError(f"--parts: this model has only {len(self.books)}")
        left_out = frozenset(range(len(self.books))) - {part - 1 for part in parts}
        return replace(self, left_out=left_out)


def _train_label(batch: Batch, config: Config, seed: list[int]) -> Trained[Model]:
    rng, books = np.random.default_rng(seed), []
    for part in parts_of(batch, config):
        runs = stack(part, config.rank).frames
        codewords = lbg(runs, config.size, config.iterations, config.tolerance, rng, config.surplus)
        books.append(Book(codewords, np.array([len(codewords)])))
    smallest = np.min([book.sizes for book in books], axis=0)
    return Trained(Model(config, tuple(books)), Diagnostics(sizes=smallest))


def train(data: Training, config: Config) -> Trained[Model]:
    return data.train_each_label(Model, config, _train_label)


FAMILY = Family(Config, train, Model, wanted_size=lambda config: config.size)
