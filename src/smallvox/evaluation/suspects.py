"""Training takes that look wrong. No model is asked: one that was trained on a take believes it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from smallvox.data.batch import Array, Batch, blocks, indices_by, offsets_of
from smallvox.data.datadir import DataDir
from smallvox.features.frontend import FrontEnd, Group
from smallvox.features.sources import FeatureSource
from smallvox.features.transform import TransformConfig, transform

STEPS = 8  # a word is compared as this many equal stretches of time
COLUMNS = 13
NEIGHBOURS = 3
REFERENCES = 2000  # takes that each is compared with, so that the work grows linearly
LEAST_REFERENCES = 6  # of each label
BLOCK_VALUES = 1 << 20
HEADER = ("Take", "Label", "Why")
SHORT = 0.45  # of the label's usual length
# How many times nearer another label must be. A voice varies more, with what it says.
MARGINS = {"word": 1.25, "speaker": 1.8}
FEATURES = {
    "word": TransformConfig(dynamic_range=40, cmvn="mean", deltas=0),
    "speaker": TransformConfig(endpoints=False, cmvn="none", deltas=0),
}


@dataclass(frozen=True)
class Suspect:
    index: int
    label: str
    reason: str


@dataclass(frozen=True)
class Suspects:
    """The suspect utterances of a data directory."""

    data: DataDir
    takes: list[Suspect]

    def key(self, take: Suspect) -> str:
        return self.data.utterances[take.index]

    def place(self, take: Suspect) -> str:
        """By the name that its owner knows."""
        if not self.data.has("wav.scp"):
            return self.key(take)
        source = self.data.source(self.key(take))
        return source.path + f" at {source.start:.1f} s" * (source.end >= 0)

    def heading(self, limit: int) -> str:
        some = f"; these are the first {limit}" * (len(self.takes) > limit)
        return (
            f"Training takes that look wrong: {len(self.takes)} of {len(self.data.utterances)}"
            f"{some}. Listen to them, and move or remove those that are."
        )

    def rows(self) -> list[tuple[str, str, str]]:
        return [(self.place(take), take.label, take.reason) for take in self.takes]


def _summaries(batch: Batch, source: FeatureSource, task: str) -> Array:
    """A row an utterance: a word's cepstra over normalised time, or a voice's mean cepstrum."""
    batch = transform(batch, FEATURES[task], source)
    if task == "speaker":
        return batch.mean(batch.frames[:, 1:COLUMNS])  # c0 is only the level
    batch = batch.at_least(STEPS)
    edges = batch.lengths[:, None] * np.arange(STEPS + 1) // STEPS
    stretches = Batch(batch.frames, offsets_of(np.diff(edges).ravel()))
    return stretches.mean(batch.frames[:, :COLUMNS]).reshape(len(batch), -1)


def _measure(
    groups: Iterable[Group], front_end: FrontEnd, task: str, count: int
) -> tuple[Array, Array, Array]:
    """For each utterance: whether it holds speech, for how many seconds, and its summary."""
    source, summaries = front_end.source, np.zeros((count, STEPS * COLUMNS), np.float32)
    spoken, seconds = np.zeros(count, bool), np.zeros(count)
    for utterances, batch in groups:
        batch = front_end.audible(batch)
        frames = batch.speech_only().lengths
        np.add.at(seconds, utterances, frames * source.shift)
        heard = frames > 0
        spoken[utterances[heard]] = True
        if task in FEATURES and heard.any():  # a long utterance is known by one of its pieces
            rows = _summaries(batch.take(heard), source, task)
            summaries[utterances[heard], : rows.shape[1]] = rows
    return spoken, seconds, summaries


def _nearest_rivals(summaries: Array, labels: Array) -> tuple[Array, Array]:
    """Each take's nearest other label, and how many times nearer that is than its own.

    The distance to a label is the mean distance to its nearest few takes, leaving out the take
    itself. A label's only take has a ratio of 0.
    """
    names, own = np.unique(labels, return_inverse=True)
    members, rng = indices_by(own), np.random.default_rng(0)
    size = min(max(map(len, members)), max(LEAST_REFERENCES, REFERENCES // len(names)))
    by_label = np.full((len(names), size), -1)  # -1 fills the row of a label with fewer takes
    for row, takes in zip(by_label, members, strict=True):
        row[: len(takes)] = rng.permutation(takes)[:size]
    references, places = by_label.ravel(), np.tile(np.arange(size), len(names))
    # A label with far more takes would have nearer ones by chance, so only some of them count.
    fair_counts = 2 * np.bincount(own)[own]
    points = summaries - summaries.mean(axis=0)
    squares, others = np.vecdot(points, points), points[references].T

    rivals, ratios = np.zeros(len(labels), int), np.zeros(len(labels))
    for block in blocks(len(labels), BLOCK_VALUES // len(references)):
        rows = np.arange(block.stop - block.start)
        squared = squares[block, None] + squares[references] - 2 * points[block] @ others
        squared[(references < 0) | (references == rows[:, None] + block.start)] = np.inf
        squared[places >= fair_counts[block, None]] = np.inf
        nearest = np.sort(squared.reshape(len(rows), len(names), size))[:, :, :NEIGHBOURS]
        found = np.isfinite(nearest)
        distances = np.sqrt(nearest.clip(1e-12)).sum(axis=2, where=found)
        distances /= np.maximum(found.sum(axis=2), 1)
        to_own = distances[rows, own[block]]
        distances[rows, own[block]] = np.inf
        rivals[block], ratios[block] = distances.argmin(axis=1), to_own / distances.min(axis=1)
    return names[rivals], ratios


def find_suspects(
    groups: Iterable[Group], front_end: FrontEnd, task: str, labels: Sequence[str]
) -> list[Suspect]:
    """Takes with no speech, then those most like another label, then those cut short."""
    spoken, seconds, summaries = _measure(groups, front_end, task, len(labels))
    names = np.array(labels, object)
    silent = dict.fromkeys(np.flatnonzero(~spoken).tolist(), "seems to hold no speech")
    short, misfiled = {}, {}
    sound = np.flatnonzero(spoken)
    _, numbers = np.unique(names[sound], return_inverse=True)
    for members in indices_by(numbers) if task == "word" and len(sound) else ():
        takes = sound[members]
        usual = np.sort(seconds[takes])[len(takes) // 2]
        for index in takes[seconds[takes] < SHORT * usual].tolist():
            short[index] = f"may be cut short: {seconds[index]:.2f} s, where {usual:.2f} is usual"
    sound = np.setdiff1d(sound, list(short))
    if task in MARGINS and len(sound):
        rivals, ratios = _nearest_rivals(summaries[sound], names[sound])
        # Where these summaries tell the labels apart badly, it takes more to stand out.
        margin = MARGINS[task] * max(1.0, np.quantile(ratios, 0.75, method="lower"))
        for at in np.argsort(-ratios)[: (ratios > margin).sum()]:
            misfiled[int(sound[at])] = f'sounds more like "{rivals[at]}"'
    reasons = silent | misfiled | short
    return [Suspect(index, labels[index], reason) for index, reason in reasons.items()]
