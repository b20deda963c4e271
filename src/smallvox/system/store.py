"""The model directory: model.yaml, and the file of arrays that it names.

The arrays are written first, under a name made from their content, and model.yaml is then replaced
in one step. So a reader finds the old model or the new one, whenever the writer is stopped.
"""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from smallvox import limits
from smallvox.config import Settings, build, dump_yaml, keys_of, parse_yaml, plain, read_yaml
from smallvox.data.arrays import flatten, pack, restore, under, unpack
from smallvox.data.batch import Arrays, Batch
from smallvox.errors import SmallvoxError
from smallvox.features.frontend import FrontEnd
from smallvox.files import DIGEST_GLOB, atomic, digest, read_bytes, write_text
from smallvox.models import family, frame_family
from smallvox.system.answers import AnySystem
from smallvox.system.calibration import Calibration
from smallvox.system.connected import ConnectedSystem
from smallvox.system.member import restore_members
from smallvox.system.migration import migrate_model
from smallvox.system.rejection import Rejection
from smallvox.system.settings import parse_config
from smallvox.system.sound_filter import SoundFilter
from smallvox.system.system import Balanced, System

FORMAT = 2
DESCRIPTION = "model.yaml"


@dataclass(frozen=True)
class History:
    """How a model came about."""

    utterances: int = 0
    skipped: int = 0
    seconds: float = 0.0


@dataclass(frozen=True)
class Stored:
    system: AnySystem
    history: History
    id: str  # the same for the same model, however long it took and wherever it lies
    bytes: int
    format: int


def _checksum(description: Settings) -> str:
    """Of what the text means, so that line endings and spacing don't matter."""
    kept = {key: value for key, value in description.items() if key not in ("checksum", "history")}
    return digest(json.dumps(kept, sort_keys=True))


def _particulars(system: AnySystem) -> Settings:
    if isinstance(system, ConnectedSystem):
        return {"grammar": system.grammar}
    return {"balanced": plain(system.balanced.system.calibration)} if system.balanced else {}


def require_no_model(directory: Path) -> None:
    if (directory / DESCRIPTION).exists():
        raise SmallvoxError(
            f"{directory}: holds a model, which is left alone; name a new directory"
        )


def save(system: AnySystem, history: History, directory: Path) -> None:
    data = pack(flatten(system))
    name = f"arrays.{digest(data)}.npz"
    description = {
        "format": FORMAT,
        "task": system.task,
        "labels": list(system.labels),
        **system.front_end.settings(),
        "model": system.config.settings(),
        "calibration": plain(system.calibration),
        **_particulars(system),
        "arrays": name,
        "history": plain(history),
    }
    description["checksum"] = _checksum(parse_yaml(dump_yaml(description), DESCRIPTION))
    with atomic(directory / name, durable=True) as stream:
        stream.write(data)
    write_text(directory / DESCRIPTION, dump_yaml(description), durable=True)
    for old in directory.glob(f"arrays.{DIGEST_GLOB}.npz"):
        if old.name != name:
            old.unlink()


def _version_of(path: Path) -> tuple[int, int] | None:
    return ((status := path.stat()).st_ino, status.st_mtime_ns) if path.is_file() else None


def load(directory: Path) -> Stored:
    while True:
        before = _version_of(directory / DESCRIPTION)
        try:
            return _load(directory)
        except SmallvoxError, FileNotFoundError:
            # A training that ended meanwhile has removed the old arrays: read the new model.
            if _version_of(directory / DESCRIPTION) == before:
                raise


def _load(directory: Path) -> Stored:
    path = directory / DESCRIPTION
    if not path.is_file():
        raise SmallvoxError(
            f"{directory}: has no {DESCRIPTION}, so it is no model; stage 3 makes one"
        )
    try:
        description = read_yaml(path, limits.DESCRIPTION_BYTES)
        version = int(description["format"])
        if version <= FORMAT:
            return _read(directory, description, version)
    except (SmallvoxError, ValueError, LookupError, TypeError, AttributeError) as error:
        cause = f"no {error}" if isinstance(error, KeyError) else error
        raise SmallvoxError(
            f"{directory}: the model is damaged ({cause}); copy or train it again (stage 3)"
        ) from None
    raise SmallvoxError(
        f"{directory}: the model's format, {version}, is newer than this version's, {FORMAT}; "
        "upgrade smallvox"
    )


def _read(directory: Path, description: Settings, version: int) -> Stored:
    if description["checksum"] != _checksum(description):
        raise ValueError(f"{DESCRIPTION} was changed")
    name = Path(description["arrays"]).name
    data = read_bytes(directory / name, limits.MODEL_BYTES)
    if name != f"arrays.{digest(data)}.npz":
        raise ValueError(f"{name} was changed or cut")
    arrays = unpack(data)
    if version == 1:
        description, arrays = migrate_model(description, arrays)
    known = {key: value for key, value in description["history"].items() if key in keys_of(History)}
    history = build(History, known, DESCRIPTION)
    return Stored(
        _system(description, arrays), history, description["checksum"], len(data), version
    )


def _system(description: Settings, arrays: Arrays) -> AnySystem:
    """Arrays that don't fit the settings must fail here, and not on the first recording."""
    front_end = FrontEnd.from_settings(description, DESCRIPTION, under(arrays, "front_end"))
    config = parse_config(description["model"], DESCRIPTION)
    head = description["task"], tuple(description["labels"]), front_end, config
    tail = build(Calibration, description["calibration"], DESCRIPTION), arrays["recordings"]
    stored = [under(arrays, f"members/{number}") for number in range(len(config.members))]
    extras: dict[str, Any] = {
        name: restore(kind, own)
        for name, kind in {"sound_filter": SoundFilter, "rejection": Rejection}.items()
        if (own := under(arrays, name))
    }
    extras["mean_frame"] = arrays.get("mean_frame")
    probe = Batch.of([np.eye(2, front_end.source.width)])
    if front_end.encoder:
        probe = replace(probe, encoded=Batch.of([np.eye(2, front_end.encoder.width)]))
    if description["task"] == "connected":
        scorers = restore_members(lambda name: frame_family(name).model, config, front_end, stored)
        connected = ConnectedSystem(*head, scorers, *tail, description["grammar"], **extras)
        connected.frame_scores(probe)
        return connected
    members = restore_members(lambda name: family(name).model, config, front_end, stored)
    balanced = None
    if "balanced" in description:
        second = description | {"calibration": description["balanced"]}
        del second["balanced"]
        inner = cast(System, _system(second, under(arrays, "balanced/system")))
        balanced = Balanced(inner, arrays["balanced/scarce"])
    system = System(*head, members, *tail, balanced, **extras)
    system.decide([(np.zeros(1, int), probe)], 1)
    return system
