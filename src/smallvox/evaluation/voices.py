"""Figures for voices: the equal error rate, and how much the room gives away."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from smallvox.data.batch import Array, blocks
from smallvox.features.frontend import FrontEnd, Group
from smallvox.features.sources import level

QUIETEST = 0.1  # of an utterance's frames stand for its room
MOST_ROOMS = 2000  # of the training utterances are compared with


class ErrorCurve(NamedTuple):
    """A trial is one recording against one voice. The shares are for each threshold in turn."""

    false_acceptances: Array
    false_rejections: Array

    @classmethod
    def of(cls, scores: Array, is_target: Array) -> ErrorCurve:
        targets, others = np.sort(scores[is_target]), np.sort(scores[~is_target])
        thresholds = np.append(np.unique(scores), np.inf)
        accepted = 1 - np.searchsorted(others, thresholds) / len(others)
        return cls(accepted, np.searchsorted(targets, thresholds) / len(targets))

    @property
    def equal_error_rate(self) -> float:
        """Where the two cross, between the thresholds on each side."""
        gaps = self.false_rejections - self.false_acceptances
        return float(np.interp(0, gaps, self.false_rejections))


def rooms(groups: Iterable[Group], front_end: FrontEnd, count: int) -> Array:
    """A row an utterance: the mean of its quietest frames."""
    found = np.zeros((count, front_end.source.width), np.float32)
    for utterances, batch in groups:
        for utterance, frames in zip(utterances, front_end.audible(batch), strict=True):
            if len(frames):
                quiet = np.argsort(level(frames, front_end.source))
                found[utterance] = frames[quiet[: 1 + int(QUIETEST * len(frames))]].mean(axis=0)
    return found


def named_by_room(train: Array, names: Array, test: Array) -> Array:
    """For each test utterance, who spoke in the training utterance with the nearest room."""
    some = slice(None, None, 1 + len(train) // MOST_ROOMS)
    spread = train.std(axis=0) + 1e-6
    known, test = train[some] / spread, test / spread
    nearest = [
        (np.vecdot(known, known) - 2 * test[rows] @ known.T).argmin(axis=1)
        for rows in blocks(len(test), 1024)
    ]
    return np.asarray(names[some][np.concatenate(nearest)])
