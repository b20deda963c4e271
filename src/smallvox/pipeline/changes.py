"""--set and --sweep: changes to the conf files, given on the command line."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, is_dataclass
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from smallvox import limits
from smallvox.config import Settings, build, dump_yaml, keys_of, merge, parse_yaml, read_yaml
from smallvox.errors import SmallvoxError, suggest
from smallvox.features.mfcc import MfccConfig
from smallvox.features.speech.detector import VadConfig
from smallvox.files import write_text
from smallvox.models import family
from smallvox.pipeline.conf import mfcc_config
from smallvox.step import Parser
from smallvox.system.settings import Common, Options, config_for, read_settings

FRONT_ENDS = {"mfcc": MfccConfig, "vad": VadConfig}  # by the names of their conf files


class Change(NamedTuple):
    key: str
    value: str

    def __str__(self) -> str:
        return f"{self.key}={self.value}"


def add_change_options(parser: Parser) -> None:
    for name, form in (("--set", "KEY=VALUE"), ("--sweep", "KEY=A,B,C")):
        parser.add_argument(name, action="append", default=[], metavar=form, help="may be repeated")


def parse_changes(text: str) -> list[Change]:
    """KEY=A,B,C. A comma within square brackets belongs to a list."""
    key, _, listed = text.partition("=")
    values = [value.strip() for value in re.split(r",(?![^\[]*\])", listed)]
    if not (key := key.strip().replace("_", "-")) or not all(values):
        raise SmallvoxError(f"{text}: write KEY=VALUE, or for --sweep KEY=A,B,C")
    if len(set(values)) < len(values):
        raise SmallvoxError(f"{text}: has a value twice; keep one")
    return [Change(key, value) for value in values]


def _dotted(cls: Any) -> Iterator[str]:
    for key, field in keys_of(cls).items():
        if is_dataclass(field.type):
            yield from (f"{key}.{inner}" for inner in _dotted(field.type))
        elif key != "family":
            yield key


def _places(confs: Settings) -> dict[str, list[tuple[Settings, str]]]:
    """For every key that may be given: the mappings that it goes into, and its path in each."""
    places: dict[str, list[tuple[Settings, str]]] = {}

    def add(settings: Settings, path: str, *prefixes: str) -> None:
        for prefix in prefixes:
            places.setdefault(prefix + path, []).append((settings, path))

    for name, cls in FRONT_ENDS.items():
        for path in _dotted(cls):
            add(confs[name], path, f"{name}.", "", "features.")
    model = confs["model"]
    for path in _dotted(Options):
        add(model, path, "")
    for number, member in enumerate(model.get("members", [model]), 1):
        for path in (*_dotted(Common), *_dotted(family(member["family"]).config)):
            if member.get("source") != "encoder" or "." not in path:
                add(member, path, "", *[f"members.{number}."] * (member is not model))
    return places


@dataclass(frozen=True)
class Setup:
    """One model with one value for each key."""

    model: str
    swept: tuple[Change, ...]
    confs: Settings  # under "mfcc", "vad" and "model"

    def __str__(self) -> str:
        return " ".join([self.model, *map(str, self.swept)])


def _read(conf: Path, model: str, task: str) -> Settings:
    front_ends = {name: read_yaml(conf / f"{name}.yaml") for name in FRONT_ENDS}
    return front_ends | {"model": read_settings(conf / f"{model}.yaml", task)}


def _changed(confs: Settings, changes: Sequence[Change], task: str) -> Settings:
    places, where = _places(confs), " ".join(map(str, changes))
    for change in changes:
        value = parse_yaml(f"value: {change.value}", str(change))["value"]
        for settings, path in places.get(change.key, ()):
            nested = value
            for key in reversed(path.split(".")):
                nested = {key: nested}
            settings.update(merge(settings, nested))
    mfcc_config(confs["mfcc"], where)
    build(VadConfig, confs["vad"], where)
    config_for(confs["model"], task, where)
    return confs


def setups(
    conf: Path, models: Sequence[str], task: str, fixed: Sequence[str], swept: Sequence[str]
) -> list[Setup]:
    """Every combination, checked. A key changes each model and member that has it."""
    axes = [parse_changes(text) for text in (*fixed, *swept)]
    known = {model: _places(_read(conf, model, task)).keys() for model in models}
    keys, every = [axis[0].key for axis in axes], sorted(set().union(*known.values()))
    for number, key in enumerate(keys):
        if key not in every:
            nearest = [name for name in every if name.endswith(f".{key}") and name.count(".") == 1]
            advice = f"did you mean {nearest[0]}?" if nearest else suggest(key, every)
            advice = advice if advice.endswith("?") else "see the conf files for those there are"
            raise SmallvoxError(
                f"{key}: is no key of {', '.join(models)} or the features; {advice}"
            )
        if key in keys[:number]:
            raise SmallvoxError(f"{key}: is given twice; keep one")
        if number < len(fixed) and len(axes[number]) > 1:
            raise SmallvoxError(f"--set {fixed[number]}: takes one value; for several, use --sweep")
    if math.prod(map(len, axes)) * len(models) > limits.SWEEP_SETUPS:
        raise SmallvoxError(f"a sweep has {limits.SWEEP_SETUPS} combinations at most; shorten it")
    found, given = [], [axis[0] for axis in axes[: len(fixed)]]
    for model in dict.fromkeys(models):
        for chosen in product(*(a for a in axes[len(fixed) :] if a[0].key in known[model])):
            confs = _changed(_read(conf, model, task), [*given, *chosen], task)
            found.append(Setup(model, chosen, confs))
    return found


def write_confs(setup: Setup, directory: Path) -> None:
    for name, settings in setup.confs.items():
        path = directory / f"{setup.model if name == 'model' else name}.yaml"
        write_text(path, "# Written by run.sh, which will write it again.\n" + dump_yaml(settings))
