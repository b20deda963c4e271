"""Stage 0: a folder of recordings, or two given data directories, as data/train and data/test."""

import shutil
from pathlib import Path

from smallvox.config import plain
from smallvox.data.datadir import ORIGIN, TABLES, DataDir, Tables
from smallvox.data.validate import Inspection
from smallvox.data.write import check_replaceable
from smallvox.errors import SmallvoxError
from smallvox.files import locked, next_numbered
from smallvox.pipeline.datadirs import make_data_dir
from smallvox.pipeline.origin import Origin, came_from, read_origin
from smallvox.pipeline.recordings import background_tables, train_and_test_tables
from smallvox.step import log
from smallvox.system.store import DESCRIPTION

SETS = ("train", "test")
BACKGROUND = "background"
PREVIOUS = "previous"
PAGES = ("RESULTS.md", "report.html", "suspects.tsv", "det.png", "sweep.png")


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


def _set_aside(data: Path, exp: Path, keep: list[Path]) -> None:
    """Move the models, with their data and report, to a work directory of their own."""
    models = sorted(path.parent for path in exp.glob(f"*/{DESCRIPTION}"))
    if not models:
        return
    place, old = next_numbered(exp.parent / PREVIOUS), read_origin(data / "train")
    log.info("The models here are of %s. They move to %s", old or "other data", place)
    (place / "exp").mkdir()
    (place / "data").mkdir()
    for model in models:
        with locked(model):
            shutil.move(model, place / "exp")
    for page in (exp / name for name in PAGES):
        if page.exists():
            shutil.move(page, place / "exp")
    for directory in (data / name for name in (*SETS, "all", BACKGROUND)):
        if (directory / ORIGIN).exists() and directory.resolve() not in keep:
            shutil.move(directory, place / "data")


def prepare(origin: Origin, target: Path, exp: Path | None, allow_pipes: bool) -> None:
    """`exp` holds the models of `target`, which another source must not replace."""
    for name in SETS:
        check_replaceable(target / name)
    inputs = origin.inputs()
    if origin.corpus:
        sets = train_and_test_tables(
            Path(origin.corpus),
            origin.pattern,
            origin.task,
            origin.split_takes,
            origin.synthetic,
            origin.transcript,
        )
        settings = [dict[str, str](), {}]
    else:
        sets, settings = _from_data_dirs(origin, allow_pipes)
    background = background_tables(origin.corpus, origin.background)
    if exp and not came_from(target / "train", origin):  # only now: a bad source moves nothing
        _set_aside(target, exp, origin.folders)
    for name, tables, files in zip(SETS, sets, settings, strict=True):
        make_data_dir(target / name, tables, files, plain(origin), inputs)
    if background:
        make_data_dir(target / BACKGROUND, background, {}, {}, [])
    elif (target / BACKGROUND / ORIGIN).exists():
        for name in (*TABLES, ORIGIN):  # and nothing else that may lie there
            (target / BACKGROUND / name).unlink(missing_ok=True)
