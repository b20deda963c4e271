"""The one exception that a user's mistake raises."""

from collections.abc import Iterable, Sequence


class SmallvoxError(Exception):
    """Bad input. The message names the place, the cause and the remedy."""


def suggest(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    import difflib

    known = list(known)
    close = difflib.get_close_matches(name.lower(), known, n=1)
    return f"did you mean {close[0]}?" if close else f"choose from: {', '.join(known)}"


def some(names: Sequence[str], limit: int = 5) -> str:
    """The first few of a long list, for a message."""
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def raise_all(problems: Sequence[str], limit: int = 30) -> None:
    """Raise one error that lists every problem, if there are any."""
    if len(problems) == 1:
        raise SmallvoxError(problems[0])
    if problems:
        more = [f"and {len(problems) - limit} more"] if len(problems) > limit else []
        raise SmallvoxError("\n  ".join([f"{len(problems)} problems:", *problems[:limit], *more]))


def missing_package(error: ModuleNotFoundError) -> SmallvoxError:
    """A plain install has only what recognition needs."""
    name = (error.name or "").partition(".")[0]
    extra = {"onnx": "export", "sounddevice": "mic", "submitit": "slurm"}.get(name, "train")
    return SmallvoxError(
        f"this needs the package {name}; add smallvox's `{extra}` extra, as with "
        f"pip install '.[{extra}]' in its checkout"
    )
