"""Training for connected words: align the transcripts, then fit each member to the alignment."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from smallvox.data.arrays import flatten
from smallvox.data.batch import Array, Arrays, Batch
from smallvox.data.split import hold_out_strings
from smallvox.errors import SmallvoxError
from smallvox.features.augment import Augmenter
from smallvox.features.sources import FeatureSource
from smallvox.features.transform import transform
from smallvox.models import frame_family
from smallvox.models.base import Checkpoint
from smallvox.models.frames import Aligned, FrameTraining, Topology
from smallvox.system.calibration import Calibration
from smallvox.system.checkpoint import checkpoint_in
from smallvox.system.connected import ConnectedSystem
from smallvox.system.connected_calibration import calibrate_search, held_out_evidence
from smallvox.system.corpus import Corpus, checksums
from smallvox.system.encoded_strings import Versions, encoded_strings, spliced_clips, versions
from smallvox.system.encoding import with_encoded
from smallvox.system.flat_start import flat_start
from smallvox.system.held_out import HeldOut
from smallvox.system.member import Member, restore_members, single_precision
from smallvox.system.others import Others
from smallvox.system.settings import MemberConfig, ModelConfig
from smallvox.system.splicing import Splicer
from smallvox.system.thresholds import with_threshold
from smallvox.system.training import Workers

MAX_HELD_OUT = 1000  # more utterances would not change two numbers
HELD_OUT_WORDS = 500  # single takes are spliced into strings of about this many words in all
Vary = Callable[[np.random.Generator], Aligned]


@dataclass(frozen=True, eq=False)
class FrameFit:
    """Trains one member."""

    config: MemberConfig
    source: FeatureSource
    aligned: Aligned
    voices: Array
    topology: Topology
    fused: bool
    seed: int
    checkpoint: Checkpoint
    is_probe: bool
    versions: Versions | None = None  # for a member that reads the encoder

    def __call__(self) -> Arrays:
        aligned, vary, copies = self._encoded(self.versions) if self.versions else self._cepstra()
        data = FrameTraining(
            aligned,
            self.topology,
            vary,
            copies,
            self.fused,
            self.seed,
            self.checkpoint,
            self.is_probe,
        )
        trained = frame_family(self.config.family).train(data, self.config.model)
        return flatten(Member(self.config, self.source, trained.model, trained.diagnostics))

    def _encoded(self, versions: Versions) -> tuple[Aligned, Vary, int]:
        def one_round(number: int) -> Aligned:
            some = versions.aligned.take(versions.rounds == number)
            return Aligned(single_precision(some.batch), some.states)

        count = int(versions.rounds.max())
        return one_round(0), lambda rng: one_round(int(rng.integers(count + 1))), max(1, count)

    def _cepstra(self) -> tuple[Aligned, Vary, int]:
        config, aligned = self.config, self.aligned
        prepare = partial(transform, config=config.features, source=self.source)
        splice = Splicer(aligned, self.topology, self.voices)
        # A shift would cut into the words at the ends.
        augment = Augmenter(replace(config.augment, shift=0), self.source, aligned.batch, self.seed)

        def vary(rng: np.random.Generator) -> Aligned:
            plain = Aligned.join([aligned, splice(rng)])
            varied = augment(replace(plain.batch, times=np.arange(len(plain.states))), rng)
            states = np.append(plain.states, self.topology.state_count - 1)  # -1 is silence
            return Aligned(prepare(varied), states[varied.times])

        enough = config.augment.enough * self.topology.silence // len(splice.starts)
        copies = max(1, min(config.augment.copies, enough))
        return Aligned(prepare(aligned.batch), aligned.states), vary, copies


def _voices(speakers: Array) -> Array:
    """A number for each speaker. Those with one utterance, as unnamed ones have, count as one."""
    _, voices, counts = np.unique(speakers, return_inverse=True, return_counts=True)
    return np.where(counts[voices] > 1, voices + 1, 0)


def _as_strings(
    corpus: Corpus, states: Array, voices: Array, topology: Topology, seed: int, workers: Workers
) -> Aligned:
    """Single takes say nothing about words run together, so strings are made of them."""
    held = Aligned(corpus.batch, states)
    splice, rng = Splicer(held, topology, voices), np.random.default_rng(seed)
    if splice.alone.mean() < 0.5:
        return held
    plans = [splice.plan(rng) for _ in range(int(np.ceil(HELD_OUT_WORDS / splice.uses.sum())))]
    strings = Aligned.join([splice.render(plan) for plan in plans])
    if not corpus.front_end.encoder:
        return strings
    clips = [clip for plan in plans for clip in spliced_clips(plan, corpus)]
    return encoded_strings(strings, clips, corpus, workers)


def train_connected(
    corpus: Corpus,
    config: ModelConfig,
    workers: Workers,
    checkpoints: Path | None = None,
    others: Others | None = None,
) -> ConnectedSystem:
    """The corpus's labels are transcripts. Utterances with no usable frames are left out."""
    recordings, front_end = np.unique(checksums(corpus.batch)), corpus.front_end
    corpus = with_encoded(corpus.without_repeats(), workers)
    corpus = replace(
        corpus, batch=front_end.searchable(corpus.batch.timed(), config.uses_endpoints)
    )
    corpus = corpus.take(corpus.batch.lengths > 0)
    words = sorted({word for transcript in corpus.labels.tolist() for word in transcript.split()})
    if len(words) < 2:
        found = f"only one word, {words[0]}" if words else "no speech"
        raise SmallvoxError(f"the training data has {found}; add recordings of at least two words")
    numbers = {word: number for number, word in enumerate(words)}
    transcripts = [np.array([numbers[word] for word in said.split()]) for said in corpus.labels]
    cepstra = Batch(corpus.batch.frames, corpus.batch.offsets)
    topology, states = flat_start(
        cepstra, transcripts, front_end.source, config.frames_a_state, config.seed, workers
    )
    aligned, voices = Aligned(cepstra, states), _voices(corpus.speakers)
    held = np.zeros(len(transcripts), bool)
    if config.held_out:
        held, _ = hold_out_strings(
            corpus.labels.tolist(), corpus.speakers.tolist(), config.held_out
        )
    encoded = None
    if front_end.encoder:  # both trainings share its copies, so no string is partly held out
        splice = Splicer(aligned, topology, 2 * voices + held)
        encoded = versions(corpus, splice, topology, config.encoder.augment, workers, config.seed)

    def fits(name: str, which: Array | None) -> list[FrameFit]:
        taken = aligned if which is None else aligned.take(which)
        own = encoded if which is None else encoded and encoded.of(which)
        return [
            FrameFit(
                member,
                front_end.source,
                taken,
                voices if which is None else voices[which],
                topology,
                fused=len(config.members) > 1,
                seed=config.seed * len(config.members) + number,
                checkpoint=checkpoint_in(checkpoints, f"{name}.{number}", show=which is None),
                is_probe=which is not None,
                versions=own if member.encoded else None,
            )
            for number, member in enumerate(config.members)
        ]

    def system_of(fits: list[FrameFit]) -> ConnectedSystem:
        arrays = [results[fit] for fit in fits]
        members = restore_members(lambda name: frame_family(name).model, config, front_end, arrays)
        weights = Calibration(tuple(member.weight for member in config.members))
        return ConnectedSystem(
            "connected", tuple(words), front_end, config, members, weights, recordings
        )

    finals, probes = fits("all", None), fits("part", ~held) if held.any() else []
    queue = sorted(finals + probes, key=lambda fit: fit.seed)  # a member's two fits side by side
    results = dict(zip(queue, workers(queue), strict=True))

    # With nothing to hold out, the training words themselves have to do.
    tests = np.flatnonzero(held if held.any() else ~held)
    tests = np.sort(np.random.default_rng(config.seed).permutation(tests)[:MAX_HELD_OUT])
    strings = _as_strings(
        corpus.take(tests),
        aligned.take(tests).states,
        voices[tests],
        topology,
        config.seed,
        workers,
    )
    calibration = calibrate_search(system_of(probes or finals), strings, topology)
    calibration = replace(calibration, held_out=len(tests) if probes else 0)
    evidence = HeldOut()
    if probes:
        evidence = held_out_evidence(
            replace(system_of(probes), calibration=calibration), strings, topology
        )
    system = replace(system_of(finals), calibration=calibration)
    return with_threshold(system, corpus, evidence, others, workers)
