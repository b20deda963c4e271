"""Training a system: each member on all the data, and again without the held-out part."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from smallvox.data.arrays import pack, unpack
from smallvox.data.batch import Array, Arrays, Batch
from smallvox.data.split import hold_out
from smallvox.errors import SmallvoxError
from smallvox.features.augment import Augmenter
from smallvox.features.frontend import FrontEnd, whole
from smallvox.features.mfcc import MfccConfig
from smallvox.features.stored import Features
from smallvox.features.transform import transform
from smallvox.files import atomic
from smallvox.jobs import Runner
from smallvox.models import family
from smallvox.models.base import Checkpoint, Run, Training, run_here
from smallvox.models.calibration import Calibration, calibrate
from smallvox.models.settings import Member, ModelConfig
from smallvox.models.system import BACKGROUND, System, Voter, prefixed, usable_frames
from smallvox.progress import progress_bar

BACKGROUND_FRAMES = 50_000
TRIAL_FRAMES = 200  # speakers are held out in pieces this long: the length of a typical trial
MAX_HELD_OUT = 4000  # more utterances would not change a handful of numbers
CHECKPOINT_SECONDS = 2.0


@dataclass(frozen=True)
class Corpus:
    """Stored features with the label and the speaker of each utterance."""

    batch: Batch
    labels: Array
    speakers: Array
    front_end: FrontEnd

    @classmethod
    def read(cls, features: Features, task: str) -> "Corpus":
        data, batch = features.data, whole(features.entries.groups(features.dim))
        return cls(
            batch, np.array(data.labels(task)), np.array(data.speakers()), features.front_end
        )

    def take(self, which: Array) -> "Corpus":
        return Corpus(
            self.batch.take(which), self.labels[which], self.speakers[which], self.front_end
        )


class FileCheckpoint(Checkpoint):
    def __init__(self, path: Path, show: bool) -> None:
        self.path, self.show, self.saved_at = path, show, 0.0

    def load(self) -> Arrays | None:
        self.saved_at, self.bar = time.monotonic(), progress_bar("epochs") if self.show else None
        return unpack(self.path.read_bytes()) if self.path.exists() else None

    def save(self, state: Arrays, done: int, total: int) -> None:
        if self.bar:
            self.bar(done, total)
        if done == total or time.monotonic() > self.saved_at + CHECKPOINT_SECONDS:
            with atomic(self.path) as stream:
                stream.write(pack(state))
            self.saved_at = time.monotonic()


@dataclass(frozen=True)
class Fit:
    """Trains one member. With `held`, those utterances are scored and not trained on."""

    member: Member
    batch: Batch
    labels: Array
    mfcc: MfccConfig | None
    seed: int
    checkpoint: Checkpoint
    background: bool
    held: Array | None = None

    def __call__(self, run: Run = run_here) -> Arrays:
        if self.held is None:
            return self._train(self.batch, self.labels, run)
        arrays = self._train(self.batch.take(~self.held), self.labels[~self.held], run)
        voter = Voter(self.member, arrays, self.mfcc)
        return {"evidence": voter.evidence(self.batch.take(self.held))}

    def _train(self, raw: Batch, labels: Array, run: Run) -> Arrays:
        member, module = self.member, family(self.member.family)
        prepare = partial(transform, config=member.features, mfcc=self.mfcc)
        data = Training(prepare(raw), labels, self.seed, run, None, self.checkpoint)
        rng = np.random.default_rng(self.seed)
        if (augment := member.augment).active:
            augmenter = Augmenter(raw, augment, self.mfcc, member.features.endpoints, self.seed)
            copies = min(augment.copies, augment.enough * data.label_count // len(labels))
            batch = Batch.join([data.batch, *(prepare(augmenter(rng)) for _ in range(copies))])
            data = replace(data, batch=batch, labels=np.tile(labels, copies + 1))
            if not module.BY_LABEL:  # trained in epochs, each of which can have fresh variations
                data = replace(data, vary=lambda rng: prepare(augmenter(rng)))
        arrays: Arrays = module.train(data, member.config)
        if self.background and module.BY_LABEL:
            pool = _sample(data.batch, rng)  # as one label, it shows what any speech would score
            everyone = Training(pool, np.zeros(len(pool), int), self.seed)
            arrays |= prefixed(module.train(everyone, member.config), BACKGROUND)
        return arrays


def _sample(batch: Batch, rng: np.random.Generator) -> Batch:
    """About BACKGROUND_FRAMES frames, in pieces short enough to come from every label."""
    pieces, _ = batch.cut(BACKGROUND_FRAMES // 100)
    order = rng.permutation(len(pieces))
    count = np.searchsorted(np.cumsum(pieces.lengths[order]), BACKGROUND_FRAMES) + 1
    return pieces.take(order[:count])


def _held_out(corpus: Corpus, config: ModelConfig, task: str) -> tuple[Corpus, Array]:
    if task == "speaker":
        batch, source = corpus.batch.cut(TRIAL_FRAMES)
        corpus = Corpus(batch, corpus.labels[source], corpus.speakers[source], corpus.front_end)
        corpus = corpus.take(np.flatnonzero(usable_frames(batch, config)))
    held, _ = hold_out(corpus.labels.tolist(), corpus.speakers.tolist(), config.held_out)
    chosen = np.flatnonzero(held)
    held[np.random.default_rng(config.seed).permutation(chosen)[MAX_HELD_OUT:]] = False
    return corpus, held


def _run(fits: Sequence[Fit], runner: Runner) -> list[Arrays]:
    """Whole fits run side by side. With processes to spare, a fit's labels do."""
    spare = runner.slurm is not None or runner.nj > len(fits)
    split = [spare and family(fit.member.family).BY_LABEL for fit in fits]
    done = iter(runner([fit for fit, by_label in zip(fits, split, strict=True) if not by_label]))
    return [
        fit(runner) if by_label else next(done) for fit, by_label in zip(fits, split, strict=True)
    ]


def train_system(
    corpus: Corpus, config: ModelConfig, task: str, runner: Runner, checkpoints: Path | None = None
) -> System:
    """Utterances with no usable frames are left out."""
    corpus = replace(corpus, batch=corpus.front_end.audible(corpus.batch))
    if not (usable := usable_frames(corpus.batch, config) > 0).all():
        corpus = corpus.take(usable)
    names = np.unique(corpus.labels)
    if len(names) < 2:
        found = f"only one {task}, {names[0]}" if len(names) else "no speech"
        raise SmallvoxError(
            f"the training data has {found}; add recordings of at least two {task}s"
        )

    sets: list[tuple[Corpus, Array | None]] = [(corpus, None)]
    if config.held_out and (probe := _held_out(corpus, config, task))[1].any():
        sets.append(probe)
    fits: list[Fit] = []
    mfcc, calibrated = corpus.front_end.mfcc, len(sets) > 1
    for number, member in enumerate(config.members):
        seed = config.seed * len(config.members) + number
        for data, held in sets:
            path = checkpoints and checkpoints / f"{len(fits)}.npz"
            checkpoint = FileCheckpoint(path, held is None) if path else Checkpoint()
            labels = np.searchsorted(names, data.labels)
            fits.append(Fit(member, data.batch, labels, mfcc, seed, checkpoint, calibrated, held))
    results = _run(fits, runner)

    arrays: Arrays = {}
    for number, result in enumerate(results[:: len(sets)]):
        arrays |= prefixed(result, f"{number}/")
    prior = [member.weight for member in config.members]
    calibration = Calibration(tuple(prior))
    if calibrated:
        evidence = np.stack([result["evidence"] for result in results[1::2]], axis=1)
        calibration = calibrate(evidence, fits[1].labels[fits[1].held], prior)
    lengths = usable_frames(corpus.batch, config)
    calibration = replace(calibration, short_word=int(np.quantile(lengths, 0.05)))
    known = tuple(names.tolist())
    return System(task, known, corpus.front_end, corpus.batch.dim, config, calibration, arrays)
