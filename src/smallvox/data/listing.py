"""What lies below a folder: its audio, and what else matters to a corpus."""

import os
import shlex
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from smallvox.data.audio import SUFFIXES
from smallvox.errors import SmallvoxError, raise_all

TRANSCRIPT_SUFFIXES = (".txt", ".lab")
OTHER_MEDIA = frozenset(
    ".mov .mkv .avi .m4v .mpg .mpeg .wmv .flv .mts .3g2 .m4b .mka .mp2 .ac3 .ape .wv .spx .gsm "
    ".shn .raw .pcm".split()
)
SYSTEM_FOLDERS = (".", "__MACOSX", "lost+found", "$RECYCLE.BIN", "System Volume Information")
BACKGROUND_FOLDERS = {"_unknown_", "_silence_", "_background_noise_"}


def _is_background(name: str) -> bool:
    return not BACKGROUND_FOLDERS.isdisjoint(name.lower().split("/"))


@dataclass
class Listing:
    """Paths are relative to the folder. `unreadable` has a message for each."""

    folder: Path
    audio: list[str] = field(default_factory=list)
    transcripts: list[str] = field(default_factory=list)
    other_media: list[str] = field(default_factory=list)
    subfolders: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)

    def background(self) -> list[str]:
        """The audio that holds none of the labels."""
        return list(filter(_is_background, self.audio))

    def without_background(self) -> Listing:
        names = self.audio, self.transcripts, self.other_media, self.subfolders
        audio, transcripts, media, subfolders = (
            [name for name in some if not _is_background(name)] for some in names
        )
        if not audio:
            raise SmallvoxError(
                f"{self.folder}: holds only background; add a folder for each label"
            )
        return Listing(self.folder, audio, transcripts, media, subfolders, self.unreadable)

    def _without_audio(self) -> set[str]:
        """Folders with no audio in or below them, other than those that lie among recordings."""
        holders = {os.path.dirname(file) for file in self.audio}
        filled = holders | {str(above) for name in holders for above in PurePosixPath(name).parents}
        return {
            name
            for name in self.subfolders
            if name not in filled and holders.isdisjoint(map(str, PurePosixPath(name).parents))
        }

    def problems(self) -> list[str]:
        """Whatever could make a label drop out."""
        empty = self._without_audio()
        lost = {os.path.dirname(file): file for file in reversed(self.other_media)}
        return self.unreadable + [
            f"{self.folder / name}: holds no audio that can be read; move it away, or convert "
            f"its files, as in: ffmpeg -i {shlex.quote(str(self.folder / file))} "
            f"{shlex.quote(str((self.folder / file).with_suffix('.wav')))}"
            for name, file in sorted(lost.items())
            if name in empty
        ]

    def passed_over(self) -> list[str]:
        """Recordings in other formats, and the outermost folders that hold no audio."""
        empty = self._without_audio()
        folders = sorted(f"{name}/" for name in empty if os.path.dirname(name) not in empty)
        return folders + self.other_media


def list_folder(folder: Path) -> Listing:
    """Hidden files and folders are passed over."""
    if not folder.is_dir():
        raise SmallvoxError(f"{folder}: no such folder")
    found, seen = Listing(folder), set()

    def refused(error: OSError) -> None:
        found.unreadable.append(
            f"{error.filename}: can't be read ({error.strerror}); allow that, or move it away"
        )

    for root, folders, files in os.walk(folder, onerror=refused, followlinks=True):
        seen.add(os.path.realpath(root))
        folders[:] = [
            name
            for name in sorted(folders)
            if not name.startswith(SYSTEM_FOLDERS)
            and os.path.realpath(f"{root}/{name}") not in seen
        ]
        above = "" if root == str(folder) else os.path.relpath(root, folder) + "/"
        found.subfolders += [above + name for name in folders]
        for name in sorted(name for name in files if name[0] != "."):
            suffix = os.path.splitext(name)[1].lower()
            if suffix in SUFFIXES:
                found.audio.append(above + name)
            elif suffix in TRANSCRIPT_SUFFIXES:
                found.transcripts.append(above + name)
            elif suffix in OTHER_MEDIA:
                found.other_media.append(above + name)
            elif not os.path.exists(path := f"{root}/{name}"):
                found.unreadable.append(f"{path}: is a link that leads nowhere; mend or remove it")
    if not found.audio:
        raise_all(found.problems())
        raise SmallvoxError(f"{folder}: holds no audio files (.wav, .flac, .mp3 and the like)")
    found.audio.sort()
    return found
