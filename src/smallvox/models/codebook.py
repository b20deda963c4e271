"""LBG codebooks: VQ, matrix quantisation (rank > 1) and separate MQ (several parts).

The score is minus the mean distortion.
"""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from smallvox.config import setting
from smallvox.data.batch import Array, Arrays, Batch, blocks, gather
from smallvox.errors import SmallvoxError
from smallvox.features.transform import stack
from smallvox.models.base import Training
from smallvox.models.kmeans import BLOCK_VALUES, distance_weights, lbg, with_ones

BY_LABEL = True
PART_FRAMES = 2048


@dataclass(frozen=True)
class Config:
    size: int = setting(32, 1, 65_536)
    rank: int = setting(1, 1, 100)
    splits: tuple[int, ...] = setting((), 1, 10_000)
    distortion: Literal["squared", "euclidean"] = "squared"
    iterations: int = setting(20, 1, 1000)
    tolerance: float = setting(0.004, 0, 1)


def parts_of(batch: Batch, config: Config) -> list[Batch]:
    """The batch's columns, divided at the splits."""
    parts = np.hsplit(batch.frames, list(config.splits))
    if not all(part.shape[1] for part in parts):
        raise SmallvoxError(f"splits must rise, and be below the {batch.dim} columns of a frame")
    return [Batch(part, batch.offsets) for part in parts]


def _train_label(batch: Batch, config: Config, seed: list[int]) -> Arrays:
    rng = np.random.default_rng(seed)
    arrays: Arrays = {}
    for number, part in enumerate(parts_of(batch, config)):
        runs = stack(part, config.rank).frames
        book = lbg(runs, config.size, config.iterations, config.tolerance, rng)
        arrays |= {f"codewords{number}": book, f"sizes{number}": np.array([len(book)])}
    sizes = [arrays[f"sizes{number}"] for number in range(len(config.splits) + 1)]
    return {**arrays, "sizes": np.min(sizes, axis=0)}


def train(data: Training, config: Config) -> Arrays:
    labels = enumerate(data.by_label())
    return gather(data.run([partial(_train_label, b, config, [data.seed, n]) for n, b in labels]))


def wanted_size(config: Config) -> int:
    return config.size


class Codebooks:
    """One codebook a label, for one part. Codewords are rows of `rank` frames."""

    def __init__(self, codewords: Array, sizes: Array, rank: int, squared: bool) -> None:
        self.rank, self.squared = rank, squared
        frames = codewords.reshape(len(codewords), rank, -1)
        self.origin = frames.mean(axis=(0, 1))
        frames = frames - self.origin
        # A sum of squares is one distance between whole runs; a sum of roots needs each frame's.
        pieces = frames.reshape(len(frames), 1, -1) if squared else frames
        weights = np.array([distance_weights(piece) for piece in pieces.swapaxes(0, 1)])
        self.books = np.split(weights, np.cumsum(sizes)[:-1], axis=1)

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


class Model:
    def __init__(self, config: Config, arrays: Arrays) -> None:
        self.config = config
        squared = config.distortion == "squared"
        self.parts = [
            Codebooks(arrays[f"codewords{n}"], arrays[f"sizes{n}"], config.rank, squared)
            for n in range(len(config.splits) + 1)
        ]
        self.scored = list(range(len(self.parts)))  # any subset needs no training

    def score(self, batch: Batch) -> Array:
        rows = []
        for some in batch.parts(PART_FRAMES):
            columns = parts_of(some, self.config)
            rows.append(-np.sum([self.parts[n].distortions(columns[n]) for n in self.scored], 0))
        return np.vstack(rows)
