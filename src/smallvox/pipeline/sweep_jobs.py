"""One training and its test, of the many in a sweep. It leaves no model, only its answers."""

import json
import time
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from smallvox.data.batch import Array, Arrays, Batch
from smallvox.data.datadir import DataDir
from smallvox.data.split import ENOUGH_SPEAKERS, folds, string_kinds
from smallvox.data.tables import UNKNOWN
from smallvox.features import cmvn
from smallvox.features.encoder import EncoderConfig
from smallvox.features.frontend import FrontEnd
from smallvox.pipeline.cmvn import normalised
from smallvox.pipeline.encoded import corpus_to_encode
from smallvox.pipeline.experiment import decide
from smallvox.pipeline.jobs import Runner
from smallvox.pipeline.others import read_others
from smallvox.pipeline.stored import Features
from smallvox.pipeline.train import fit, uses_bank
from smallvox.system.answers import AnySystem
from smallvox.system.connected import ConnectedSystem
from smallvox.system.corpus import Corpus
from smallvox.system.encoding import with_encoded
from smallvox.system.examples import learns_by_label
from smallvox.system.others import Others
from smallvox.system.settings import ModelConfig, config_for


@dataclass(frozen=True)
class Plan:
    """Which test each utterance of the training and test directories is in; -1 for none."""

    order: Array  # sorts them by id, as one combined directory would
    tests: Array  # in that order, as are the labels
    labels: Array
    by_speaker: bool

    @classmethod
    def of(cls, train: DataDir, test: DataDir, task: str, count: int) -> Plan:
        """With no count of folds, the test directory is the one test."""
        order = np.argsort(train.utterances + test.utterances, kind="stable")
        labels = np.array(train.labels(task) + test.labels(task))[order]
        if not count:
            return cls(order, np.where(order < len(train.utterances), -1, 0), labels, False)
        speakers = np.array(train.speakers() + test.speakers())[order]
        if task != "speaker" and max(count, ENOUGH_SPEAKERS) <= len(set(speakers)) < len(speakers):
            tests = folds(speakers.tolist(), count, whole_groups=True)
            words = [set(" ".join(labels[tests != fold]).split()) for fold in (-1, *range(count))]
            if task == "connected" or all(some == words[0] for some in words):
                return cls(order, tests, labels, True)
        keys = string_kinds(labels.tolist()) if task == "connected" else labels.tolist()
        return cls(order, folds(keys, count, whole_groups=False), labels, False)


@lru_cache(1)
def _pooled(
    data: str, task: str, count: int, encoder: EncoderConfig | None, allow_pipes: bool
) -> tuple[Corpus, Array]:
    """Read once for all of a process's jobs on the same features."""
    train, test = (DataDir(Path(data, name)) for name in ("train", "test"))
    parts = [
        corpus_to_encode(f, task, encoder, allow_pipes) if encoder else f.corpus(task)
        for f in (Features(train), Features(test))
    ]
    parts = [with_encoded(part, Runner()) for part in parts]
    corpus = Corpus(
        Batch.join([part.batch for part in parts]),
        np.concatenate([part.labels for part in parts]),
        np.concatenate([part.speakers for part in parts]),
        parts[0].front_end,
        np.concatenate([part.audio for part in parts]) if encoder else None,
    )
    plan = Plan.of(train, test, task, count)
    return corpus.take(plan.order), plan.tests


@lru_cache(1)
def _others(front_end: FrontEnd, bank: str, background: str, allow_pipes: bool) -> Others:
    return read_others(front_end, Path(bank), Path(background) if background else None, allow_pipes)


def _speaker_means(corpus: Corpus) -> Array:
    numbers = np.unique(corpus.speakers, return_inverse=True)[1]
    groups = [(np.arange(len(numbers)), corpus.batch)]
    return np.asarray(cmvn.means(cmvn.statistics(groups, numbers, corpus.batch.dim))[numbers])


def _answers(system: AnySystem, test: Corpus) -> list[str]:
    if system.mean_frame is not None:
        test = normalised(test, _speaker_means(test), system.mean_frame)
    if isinstance(system, ConnectedSystem):
        strings = ([system.labels[w.word] for w in s.words] for s in system.transcribe(test.batch))
        return [" ".join(words) or UNKNOWN for words in strings]
    return [(*system.labels, UNKNOWN)[best] for best in decide(system, test).best]


def _without_calibration(config: ModelConfig, task: str) -> ModelConfig:
    """One model that is trained label by label chooses the same labels with nothing held out."""
    alone = len(config.members) == 1 and learns_by_label(config.members[0])
    return replace(config, held_out=0.0) if alone and task != "connected" else config


@dataclass(frozen=True)
class SweepJob:
    """It is kept under a digest of its one string, so a rerun finds it whatever else is swept."""

    description: str

    @classmethod
    def of(cls, **values: object) -> SweepJob:
        return cls(json.dumps(values, sort_keys=True))

    def __call__(self) -> Arrays:
        job = json.loads(self.description)
        task, allow_pipes = job["task"], job["allow_pipes"]
        config = _without_calibration(config_for(job["model"], task, "the sweep"), task)
        encoder = config.encoder if config.uses_encoder else None
        corpus, tests = _pooled(job["data"], task, job["folds"], encoder, allow_pipes)
        train, others = corpus.take(tests != job["fold"]), None
        if uses_bank(train, config, task):
            others = _others(train.front_end, job["bank"], job["background"], allow_pipes)
        started, means = time.process_time(), _speaker_means(train) if config.by_speaker else None
        system = fit(lambda: train, means, config, task, Runner(), None, others)
        if isinstance(system, ConnectedSystem):
            system = replace(system, grammar=job["grammar"])
        seconds = time.process_time() - started
        text = "\n".join(_answers(system, corpus.take(tests == job["fold"])))
        return {
            "text": np.frombuffer(text.encode("utf-8", "surrogateescape"), np.uint8),
            "cost": np.array([system.parameters, seconds]),
        }
