"""TensorStore's side: make PATH STEPS SIDE | copy SOURCE TARGET | check PATH."""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorstore as ts

CODECS = [
    {"name": "bytes", "configuration": {"endian": "little"}},
    {"name": "zstd", "configuration": {"level": 3}},
]


def array(path: str, shape: list[int] | None = None, chunks: list[int] | None = None) -> Any:
    """Opens an array, or given its shape creates it."""
    spec: dict[str, Any] = {
        "driver": "zarr3",
        "kvstore": {"driver": "file", "path": path},
        "context": {"file_io_sync": False},
    }
    if shape:
        grid = {"name": "regular", "configuration": {"chunk_shape": chunks}}
        spec["metadata"] = {"shape": shape, "data_type": "float32", "chunk_grid": grid}
        spec["metadata"]["codecs"] = CODECS
    return ts.open(spec, create=bool(shape)).result()


def temperatures(steps: range, rows: range, side: int) -> np.ndarray:
    """A smooth field under noise, in sixteenths of a kelvin. Any part can be made alone."""
    t, y, x = (a.astype("u4") for a in np.ix_(steps, rows, range(side)))
    smooth = (4600 + 200 * np.sin(x / 40) * np.cos(y / 25)).astype("u4") + t % 96
    noise = ((t * side + y) * side + x) * np.uint32(2654435761)
    noise = (noise ^ noise >> 15) * np.uint32(2246822519) >> 28
    return (smooth + noise).astype("f4") / 16


def make(path: str, steps: str, side: str) -> None:
    count, n = int(steps), int(side)
    maps = array(path, [count, n, n], [1, n, n])
    for t in range(0, count, 64):
        maps[t : t + 64].write(temperatures(range(t, t + 64), range(n), n)).result()


def copy(source: str, target: str) -> None:
    began = time.perf_counter()
    maps = array(source)
    # All is read first, so that each map is decoded once.
    array(target, list(maps.shape), [maps.shape[0], 16, 16]).write(maps.read().result()).result()
    print(time.perf_counter() - began)


def check(path: str) -> None:
    series = array(path)
    count, n, _ = series.shape
    for y in range(0, n, 16):
        want = temperatures(range(count), range(y, y + 16), n)
        if not np.array_equal(series[:, y : y + 16].read().result(), want):
            sys.exit(f"wrong values in rows {y} to {y + 16}")


if __name__ == "__main__":
    commands: dict[str, Callable[..., None]] = {"make": make, "copy": copy, "check": check}
    commands[sys.argv[1]](*sys.argv[2:])
