"""Conf files: YAML read as text, then converted by the types of a dataclass."""

import dataclasses
import math
import re
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import yaml

from smallvox import limits
from smallvox.errors import SmallvoxError, suggest
from smallvox.files import read_text

Settings = dict[str, Any]
BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def setting[T](default: T, low: float, high: float) -> T:
    """A numeric dataclass field with the range that a conf file may give it."""
    return dataclasses.field(default=default, metadata={"range": (low, high)})


def read_yaml(path: Path, limit: int = limits.CONF_BYTES) -> Settings:
    """A YAML mapping whose scalars all stay strings, so that `no` and `08` keep their text."""
    return parse_yaml(read_text(path, limit), str(path))


def parse_yaml(text: str, where: str) -> Settings:
    # YAML allows neither tabs nor, as a web page leaves them, no-break spaces as spacing.
    text = re.sub(r"(?m)(^|:)([ \xa0]+)", lambda gap: gap[1] + " " * len(gap[2]), text)
    text = text.replace("\t", "  ")
    try:
        _check_structure(text, where)
        settings = yaml.load(text, LOADER) or {}
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        raise SmallvoxError(f"{where}{line}: {problem}; write `key: value` lines") from None
    if not isinstance(settings, dict):
        raise SmallvoxError(f"{where}: expected `key: value` lines, with a space after the colon")
    return settings


def _check_structure(text: str, where: str) -> None:
    """Refuse what PyYAML lets through: repeated keys, aliases and bottomless nesting."""
    nest: list[tuple[set[str] | None, int]] = []  # keys (None in a list) and nodes so far
    for event in yaml.parse(text, LOADER):
        if isinstance(event, yaml.CollectionEndEvent):
            nest.pop()
        if not isinstance(event, yaml.NodeEvent):
            continue
        place = f"{where}, line {event.start_mark.line + 1 if event.start_mark else 1}"
        if isinstance(event, yaml.AliasEvent):
            raise SmallvoxError(f"{place}: aliases are not supported; write the value out")
        if nest:
            keys, count = nest[-1]
            nest[-1] = keys, count + 1
            if keys is not None and count % 2 == 0 and isinstance(event, yaml.ScalarEvent):
                if event.value in keys:
                    raise SmallvoxError(f"{place}: {event.value} is set twice; keep one")
                keys.add(event.value)
        if isinstance(event, yaml.CollectionStartEvent):
            nest.append((set() if isinstance(event, yaml.MappingStartEvent) else None, 0))
            if len(nest) > limits.CONF_DEPTH:
                raise SmallvoxError(f"{place}: nested more than {limits.CONF_DEPTH} deep")


def dump_yaml(settings: Settings) -> str:
    return yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, width=100)


def keys_of(cls: Any) -> dict[str, dataclasses.Field[Any]]:
    return {field.name.replace("_", "-"): field for field in dataclasses.fields(cls)}


def section(settings: Any, where: str) -> Settings:
    """`settings` as a mapping. A heading with nothing under it is an empty one."""
    if not isinstance(settings, dict) and settings != "":
        raise SmallvoxError(f"{where}: expected indented `key: value` lines")
    return dict(settings)


def build[T](cls: type[T], settings: Any, where: str) -> T:
    """The dataclass `cls` from a mapping, refusing unknown keys and bad values."""
    fields = keys_of(cls)
    values = {}
    for key, value in section(settings, where).items():
        if key not in fields:
            raise SmallvoxError(f"{where}: unknown key {key}; {suggest(key, fields)}")
        field = fields[key]
        bounds = field.metadata.get("range", (-math.inf, math.inf))
        values[field.name] = _convert(value, field.type, bounds, f"{where}: {key}")
    for key, field in fields.items():
        required = field.default is field.default_factory is dataclasses.MISSING
        if required and field.name not in values:
            raise SmallvoxError(f"{where}: {key} is missing")
    try:
        return cls(**values)
    except SmallvoxError as error:
        raise SmallvoxError(f"{where}: {error}") from None


def _convert(value: Any, kind: Any, bounds: tuple[float, float], where: str) -> Any:
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return build(kind, value, where)
    if get_origin(kind) is tuple:
        if not isinstance(value, list | tuple):
            raise SmallvoxError(f"{where} must be a list in square brackets")
        return tuple(_convert(item, get_args(kind)[0], bounds, where) for item in value)
    if isinstance(value, list | dict):
        raise SmallvoxError(f"{where} takes a single value")
    text = str(value)
    if kind is str:
        return text
    if kind is bool:
        if text.lower() not in BOOLEANS:
            raise SmallvoxError(f"{where} must be true or false, not {text!r}")
        return BOOLEANS[text.lower()]
    if get_origin(kind) is Literal:
        if text not in get_args(kind):
            raise SmallvoxError(f"{where} can't be {text!r}; {suggest(text, get_args(kind))}")
        return text
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number) or (kind is int and not number.is_integer()):
        wanted = "a whole number" if kind is int else "a number, such as 0.5"
        raise SmallvoxError(f"{where} must be {wanted}, not {text!r}")
    if not bounds[0] <= number <= bounds[1]:
        raise SmallvoxError(f"{where} must be from {bounds[0]:g} to {bounds[1]:g}, not {text}")
    return kind(number)


def plain(value: Any) -> Any:
    """The inverse of `build`: a dataclass as mappings and lists."""
    if dataclasses.is_dataclass(value):
        return {key: plain(getattr(value, f.name)) for key, f in keys_of(value).items()}
    return [plain(item) for item in value] if isinstance(value, tuple) else value


def merge(base: Settings, changes: Settings) -> Settings:
    """`base` with `changes` laid over it, section by section."""
    merged = dict(base)
    for key, value in changes.items():
        both = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = merge(base[key], value) if both else value
    return merged


def differences(old: Any, new: Any) -> str:
    """How two values of one dataclass, or two mappings of the same keys, differ, for a message."""
    before, after = plain(old), plain(new)
    return ", ".join(f"{k} {v} -> {after[k]}" for k, v in before.items() if v != after[k])
