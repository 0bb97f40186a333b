"""Times TensorStore's cached point queries on the layout of BenchmarkPoint.

The cache is told not to look at the files again, which is its fastest setting.
"""

from __future__ import annotations

import tempfile
import time

import numpy as np
import tensorstore as ts

SHAPE = (128, 512, 512)


def main(folder: str) -> None:
    rng = np.random.default_rng(0)
    inner = {"chunk_shape": [32, 64, 64], "codecs": [{"name": "bytes"}, {"name": "zstd"}]}
    spec = {
        "driver": "zarr3",
        "kvstore": {"driver": "file", "path": folder},
        "metadata": {
            "shape": SHAPE,
            "data_type": "uint16",
            "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [128, 256, 256]}},
            "codecs": [{"name": "sharding_indexed", "configuration": inner}],
        },
        "context": {"cache_pool": {"total_bytes_limit": 256 << 20}},
        "recheck_cached_data": False,
    }
    array = ts.open(spec, create=True).result()
    array.write(rng.integers(0, 16, SHAPE, dtype="uint16")).result()
    array.read().result()
    points = [tuple(point) for point in rng.integers(0, SHAPE, (20_000, 3)).tolist()]
    best = float("inf")
    for _ in range(3):
        began = time.perf_counter()
        for point in points:
            array[point].read().result()
        best = min(best, time.perf_counter() - began)
    print(f"TensorStore, cached: {best / len(points) * 1e9:.0f} ns/op")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
