"""Fetching a public corpus, checked by its content: archives get repacked, the audio doesn't."""

import hashlib
import shutil
import tarfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from smallvox.data.audio import AudioReader, Source
from smallvox.data.folder import find_audio
from smallvox.errors import SmallvoxError
from smallvox.files import locked


def audio_digest(folder: Path) -> str:
    """SHA-256 of the 16-bit samples of every audio file, in the order of their paths."""
    total = hashlib.sha256()
    with AudioReader() as reader:
        for name in find_audio(folder):
            source = Source(str(folder / name))
            for block in reader.open(source.path).blocks(source):
                total.update(np.asarray(block, "<i2").tobytes())
    return total.hexdigest()


def download(url: str, target: Path, sha256: str, wanted: Callable[[list[str]], list[str]]) -> None:
    """Unpack the `wanted` members of a tar archive into `target`, which appears only when whole."""
    import pooch

    with locked(target.parent):
        if target.is_dir() and audio_digest(target) == sha256:
            return
        if target.exists():
            raise SmallvoxError(
                f"{target}: isn't the expected corpus; remove it, or pass --corpus DIR"
            )
        scratch = target.with_name(f".{target.name}.partial")
        shutil.rmtree(scratch, ignore_errors=True)
        try:
            pooch.get_logger().setLevel("WARNING")
            archive = pooch.retrieve(url, None, "archive", scratch, progressbar=True)
            with tarfile.open(archive) as tar:
                members = {member.name: member for member in tar if member.isfile()}
                keep = set(wanted(sorted(members)))
                tar.extractall(
                    scratch / "files", [m for n, m in members.items() if n in keep], filter="data"
                )
            if audio_digest(scratch / "files") != sha256:
                raise SmallvoxError("the audio has the wrong checksum")
            (scratch / "files").rename(target)
        except (OSError, EOFError, tarfile.TarError, SmallvoxError) as error:
            cause = "no connection" if type(error).__name__ == "ConnectionError" else str(error)
            raise SmallvoxError(
                f"couldn't download {url}: {cause[:200]}. Try again, or fetch and unpack it "
                "yourself and pass --corpus DIR"
            ) from None
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
