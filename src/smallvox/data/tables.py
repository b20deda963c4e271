"""Kaldi tables: a line for each id, which is followed by its value."""

import re
import sys
import unicodedata
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path

from smallvox import limits
from smallvox.errors import raise_all
from smallvox.files import atomic, read_text

Table = dict[str, str]
UNKNOWN = "<unk>"
FORMULA = re.compile(r"[=@+-].")
NUMBERS = re.compile(r"[+-](inf|[\d.]+(e[+-]?\d+)?)(\t|$)")  # a row of scores comes as one cell


def as_label(text: str) -> str:
    """One spelling for labels that look alike: composed accents and single spaces."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def natural(text: str) -> list[str]:
    """A sort key that puts take 2 before take 10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", text)] + [
        text
    ]


def parse_table(path: Path, problems: list[str]) -> Table:
    """Repeated ids go to `problems`, and keep their first value."""
    table: Table = {}
    # Files joined with cat carry a byte-order mark in the middle.
    text = read_text(path, limits.TABLE_BYTES).replace("\n\ufeff", "\n")
    for number, line in enumerate(text.split("\n"), 1):
        if fields := line.split(None, 1):
            if fields[0] in table:
                problems.append(f"{path}, line {number}: the id {fields[0]} is repeated")
            else:  # a directory's tables then share one copy of each id
                table[sys.intern(fields[0])] = fields[1].rstrip() if len(fields) > 1 else ""
    return table


def read_table(path: Path) -> Table:
    problems: list[str] = []
    table = parse_table(path, problems)
    raise_all([f"{problem}; keep one line (see utils/fix_data_dir.py)" for problem in problems])
    return table


def write_table(path: Path, table: Mapping[str, object]) -> None:
    """Sorted by code point, which is the byte order that Kaldi wants."""
    lines = (f"{key} {table[key]}".rstrip() + "\n" for key in sorted(table))
    with atomic(path) as stream:
        stream.writelines(line.encode("utf-8", "surrogateescape") for line in lines)


def tsv_cell(value: object) -> str:
    """Text that a spreadsheet won't run, and that a CSV reader won't take for an open quote."""
    text = str(value)
    if text.startswith('"'):
        return '"' + text.replace('"', '""') + '"'
    return f"'{text}" if FORMULA.match(text) and not NUMBERS.match(text) else text


def write_tsv(path: Path, rows: Iterable[Iterable[object]], header: Iterable[str]) -> None:
    with atomic(path) as stream:
        for row in chain([header], rows):
            stream.write(("\t".join(map(tsv_cell, row)) + "\n").encode())


def invert(utt2spk: Table) -> Table:
    """utt2spk -> spk2utt."""
    groups: dict[str, list[str]] = {}
    for utterance in sorted(utt2spk):
        groups.setdefault(utt2spk[utterance], []).append(utterance)
    return {speaker: " ".join(utterances) for speaker, utterances in groups.items()}


def ctm_field(text: str) -> str:
    """CTM's fields are separated by spaces, so none may hold one."""
    return "_".join(text.split())


def ctm_line(key: str, label: str, start: float, end: float, confidence: float) -> str:
    return f"{key} 1 {start:.2f} {end - start:.2f} {ctm_field(label)} {confidence:.3f}"
