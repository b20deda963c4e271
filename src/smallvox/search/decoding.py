"""Scoring and searching a batch, a group of utterances at a time, so that memory stays bounded."""

from collections.abc import Iterator, Sequence

import numpy as np

from smallvox import limits
from smallvox.data.batch import Array, Batch
from smallvox.errors import SmallvoxError
from smallvox.models.frames import FrameScorer, Topology
from smallvox.search.viterbi import Search
from smallvox.search.word_graph import WordGraph, one_word

GROUP_CELLS = 1 << 22  # frames x states that are searched at once


def _states_a_frame(graph: WordGraph, topology: Topology) -> int:
    """The search's states, or the model's if those are more."""
    chains = {(arc.target, arc.word) for arc in graph.arcs}
    searched = topology.sizes[[word for _, word in chains]].sum() + graph.node_count
    return max(int(searched), topology.state_count)


def search_groups(batch: Batch, topology: Topology, graphs: Sequence[WordGraph]) -> list[Array]:
    """The numbers of the utterances that are searched together. Each utterance has a graph."""
    if not len(batch):
        return []
    width = _states_a_frame(max(graphs, key=lambda graph: len(graph.arcs)), topology)
    if batch.lengths.max() * width > limits.SEARCH_CELLS:
        raise SmallvoxError(
            f"{batch.lengths.max()} frames are too many to search through {width} states; cut the "
            "longest utterance into segments, or use a smaller grammar"
        )
    return list(batch.by_length(GROUP_CELLS // width))


def scored_groups(
    batch: Batch, model: FrameScorer, graphs: Sequence[WordGraph]
) -> Iterator[tuple[Array, Batch]]:
    """The numbers of some utterances, and their frame scores."""
    for group in search_groups(batch, model.topology, graphs):
        some = batch.take(group)
        yield group, Batch(model.frame_scores(some), some.offsets)


def searches(
    batch: Batch, model: FrameScorer, graphs: Sequence[WordGraph], penalty: float = 0.0
) -> Iterator[tuple[Array, Search]]:
    for group, scores in scored_groups(batch, model, graphs):
        yield group, Search(scores, [graphs[n] for n in group], model.topology, penalty)


def word_scores(scores: Batch, topology: Topology) -> Array:
    """stretches x (words, then silence): the score a frame, were each stretch that one word.

    A word too long for the stretch scores as the worst of those that fit.
    """
    graph, totals = one_word(topology.silence), np.empty((len(scores), topology.silence + 1))
    for group in scores.by_length(GROUP_CELLS // topology.state_count):
        totals[group] = Search(scores.take(group), [graph] * len(group), topology).final_scores()
    worst = totals.min(axis=1, keepdims=True, where=np.isfinite(totals), initial=np.inf)
    return np.asarray(np.maximum(totals, worst) / scores.lengths[:, None])
