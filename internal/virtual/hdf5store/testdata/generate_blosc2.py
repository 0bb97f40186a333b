"""`generate_blosc2.py FILE` writes datasets with hdf5plugin's Blosc2 filter, and prints the SHA-256 of each."""

import hashlib
import json
import sys

import h5py
import hdf5plugin
import numpy as np

rng = np.random.default_rng(1)
digests = {}
with h5py.File(sys.argv[1], "w") as file:
    for number, (dtype, shape, chunks, cname, filters, others) in enumerate(
        [
            ("<i2", (5000,), (2048,), "blosclz", 1, {}),
            (">f8", (700,), (300,), "lz4", 2, {"fletcher32": True}),
            ("<f4", (700, 900), (650, 801), "zstd", 1, {}),
            ("<u2", (70, 90, 101), (67, 83, 99), "lz4hc", 2, {}),
            ("<i8", (3, 5, 40, 50), (2, 5, 33, 50), "zlib", 3, {}),
            ("<i4", (40, 50), (30, 30), "lz4", 0, {"shuffle": True}),
            ("<i4", (40, 50), (30, 30), "lz4", 1, {"scaleoffset": 0}),
            ("S20", (9, 4), (5, 3), "zstd", 1, {}),
        ]
    ):
        values = np.cumsum(rng.integers(-3, 4, shape)).reshape(shape).astype(dtype)
        values[: chunks[0] * (number < 2)] = 0  # a chunk of zeros is only an entry of the frame's index
        compression = hdf5plugin.Blosc2(cname=cname, clevel=3, filters=filters)
        name = f"{number}-{cname}"
        file.create_dataset(name, data=values, chunks=chunks, **compression, **others)
        read = file[name][...]
        digests[name] = hashlib.sha256(read.astype(read.dtype.newbyteorder("<"))).hexdigest()
print(json.dumps(digests))
