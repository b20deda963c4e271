"""Stage 3."""

import shutil
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from smallvox.data.batch import Array
from smallvox.data.datadir import LABEL_TABLES, DataDir
from smallvox.data.labels import check_labels
from smallvox.errors import SmallvoxError, some
from smallvox.files import digest, write_text
from smallvox.models import family
from smallvox.pipeline.cmvn import normalised, speaker_means
from smallvox.pipeline.encoded import corpus_to_encode
from smallvox.pipeline.fingerprints import Fingerprints, of_files
from smallvox.pipeline.jobs import Runner
from smallvox.pipeline.others import background_inputs, read_others
from smallvox.pipeline.provenance import TRAINING, Input, Record, inputs_now
from smallvox.pipeline.stored import Features
from smallvox.step import log
from smallvox.system import store
from smallvox.system.answers import AnySystem
from smallvox.system.connected import ConnectedSystem, check_durations, checked_grammar
from smallvox.system.connected_training import train_connected
from smallvox.system.corpus import Corpus, checksums
from smallvox.system.others import Others
from smallvox.system.settings import ModelConfig
from smallvox.system.system import System, usable_frames
from smallvox.system.training import Workers, train_system


def _log_members(system: AnySystem) -> None:
    for member in system.members:
        name = member.config.family
        curve, sizes = member.diagnostics.curve, member.diagnostics.sizes
        for iteration, value in enumerate(() if curve is None else curve.mean(axis=0), 1):
            log.debug("%s iteration %d: %s %.4f", name, iteration, family(name).curve, value)
        if sizes is None:
            continue
        by_label = dict(zip(system.labels, sizes.tolist(), strict=False))  # a cohort follows
        log.debug("%s sizes: %s", name, by_label)
        wanted_size = family(name).wanted_size
        wanted = wanted_size(member.config.model) if wanted_size else 0
        if small := [f"{label} ({size})" for label, size in by_label.items() if size < wanted]:
            log.info(
                "  too few frames for a %s of size %d, so smaller: %s", name, wanted, some(small)
            )


def training_inputs(data: DataDir, task: str) -> list[Input]:
    inputs = inputs_now(data.path, "speakers", "features", seen=(seen := Fingerprints(data)))
    return inputs if task == "speaker" else inputs + inputs_now(data.path, "text", seen=seen)


def _usable(data: DataDir, corpus: Corpus, config: ModelConfig, task: str) -> Array:
    """Which utterances have speech. Refuses bad labels, and says what is left out."""
    keys, table = np.array(data.utterances), data.path / LABEL_TABLES[task]
    if blank := keys[corpus.labels == ""].tolist():
        raise SmallvoxError(f"{table}: {some(blank)} has no label; add it")
    check_labels(corpus.labels.tolist(), task, table)
    usable = usable_frames(corpus.front_end.audible(corpus.batch), config) > 0
    if skipped := keys[~usable].tolist():
        log.info(
            "  skipping %d with no speech: %s (listed in log/skipped.txt)",
            len(skipped),
            some(skipped),
        )
    if lost := sorted(_vocabulary(corpus.labels, task) - _vocabulary(corpus.labels[usable], task)):
        log.info("  so the model will not know: %s", some(lost))
    return usable


def _vocabulary(labels: Array, task: str) -> set[str]:
    return set(" ".join(labels).split() if task == "connected" else labels.tolist())


def corpus_for(features: Features, config: ModelConfig, task: str, allow_pipes: bool) -> Corpus:
    if config.uses_encoder:
        return corpus_to_encode(features, task, config.encoder, allow_pipes)
    return features.corpus(task)


def uses_bank(corpus: Corpus, config: ModelConfig, task: str) -> bool:
    takes_audio = corpus.front_end.source.rate
    return bool((task != "speaker" or config.cohort) and config.held_out and takes_audio)


def fit(
    fetch_corpus: Callable[[], Corpus],
    means: Array | None,
    config: ModelConfig,
    task: str,
    workers: Workers,
    checkpoints: Path | None,
    others: Others | None,
) -> AnySystem:
    """`means` has each utterance's speaker's, for a model that is normalised by them.

    The corpus is fetched once and not kept here, so it leaves memory as training trims it.
    """
    if means is not None:
        corpus = fetch_corpus()
        recordings, target = np.unique(checksums(corpus.batch)), means.mean(axis=0)
        corpus = normalised(corpus, means, target)
        system = fit(lambda: corpus, None, config, task, workers, checkpoints, others)
        return replace(system, recordings=recordings, mean_frame=target)
    if task == "connected":
        return train_connected(fetch_corpus(), config, workers, checkpoints, others)
    return train_system(fetch_corpus(), config, task, workers, checkpoints, others)


def train(
    data: DataDir,
    config: ModelConfig,
    task: str,
    directory: Path,
    runner: Runner,
    grammar: Path | None = None,
    allow_pipes: bool = False,
    bank: Path | None = None,
    background: Path | None = None,
) -> None:
    if grammar and task != "connected":
        raise SmallvoxError("--grammar goes with --task connected")
    started, features = time.monotonic(), Features(data)
    inputs = training_inputs(data, task)
    corpus = corpus_for(features, config, task, allow_pipes)
    usable = _usable(data, corpus, config, task)
    skipped = np.array(data.utterances)[~usable].tolist()
    rules = (
        checked_grammar(grammar, sorted(_vocabulary(corpus.labels[usable], task)))
        if grammar
        else ""
    )
    if not corpus.front_end.source.rate:
        log.info("  given features: using all %d columns", corpus.batch.dim)

    write_text(directory / "log" / "skipped.txt", "".join(f"{key}\n" for key in skipped))
    others = None
    if bank and uses_bank(corpus, config, task):
        others = read_others(corpus.front_end, bank, background, allow_pipes)
        inputs += background_inputs(background)
    elif background:
        log.info(
            "  the background isn't used: it takes audio, a `held-out` and, for voices, a `cohort`"
        )
    work = digest(*(found.fingerprint for found in inputs), repr((config, corpus.front_end)), task)
    checkpoints = directory / ".checkpoints" / work
    if checkpoints.exists():
        log.info("  resuming an interrupted training")
    runner = runner.keeping(directory.absolute(), "train")
    # Local jobs are redone sooner than their data is digested; only long ones checkpoint.
    active = runner if runner.slurm else replace(runner, scratch=None)
    if task == "connected":
        check_durations(corpus.batch, corpus.front_end, data.utterances)
    means = speaker_means(features) if config.by_speaker else None
    hand_over = [corpus].pop
    del corpus
    system = fit(hand_over, means, config, task, active, checkpoints.absolute(), others)
    if isinstance(system, ConnectedSystem):
        system = replace(system, grammar=rules)
    seconds = round(time.monotonic() - started, 2)
    store.save(system, store.History(int(usable.sum()), len(skipped), seconds), directory)
    files = of_files(directory, store.DESCRIPTION)  # which spells out the conf file
    Record(directory / TRAINING, 3, {"task": task}, inputs, files).write()
    shutil.rmtree(checkpoints.parent, ignore_errors=True)
    runner.clear()
    _log_members(system)
    if isinstance(system, System) and system.balanced:
        scarce = [system.labels[number] for number in system.balanced.scarce]
        log.info("  far fewer takes than the others, so known less well: %s", some(scarce))
    if task == "connected":
        log.debug("word penalty: %g", system.calibration.word_penalty)
    elif config.held_out and not system.calibration.rejects:
        log.info("  too few takes to hold some out: this model says <unk> only for silence")
    log.info(
        "%s: %d %s%s from %d utterances in %.1f s",
        directory,
        len(system.labels),
        "connected word" if task == "connected" else task,
        "s" * (len(system.labels) > 1),
        usable.sum(),
        seconds,
    )
