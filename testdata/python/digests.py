"""Prints the SHA-256 of each array's values as JSON: digests.py zarr|tensorstore PATH...

Values are packed and little-endian, each variable-length one after its length.
"""

from __future__ import annotations

import hashlib
import json
import struct
import sys
from pathlib import Path

import numpy as np


def read(reader: str, path: str) -> np.ndarray:
    if reader == "zarr":
        import zarr

        array = zarr.open_array(path, mode="r")
        return np.asarray(array[...], dtype=array.dtype)
    import tensorstore

    driver = "zarr" if Path(path, ".zarray").exists() else "zarr3"
    spec = {"driver": driver, "kvstore": {"driver": "file", "path": path}}
    return np.asarray(tensorstore.open(spec).result().read().result())


def canonical(values: np.ndarray) -> bytes:
    if values.dtype.kind not in "TO":
        return values.astype(values.dtype.newbyteorder("<")).tobytes()
    items = (item.encode() if isinstance(item, str) else item for item in values.flat)
    return b"".join(struct.pack("<I", len(item)) + item for item in items)


def digest(reader: str, path: str) -> str:
    try:
        return hashlib.sha256(canonical(read(reader, path))).hexdigest()
    except Exception as error:  # noqa: BLE001 - the Go test reports it
        return repr(error)[:500]


if __name__ == "__main__":
    print(json.dumps({path: digest(sys.argv[1], path) for path in sys.argv[2:]}))
