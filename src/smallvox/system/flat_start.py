"""Finding each frame's state from transcripts alone, by Viterbi training of a small HMM."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from smallvox.data.batch import Array, Arrays, Batch, gather, ranges
from smallvox.features.sources import FeatureSource, level
from smallvox.features.transform import TransformConfig, transform
from smallvox.models.base import Run, run_here
from smallvox.models.frames import Aligned, Topology
from smallvox.models.hmm import strings, words
from smallvox.progress import progress
from smallvox.search import word_graph
from smallvox.search.decoding import search_groups
from smallvox.search.viterbi import Search
from smallvox.search.word_graph import WordGraph

FEATURES = TransformConfig(endpoints=False)
FIRST_STATES = 6  # a word, until its length is known
STATES = (3, 60)  # the least and the most that a word may then have
ROUGH_PASSES, FINE_PASSES = 6, (1, 1, 1, 2, 2)  # the latter are Gaussians a state
QUIET = 0.25  # of the way from an utterance's quietest frame to its loudest: silence, at first


def _topology(sizes: Array, states: Array | None = None) -> Topology:
    """With an alignment, each state's self-loop probability is counted from it."""
    if states is None:
        return Topology(sizes, np.full(sizes.sum(), 0.7))
    frames = np.bincount(states, minlength=sizes.sum())
    visits = np.bincount(states[np.diff(states, prepend=-1) != 0], minlength=sizes.sum())
    return Topology(sizes, np.clip(1 - (visits + 1) / (frames + 3), 0.3, 0.95))


def _equal_shares(batch: Batch, transcripts: Sequence[Array], topology: Topology) -> Array:
    """The flat start: quiet frames are silence, and the others are shared out among the states.

    `batch` has each frame's level.
    """
    levels = batch.frames
    low, high = batch.reduce(levels, np.minimum), batch.reduce(levels, np.maximum)
    loud = levels >= batch.spread(low + QUIET * (high - low))
    said, speech = np.concatenate(transcripts), batch.keep(loud)
    chains = ranges(topology.first_states[said], topology.sizes[said])
    sizes = np.array([topology.sizes[transcript].sum() for transcript in transcripts])
    within = speech.positions * speech.spread(sizes) // speech.spread(speech.lengths)
    states = np.full(len(levels), topology.state_count - 1)
    states[loud] = chains[speech.spread(np.cumsum(sizes) - sizes) + within]
    return states


def _resized(aligned: Aligned, old: Topology, frames_a_state: float) -> tuple[Topology, Array]:
    """Each word gets states to suit its length, and its frames are shared out among them."""
    _, said, starts, _ = aligned.spans(old)
    spans = Batch(aligned.states, np.append(starts, len(aligned.states)))
    lengths = [
        np.median(spans.lengths[said == word]) if word in said else 0 for word in range(old.silence)
    ]
    sizes = np.append(np.clip(np.rint(np.divide(lengths, frames_a_state)), *STATES), 1).astype(int)
    within = spans.positions * spans.spread(sizes[said]) // spans.spread(spans.lengths)
    states = spans.spread(_topology(sizes).first_states[said]) + within
    return _topology(sizes, states), states


def _best_states(aligned: Aligned, graphs: Sequence[WordGraph], model: strings.Model) -> Arrays:
    """An utterance that is too short for its words keeps its old states."""
    scores = aligned.batch.with_frames(model.frame_scores(aligned.batch))
    paths = Search(scores, graphs, model.topology).best_paths()
    found = scores.spread(np.isfinite(paths.scores))
    return {"states": np.where(found, paths.states, aligned.states)}


def _realign(
    aligned: Aligned, graphs: Sequence[WordGraph], model: strings.Model, run: Run
) -> Array:
    groups = search_groups(aligned.batch, model.topology, graphs)
    jobs = [
        partial(_best_states, aligned.take(group), [graphs[n] for n in group], model)
        for group in groups
    ]
    run = run if len(jobs) > 1 else run_here  # a small set isn't worth a wait in a queue
    states = np.empty_like(aligned.states)
    states[aligned.batch.rows(np.concatenate(groups))] = gather(run(jobs))["states"]
    return states


def flat_start(
    batch: Batch,
    transcripts: Sequence[Array],
    source: FeatureSource,
    frames_a_state: float,
    seed: int,
    run: Run = run_here,
) -> tuple[Topology, Array]:
    """The words' states, and each frame's. Transcripts are word numbers; no utterance is empty."""
    inputs, rng = transform(batch, FEATURES, source), np.random.default_rng(seed)
    word_count = max(int(transcript.max(initial=0)) for transcript in transcripts) + 1
    topology = _topology(np.append(np.full(word_count, FIRST_STATES), 1))
    states = _equal_shares(inputs.with_frames(level(inputs.frames, source)), transcripts, topology)
    graphs = [word_graph.transcript(transcript.tolist()) for transcript in transcripts]
    passes = (1,) * ROUGH_PASSES + FINE_PASSES
    for number, components in enumerate(progress(passes, len(passes), "aligning")):
        if number == ROUGH_PASSES:
            topology, states = _resized(Aligned(inputs, states), topology, frames_a_state)
        config = words.Config(components=components, iterations=2, variance_floor=0.2)
        model = strings.estimate(Aligned(inputs, states), topology, config, rng).model
        states = _realign(Aligned(inputs, states), graphs, model, run)
        topology = _topology(topology.sizes, states)
    return topology, states
