"""Stage 0: a folder of recordings, or two given data directories, as data/train and data/test."""

import os
from argparse import Namespace
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from smallvox.config import build, dump_yaml, plain, read_yaml
from smallvox.data.audio import AudioReader, Source
from smallvox.data.datadir import (
    ORIGIN,
    TABLES,
    DataDir,
    Tables,
    Task,
    check_replaceable,
    write_data_dir,
)
from smallvox.data.folder import Take, find_audio, read_folder, tables_of
from smallvox.data.split import ENOUGH_SPEAKERS, hold_out
from smallvox.data.tables import natural
from smallvox.data.validate import Inspection
from smallvox.errors import SmallvoxError, raise_all, some
from smallvox.features.words import find_takes
from smallvox.files import digest
from smallvox.progress import progress
from smallvox.step import Parser, log

TEST_SHARE = 0.2
TAKES_RATE = 16_000
SETS = ("train", "test")


@dataclass(frozen=True)
class Origin:
    """Where a work directory's data came from. Paths are absolute."""

    task: Task = "word"
    corpus: str = ""
    pattern: str = ""
    split_takes: bool = False
    train_dir: str = ""
    test_dir: str = ""
    synthetic: bool = False
    digest: str = ""

    def current_digest(self) -> str:
        """Of the corpus's file names, or of the given tables. Stage 1 watches the audio itself."""
        if self.corpus:
            names = find_audio(Path(self.corpus))
            sizes = [os.path.getsize(f"{self.corpus}/{n}") for n in names if self.split_takes]
            return digest(*names, str(sizes))
        files = [Path(given, name) for given in (self.train_dir, self.test_dir) for name in TABLES]
        return digest(*(file.read_bytes() if file.is_file() else "" for file in files))


def add_source_options(parser: Parser) -> None:
    parser.path("--corpus", "a folder of recordings", metavar="DIR")
    parser.add_argument(
        "--pattern", help="how its files are named, such as {word}_{speaker}_{take}"
    )
    parser.flag("--split-takes", "each of its files holds many takes, with pauses between")
    parser.path("--train-dir", "a Kaldi data directory to train on", metavar="DIR")
    parser.path("--test-dir", "a Kaldi data directory to test on", metavar="DIR")


def asked_origin(args: Namespace) -> Origin | None:
    if bool(args.train_dir) != bool(args.test_dir):
        raise SmallvoxError(
            "give both --train-dir and --test-dir; utils/split_data_dir.py makes two of one"
        )
    if args.corpus and args.train_dir:
        raise SmallvoxError("give either --corpus, or --train-dir and --test-dir")
    if not args.corpus and (args.pattern or args.split_takes):
        raise SmallvoxError("--pattern and --split-takes describe a folder; name it with --corpus")
    if args.corpus:
        return Origin(
            corpus=str(args.corpus.resolve()),
            pattern=args.pattern or "",
            split_takes=args.split_takes,
        )
    if args.train_dir:
        return Origin(
            train_dir=str(args.train_dir.resolve()), test_dir=str(args.test_dir.resolve())
        )
    return None


def read_origin(data: Path) -> Origin | None:
    path = data / ORIGIN
    settings = read_yaml(path) if path.is_file() else None
    return build(Origin, settings, str(path)) if settings else None


def _split_takes(files: list[Take], task: str) -> list[Take]:
    takes = []
    with AudioReader() as reader:
        for file in files:
            recording = reader.open(file.source.path)
            spans = find_takes(reader.read(file.source, TAKES_RATE), TAKES_RATE)
            log.info("%4d takes of %s in %s", len(spans), getattr(file, task), file.source.path)
            if not spans:
                raise SmallvoxError(
                    f"{file.source.path}: no speech stands out from the noise; record it again"
                )
            for number, (start, end) in enumerate(spans, 1):
                source = Source(
                    file.source.path, start, min(end, recording.frames / recording.rate)
                )
                takes.append(file._replace(source=source, take=str(number)))
    return takes


def _check_files(takes: list[Take]) -> None:
    """Name every bad file now, by the name that its owner knows."""
    problems = []
    with AudioReader() as reader:
        for take in progress(takes, len(takes), "checking"):
            try:
                reader.open(take.source.path).check(take.source)
            except SmallvoxError as error:
                problems.append(str(error))
    raise_all(problems)


def _from_folder(origin: Origin) -> list[Tables]:
    task = origin.task
    takes = read_folder(Path(origin.corpus), origin.pattern or None, task, origin.split_takes)
    _check_files(takes)
    if origin.split_takes:
        takes = _split_takes(takes, task)
    labels, speakers = [getattr(t, task) for t in takes], [take.speaker for take in takes]
    counts = Counter(labels)
    names = sorted(counts, key=natural)
    voices = len(set(speakers) - {""})
    log.info(
        "Found %d %srecordings of %d %ss%s in %s",
        *(len(takes), "synthetic " * origin.synthetic, len(names), task),
        *(f" by {voices} speakers" * (voices > 1 and task == "word"), origin.corpus),
    )
    log.info("  %s", some([f"{name} ({counts[name]})" for name in names], 20))
    if len(names) < 2:
        raise SmallvoxError(
            f"found only one {task}, {names[0]}; record at least two, or check --pattern"
        )

    test, apart = hold_out(labels, speakers, TEST_SHARE)
    if not test.any():
        raise SmallvoxError(
            f"every {task} has only one recording, so none is left to test on; record more, or "
            "add --split-takes if each file holds many takes"
        )
    if apart:
        held = sorted({speakers[i] for i in np.flatnonzero(test)}, key=natural)
        how = f"the speakers {some(held, 10)}, who are not in training"
    else:
        how = f"the last takes of each {task}"
        if task == "word":
            how += (
                f". The same voices are in training: keeping them apart takes {ENOUGH_SPEAKERS} "
                "or more, named by {speaker} in --pattern, who each say every word"
            )
    log.info("Training on %d, testing on %d: %s.", (~test).sum(), test.sum(), how)
    return [tables_of(takes, np.flatnonzero(side).tolist()) for side in (~test, test)]


def _from_data_dirs(origin: Origin, allow_pipes: bool) -> tuple[list[Tables], list[dict[str, str]]]:
    given = [DataDir(Path(path)) for path in (origin.train_dir, origin.test_dir)]
    audio = all(data.has("wav.scp") for data in given)
    copies = []
    for data in given:
        if not audio and not data.has("feats.scp"):
            raise SmallvoxError(
                f"{data.path}: has only audio, and the other only features; give both alike"
            )
        found = Inspection(data.path, allow_pipes, audio=audio, features=not audio)
        found.require_valid()
        data.labels(origin.task)
        copies.append(found.data.subset(found.data.utterances, found.names))
        log.info("Found %d utterances in %s", len(data.utterances), data.path)
    log.info(
        "Features will be made from the audio." if audio else "No audio: using the given features."
    )
    return copies, [{} if audio else data.settings() for data in given]


def prepare(origin: Origin, target: Path, allow_pipes: bool) -> None:
    for name in SETS:
        check_replaceable(target / name)
    if origin.corpus:
        sets, settings = _from_folder(origin), [dict[str, str](), {}]
    else:
        sets, settings = _from_data_dirs(origin, allow_pipes)
    note = dump_yaml(plain(origin) | {"digest": origin.current_digest()})
    for name, tables, files in zip(SETS, sets, settings, strict=True):
        write_data_dir(target / name, tables, files | {ORIGIN: note})
