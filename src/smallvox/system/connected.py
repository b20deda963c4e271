"""A trained system for connected words: its members' frame scores are added, and then searched."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from smallvox import limits
from smallvox.data.batch import Array, Batch
from smallvox.errors import SmallvoxError
from smallvox.features.frontend import FrontEnd
from smallvox.models.frames import FrameScorer, Posterior, Topology
from smallvox.models.numerics import log_softmax
from smallvox.search import word_graph
from smallvox.search.decoding import searches, word_scores
from smallvox.search.viterbi import Paths
from smallvox.search.word_graph import WordGraph
from smallvox.system.member import Fusion

PART_SECONDS = 2.0  # over less, one blurred word of a good string looks like other speech


class TimedWord(NamedTuple):
    word: int
    start: float  # seconds
    end: float
    confidence: float
    scores: Array  # of every word over the same frames


class Transcript(NamedTuple):
    words: list[TimedWord]
    margin: float  # above the threshold for <unk>
    is_speech: bool


@dataclass(frozen=True)
class ConnectedSystem(Fusion[FrameScorer]):
    grammar: str = ""  # in JSGF; without one, any words may follow each other

    @property
    def topology(self) -> Topology:
        return self.members[0].model.topology

    def frame_scores(self, batch: Batch) -> Array:
        total = np.zeros((len(batch.frames), self.topology.state_count), np.float32)
        for member, weight in zip(self.members, self.calibration.weights, strict=True):
            scores = member.model.frame_scores(inputs := member.inputs(batch))
            if not isinstance(
                member.model, Posterior
            ):  # the search doesn't mind, and `_fit` needs it
                scores -= scores.max(axis=1, keepdims=True)
            total += weight * (scores[inputs.rows_at(batch)] if member.config.encoded else scores)
        return total

    @cached_property
    def graph(self) -> WordGraph:
        if not self.grammar:
            return word_graph.word_loop(len(self.labels))
        from smallvox.search.jsgf import compile_grammar

        return compile_grammar(self.grammar, "the model's grammar", self.labels)

    def transcribe(
        self, batch: Batch, graphs: Sequence[WordGraph] | None = None
    ) -> list[Transcript]:
        """An utterance has no words if it has no speech, or too little for any sentence."""
        is_speech, evidence = self.is_speech(batch), np.full(len(batch), -np.inf)
        batch = self.front_end.searchable(batch.timed(), self.config.uses_endpoints)
        found: list[list[TimedWord]] = [[] for _ in range(len(batch))]
        heard = np.flatnonzero(batch.lengths)
        batch = batch.take(heard)
        graphs = [graphs[n] if graphs else self.graph for n in heard.tolist()]
        seconds = np.asarray(batch.times) * self.front_end.source.shift
        for group, search in searches(batch, self, graphs, self.calibration.word_penalty):
            paths, starts = search.best_paths(), seconds[batch.rows(group)]
            spans, evidence[heard[group]] = paths.words, self._fit(search.batch, paths)
            ends = starts + self.front_end.source.shift
            scores = word_scores(search.batch.spans(spans.starts, spans.ends), self.topology)
            confidences = np.exp(log_softmax(self.calibration.inverse_temperature * scores))
            for n, (utterance, word, first, stop) in enumerate(zip(*spans, strict=True)):
                times = round(float(starts[first]), 4), round(float(ends[stop - 1]), 4)
                timed = TimedWord(int(word), *times, float(confidences[n, word]), scores[n, :-1])
                found[heard[group[utterance]]].append(timed)
        margins = np.where(np.isfinite(evidence), self.calibration.margins(evidence), -np.inf)
        if self.front_end.encoder:  # on cepstra, the filter errs too often to overrule the search
            margins[~is_speech] = -np.inf
        return list(map(Transcript, found, margins.tolist(), is_speech.tolist(), strict=True))

    def _fit(self, scores: Batch, paths: Paths) -> Array:
        """Each path's score a frame, in the stretch where that is worst.

        Any speech has a best path. Only the model's own words keep to it without being forced.
        """
        fit = scores.frames[np.arange(len(paths.states)), paths.states]
        for member, weight in zip(self.members, self.calibration.weights, strict=True):
            if isinstance(member.model, Posterior):
                fit += weight * member.model.state_log_priors[paths.states]
        worst = scores.weakest(fit, round(PART_SECONDS / self.front_end.source.shift))
        return np.where(np.isfinite(paths.scores), worst, -np.inf)

    def margins(self, batch: Batch) -> Array:
        return np.array([transcript.margin for transcript in self.transcribe(batch)])


def checked_grammar(path: Path, labels: Sequence[str]) -> str:
    """The file's text. It is compiled now, so that an error names the file."""
    from smallvox.search.jsgf import compile_grammar, read_grammar

    compile_grammar(grammar := read_grammar(path), str(path), labels)
    return grammar


def with_grammar(system: Fusion[object], path: Path) -> ConnectedSystem:
    if not isinstance(system, ConnectedSystem):
        raise SmallvoxError("--grammar needs a model that was trained with --task connected")
    return replace(system, grammar=checked_grammar(path, system.labels))


def check_duration(seconds: float, name: str) -> None:
    if seconds > limits.STRING_SECONDS:
        raise SmallvoxError(
            f"{name}: longer than the limit of {limits.STRING_SECONDS // 60} minutes for one "
            "string; cut it into segments, or recognise it with --split"
        )


def check_durations(batch: Batch, front_end: FrontEnd, names: Sequence[str]) -> None:
    check_duration(batch.lengths.max() * front_end.source.shift, names[int(batch.lengths.argmax())])
