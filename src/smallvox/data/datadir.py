"""Kaldi data directories."""

import math
import os
import zlib
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path
from typing import Literal

from smallvox.data.archive import split_entry
from smallvox.data.audio import ALL_CHANNELS, Source, is_pipe
from smallvox.data.tables import Table, as_label, read_table
from smallvox.errors import SmallvoxError, some
from smallvox.files import DIGEST_GLOB

Task = Literal["word", "speaker", "connected", "keyword"]
Tables = dict[str, Table]
LABEL_TABLES = {"word": "text", "speaker": "utt2spk", "connected": "text", "keyword": "text"}
OF_AUDIO = ("wav.scp", "segments")
CHANNELS = "feats.channel"  # what --channel in a Kaldi conf file chose, for each utterance
OF_FEATURES = ("feats.scp", "feats.inputs", CHANNELS, "utt2num_frames", "vad.scp", "vad.inputs")
BY_SPEAKER = ("spk2name", "spk2gender")
TABLES = (*OF_AUDIO, "text", "utt2spk", "utt2take", *BY_SPEAKER, *OF_FEATURES)
SETTINGS = ("feats.yaml", "vad.yaml")
ORIGIN = "origin.yaml"  # the record of stage 0; it marks a directory as ours, to replace
UNFINISHED = ".unfinished"
ARKS = "arks"


class DataDir:
    """Tables are read when first used, with the paths in them made absolute."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.tables: Tables = {}
        if (path / UNFINISHED).exists():
            raise SmallvoxError(f"{path}: writing it was interrupted; make it again (stage 0)")
        if not (self.has("wav.scp") or self.has("feats.scp")):
            raise SmallvoxError(
                f"{path}: has no wav.scp or feats.scp; stage 0 makes a data directory"
            )

    def has(self, name: str) -> bool:
        return (self.path / name).is_file()

    def __getitem__(self, name: str) -> Table:
        if name not in self.tables:
            self.tables[name] = self.resolve(name, read_table(self.path / name))
        return self.tables[name]

    def resolve(self, name: str, table: Table) -> Table:
        """A table as it was read -> with labels in one spelling and absolute paths."""
        if name in ("text", "utt2spk", "spk2name"):
            spelling = {value: as_label(value) for value in set(table.values())}
            return {key: spelling[value] for key, value in table.items()}
        if not name.endswith(".scp"):
            return table
        if name == "wav.scp" and all(value.startswith("/") for value in table.values()):
            return table
        if name != "wav.scp":
            for key, value in table.items():
                if is_pipe(value) or value.startswith("|"):
                    raise SmallvoxError(
                        f"{self.path / name}: {key} is `{value}`, but commands aren't read "
                        "from this table; write a plain archive with Kaldi's copy-feats"
                    )
        paths = {split_entry(value)[0] for value in table.values() if not is_pipe(value)}
        found = self._locate(paths)
        if name != "wav.scp":
            found |= {path: own for path in paths if (own := self._own_ark(found.get(path, path)))}
        if all(place == path for path, place in found.items()):
            return table
        entries = ((key, *split_entry(value)) for key, value in table.items() if not is_pipe(value))
        return table | {key: found.get(path, path) + part for key, path, part in entries}

    def _own_ark(self, path: str) -> str | None:
        """The copy of an ark that came along when this directory was moved or copied."""
        named = Path(path)
        own = self.path.absolute() / ARKS / named.name
        same_content = named.match(f"*.{DIGEST_GLOB}.ark")  # our names hold a digest of it
        if named.parent.name == ARKS and own.is_file() and (same_content or not named.is_file()):
            return str(own)
        return None

    def _locate(self, paths: Iterable[str]) -> dict[str, str]:
        """Relative paths start from the current directory, this one, or one just above it."""
        relative = sorted({path for path in paths if path and not path.startswith("/")})
        here = self.path.resolve()
        bases = [str(base) for base in (Path.cwd(), here, *here.parents[:3])]
        for path in relative:
            hits = {
                os.path.realpath(f"{b}/{path}"): b for b in bases if os.path.isfile(f"{b}/{path}")
            }
            if len(hits) > 1:
                raise SmallvoxError(
                    f"{self.path}: {path} could be {' or '.join(hits)}; write absolute paths"
                )
            for base in hits.values():
                return {path: os.path.join(base, path) for path in relative}
        return {}

    @property
    def index(self) -> str:
        """The table that says which utterances there are."""
        if not self.has("wav.scp"):
            return "feats.scp"
        return "segments" if self.has("segments") else "wav.scp"

    @cached_property
    def utterances(self) -> list[str]:
        if not self[self.index]:
            raise SmallvoxError(f"{self.path / self.index}: has no utterances; add some")
        return sorted(self[self.index])

    def column(self, name: str) -> list[str]:
        """A table's value for each utterance."""
        table = self[name]
        if missing := [utterance for utterance in self.utterances if utterance not in table]:
            raise SmallvoxError(
                f"{self.path / name}: has no line for {some(missing)}; add them, or drop them "
                "with utils/fix_data_dir.py"
            )
        return [table[utterance] for utterance in self.utterances]

    def source(self, utterance: str) -> Source:
        channel = self._chosen_channels.get(utterance, ALL_CHANNELS)
        if not self.has_segments:
            return Source(self["wav.scp"][utterance], channel=channel)
        where = f"{self.path / 'segments'}: {utterance}"
        try:
            recording, start, end, *rest = self["segments"][utterance].split()
            first, last = float(start), float(end)
            if rest and (channel := int(" ".join(rest))) < 0:
                raise ValueError
        except ValueError:
            raise SmallvoxError(
                f"{where}: write the recording, start and end, as in a 0.5 1.2, and then at most "
                "a channel, counted from 0"
            ) from None
        if not (0 <= first < last < math.inf or (last == -1 and 0 <= first < math.inf)):
            raise SmallvoxError(f"{where}: the start must be from 0 and before the end")
        if recording not in self["wav.scp"]:
            raise SmallvoxError(f"{where}: its recording {recording} is not in wav.scp; add it")
        return Source(self["wav.scp"][recording], first, last, channel)

    @cached_property
    def _chosen_channels(self) -> dict[str, int]:
        table = self[CHANNELS] if self.has(CHANNELS) else {}
        return {key: int(value) for key, value in table.items() if value.isdecimal()}

    @cached_property
    def has_segments(self) -> bool:
        return self.index == "segments"

    @cached_property
    def sources(self) -> list[Source]:
        return [self.source(utterance) for utterance in self.utterances]

    @cached_property
    def audio_states(self) -> list[str]:
        """For each utterance: which audio it is, then that file's size and time if it is there."""

        @cache
        def state(path: str) -> str:
            try:
                status = os.stat(path)
            except OSError, ValueError:
                return ""
            return f"{status.st_size}-{status.st_mtime_ns}"

        return [
            f"{zlib.crc32(os.fsencode(source.path) + source.selection):08x}-{state(source.file)}"
            for source in self.sources
        ]

    def speakers(self) -> list[str]:
        """Without utt2spk each utterance is its own speaker, as is the custom in Kaldi."""
        if not self.has("utt2spk"):
            return self.utterances
        names = self["spk2name"] if self.has("spk2name") else {}
        return [names.get(speaker, speaker) for speaker in self.column("utt2spk")]

    def labels(self, task: str) -> list[str]:
        if not self.has(LABEL_TABLES[task]):
            raise SmallvoxError(
                f"{self.path}: has no {LABEL_TABLES[task]}, which holds the {task}s"
            )
        return self.speakers() if task == "speaker" else self.column("text")

    def subset(self, utterances: Iterable[str], names: Iterable[str] = TABLES) -> Tables:
        """Every table, cut down to these utterances."""
        chosen = set(utterances)
        tables = {name: self[name] for name in names if self.has(name)}
        tables.setdefault("utt2spk", {utterance: utterance for utterance in chosen})
        speakers = {tables["utt2spk"].get(utterance) for utterance in chosen}
        recordings = chosen
        if self.has_segments:
            recordings = {self["segments"][utterance].split()[0] for utterance in chosen}
        wanted = dict.fromkeys(BY_SPEAKER, speakers) | {"wav.scp": recordings}
        return {
            name: {key: value for key, value in table.items() if key in wanted.get(name, chosen)}
            for name, table in tables.items()
        }

    def settings(self) -> dict[str, str]:
        """The text of the files that say how the features and endpoints were made."""
        return {name: (self.path / name).read_text("utf-8") for name in SETTINGS if self.has(name)}
