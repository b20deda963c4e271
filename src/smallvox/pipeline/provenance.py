"""What made an output, and whether it is still current.

Each stage writes one record beside its output, after the output itself.
"""

import os
from dataclasses import dataclass, field
from pathlib import Path

from smallvox import limits
from smallvox.config import Settings, dump_yaml, read_yaml
from smallvox.data.datadir import DataDir
from smallvox.errors import SmallvoxError, some
from smallvox.files import write_text
from smallvox.pipeline import fingerprints
from smallvox.pipeline.fingerprints import Fingerprints, Kind
from smallvox.pipeline.old_records import translated

TRAINING = "training.yaml"
DECODING = "decoding.yaml"


class StaleError(SmallvoxError):
    def __init__(self, reason: str, stage: int) -> None:
        super().__init__(f"{reason}; rerun from stage {stage} (--stage {stage})")
        self.reason = reason


@dataclass(frozen=True)
class Input:
    kind: Kind
    path: Path
    fingerprint: str  # empty if there is nothing to compare


def inputs_now(path: Path, *kinds: Kind, seen: Fingerprints | None = None) -> list[Input]:
    """Take these before reading the input, so that a change during the work counts as one."""
    seen = seen or Fingerprints()
    return [Input(kind, path.resolve(), seen.of(kind, path)) for kind in kinds]


@dataclass(frozen=True)
class Record:
    path: Path
    stage: int
    settings: Settings = field(default_factory=dict)
    inputs: list[Input] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)  # the fingerprints of its own
    # "feats" or "vad": that archive's fingerprints are in a table, so that a subset keeps its own.
    archive: str = ""
    details: Settings = field(default_factory=dict)  # what the stage found; never compared

    def input(self, kind: Kind) -> Input:
        return next(found for found in self.inputs if found.kind == kind)

    def text(self, absolute: bool = False) -> str:
        """Paths are relative, so that a work directory can move, unless `absolute` is asked."""
        here = self.path.parent.resolve()
        inputs = [
            {
                "kind": found.kind,
                "path": str(found.path) if absolute else os.path.relpath(found.path, here),
                "fingerprint": found.fingerprint,
            }
            for found in self.inputs
        ]
        parts = {"settings": self.settings, "inputs": inputs, "files": self.files}
        parts |= {"archive": self.archive, "details": self.details}
        return dump_yaml({"stage": self.stage} | {k: part for k, part in parts.items() if part})

    def write(self) -> None:
        write_text(self.path, self.text())


def read(path: Path) -> Record | None:
    """None if no record was left there."""
    here = path.parent.resolve()
    try:
        written = read_yaml(path, limits.TABLE_BYTES) if path.is_file() else {}
        if not (fields := written if "stage" in written else translated(path, written)):
            return None
        inputs = [
            Input(row["kind"], Path(os.path.normpath(here / row["path"])), row["fingerprint"])
            for row in fields.get("inputs", [])
        ]
        fields = fields | {"stage": int(fields["stage"]), "inputs": inputs}
        return Record(path, **fields)
    except LookupError, TypeError, ValueError:
        raise SmallvoxError(f"{path}: is damaged; remove it, and rerun its stage") from None


def check(record: Record, seen: Fingerprints | None = None) -> None:
    """Refuse an output that is no longer what its stage would make, and name the stage to rerun.

    An input that is gone is passed over: a model or features still serve without their source.
    """
    seen, directory = seen or Fingerprints(), record.path.parent
    if record.archive:
        _check_archive(record, seen.data(directory))
    for found in (found for found in record.inputs if found.path.exists()):
        if found.kind == "features":
            for archive in ("feats", "vad"):
                archive_record(seen.data(found.path), archive, seen)
        if found.fingerprint and found.fingerprint != seen.of(found.kind, found.path):
            reason = f"the {found.kind} of {found.path} changed after {directory} was made"
            raise StaleError(reason, record.stage)
    for name, then in record.files.items():
        # Stage 0's tables are there to be corrected by hand.
        if record.stage > 0 and fingerprints.of_file(directory / name) != then:
            raise StaleError(
                f"{directory / name}: is not what stage {record.stage} wrote", record.stage
            )


def _check_archive(record: Record, data: DataDir) -> None:
    scp = f"{record.archive}.scp"
    if not fingerprints.is_ours(data, record.archive):
        raise StaleError(f"{data.path / scp}: is not what stage {record.stage} wrote", record.stage)
    if changed := fingerprints.changed_audio(data, record.archive):
        reason = f"{data.path}: the audio of {some(changed, 3)} changed after {scp} was made"
        raise StaleError(reason, record.stage)


def archive_record(data: DataDir, archive: str, seen: Fingerprints | None = None) -> Record | None:
    """The checked record of feats.scp or vad.scp; None if that is missing or another program's."""
    record = read(data.path / f"{archive}.yaml") if data.has(f"{archive}.scp") else None
    if record and data.has("wav.scp"):
        check(record, seen or Fingerprints(data))
        return record
    # With no audio no stage can make them again, so replaced ones are taken as given.
    return record if record and fingerprints.is_ours(data, archive) else None
