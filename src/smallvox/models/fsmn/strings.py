"""An FSMN with an output at each step, for connected words. A word is a few units in a row."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from smallvox.data.batch import Array, Arrays, Batch, offsets_of, ranges
from smallvox.errors import SmallvoxError
from smallvox.models.base import Diagnostics, Trained
from smallvox.models.frames import Aligned, FrameTraining, Topology
from smallvox.models.fsmn.ctc import ctc_loss
from smallvox.models.fsmn.learning import (
    Config,
    Loss,
    Scaling,
    Step,
    cross_entropy,
    epoch_count,
    fit,
    mini_batches,
    network_inputs,
)
from smallvox.models.fsmn.network import ForwardPass, initial_weights
from smallvox.models.numerics import log_softmax

BLOCK_STEPS = 1024
CTC_UNITS = 2  # with two or more, a word said twice needs no blank between


@dataclass(frozen=True)
class Model:
    config: Config
    weights: Arrays
    scaling: Scaling
    topology: Topology
    unit_of_state: Array
    log_priors: Array  # of the units; dividing by them turns posteriors into likelihoods

    @property
    def state_log_priors(self) -> Array:
        return np.asarray(self.log_priors[self.unit_of_state])

    def frame_scores(self, batch: Batch) -> Array:
        inputs = network_inputs(batch, self.scaling, self.config)
        scores = np.empty((len(inputs.frames), len(self.log_priors)), np.float32)
        for group in inputs.by_length(BLOCK_STEPS):
            rows, valid = inputs.padded_rows(group)
            run = ForwardPass(self.config, self.weights, inputs.frames[rows], valid)
            scores[rows[valid]] = log_softmax(run.step_logits()[valid]) - self.log_priors
        steps = batch.spread(inputs.offsets[:-1]) + batch.positions // self.config.stack
        steps = np.minimum(steps, batch.spread(inputs.offsets[1:] - 1))
        return np.asarray(scores.take(self.unit_of_state, axis=1).take(steps, axis=0))


def _units(topology: Topology, states_a_unit: int) -> Array:
    """Each state's unit: a word's states are shared out evenly among its units."""
    counts, words = -(-topology.sizes // states_a_unit), topology.word_of_state
    within = ranges(np.zeros_like(counts), topology.sizes) * counts[words] // topology.sizes[words]
    return np.asarray(offsets_of(counts)[words] + within)


def _ctc_topology(words: int, config: Config) -> Topology:
    """A unit lasts one step of the network at least, and the blank stands for silence."""
    sizes = np.append(np.full(words, CTC_UNITS * config.stack), 1)
    return Topology(sizes, np.full(sizes.sum(), 0.5))


def _spellings(aligned: Aligned, topology: Topology) -> list[Array]:
    """Each utterance's words as CTC's symbols, with a blank around each word."""
    blank, (_, words, starts, _) = CTC_UNITS * topology.silence, aligned.words(topology)
    symbols = np.column_stack(
        [CTC_UNITS * words[:, None] + np.arange(CTC_UNITS), np.full(len(words), blank)]
    )
    utterances = np.split(symbols, np.searchsorted(starts, aligned.batch.offsets[1:-1]))
    return [np.append(blank, spelling) for spelling in utterances]


def _ctc_loss(
    spellings: list[Array], lengths: Array, pauses: Array, run: ForwardPass
) -> tuple[float, Arrays]:
    logits = run.step_logits()
    loss, dlogits = ctc_loss(logits, lengths, spellings, logits.shape[2] - 1, pauses)
    return loss, run.step_gradients(dlogits)


def _frame_loss(
    units: Array, valid: Array, smoothing: float, run: ForwardPass
) -> tuple[float, Arrays]:
    logits = run.step_logits()
    dlogits = np.zeros_like(logits)
    loss, dlogits[valid] = cross_entropy(logits[valid], units[valid], smoothing)
    return loss, run.step_gradients(dlogits)


def _epoch(
    data: FrameTraining, config: Config, scaling: Scaling, rng: np.random.Generator
) -> Iterator[Step]:
    varied = data.vary(rng)
    varied = Aligned(varied.batch.cut(config.chunk)[0], varied.states)
    inputs = network_inputs(varied.batch, scaling, config, rng)
    offsets = varied.batch.offsets  # a step's state is that of its middle frame
    middles = inputs.spread(offsets[:-1]) + inputs.positions * config.stack + config.stack // 2
    states = varied.states[np.minimum(middles, inputs.spread(offsets[1:] - 1))]
    if config.targets == "ctc":
        spellings = _spellings(varied, data.topology)
        pauses = data.topology.word_of_state[states] == data.topology.silence
    else:
        units = _units(data.topology, config.states_a_unit)[states]
    for group, progress in mini_batches(inputs, config.batch_size, rng):
        rows, valid = inputs.padded_rows(group)
        loss: Loss
        if config.targets == "ctc":
            loss = partial(
                _ctc_loss, [spellings[n] for n in group], inputs.lengths[group], pauses[rows]
            )
        else:
            loss = partial(_frame_loss, units[rows], valid, config.label_smoothing)
        yield Step(inputs.frames[rows], valid, loss, progress)


def train(data: FrameTraining, config: Config) -> Trained[Model]:
    rng = np.random.default_rng(data.seed)
    sample = data.vary(rng)
    if config.targets == "ctc":
        if data.fused:
            raise SmallvoxError(
                "CTC keeps its own time, so a fusion's fsmn needs `targets: states`"
            )
        topology = _ctc_topology(data.topology.silence, config)
        unit_of_state = _units(topology, config.stack)
        log_priors = np.zeros(unit_of_state[-1] + 1, np.float32)
    else:
        topology, unit_of_state = data.topology, _units(data.topology, config.states_a_unit)
        counts = 1 + np.bincount(unit_of_state[sample.states], minlength=unit_of_state[-1] + 1)
        log_priors = (config.prior_scale * np.log(counts / counts.sum())).astype(np.float32)

    scaling = Scaling.of(data.aligned.batch)
    epochs = epoch_count(sample.batch, config, data.is_probe)
    weights = initial_weights(config, sample.batch.dim * config.stack, len(log_priors), rng)
    del sample
    steps = partial(_epoch, data, config, scaling)
    weights, curve = fit(weights, config, epochs, steps, data.seed, data.checkpoint)
    model = Model(config, weights, scaling, topology, unit_of_state, log_priors)
    return Trained(model, Diagnostics(curve[None]))
