"""Training a system: each member on all the data, and again without the held-out part."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

import numpy as np

from smallvox.data.arrays import flatten
from smallvox.data.batch import Array, Arrays, Batch
from smallvox.data.split import hold_out
from smallvox.errors import SmallvoxError
from smallvox.features.augment import BAND_EDGES
from smallvox.features.bandwidth import bandwidths
from smallvox.models import family
from smallvox.models.base import Checkpoint, Job, Run, Scorer, Training, Verifying, run_here
from smallvox.system.calibration import Calibration, calibrate
from smallvox.system.checkpoint import checkpoint_in
from smallvox.system.cohort import in_pieces, names_of_cohort, with_cohort
from smallvox.system.corpus import Corpus, checksums
from smallvox.system.encoding import varied_copies, with_encoded
from smallvox.system.examples import Examples, learns_by_label
from smallvox.system.held_out import HeldOut, evidence_of, with_near_misses
from smallvox.system.member import Member, restore_members, scores_and_ratios
from smallvox.system.others import Others
from smallvox.system.settings import MemberConfig, ModelConfig
from smallvox.system.spotting import check_keyword_lengths
from smallvox.system.system import Balanced, System, usable_frames
from smallvox.system.thresholds import with_threshold

BACKGROUND_FRAMES = 50_000
TRIAL_FRAMES = 200  # speakers are held out in pieces this long: the length of a typical trial
FEW_TAKES, UNEVEN = 20, 4  # a word is scarce with fewer takes, if another has so many times more
MOST_TAKES = 400  # of a word, for a model with an encoder; more would only fill the memory
NARROWER = 0.8  # than the training audio, a voice may still be
MAX_HELD_OUT = 4000  # more utterances would not change a handful of numbers
PROBE_TAKES = 1000  # nor would more of a label, in the training that doesn't hear those


class Workers(Protocol):
    """Runs independent jobs."""

    def __call__(self, jobs: Sequence[Job]) -> list[Arrays]: ...

    def has_room_beyond(self, count: int) -> bool:
        """Whether processes would stand idle with only `count` jobs."""


@dataclass(frozen=True, eq=False)
class Fit:
    """Trains one member. With `held`, those utterances are scored and not trained on."""

    config: MemberConfig
    examples: Examples
    seed: int
    checkpoint: Checkpoint
    background: bool
    held: Array | None = None
    near_misses: bool = False  # are scored after them
    cohort: int = 0

    @property
    def by_label(self) -> bool:
        return learns_by_label(self.config)

    def __call__(self, run: Run = run_here) -> Arrays:
        if self.held is None:
            return flatten(self._train(self.examples, run))
        heard = ~self.held
        heard[heard] = _equally_few(self.examples.labels[heard], PROBE_TAKES, self.seed)
        member = self._train(self.examples.take(heard), run)
        trials = self.examples.batch.take(self.held)
        if self.near_misses:
            trials = with_near_misses(trials, self.examples.labels[self.held])
        scores, ratios = scores_and_ratios(member, trials)
        return {"scores": scores, "ratios": ratios}

    def _train(self, examples: Examples, run: Run) -> Member[Scorer]:
        config, train = self.config, family(self.config.family).train
        data = examples.training(config, self.seed, rng := np.random.default_rng(self.seed))
        data = replace(data, run=run, checkpoint=self.checkpoint, is_probe=self.held is not None)
        trained = train(data, config.model)
        background = None
        if self.background and self.by_label and not isinstance(trained.model, Verifying):
            pool = _sample(data.batch, rng)  # as one label, it shows what any speech would score
            if data.others:
                pool = Batch.join([pool, data.others(len(pool), rng)])
            everyone = Training(pool, np.zeros(len(pool), int), self.seed)
            background = train(everyone, config.model).model
        model, diagnostics = trained.model, trained.diagnostics
        return Member(config, examples.source, model, diagnostics, background, self.cohort)


def examples_of(
    corpus: Corpus, names: Array, config: ModelConfig, run: Run, others: Others | None = None
) -> Examples:
    """`names` has the labels in order."""
    copies = varied_copies(corpus, config.encoder.augment, run, config.seed)
    labels, layers = np.searchsorted(names, corpus.labels), len(config.encoder.layers)
    pieces = others.to_learn_from() if others else None
    return Examples(corpus.batch, labels, corpus.front_end.source, copies, layers, pieces)


def _sample(batch: Batch, rng: np.random.Generator) -> Batch:
    """About BACKGROUND_FRAMES frames, in pieces short enough to come from every label."""
    pieces, _ = batch.cut(BACKGROUND_FRAMES // 100)
    order = rng.permutation(len(pieces))
    count = np.searchsorted(np.cumsum(pieces.lengths[order]), BACKGROUND_FRAMES) + 1
    return pieces.take(order[:count])


def _held_out(corpus: Corpus, config: ModelConfig, task: str) -> tuple[Corpus, Array]:
    if task == "speaker" and not config.cohort:
        batch, source = corpus.batch.cut(TRIAL_FRAMES)
        corpus = Corpus(batch, corpus.labels[source], corpus.speakers[source], corpus.front_end)
        corpus = corpus.take(np.flatnonzero(usable_frames(batch, config)))
    held, _ = hold_out(corpus.labels.tolist(), corpus.speakers.tolist(), config.held_out)
    held &= ~np.isin(corpus.labels, names_of_cohort(config.cohort))
    chosen = np.flatnonzero(held)
    held[np.random.default_rng(config.seed).permutation(chosen)[MAX_HELD_OUT:]] = False
    return corpus, held


def _least_band(corpus: Corpus, config: ModelConfig) -> float:
    """Without the top of its band, one voice looks like another with a duller microphone."""
    if not (spectrum := corpus.front_end.source.spectrum):
        return 0.0
    found = np.concatenate([bandwidths(part, spectrum) for part in corpus.batch.parts(10_000)])
    least = NARROWER * float(np.quantile(found, 0.1))
    is_taught = all(member.encoded or member.augment.band for member in config.members)
    return min(least, BAND_EDGES[0]) if is_taught else least


def _run(fits: Sequence[Fit], workers: Workers) -> list[Arrays]:
    """Whole fits run side by side. With processes to spare, a fit's labels do."""
    divided = [fit.by_label and workers.has_room_beyond(len(fits)) for fit in fits]
    done = iter(workers([fit for fit, divide in zip(fits, divided, strict=True) if not divide]))
    return [
        fit(workers) if divide else next(done) for fit, divide in zip(fits, divided, strict=True)
    ]


def _train(
    corpus: Corpus,
    config: ModelConfig,
    task: str,
    workers: Workers,
    checkpoints: Path | None,
    others: Others | None,
) -> System:
    names = np.unique(corpus.labels)
    probe, held = corpus, np.zeros(0, bool)
    if config.held_out:
        probe, held = _held_out(corpus, config, task)
    calibrated = bool(held.any())

    def fits(examples: Examples, held: Array | None) -> list[Fit]:
        name = "all" if held is None else "part"
        return [
            Fit(
                member,
                examples,
                config.seed * len(config.members) + number,
                checkpoint_in(checkpoints, f"{name}.{number}", show=held is None),
                bool(config.held_out) and not config.cohort,
                held,
                task != "speaker",
                config.cohort,
            )
            for number, member in enumerate(config.members)
        ]

    examples = examples_of(corpus, names, config, workers, None if config.cohort else others)
    trials = examples if probe is corpus else examples_of(probe, names, config, workers)
    finals, probes = fits(examples, None), fits(trials, held) if calibrated else []
    queue = sorted(finals + probes, key=lambda fit: fit.by_label)  # networks take longest
    results = dict(zip(queue, _run(queue, workers), strict=True))
    members = restore_members(
        lambda name: family(name).model, config, corpus.front_end, [results[fit] for fit in finals]
    )

    prior = [member.weight for member in config.members]
    calibration, evidence = Calibration(tuple(prior)), HeldOut()
    if calibrated:
        scores, ratios = (
            np.array([results[fit][key] for fit in probes]) for key in ("scores", "ratios")
        )
        # Held-out voices share their session, so they would favour the member that hears it.
        truth, voices = trials.labels[held], bool(config.cohort)
        calibration = calibrate(scores[:, : len(truth)], truth, prior, fixed=voices)
        evidence = evidence_of(scores, ratios, truth, calibration.weights, normalised=voices)
    lengths = usable_frames(corpus.batch, config)
    calibration = replace(calibration, short_word=int(np.quantile(lengths, 0.05)))
    if task == "speaker":
        calibration = replace(calibration, least_band=_least_band(corpus, config))
    labels = tuple(names[: len(names) - config.cohort].tolist())
    system = System(
        task, labels, corpus.front_end, config, members, calibration, np.zeros(0, np.int64)
    )
    return with_threshold(system, corpus, evidence, others, workers)


def _equally_few(labels: Array, count: int, seed: int) -> Array:
    """Marks `count` takes of each label at random, or all of them if it has no more."""
    rng, chosen = np.random.default_rng(seed), np.zeros(len(labels), bool)
    for name in np.unique(labels):
        chosen[rng.permutation(np.flatnonzero(labels == name))[:count]] = True
    return chosen


def train_system(
    corpus: Corpus,
    config: ModelConfig,
    task: str,
    workers: Workers,
    checkpoints: Path | None = None,
    others: Others | None = None,
) -> System:
    """Utterances with no usable frames are left out."""
    if task == "keyword":
        seconds = usable_frames(corpus.batch, config) * corpus.front_end.source.shift
        check_keyword_lengths(corpus.labels, seconds)
    recordings = np.unique(checksums(corpus.batch))
    corpus = corpus.without_repeats()
    if config.cohort:
        if not corpus.front_end.source.likely_spectrum:
            raise SmallvoxError("a cohort is made from MFCCs; for these features, set `cohort: 0`")
        corpus = in_pieces(corpus)
    if config.uses_encoder and np.unique(corpus.labels, return_counts=True)[1].max() > MOST_TAKES:
        corpus = corpus.take(_equally_few(corpus.labels, MOST_TAKES, config.seed))
    if config.cohort and len(corpus.batch):
        corpus = with_cohort(corpus, config.cohort)
    corpus = with_encoded(corpus, workers)
    corpus = replace(corpus, batch=corpus.front_end.audible(corpus.batch))
    if not (usable := usable_frames(corpus.batch, config) > 0).all():
        corpus = corpus.take(usable)
    names, takes = np.unique(corpus.labels, return_counts=True)
    names = np.setdiff1d(names, names_of_cohort(config.cohort))
    if len(names) < (1 if task == "keyword" else 2):
        found = f"only one {task}, {names[0]}" if len(names) else "no speech"
        raise SmallvoxError(
            f"the training data has {found}; add recordings of at least two {task}s"
        )

    system = replace(
        _train(corpus, config, task, workers, checkpoints, others), recordings=recordings
    )
    scarce = np.flatnonzero((takes < FEW_TAKES) & (takes * UNEVEN < takes.max()))
    if task != "word" or not len(scarce) or isinstance(system.members[0].model, Verifying):
        return system
    few = corpus.take(_equally_few(corpus.labels, int(np.median(takes[scarce])), config.seed))
    second = _train(few, config, task, workers, checkpoints and checkpoints / "balanced", others)
    return replace(system, balanced=Balanced(second, scarce))
