"""Dataclasses as named arrays, and named arrays as an uncompressed .npz file."""

import dataclasses
import io
import math
import zipfile
from types import UnionType
from typing import Any, get_args, get_origin

import numpy as np

from smallvox.data.batch import Arrays


def flatten(value: object, name: str = "") -> Arrays:
    """Every array within dataclasses, tuples and dicts, under a path such as books/0/sizes."""
    if isinstance(value, np.ndarray):
        return {name: value}
    children: dict[object, object] = {}
    if dataclasses.is_dataclass(value):
        children = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif isinstance(value, tuple):
        children = dict(enumerate(value))
    elif isinstance(value, dict):
        children = value
    arrays: Arrays = {}
    for key, child in children.items():
        arrays |= flatten(child, f"{name}/{key}" if name else str(key))
    return arrays


def under(arrays: Arrays, name: str) -> Arrays:
    """The arrays below one step of a path, without that step."""
    prefix = f"{name}/"
    return {key.removeprefix(prefix): a for key, a in arrays.items() if key.startswith(prefix)}


def restore[T](cls: type[T], arrays: Arrays, **given: object) -> T:
    """The dataclass that was flattened, by its fields' types. `given` has those without arrays."""
    kind: Any = cls
    for field in dataclasses.fields(kind):
        wanted: Any = field.type
        inner = under(arrays, field.name)
        wanted = get_args(wanted)[0] if isinstance(wanted, UnionType) else wanted  # X | None
        if field.name in arrays:
            given[field.name] = arrays[field.name]
        elif inner and get_origin(wanted) is tuple:
            count = len({key.partition("/")[0] for key in inner})
            items = (restore(get_args(wanted)[0], under(inner, str(n))) for n in range(count))
            given[field.name] = tuple(items)
        elif inner:
            is_dataclass = isinstance(wanted, type) and dataclasses.is_dataclass(wanted)
            given[field.name] = restore(wanted, inner) if is_dataclass else inner
    return cls(**given)


def pack(arrays: Arrays) -> bytes:
    """The same arrays always give the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array, order="C"), (1, 0), False)
    return buffer.getvalue()


def unpack(data: bytes) -> Arrays:
    """Raises ValueError for anything but plain numbers. Allocates nothing on a header's word."""
    arrays = {}
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for entry in archive.infolist():
                if entry.compress_type != zipfile.ZIP_STORED:
                    raise ValueError("an array is compressed")
                with archive.open(entry) as member:
                    np.lib.format.read_magic(member)
                    shape, _, kind = np.lib.format.read_array_header_1_0(member)
                    if kind.kind not in "fiub":
                        raise ValueError("an array holds objects, which are never loaded")
                    values = np.frombuffer(member.read(len(data)), kind, math.prod(shape))
                arrays[entry.filename.removesuffix(".npy")] = values.reshape(shape)
    except (zipfile.BadZipFile, EOFError, OverflowError, RuntimeError) as error:
        raise ValueError(str(error)) from None
    return arrays
