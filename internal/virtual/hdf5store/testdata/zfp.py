"""Writes zfp.h5.gz, with H5Z-ZFP in each mode. The group "plain" has what h5py reads from the group "zfp"."""

import gzip
import io
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin
import numpy as np

rng = np.random.default_rng(32013)
Zfp = hdf5plugin.Zfp
CASES: dict[str, tuple[str, tuple[int, ...], tuple[int, ...], dict[str, Any]]] = {
    "default": ("f8", (21,), (9,), {**Zfp()}),
    "rate": ("f4", (7, 9), (5, 6), {**Zfp(rate=10.5)}),
    "precision": ("i8", (3, 5, 6), (2, 5, 4), {**Zfp(precision=58)}),
    "accuracy": ("f4", (2, 3, 2, 3, 5), (1, 3, 2, 2, 5), {**Zfp(accuracy=0.1)}),
    "expert": ("f8", (2, 7, 9), (1, 5, 6), {**Zfp(minbits=40, maxbits=200, maxprec=20, minexp=-5)}),
    "unsigned": ("u4", (7, 9), (5, 6), {**Zfp(reversible=True)}),
    "checksum": ("f4", (7, 9), (5, 6), {**Zfp(accuracy=0.1), "fletcher32": True}),
    "skipped": ("f4", (8,), (4,), {**Zfp(reversible=True)}),
    "skipped_lossy": ("f4", (8,), (4,), {**Zfp(rate=8)}),
    # The filter takes these bytes for little-endian floats.
    "big_endian": (">f4", (7, 9), (5, 6), {**Zfp(rate=8)}),
}

memory = io.BytesIO()
with h5py.File(memory, "w", libver="latest") as file:
    for name, (dtype, shape, chunks, filters) in CASES.items():
        values = np.cumsum(rng.normal(0, 90, shape)).reshape(shape)
        values = values.astype(dtype) if "f" in dtype else values.astype("i8").astype(dtype)
        dataset = file.create_dataset(f"zfp/{name}", data=values, chunks=chunks, **filters)
        if name.startswith("skipped"):
            file.flush()
            dataset.id.write_direct_chunk((4,), values[4:].tobytes(), filter_mask=1)
with h5py.File(memory, "r+") as file:
    for name in CASES:
        file[f"plain/{name}"] = file[f"zfp/{name}"][...]
Path(__file__).with_name("zfp.h5.gz").write_bytes(gzip.compress(memory.getvalue(), mtime=0))
