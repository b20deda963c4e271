"""Short values that change when an input does, and not with --nj or when a directory moves."""

import os
from pathlib import Path
from typing import Literal

from smallvox import limits
from smallvox.config import read_yaml
from smallvox.data.archive import ArkReader
from smallvox.data.datadir import TABLES, DataDir
from smallvox.data.folder import find_audio
from smallvox.data.listing import list_folder
from smallvox.errors import SmallvoxError
from smallvox.files import digest, file_digest
from smallvox.pipeline.old_records import is_old_entry

Kind = Literal[
    "content",  # of one file
    "recordings",  # a folder's file names; stage 1 watches the audio itself
    "long recordings",  # their sizes too, since stage 0 cuts them into takes
    "transcripts",  # the text files in a folder
    "tables",  # all of a data directory's, as they are written
    "text",
    "speakers",
    "features",  # with the endpoints
    "model",
]


def of_file(path: Path) -> str:
    return file_digest(path) if path.is_file() else ""


def of_files(directory: Path, *names: str) -> dict[str, str]:
    return {name: of_file(directory / name) for name in names}


def archive_row(audio: str, entry: str) -> str:
    """A line of feats.inputs or vad.inputs: what was read, and where its matrix was written."""
    return f"{audio} {entry.rpartition('/')[2]}"


def _rows(data: DataDir, archive: str) -> dict[str, str]:
    return data[f"{archive}.inputs"] if data.has(f"{archive}.inputs") else {}


def is_ours(data: DataDir, archive: str) -> bool:
    """Whether feats.scp or vad.scp names only matrices that stage 1 or 2 wrote for it."""
    try:
        entries, rows = data[f"{archive}.scp"], _rows(data, archive)
    except SmallvoxError:
        return False
    for key, entry in entries.items():
        written, named = rows.get(key, "").partition(" ")[2], entry.rpartition("/")[2]
        if named != written and (written or not is_old_entry(named)):
            return False
    return data.has(f"{archive}.yaml")


def changed_audio(data: DataDir, archive: str) -> list[str]:
    """Audio that is gone has no size or time, and so still matches."""
    rows, now = _rows(data, archive), zip(data.utterances, data.audio_states, strict=True)
    return [key for key, state in now if not rows.get(key, "").startswith(state)]


def _of_archive(data: DataDir, archive: str) -> str:
    if not data.has(f"{archive}.scp"):
        return ""
    if is_ours(data, archive):
        rows = _rows(data, archive)
        audio = (rows.get(key, "").partition(" ")[0] for key in data.utterances)
        return digest(of_file(data.path / f"{archive}.yaml"), " ".join(audio))
    with ArkReader() as reader:
        entries = data.column(f"{archive}.scp")
        return digest(*(digest(p.tobytes()) for entry in entries for p in reader.pieces(entry)))


def _of_tables(data: DataDir, *names: str) -> str:
    return digest(*(repr(sorted(data[name].items())) for name in names if data.has(name)))


class Fingerprints:
    """Reads each input once, since many outputs share theirs. `opened` are read already."""

    def __init__(self, *opened: DataDir) -> None:
        self._data = {data.path.resolve(): data for data in opened}
        self._known: dict[tuple[Kind, Path], str] = {}

    def data(self, path: Path) -> DataDir:
        if path.resolve() not in self._data:
            self._data[path.resolve()] = DataDir(path)
        return self._data[path.resolve()]

    def of(self, kind: Kind, path: Path) -> str:
        if (kind, path) not in self._known:
            self._known[kind, path] = self._take(kind, path)
        return self._known[kind, path]

    def _take(self, kind: Kind, path: Path) -> str:
        match kind:
            case "content":
                return of_file(path)
            case "recordings" | "long recordings":
                names = find_audio(path)
                sizes = [os.path.getsize(path / n) for n in names if kind == "long recordings"]
                return digest(*names, str(sizes))
            case "transcripts":
                return digest(*(n + of_file(path / n) for n in list_folder(path).transcripts))
            case "tables":
                return digest(*(n + of_file(path / n) for n in TABLES if (path / n).is_file()))
            case "text":
                return _of_tables(self.data(path), "text")
            case "speakers":
                return _of_tables(self.data(path), "utt2spk", "spk2name")
            case "features":
                data = self.data(path)
                archives = _of_archive(data, "feats"), _of_archive(data, "vad")
                return digest(" ".join(data.utterances), *archives)
            case "model":
                return str(read_yaml(path / "model.yaml", limits.TABLE_BYTES).get("checksum"))
