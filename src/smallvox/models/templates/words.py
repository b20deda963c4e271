"""A few templates a word, each the average of some takes. The score is the least distance, negated.

Training enrols every take into an empty model, so a word that is added later is learned alike.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from smallvox.config import setting
from smallvox.data.batch import Array, Batch
from smallvox.models.base import Diagnostics, Trained, Training
from smallvox.models.numerics import unit_length
from smallvox.models.templates.dtw import Metric, alignments, distances, path_distances
from smallvox.models.templates.projection import Projection, scatter, whitening

PART_WEIGHT = 0.5  # of the worst part's distance in the evidence; the rest is the whole word's
SAMPLE_FRAMES = 20_000  # stand for all, in the first mean and spread


@dataclass(frozen=True)
class Config:
    metric: Metric = "cosine"
    templates: int = setting(4, 1, 1000)
    min_takes: int = setting(1, 1, 100_000)
    dimensions: int = setting(0, 0, 4096)
    ridge: float = setting(0.1, 1e-4, 1000)
    part: int = setting(0, 0, 1000)
    filler: float = setting(0.5, 0, 1000)


@dataclass(frozen=True)
class Template:
    frames: Array
    takes: int = 0  # that it is the average of; with none, it is only where to start


@dataclass(frozen=True)
class Model:
    config: Config
    projection: Projection
    templates: Batch  # before the projection, so that it can be made anew
    labels: Array  # of each template, in order
    takes: Array  # that each is the average of
    within: Array  # the scatter of all those takes' frames about their templates, for each part
    pairs: Array  # how many frames that is

    def comparable(self, batch: Batch) -> Batch:
        parts = self.projection(batch.frames)
        if self.config.metric == "cosine":  # the product of two frames is their parts' mean cosine
            parts = unit_length(parts) / np.float32(np.sqrt(parts.shape[1]))
        return batch.with_frames(parts.reshape(len(parts), -1))

    @cached_property
    def references(self) -> Batch:
        return self.comparable(self.templates)

    def score(self, batch: Batch) -> Array:
        found = distances(self.comparable(batch), self.references, self.config.metric)
        firsts = np.flatnonzero(np.diff(self.labels, prepend=-1))
        return -np.minimum.reduceat(found, firsts, axis=1)

    def evidence(self, batch: Batch, scores: Array) -> Array:
        """Every part must match: "turn off" is near "turn on" as a whole, but not at its end."""
        if not self.config.part:
            return scores
        compared, best, worst = self.comparable(batch), scores.argmax(axis=1), np.zeros(len(batch))
        for label in np.unique(best):
            templates = self.references.take(self.labels == label)
            for template, own in _shared_out(compared.take(best == label), templates, self.config):
                which = np.flatnonzero(best == label)[own]
                path = path_distances(
                    compared.take(which), list(templates)[template], self.config.metric
                )
                worst[which] = -path.weakest(-path.frames, self.config.part)
        shortfall = PART_WEIGHT * (worst + scores.max(axis=1))
        return np.asarray(scores - shortfall[:, None])

    def enrolled(self, data: Training, old_labels: Array) -> Model:
        config, within, pairs = self.config, self.within.copy(), int(self.pairs)
        known: dict[int, list[Template]] = defaultdict(list)
        for label, frames, count in zip(self.labels, self.templates, self.takes, strict=True):
            known[old_labels[label]].append(Template(frames, int(count)))
        for label in np.unique(data.labels):
            takes = data.batch.take(data.labels == label)
            templates = known[label] + _further_templates(known[label], takes, config)
            compared = self.comparable(takes)
            references = self.comparable(Batch.of([template.frames for template in templates]))
            for number, own in _shared_out(compared, references, config):
                pairing = alignments(compared.take(own), list(references)[number], config.metric)
                templates[number], deviations = _averaged(
                    templates[number], takes.take(own), *pairing
                )
                within += scatter(deviations, len(within))
                pairs += len(deviations)
            known[label] = [template for template in templates if template.takes]

        labels, kept = zip(*((n, t) for n in sorted(known) for t in known[n]), strict=True)
        batch, projection = Batch.of([template.frames for template in kept]), self.projection
        if config.dimensions:
            projection = whitening(batch.frames, within / pairs, config.ridge, config.dimensions)
        counts = np.array([template.takes for template in kept])
        return Model(config, projection, batch, np.array(labels), counts, within, np.array(pairs))


def _shared_out(takes: Batch, templates: Batch, config: Config) -> list[tuple[int, Array]]:
    """The number of each template that is nearest to some takes, and which those are."""
    nearest = np.zeros(len(takes), int)
    if len(templates) > 1:
        nearest = distances(takes, templates, config.metric).argmin(axis=1)
    return [(number, nearest == number) for number in np.unique(nearest).tolist()]


def _averaged(old: Template, takes: Batch, rows: Array, columns: Array) -> tuple[Template, Array]:
    """The template with these takes too, and their frames' deviations from it.

    A take gives each frame of the template the mean of its own frames that are paired with it.
    """
    cells = takes.spread(np.arange(len(takes)))[rows] * len(old.frames) + columns
    averaging = np.zeros((len(old.frames), len(takes.frames)), np.float32)
    averaging[columns, rows] = 1 / np.bincount(cells)[cells]
    count = old.takes + len(takes)
    mean = (old.takes * old.frames + averaging @ takes.frames) / np.float32(count)
    return Template(mean, count), takes.frames[rows] - mean[columns]


def _further_templates(old: list[Template], takes: Batch, config: Config) -> list[Template]:
    """As many as there is now room for. They start from takes at even steps of length."""
    total = len(takes) + sum(template.takes for template in old)
    count = min(min(config.templates, max(1, total // config.min_takes)) - len(old), len(takes))
    by_length, frames = np.argsort(takes.lengths, kind="stable"), list(takes)
    return [
        Template(frames[by_length[(2 * n + 1) * len(takes) // (2 * count)]]) for n in range(count)
    ]


def train(data: Training, config: Config) -> Trained[Model]:
    frames, nothing = data.batch.frames, np.zeros(0, int)
    sample = frames[:: 1 + len(frames) // SAMPLE_FRAMES]
    scales = (1 / np.maximum(sample.std(axis=0), 1e-6)).reshape(data.parts, -1)
    scaling = Projection(sample.mean(axis=0), np.array([np.diag(scale) for scale in scales]))
    empty, within = Batch(frames[:0], np.zeros(1, int)), np.zeros_like(scaling.matrices)
    model = Model(config, scaling, empty, nothing, nothing, within, np.array(0))
    model = model.enrolled(data, nothing)
    return Trained(model, Diagnostics(sizes=np.bincount(model.labels)))
