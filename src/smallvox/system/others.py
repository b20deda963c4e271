"""What a model must reject: the bank's words, talk and sounds, and the user's background."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from smallvox.data.batch import Array, Batch
from smallvox.system.corpus import Corpus

WORDS, TALK, SOUNDS, BACKGROUND = "words", "talk", "sounds", "background"
PIECE_FRAMES, MOST_REPEATS = 100, 20


class Use(IntEnum):
    """A third of each kind goes to each, so that no figure comes from what the model has heard."""

    TRAINING = 0
    THRESHOLD = 1
    REPORT = 2


@dataclass(frozen=True)
class Others:
    corpus: Corpus  # stretches between pauses; a label is the kind of one
    uses: Array
    seconds: Array  # of the recording that each stands for

    def take(self, which: Array) -> Others:
        return Others(self.corpus.take(which), self.uses[which], self.seconds[which])

    def to_learn_from(self) -> Batch:
        """In short pieces. A little background is repeated, to count beside the bank."""
        training = np.flatnonzero(self.uses == Use.TRAINING)
        own = training[self.of_kind(BACKGROUND)[training]]
        repeats = min(MOST_REPEATS, len(training) // (3 * len(own))) if len(own) else 0
        batch = self.corpus.batch.take(np.append(training, np.tile(own, repeats)))
        pieces, _ = self.corpus.front_end.audible(batch).speech_only().cut(PIECE_FRAMES)
        return pieces.take(pieces.lengths > 0)

    def of_kind(self, *kinds: str) -> Array:
        return np.isin(self.corpus.labels, kinds)
