"""The fewest edits that turn one string of words into another."""

from collections.abc import Sequence

import numpy as np


def align[Word](
    truth: Sequence[Word], answer: Sequence[Word]
) -> list[tuple[Word | None, Word | None]]:
    """The fewest edits, with None for the missing side. Ties break as in Kaldi's compute-wer."""
    if list(truth) == list(answer) or len(truth) == len(answer) == 1:
        return list(zip(truth, answer, strict=True))
    steps, words = np.arange(len(truth) + 1), np.array(truth, object)
    cost = np.tile(steps.astype(np.int32), (len(answer) + 1, 1))
    for i, word in enumerate(answer, 1):
        cost[i] = cost[i - 1] + 1
        cost[i, 1:] = np.minimum(cost[i, 1:], cost[i - 1, :-1] + (words != word))
        cost[i] = np.minimum.accumulate(cost[i] - steps) + steps  # runs of deletions
    pairs: list[tuple[Word | None, Word | None]] = []
    i, j = len(answer), len(truth)
    while i or j:
        insert = cost[i - 1, j] + 1 if i else np.inf
        delete = cost[i, j - 1] + 1 if j else np.inf
        if i and j and cost[i - 1, j - 1] + (truth[j - 1] != answer[i - 1]) < min(insert, delete):
            pairs.append((truth[j := j - 1], answer[i := i - 1]))
        elif delete < insert:
            pairs.append((truth[j := j - 1], None))
        else:
            pairs.append((None, answer[i := i - 1]))
    return pairs[::-1]


def count_edits[Word](truth: Sequence[Word], answer: Sequence[Word]) -> int:
    return sum(said != heard for said, heard in align(truth, answer))
