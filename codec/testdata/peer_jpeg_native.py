"""Cases of JPEG 2000, HTJ2K and JPEG XL for peer.py."""

from collections.abc import Iterator
from typing import Any

import imagecodecs
import numpy as np
from peer import Case, noise, photo


def jpeg2k() -> Iterator[Case]:
    config: Any
    for dtype in ("|u1", "|i1", "<u2", "<i2"):
        for shape in [(19, 27), (1, 19, 27, 2), (40, 70, 3), (19, 1, 27, 4), (9, 11, 7), (30,), (1, 1)]:
            yield Case("jpeg2k", {}, noise(dtype, *shape))
    yield Case("jpeg2k", {}, noise(">u2", 19, 27), (2,))
    yield Case("jpeg2k", {}, noise("u1", 5, 6, 300), (3,))
    for values in (noise("<u4", 40, 70) >> 8, noise("<i4", 40, 70, 3) >> 10):
        yield Case("jpeg2k", {}, values)
    # At its own depth of 26 bits, imagecodecs does not keep zeros.
    zeros = np.zeros((40, 70), "<u4")
    yield Case("jpeg2k", {}, zeros, chunk=imagecodecs.jpeg2k_encode(zeros, bitspersample=17))
    for dtype, bits in [("u1", 4), ("i1", 7), ("<u2", 12), ("<i2", 9), ("<u4", 20)]:
        values = noise(dtype, 19, 27)
        yield Case("jpeg2k", {"bitspersample": bits}, values >> (8 * values.itemsize - bits), (3,))
    for shape in [(3, 19, 27), (6, 6, 6), (9, 1, 5, 3)]:
        yield Case("jpeg2k", {"planar": True}, noise("<u2", *shape))
    yield Case("jpeg2k", {"planar": False}, noise("u1", 3, 19, 27))
    # imagecodecs writes these as planes, and reads them as pixels.
    yield Case("jpeg2k", {}, noise("u1", 3, 19, 27), write="refused", misread=True)
    rgb = photo("u1", 300, 270, 3)
    for config in [
        {"codecformat": "J2K", "mct": False, "resolutions": 2},
        {"colorspace": "GRAY", "numthreads": 2, "verbose": 0},
        {"level": 45, "reversible": True},
    ]:
        yield Case("jpeg2k", config, rgb, (3,))
    for config in ({"level": 40}, {"reversible": False}):
        yield Case("jpeg2k", config, rgb, (2,), tolerance=1)
    for values in (noise("u1", 19, 27, 3), noise("<u2", 19, 27, 4)):
        yield Case("jpeg2k", {"colorspace": "SYCC"}, values, (3,), "refused")
    yield Case("jpeg2k", {"level": 60}, photo(">u2", 19, 27), (2,), "refused")


def htj2k() -> Iterator[Case]:
    config: Any
    for dtype in ("|u1", "|i1", "<u2", "<i2"):
        for shape in [(19, 27), (40, 70, 3), (19, 27, 4), (3, 19, 27), (30,)]:
            yield Case("htj2k", {}, noise(dtype, *shape), write="refused")
    yield Case("htj2k", {}, noise("u1", 19, 27, 2), write="refused", misread=True)
    rgb = photo("u1", 140, 150, 3)
    for config in [
        {"planar": True},
        {"planar": False, "rgb": False},
        {"tile": [64, 32], "tlm": True, "tilepart": "RESOLUTIONS"},
        {"block_size": [4, 4], "prog_order": "CPRL", "resolutions": 2, "resilient": True},
    ]:
        yield Case("htj2k", config, rgb, (3,), "refused")
    for level in (0.01, 80):
        yield Case("htj2k", {"level": level}, rgb, (2,), "refused", 1)


def jpegxl() -> Iterator[Case]:
    config: Any
    for shape in [(19, 27), (1, 19, 27, 2), (19, 27, 3), (19, 1, 27, 4), (5, 9, 11), (2, 3, 9, 11, 3), (300,), (1, 1)]:
        for dtype in ("|u1", "<u2"):
            yield Case("jpegxl", {}, noise(dtype, *shape))
        for dtype in ("<f2", "<f4"):
            yield Case("jpegxl", {}, (photo("u1", *shape) / 255).astype(dtype), (3,))
    yield Case("jpegxl", {}, (noise("<i2", 19, 27) / 7).astype("<f2"), (2,))
    for shape in [(2, 19, 27), (7, 7, 7), (2, 5, 9, 11), (19, 27, 3)]:
        yield Case("jpegxl", {"planar": True}, noise("<u2", *shape))
    yield Case("jpegxl", {"planar": True}, (photo("u1", 3, 19, 27) / 255).astype("<f4"), (3,))
    for dtype, bits in [("u1", 1), ("u1", 7), ("<u2", 9), ("<u2", 12), ("<u2", 15)]:
        for config, shape in [({}, (19, 27, 4)), ({"planar": True}, (3, 19, 27)), ({"effort": 1}, (19, 27))]:
            values = noise(dtype, *shape)
            yield Case("jpegxl", {"bitspersample": bits, **config}, values >> (8 * values.itemsize - bits), (3,))
    invisible = noise("u1", 19, 27, 4).copy()
    invisible[..., 3] = 0
    for config in [
        *({"effort": effort} for effort in (1, 2, 7, 10)),
        {"usecontainer": True, "decodingspeed": 3, "numthreads": 2, "keeporientation": True},
        {"photometric": "GRAY"},
        {"primaries": "P3", "transfer": "PQ", "index": 0},
        {"lossless": False, "distance": 0},
        {"level": 101},
    ]:
        yield Case("jpegxl", config, invisible, (3,))
    yield Case("jpegxl", {"level": 50}, invisible, (2,))
    # Large frames have their groups reordered.
    yield Case("jpegxl", {"effort": 2}, photo("u1", 2, 20, 2100), (3,))
    frames = noise("u1", 3, 19, 27)
    yield Case("jpegxl", {"index": 1}, frames[1], (3,), "refused", chunk=imagecodecs.jpegxl_encode(frames))
    # Versions of libjxl differ in their rounding, and far more in what their encoders choose.
    for values in (photo("u1", 45, 51), photo("u1", 45, 51, 3), photo("u1", 2, 45, 51, 4)):
        yield Case("jpegxl", {"level": 99}, values, (3,), tolerance=3)
        yield Case("jpegxl", {"lossless": False, "distance": 0.2}, values, (2,), tolerance=3)


def all_cases() -> Iterator[tuple[str, int, Case]]:
    for group in (jpeg2k, htj2k, jpegxl):
        for case in group():
            for zarr_format in case.formats:
                yield "imagecodecs_" + case.name, zarr_format, case
