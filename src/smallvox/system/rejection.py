"""How a system did, at the end of its training, on what it hadn't heard."""

from dataclasses import dataclass

import numpy as np

from smallvox.data.batch import Array

SEVERAL_VOICES = 3  # from so many, held-out takes say something about other people's


@dataclass(frozen=True)
class Rejection:
    """Margins above the default threshold. Any of them may be empty."""

    known: Array  # held-out takes
    near_misses: Array  # made of those takes; for voices, the other speakers
    bank_words: Array
    stray: Array  # whatever was answered in talk, sounds and the user's background
    minutes: Array  # of those
    voices: Array  # how many were named in the training data

    def false_a_minute(self, margin: float = 0.0) -> float:
        return float(np.sum(self.stray >= margin) / self.minutes)
