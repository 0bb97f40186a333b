"""Prints streams that libzfp makes of seeded fields, and the values that it reads back, as lines of JSON.

`streams.py COUNT SIZE` makes COUNT fields of about SIZE values. streams.jsonl.gz holds `streams.py 160 40`.
"""

import base64
import json
import sys
from typing import Any

import imagecodecs
import numpy as np
import zfpy

rng = np.random.default_rng(19)
TYPES = ["int32", "int64", "float32", "float64"]
MODES = ["reversible", "rate", "precision", "accuracy", "expert"]


def integers(dtype: np.dtype, shape: tuple[int, ...], lossless: bool) -> np.ndarray:
    bits = int(rng.integers(1, 8 * dtype.itemsize - (0 if lossless else 1)))
    values = rng.integers(-(2**bits), 2**bits, shape, dtype)
    if rng.random() < 0.5:
        values = np.sort(values, axis=None).reshape(shape)
    return np.asarray(values & -(1 << int(rng.choice([0, 0, bits // 2]))))


def floats(dtype: np.dtype, shape: tuple[int, ...], lossless: bool) -> np.ndarray:
    info = np.finfo(dtype)
    noise = rng.normal(size=shape)
    values = [
        noise,
        np.sin(np.indices(shape).sum(0) / 9) + 3 + noise / 1e4,
        np.round(noise * 50),
        np.where(rng.random(shape) < 0.03, noise, 0),
        noise * 2.0 ** rng.integers(-12, 1, shape),
    ][rng.integers(5)]
    # libzfp's lossy modes overflow at either end of the range.
    low, high = (info.minexp - 20, info.maxexp - 9) if lossless else (info.minexp + 110, info.maxexp - 12)
    values = np.ldexp(values, int(rng.choice([0, 0, low, high, rng.integers(low, high)]))).astype(dtype)
    if lossless and rng.random() < 0.4:
        values.flat[rng.integers(values.size, size=3)] = rng.choice([np.nan, np.inf, -np.inf, -0.0, info.max], 3)
    return np.asarray(values)


def level_of(mode: str, values: np.ndarray) -> Any:
    width = 8 * values.itemsize
    exponent = int(np.frexp(float(np.abs(values).max()))[1]) if mode != "reversible" else 0
    if mode == "rate":
        return float(rng.choice([rng.uniform(0.5, 4), rng.uniform(4, width + 4), 8]))
    if mode == "precision":
        return int(rng.integers(0, width + 3))
    if mode == "accuracy":
        return float(np.ldexp(rng.uniform(1, 2), exponent - int(rng.integers(-4, width - 12))))
    if mode == "expert":
        maxbits = int(rng.integers(20, 40 + width * 4**values.ndim))
        minexp = max(exponent - int(rng.integers(0, width)), -1074)
        # imagecodecs takes minexp as an unsigned number.
        if rng.random() < 0.3:
            return [1, maxbits, int(rng.integers(1, 65)), -1075 % 2**32]
        return [int(rng.integers(1, maxbits)), maxbits, int(rng.integers(1, 65)), minexp % 2**32]
    return None


def text(data: Any) -> str:
    return base64.b64encode(bytes(data)).decode()


def main(count: int, size: int) -> None:
    for i in range(count):
        dtype, rank, mode = np.dtype(TYPES[i % 4]), i // 4 % 4 + 1, MODES[i // 16 % 5]
        shape = tuple(int(n) for n in rng.integers(1, 2 * size ** (1 / rank) + 1, rank))
        values = (floats if dtype.kind == "f" else integers)(dtype, shape, mode == "reversible")
        level, header = level_of(mode, values), int(rng.integers(1, 3))
        stream = imagecodecs.zfp_encode(values, level, mode=mode, header=header == 2, numthreads=1)
        read = imagecodecs.zfp_decode(stream, **({} if header == 2 else {"shape": shape, "dtype": dtype}))
        if mode in ("reversible", "precision", "accuracy") and rng.random() < 0.4:
            settings = {"precision": {"precision": level}, "accuracy": {"tolerance": level}}.get(mode, {})
            stream, header = zfpy.compress_numpy(values, write_header=False, **settings), 0
        levels = np.atleast_1d(0 if level is None else level).tolist()
        case = {"type": i % 4, "shape": shape, "mode": mode, "level": levels, "header": header}
        print(json.dumps(case | {"written": text(values.data), "stream": text(stream), "read": text(read.data)}))


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
