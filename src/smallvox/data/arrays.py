"""Named arrays as an uncompressed .npz file. Reading allocates nothing on a header's word."""

import io
import math
import zipfile

import numpy as np

from smallvox.data.batch import Arrays


def pack(arrays: Arrays) -> bytes:
    """The same arrays always give the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array, order="C"), (1, 0), False)
    return buffer.getvalue()


def unpack(data: bytes) -> Arrays:
    """Raises ValueError for anything but arrays of plain numbers."""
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
