"""The cases of zfpy and imagecodecs_zfp, for peer.py."""

from collections.abc import Iterator
from typing import Any

import numcodecs
import numpy as np
from peer import Case, noise, walk

SHAPES = [(37,), (9, 14), (1, 6, 11), (5, 6, 7), (3, 1, 5, 6)]


def zfpy_cases() -> Iterator[Case]:
    config: Any
    for shape, dtype in zip(SHAPES, ["<f8", "<i4", "<f4", "<i8", "<f4"], strict=True):
        values = walk(dtype, *shape, step=9 if "f" in dtype else 1e6)
        for config in [{}, {"mode": 2, "rate": 11.3}, {"mode": 3, "precision": 20}, {"mode": 2, "tolerance": 9}]:
            yield Case("zfpy", config, values, write="same")
        yield Case("zfpy", {}, noise(dtype, *shape), write="same")
    values = walk("<f4", 9, 14)
    yield Case("zfpy", {"mode": 4, "tolerance": 0.01, "compression_kwargs": {"rate": 1}}, values, write="same")
    # A filter such as delta flattens a chunk.
    yield Case("zfpy", {}, values, (2,), chunk=numcodecs.ZFPY().encode(values.ravel()))
    yield Case("zfpy", {"mode": 5}, values, chunk=numcodecs.ZFPY().encode(values), write="same")


def image_cases() -> Iterator[Case]:
    config: Any
    for shape, dtype in zip(SHAPES, ["<f4", "<f8", "<i4", "<f4", "<f8"], strict=True):
        values = walk(dtype, *shape, step=900)
        for config in [
            {"numthreads": 1},
            {"mode": "NONE"},
            {"mode": "FIXED_RATE", "level": 12},
            {"mode": 3, "level": 26},
            {"mode": "accuracy", "level": 30},
        ]:
            yield Case("zfp", config, values, write="same")
        config = {"header": False, "mode": "precision", "level": 26}
        yield Case("zfp", config, values, (3,), "same")
        yield Case("zfp", config | {"shape": shape, "dtype": dtype}, values, (2,), "same")
    yield Case("zfp", {"mode": "accuracy", "level": 0.5}, np.arange(9.0), write="refused")


def all_cases() -> Iterator[tuple[str, int, Case]]:
    for case in zfpy_cases():
        for zarr_format in case.formats:
            yield "zfpy" if zarr_format == 2 else "numcodecs.zfpy", zarr_format, case
    for case in image_cases():
        for zarr_format in case.formats:
            yield "imagecodecs_zfp", zarr_format, case
