"""Finding everything that is wrong with a data directory, and dropping it."""

import re
import shutil
from pathlib import Path

from smallvox.data.archive import ArkReader
from smallvox.data.audio import AudioReader, is_pipe
from smallvox.data.datadir import OF_AUDIO, OF_FEATURES, TABLES, DataDir, Tables
from smallvox.data.tables import invert, parse_table, write_table
from smallvox.errors import SmallvoxError, raise_all
from smallvox.files import locked, next_numbered
from smallvox.progress import progress

KEYED_TABLE = re.compile(r"(utt|spk|reco)2\w+|text_\w+|[^.].*\.scp")


class Inspection:
    """`bad` has a reason for each utterance that can't be used; `problems` has the rest."""

    def __init__(
        self, path: Path, allow_pipes: bool, audio: bool = True, features: bool = True
    ) -> None:
        self.data = data = DataDir(path)
        self.problems: list[str] = []
        self.bad: dict[str, str] = {}
        self.seconds = 0.0
        self.rates: set[int] = set()
        unreadable = []
        unwanted = (*(() if audio else OF_AUDIO), *(() if features else OF_FEATURES))
        self.names = names = [name for name in TABLES if data.has(name) and name not in unwanted]
        for name in names:
            try:
                data.tables[name] = data.resolve(name, parse_table(path / name, self.problems))
            except SmallvoxError as error:
                unreadable.append(str(error))
        raise_all(unreadable and unreadable + self.problems)
        self._check_ids()
        if "wav.scp" in names:
            check_pipes(data, allow_pipes)
            self._check_audio(allow_pipes)
        if "feats.scp" in names:
            self._check_features()

    def _check_ids(self) -> None:
        data = self.data
        known = set(data.utterances)
        for name in ("text", "utt2spk", "feats.scp", "vad.scp"):
            if name in data.tables:
                table, where = data[name], data.path / name
                for key in sorted(known - table.keys()):
                    self.bad.setdefault(key, f"{where}: has no line for {key}")
                extra = sorted(table.keys() - known)
                self.problems += [f"{where}: {key} is not in {data.index}" for key in extra]
        for key, speaker in data.tables.get("utt2spk", {}).items():
            if key in known and len(speaker.split()) != 1:
                self.bad.setdefault(key, f"{data.path / 'utt2spk'}: {key} needs one speaker id")

    def _check_audio(self, allow_pipes: bool) -> None:
        sources = []
        for key in self.data.utterances:
            try:
                sources.append((self.data.source(key), key))
            except SmallvoxError as error:
                self.bad.setdefault(key, str(error))
        with AudioReader(allow_pipes) as reader:
            for source, key in progress(sorted(sources), len(sources), "checking"):
                try:
                    recording = reader.open(source.path)
                    start, end = recording.span(source)
                    recording.check(source)
                    self.seconds += (end - start) / recording.rate
                    self.rates.add(recording.rate)
                except SmallvoxError as error:
                    self.bad.setdefault(key, f"{key}: {error}")

    def _check_features(self) -> None:
        with ArkReader() as reader:
            for key, entry in self.data["feats.scp"].items():
                try:
                    next(reader.pieces(entry))
                except SmallvoxError as error:
                    self.bad.setdefault(key, f"{key}: {error}")

    def require_valid(self) -> None:
        if problems := self.problems + list(self.bad.values()):
            try:
                raise_all(problems)
            except SmallvoxError as error:
                advice = "utils/fix_data_dir.py drops what is wrong from a data directory"
                raise SmallvoxError(f"{error}\n  Correct the above, or: {advice}.") from None


def check_pipes(data: DataDir, allowed: bool) -> None:
    for key, value in () if allowed else data["wav.scp"].items():
        if is_pipe(value):
            raise SmallvoxError(
                f"{data.path / 'wav.scp'}: {key} is a command, `{value}`; if you trust every "
                "command in this file, add --allow-pipes"
            )


def _keyed_tables(data: DataDir, subset: Tables) -> Tables:
    """The subset's rows in our own tables, and in any other that is named as Kaldi's are."""
    ids = {"utt": set(subset[data.index]), "spk": set(subset["utt2spk"].values())}
    segments = subset.get("segments", {}).values()
    ids["reco"] = {recording for row in segments for recording in row.split()[:1]} or ids["utt"]
    tables = {}
    for file in data.path.iterdir():
        match = KEYED_TABLE.fullmatch(file.name)
        if not (file.is_file() and (file.name in subset or match)):
            continue
        rows = parse_table(file, [])
        if file.name in subset:
            wanted = set(subset[file.name])
        elif match and match[1]:
            wanted = ids[match[1]]
        else:  # such as cmvn.scp, whose name doesn't say what its keys are
            wanted = max((rows.keys() & known for known in ids.values()), key=len) or set(rows)
        tables[file.name] = {key: value for key, value in rows.items() if key in wanted}
    return tables


def fix(path: Path, allow_pipes: bool) -> tuple[list[str], Path]:
    """Sort the tables and drop what is unusable. Returns what went, and the backup."""
    found = Inspection(path, allow_pipes)
    data = found.data
    keep = [key for key in data.utterances if key not in found.bad]
    if not keep:
        raise_all(["no utterance is usable, so nothing was changed", *found.bad.values()])
    backup = next_numbered(path / ".backup")
    for file in path.iterdir():
        if file.is_file() and file.suffix != ".ark" and not file.name.startswith("."):
            shutil.copy2(file, backup)
    tables = data.subset(keep)
    kept = _keyed_tables(data, tables)
    with locked(path):
        # Values stay as they were written. If this is stopped half-way, a rerun finishes it.
        for name, rows in kept.items():
            write_table(path / name, rows)
        write_table(path / "utt2spk", tables["utt2spk"])
        write_table(path / "spk2utt", invert(tables["utt2spk"]))
    return found.problems + list(found.bad.values()), backup
