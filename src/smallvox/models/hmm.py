"""A left-to-right GMM-HMM a word, with optional silence at both ends. Trained by Viterbi."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from smallvox.config import setting
from smallvox.data.batch import Array, Arrays, Batch, gather
from smallvox.models.base import Training
from smallvox.models.gaussians import Densities, Estimator, Mixture, variance_floor
from smallvox.models.kmeans import kmeans
from smallvox.models.viterbi import best_paths, best_scores

CURVE = "log-likelihood a frame"
BY_LABEL = True
BLOCK_VALUES = 1 << 19
SILENCE_STAY = 0.8


@dataclass(frozen=True)
class Config:
    states: int = setting(16, 1, 200)
    components: int = setting(4, 1, 256)
    silence: bool = True
    iterations: int = setting(8, 1, 1000)
    variance_floor: float = setting(0.15, 1e-6, 1)
    min_frames: int = setting(30, 1, 100_000)


def _grown(x: Array, size: int, config: Config, floor: Array, rng: np.random.Generator) -> Mixture:
    estimator = Estimator(x, False, floor)
    size = max(1, min(size, len(x) // config.min_frames))
    cells = kmeans(x, size, 3, rng)[1] if size > 1 else np.zeros(len(x), np.int64)
    return estimator.from_cells(cells)


def _chain(states: Array, silence: Array | None, shape: tuple[int, ...]) -> Array:
    """The states of a word with the silence state, if any, before and after them."""
    if silence is None:
        return states
    ends = np.broadcast_to(silence, (1, *shape))
    return np.concatenate([ends, states, ends])


def _align(batch: Batch, word: Array, stay: Array, silence: Array | None) -> tuple[Array, float]:
    """Each frame's state (silence is -1 or one past the last), and the likelihood a frame."""
    emissions = _chain(word, silence, word.shape[1:])
    stay = _chain(stay, None if silence is None else np.array(SILENCE_STAY), ())
    states, total = np.empty(len(batch.frames), np.int64), 0.0
    for group in batch.by_length(BLOCK_VALUES // len(stay)):
        rows, valid = batch.padded_rows(group)
        path, scores = best_paths(
            emissions[:, rows], stay, batch.lengths[group], silence is not None
        )
        states[rows[valid]] = path[valid]
        total += scores.sum()
    return states - (silence is not None), total / len(states)


def _train_word(
    batch: Batch, config: Config, floor: Array, silence: Mixture | None, seed: list[int]
) -> Arrays:
    rng = np.random.default_rng(seed)
    batch = batch.at_least(config.states)
    x = batch.frames
    quiet = Densities(silence).mixtures(x, 1)[0] if silence else None
    states = batch.positions * config.states // batch.spread(batch.lengths)
    mixtures: list[Mixture] = []
    curve = np.zeros(config.iterations)
    for iteration in range(config.iterations):
        parts = [x[states == state] for state in range(config.states)]
        # Single Gaussians settle the alignment; the mixtures start from that.
        if iteration <= config.iterations // 2:
            size = config.components if iteration == config.iterations // 2 else 1
            mixtures = [_grown(part, size, config, floor, rng) for part in parts]
        else:
            pairs = zip(parts, mixtures, strict=True)
            mixtures = [Estimator(part, False, floor).fit(old, 1)[0] for part, old in pairs]
        size = max(len(mixture.weights) for mixture in mixtures)
        densities = Densities(Mixture.of(gather([mixture.arrays(size) for mixture in mixtures])))
        stay = np.clip([1 - len(batch) / len(part) for part in parts], 0.05, 0.99)
        states, curve[iteration] = _align(batch, densities.mixtures(x, config.states), stay, quiet)
    arrays = gather([mixture.arrays(config.components) for mixture in mixtures])
    sizes = np.array([sum(len(mixture.weights) for mixture in mixtures)])
    return {**arrays, "stay": stay[None], "sizes": sizes, "curve": curve[None]}


def train(data: Training, config: Config) -> Arrays:
    batch = data.batch
    floor = variance_floor(batch.frames, config.variance_floor)
    silence, extra = None, {}
    if config.silence:  # what utterances begin and end with, whatever the word
        edges = np.minimum(batch.positions, batch.spread(batch.lengths) - 1 - batch.positions) < 2
        rng = np.random.default_rng(data.seed)
        silence = _grown(batch.frames[edges], 2 * config.components, config, floor, rng)
        extra = {f"silence_{name}": array for name, array in vars(silence).items()}
    jobs = [
        partial(_train_word, part, config, floor, silence, [data.seed, label])
        for label, part in enumerate(data.by_label())
    ]
    return gather(data.run(jobs)) | extra


def wanted_size(config: Config) -> int:
    return config.states * config.components


class Model:
    def __init__(self, config: Config, arrays: Arrays) -> None:
        self.words = Densities(Mixture.of(arrays))
        self.labels, self.states = arrays["stay"].shape
        self.stay, self.silence = arrays["stay"].T, None
        if config.silence:
            own = {
                name.removeprefix("silence_"): a for name, a in arrays.items() if "silence" in name
            }
            self.silence = Densities(Mixture.of(own))
            self.stay = _chain(self.stay, np.array(SILENCE_STAY), (self.labels,))

    def score(self, batch: Batch) -> Array:
        """The best path's log-probability a frame."""
        batch = batch.at_least(self.states)
        scores = np.empty((len(batch), self.labels))
        for group in batch.by_length(BLOCK_VALUES // self.stay.size):
            rows, _ = batch.padded_rows(group)
            x, lengths = batch.frames[rows.ravel()], batch.lengths[group]
            words = self.words.mixtures(x, self.labels * self.states)
            words = words.reshape(self.labels, self.states, *rows.shape).transpose(1, 2, 3, 0)
            quiet = self.silence.mixtures(x, 1).reshape(*rows.shape, 1) if self.silence else None
            emissions = _chain(words, quiet, words.shape[1:])
            total = best_scores(emissions, self.stay, lengths, quiet is not None)
            scores[group] = total / lengths[:, None]
        return scores
