"""Training a network by mini-batches, whatever its outputs stand for."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from smallvox.config import setting
from smallvox.data.batch import Array, Arrays, Batch, blocks
from smallvox.errors import SmallvoxError
from smallvox.features.transform import stack
from smallvox.models.base import Checkpoint
from smallvox.models.fsmn.network import ForwardPass, Shape
from smallvox.models.fsmn.optimizer import Optimizer
from smallvox.models.numerics import log_softmax

SORTED_BATCHES = 8  # this many mini-batches are sorted by length together, to pad less
WARM_UP = 0.1  # of the training
Loss = Callable[[ForwardPass], tuple[float, Arrays]]  # and the gradients of the weights


@dataclass(frozen=True)
class Config(Shape):
    stack: int = setting(3, 1, 20)
    pooling: Literal["all", "loud"] = "all"
    chunk: int = setting(300, 1, 100_000)
    epochs: int = setting(30, 1, 10_000)
    min_updates: int = setting(400, 0, 10_000_000)
    max_epochs: int = setting(10_000, 1, 10_000)
    held_out_epochs: float = setting(1.0, 0.01, 1)
    batch_size: int = setting(32, 1, 4096)
    optimizer: Literal["adam", "muon"] = "muon"
    learning_rate: float = setting(0.01, 1e-6, 1)
    weight_decay: float = setting(0.2, 0, 1)
    label_smoothing: float = setting(0.1, 0, 0.9)
    input_noise: float = setting(0.0, 0, 10)
    non_words: float = setting(0.0, 0, 1)
    others: float = setting(0.0, 0, 10)
    targets: Literal["ctc", "states"] = "states"
    states_a_unit: int = setting(3, 1, 100)
    prior_scale: float = setting(0.5, 0, 1)

    @property
    def has_spare_output(self) -> bool:
        """For whatever is none of the labels."""
        return bool(self.non_words or self.others)


class Step(NamedTuple):
    inputs: Array  # time x utterances x columns
    valid: Array
    loss: Loss
    progress: float  # the share of its epoch that is done


def cross_entropy(logits: Array, labels: Array, smoothing: float) -> tuple[float, Array]:
    """The mean loss, and its gradient with respect to the logits."""
    target = np.full_like(logits, smoothing / logits.shape[1])
    target[np.arange(len(labels)), labels] += 1 - smoothing
    log_p = log_softmax(logits)
    return float(-(target * log_p).sum() / len(labels)), (np.exp(log_p) - target) / len(labels)


@dataclass(frozen=True)
class Scaling:
    """Brings each input column to zero mean and unit variance."""

    mean: Array
    scale: Array

    @classmethod
    def of(cls, batch: Batch) -> Scaling:
        mean = batch.frames.mean(axis=0, dtype=np.float64)
        spread = batch.frames.std(axis=0, dtype=np.float64)
        scale = 1 / np.maximum(spread, 1e-3 * spread.mean() or 1)
        return cls(mean.astype(np.float32), scale.astype(np.float32))

    def __call__(self, batch: Batch) -> Batch:
        return batch.with_frames((batch.frames - self.mean) * self.scale)


def network_inputs(
    batch: Batch, scaling: Scaling, config: Config, rng: np.random.Generator | None = None
) -> Batch:
    """Scaled and stacked. In training, which gives `rng`, they also get the input noise."""
    batch = stack(scaling(batch), config.stack, config.stack)
    if rng is None or not config.input_noise:
        return batch
    noise = rng.standard_normal(batch.frames.shape, np.float32)
    return batch.with_frames(batch.frames + config.input_noise * noise)


def mini_batches(
    batch: Batch, size: int, rng: np.random.Generator
) -> Iterator[tuple[Array, float]]:
    """The utterances of each, and the share of the epoch that is done half-way through it."""
    order, groups = rng.permutation(len(batch)), []
    for part in blocks(len(order), size * SORTED_BATCHES):
        pool = order[part][np.argsort(batch.lengths[order[part]], kind="stable")]
        alike = np.array_split(pool, -(-len(pool) // size))
        groups += [alike[index] for index in rng.permutation(len(alike))]
    return ((group, (index + 0.5) / len(groups)) for index, group in enumerate(groups))


def epoch_count(batch: Batch, config: Config, is_probe: bool) -> int:
    updates_an_epoch = math.ceil(len(batch.cut(config.chunk)[0]) / config.batch_size)
    enough = min(math.ceil(config.min_updates / updates_an_epoch), config.max_epochs)
    return math.ceil(max(config.epochs, enough) * (config.held_out_epochs if is_probe else 1))


def learning_rate(config: Config, done: float) -> float:
    """It rises during the warm-up, and then falls to zero."""
    return config.learning_rate * min(done / WARM_UP, (1 - done) / (1 - WARM_UP))


def fit(
    weights: Arrays,
    config: Config,
    epochs: int,
    epoch_steps: Callable[[np.random.Generator], Iterable[Step]],
    seed: int,
    checkpoint: Checkpoint,
) -> tuple[Arrays, Array]:
    """The trained weights, and each epoch's mean loss."""
    muon = [name for name in weights if name[0] in "wv" and config.optimizer == "muon"]
    optimizer = Optimizer(weights, config.weight_decay, muon)
    curve, updates = [], 0
    if saved := checkpoint.load():
        optimizer.state[:] = saved["state"]
        curve, updates = saved["curve"].tolist(), int(saved["updates"])
    for epoch in range(len(curve), epochs):
        losses = []
        for step in epoch_steps(np.random.default_rng([seed, epoch])):  # as a resumed run draws
            loss, gradients = step.loss(
                ForwardPass(config, optimizer.weights, step.inputs, step.valid)
            )
            updates += 1
            optimizer.step(
                gradients, learning_rate(config, (epoch + step.progress) / epochs), updates
            )
            losses.append(loss)
        curve.append(float(np.mean(losses)))
        if not math.isfinite(curve[-1]):
            raise SmallvoxError("the network's training diverged; lower learning-rate")
        state = {"state": optimizer.state, "curve": np.array(curve), "updates": np.array(updates)}
        checkpoint.save(state, epoch + 1, epochs)
    return optimizer.weights, np.array(curve)
