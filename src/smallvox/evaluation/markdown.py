"""Markdown that also reads well as plain text."""

import re
from collections.abc import Iterable, Sequence


def text(words: object) -> str:
    """A user's words, kept from being read as markup."""
    escaped = re.sub(r"([\\`*\[\]|$~#]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", str(words))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> str:
    """The first `left` columns are aligned left, and the rest right. Every cell is text."""
    from tabulate import tabulate

    cells = [[text(cell) for cell in row] for row in rows]
    sides = ["left" if number < left else "right" for number in range(len(header))]
    return tabulate(cells, list(map(text, header)), "pipe", disable_numparse=True, colalign=sides)


def document(*paragraphs: str) -> str:
    return "\n\n".join(paragraph.strip() for paragraph in paragraphs) + "\n"
