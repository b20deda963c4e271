"""Hypotheses set against the truth: errors, word error rate and confusions."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from smallvox.data.batch import Array
from smallvox.data.tables import natural
from smallvox.evaluation.statistics import wilson
from smallvox.search.edits import align

NOTHING = "(none)"
MAX_MATRIX = 30
Pair = tuple[str | None, str | None]


@dataclass(frozen=True)
class Confusions:
    counts: Counter[tuple[str, str]]  # of each truth and answer

    @cached_property
    def names(self) -> list[str]:
        return sorted({name for pair in self.counts for name in pair}, key=natural)

    @property
    def truths(self) -> list[str]:
        return sorted({truth for truth, _ in self.counts}, key=natural)

    @property
    def fits(self) -> bool:
        """On a page, as a matrix."""
        return len(self.names) <= MAX_MATRIX

    @property
    def worst(self) -> list[tuple[tuple[str, str], int]]:
        return [(pair, n) for pair, n in self.counts.most_common() if pair[0] != pair[1]][:12]


@dataclass(frozen=True)
class Outcome:
    references: list[str]
    hypotheses: list[str]
    words: bool = True  # a speaker's name is one token, even with a space in it
    several: bool = False  # an utterance holds any number of labels

    @cached_property
    def wrong(self) -> Array:
        return np.asarray(np.array(self.references, object) != np.array(self.hypotheses, object))

    @property
    def errors(self) -> int:
        return int(self.wrong.sum())

    def __len__(self) -> int:
        return len(self.references)

    @property
    def accuracy(self) -> float:
        return 1 - self.errors / len(self)

    @cached_property
    def interval(self) -> tuple[float, float]:
        return wilson(len(self) - self.errors, len(self))

    def _pairs(self, by_word: bool) -> Iterator[Pair]:
        for truth, answer in zip(self.references, self.hypotheses, strict=True):
            yield from align(truth.split(), answer.split()) if by_word else [(truth, answer)]

    def aligned(self) -> Iterator[tuple[str, str]]:
        """(truth, answer) for each label said or heard."""
        return (
            (truth or NOTHING, answer or NOTHING) for truth, answer in self._pairs(self.several)
        )

    @property
    def confusions(self) -> Confusions:
        return Confusions(Counter(self.aligned()))

    @cached_property
    def edits(self) -> tuple[int, int, int, int]:
        """Words said, insertions, deletions and substitutions."""
        pairs = Counter(self._pairs(self.words)).items()
        return (
            sum(n for (truth, _), n in pairs if truth is not None),
            sum(n for (truth, _), n in pairs if truth is None),
            sum(n for (_, answer), n in pairs if answer is None),
            sum(n for (a, b), n in pairs if a is not None and b is not None and a != b),
        )

    @property
    def word_error_rate(self) -> float:
        return sum(self.edits[1:]) / max(1, self.edits[0])

    @property
    def string_error_rate(self) -> float:
        return self.errors / len(self)

    def wer(self) -> str:
        """What Kaldi's compute-wer prints."""
        said, inserted, deleted, changed = self.edits
        return (
            f"%WER {100 * self.word_error_rate:.2f} [ {inserted + deleted + changed} / {said}, "
            f"{inserted} ins, {deleted} del, {changed} sub ]\n"
            f"%SER {100 * self.errors / len(self):.2f} [ {self.errors} / {len(self)} ]\n"
            f"Scored {len(self)} sentences, 0 not present in hyp.\n"
        )

    def errors_by_word(self) -> dict[str, tuple[int, int, int]]:
        """For each word: times said, times missed or changed, and times inserted."""
        said, missed, inserted = Counter[str](), Counter[str](), Counter[str]()
        for truth, answer in self._pairs(by_word=True):
            if truth is not None:
                said[truth] += 1
                missed[truth] += truth != answer
            elif answer is not None:
                inserted[answer] += 1
        words = sorted(said.keys() | inserted.keys(), key=natural)
        return {word: (said[word], missed[word], inserted[word]) for word in words}

    def errors_by(self, groups: Sequence[str]) -> dict[str, tuple[int, int]]:
        """Errors and utterances in each group."""
        totals = Counter(groups)
        errors = Counter(groups[index] for index in np.flatnonzero(self.wrong).tolist())
        return {name: (errors[name], totals[name]) for name in sorted(totals, key=natural)}
