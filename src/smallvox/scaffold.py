"""`smallvox init`: a copy of the recipe that runs without the checkout."""

import shlex
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

from smallvox.errors import SmallvoxError

PARTS = ("run.sh", "path.sh", "conf", "local", "steps", "utils", "egs", "examples")
SHARED = ("steps", "utils", "path.sh")
TO_TRAIN = (
    "huggingface_hub jinja2 kaldiio librosa matplotlib PIL pooch safetensors scipy tabulate "
    "threadpoolctl tqdm".split()
)


def _use_this_python(directory: Path) -> None:
    python, commands = shlex.quote(sys.executable), directory / ".venv" / "bin"
    commands.mkdir(parents=True)
    (commands / "python3").write_text(f'#!/bin/sh\nexec {python} "$@"\n')
    (commands / "smallvox").write_text(f'#!/bin/sh\nexec {python} -m smallvox "$@"\n')


def lay_out(directory: Path) -> None:
    if directory.exists() and any(directory.iterdir()):
        raise SmallvoxError(f"{directory}: is not empty; name a new directory")
    package = Path(__file__).resolve().parent
    recipe = package / "recipe" if (package / "recipe").is_dir() else package.parents[1]  # editable
    directory.mkdir(parents=True, exist_ok=True)
    leave = shutil.ignore_patterns(
        "__pycache__", "data", "exp", "downloads", "node_modules", *SHARED
    )
    for name in PARTS:
        if (recipe / name).is_dir():
            shutil.copytree(recipe / name, directory / name, ignore=leave)
        else:
            shutil.copy(recipe / name, directory)
    for example in (directory / "egs").glob("*/run.sh"):  # a wheel can't hold links
        for name in SHARED:
            (example.parent / name).symlink_to(f"../../{name}")

    if all(map(find_spec, TO_TRAIN)):
        _use_this_python(directory)
    else:  # its first run makes an environment, as a checkout's does
        shutil.copy(recipe / "requirements.txt", directory)
        not_library = shutil.ignore_patterns("__pycache__", "recipe")
        shutil.copytree(package, directory / "src" / "smallvox", ignore=not_library)
    for file in directory.rglob("*"):
        if file.is_file() and file.read_bytes().startswith(b"#!"):
            file.chmod(0o755)
