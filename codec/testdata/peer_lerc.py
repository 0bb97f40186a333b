"""Cases of LERC, JPEG-LS and WavPack for peer.py."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from peer import Case, noise, photo, walk


def lerc() -> Iterator[Case]:
    config: Any
    for dtype in ("|i1", "|u1", "<i2", "<u2", "<i4", "<u4", "<f4", "<f8"):
        yield Case("lerc", {}, walk(dtype, step=1, start=60))
        yield Case("lerc", {"version": 6}, walk(dtype, 9, 20, 3, step=1, start=60))
        yield Case("lerc", {"level": 2}, walk(dtype, step=1, start=60).round())
        # Blocks of a few values, of one value and of zeros, whose offsets have every size.
        steps = np.repeat(noise("u1", 40, 5, 2) % 3, 8, axis=1)
        steps[:8], steps[8:16] = 1, 0
        for scale in (40, 999, 10**6, 0.1):
            if dtype[1] == "f" or 1 < scale < np.iinfo(dtype).max / 2:
                values = (steps * np.float64(scale)).astype(dtype)
                yield Case("lerc", {"version": 6}, values, (3,))
                yield Case("lerc", {"planar": True}, np.moveaxis(values, 2, 0), (3,))
    for dtype in ("|u1", "<i2", "<u4"):
        yield Case("lerc", {}, noise(dtype, 17, 19, 2))
    for shape in [(1,), (50,), (1, 9, 1, 20), (3, 9, 20), (2, 9, 10, 3), (300, 2, 2)]:
        for planar in (False, True):
            yield Case("lerc", {"planar": planar}, walk("<f4", *shape))
            yield Case("lerc", {"planar": planar, "compression": "zstd"}, walk("<i2", *shape), (3,))
    for config in (
        *({"version": version} for version in (-1, 2, 3, 5)),
        {"compression": "deflate"},
        {"compression": "deflate", "compressionargs": {"level": 1}},
        {"compression": "zstd", "compressionargs": {"level": 9}},
    ):
        yield Case("lerc", config, walk("<f8"))
    yield Case("lerc", {"squeeze": False}, walk("<i2", 9, 1, 20), (2,))
    yield Case("lerc", {}, np.array([[1, np.inf, -np.inf, 1e-42]], "<f4"))
    # imagecodecs writes NaN as a mask, which it reads as 0. It must read our NaN as NaN.
    for dtype, shape in [("<f4", (23, 31)), ("<f8", (3, 150, 41)), ("<f4", (2, 5, 7, 3))]:
        holes = walk(dtype, *shape)
        holes[1] = holes[0, 2] = np.nan
        for version in (2, 3, 4, 6) if len(shape) < 4 else (4, 6):
            yield Case("lerc", {"version": version, "planar": True}, holes, (3,), misread=True)


def jpegls() -> Iterator[Case]:
    for dtype in ("|u1", "<u2"):
        for shape in [(19, 27), (1, 19, 27, 3), (19, 1, 27, 4), (30,), (1,)]:
            yield Case("jpegls", {}, photo(dtype, *shape), write="same")
            yield Case("jpegls", {"level": 3}, photo(dtype, *shape), (3,), "same")
        yield Case("jpegls", {}, noise(dtype, 19, 27, 3), write="same")
    yield Case("jpegls", {}, photo("<u2", 19, 27).astype(">u2"), (2,), "same")
    yield Case("jpegls", {}, photo("|u1", 2, 70000), (3,), "same")


def wavpack() -> Iterator[Case]:
    for dtype in ("|i1", "|u1", "<i2", "<u2", "<i4", "<f4"):
        for channels in (False, True):
            yield Case("wavpack", {"channels": channels}, noise(dtype, 3, 50, 7))
        yield Case("wavpack", {}, walk(dtype, 16, step=1, start=50), (3,))
    for level in range(6):
        yield Case("wavpack", {"level": level, "numthreads": 2}, walk("<i2"), (3,))
    for shape in [(140_000,), (70_000, 3), (200, 385), (16, 4096)]:
        yield Case("wavpack", {"channels": True}, walk("<i2", *shape, step=3), (2,))
    yield Case("wavpack", {}, walk(">i2"), (2,))
    yield Case("wavpack", {"bitrate": 3}, walk("<u2", start=2000), write="refused")


def all_cases() -> Iterator[tuple[str, int, Case]]:
    for group in (lerc, jpegls, wavpack):
        for case in group():
            for zarr_format in case.formats:
                yield "imagecodecs_" + case.name, zarr_format, case
