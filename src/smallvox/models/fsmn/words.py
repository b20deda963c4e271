"""An FSMN that pools its last layer over time. The score is the label's log-probability."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from smallvox.data.batch import Array, Arrays, Batch
from smallvox.features.non_words import non_words
from smallvox.models.base import Diagnostics, Trained, Training
from smallvox.models.fsmn.learning import (
    Config,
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

BLOCK_FRAMES = 1024
MOST_OTHERS = 300  # an epoch: with more it would hear the same bank again, at a large cost
LEAST_DOUBT = 1e-4  # keeps the odds of a certain label finite
LOUD, STEEPNESS = 0.35, 20.0  # of the way from the quietest step to the loudest
LEAST_RANGE = 0.01


def importance(x: Array, config: Config) -> Array | float:
    """Of each step of x (time x utterances x inputs) in the mean. Its first column is the level.

    A soft step up, and not a cut, so that rounding can't change which frames count.
    """
    if config.pooling == "all":
        return 1.0
    levels = x[:, :, :: x.shape[2] // config.stack].min(axis=2)  # a click is shorter than a step
    heights = (levels - levels.min(axis=0)) / (np.ptp(levels, axis=0) + LEAST_RANGE)
    return np.asarray(1 / (1 + np.exp(-STEEPNESS * (heights - LOUD))))


@dataclass(frozen=True)
class Model:
    config: Config
    weights: Arrays
    scaling: Scaling

    def score(self, batch: Batch) -> Array:
        batch = network_inputs(batch, self.scaling, self.config)
        scores = np.empty((len(batch), len(self.weights["out_bias"])))
        for group in batch.by_length(BLOCK_FRAMES):
            rows, valid = batch.padded_rows(group)
            run = ForwardPass(self.config, self.weights, x := batch.frames[rows], valid)
            scores[group] = log_softmax(run.logits(importance(x, self.config)))
        return scores[:, :-1] if self.config.has_spare_output else scores

    def log_odds(self, scores: Array) -> Array:
        return np.asarray(scores - np.log(np.maximum(-np.expm1(scores), LEAST_DOUBT)))


def _loss(x: Array, labels: Array, config: Config, run: ForwardPass) -> tuple[float, Arrays]:
    logits = run.logits(importance(x, config))
    loss, dlogits = cross_entropy(logits, labels, config.label_smoothing)
    return loss, run.gradients(dlogits)


def labelled_batches(
    data: Training, config: Config, scaling: Scaling, rng: np.random.Generator
) -> Iterator[tuple[Array, Array, Array, float]]:
    """For one epoch: each mini-batch's inputs, their validity, its labels and its progress."""
    batch, source = (data.vary(rng) if data.vary else data.batch).cut(config.chunk)
    labels = data.labels[source]
    parts = [batch]
    if count := round(config.non_words * len(labels)):
        parts.append(non_words(batch, labels, count, rng))
    if data.others and (count := min(round(config.others * len(labels)), MOST_OTHERS)):
        parts.append(data.others(count, rng))
    batch = Batch.join(parts)
    labels = np.append(labels, np.full(len(batch) - len(labels), data.label_count))
    batch = network_inputs(batch, scaling, config, rng)
    for group, progress in mini_batches(batch, config.batch_size, rng):
        rows, valid = batch.padded_rows(group)
        yield batch.frames[rows], valid, labels[group], progress


def train(data: Training, config: Config) -> Trained[Model]:
    scaling, outputs = Scaling.of(data.batch), data.label_count + config.has_spare_output
    rng = np.random.default_rng(data.seed)
    weights = initial_weights(config, data.batch.dim * config.stack, outputs, rng)

    def steps(rng: np.random.Generator) -> Iterator[Step]:
        for x, valid, labels, progress in labelled_batches(data, config, scaling, rng):
            yield Step(x, valid, partial(_loss, x, labels, config), progress)

    epochs = epoch_count(data.batch, config, data.is_probe)
    weights, curve = fit(weights, config, epochs, steps, data.seed, data.checkpoint)
    return Trained(Model(config, weights, scaling), Diagnostics(curve[None]))
