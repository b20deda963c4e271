"""Markdown that also reads well as plain text."""

import re
import unicodedata
from collections.abc import Iterable, Sequence


def text(words: object) -> str:
    """A user's words, kept from being read as markup."""
    escaped = re.sub(r"([\\`*\[\]|$~#]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", str(words))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _width(cell: str) -> int:
    return sum(
        1 + (unicodedata.east_asian_width(c) in "WF") for c in cell if not unicodedata.combining(c)
    )


def table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> str:
    """The first `left` columns are aligned left, and the rest right. Every cell is text."""
    cells = [[text(cell) for cell in row] for row in (header, *rows)]
    widths = [max(3, *map(_width, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * w if n < left else "-" * (w - 1) + ":" for n, w in enumerate(widths)])
    lines = []
    for row in cells:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = [
            c + gap if n < left else gap + c
            for n, (c, gap) in enumerate(zip(row, gaps, strict=True))
        ]
        lines.append(f"| {' | '.join(padded)} |")
    return "\n".join(lines)


def document(*paragraphs: str) -> str:
    return "\n\n".join(paragraph.strip() for paragraph in paragraphs) + "\n"
