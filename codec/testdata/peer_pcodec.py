"""The cases of pcodec and Blosc2, for peer.py."""

from collections.abc import Iterator

import imagecodecs
import numpy as np
from peer import Case, noise, walk


def pcodec() -> Iterator[tuple[str, Case]]:
    for dtype in ("<u2", "<i2", "<u4", "<i4", "<u8", "<i8", "<f2", "<f4", "<f8"):
        yield "pcodec", Case("", {}, walk(dtype, 5, 1, 131, start=900), write="refused")
    yield "pcodec", Case("", {}, walk("<i8").view("<M8[s]"), (2,), "refused")
    for config in ({"level": 12, "equal_pages_up_to": 300}, {"mode_spec": "classic", "delta_spec": "try_lookback"}):
        yield "pcodec", Case("", config, walk("<f8").round(1), write="refused")
    for dtype in ("|u1", "|i1", "<i2", "<f2", "<f4", ">f4", ">u2", "<f8"):
        values = walk(dtype, step=2, start=60)
        config = {"shape": values.shape, "dtype": dtype, "level": 3}
        yield "imagecodecs_pcodec", Case("", config, values, (2,), "refused")
        if ">" not in dtype:
            yield "imagecodecs_pcodec", Case("", {"pagesize": 256}, values, (3,), "refused")


def blosc2() -> Iterator[tuple[str, Case]]:
    for values in (walk("<i4", 90, 701), noise("u1", 1), noise("<u2", 999), np.zeros(5000, "<f8")):
        for config in (
            {},
            {"compressor": "lz4", "shuffle": "bitshuffle", "level": 9, "splitmode": "never"},
            {"compressor": "BLOSCLZ", "shuffle": "NOFILTER", "blocksize": 1000, "numthreads": 2},
            {"compressor": "zlib", "shuffle": "SHUFFLE", "typesize": 3, "splitmode": "AUTO"},
        ):
            yield "imagecodecs_blosc2", Case("", config, values)
    yield "imagecodecs_blosc2", Case("", {"compressor": "lz4hc", "shuffle": "delta"}, walk("<i8", 90, 701))
    yield "imagecodecs_blosc2", Case("", {}, walk(">f4"), (2,))
    for dtype in ("|u1", "<i2", "<f8", "<c8", "|b1"):
        for config in ({}, {"chunkshape": [4, 1, 40], "blockshape": [3, 1, 7], "compressor": "lz4"}):
            yield "imagecodecs_b2nd", Case("", config, walk(dtype, 9, 1, 61, step=1, start=99), write="refused")
    yield "imagecodecs_b2nd", Case("", {}, walk(">i4"), (2,), "refused")
    yield "imagecodecs_b2nd", Case("", {}, walk("<i8").view("<M8[ms]"), (2,), "refused")
    values = walk("<f4")
    yield "imagecodecs_b2nd", Case("", {}, values, (3,), "refused", chunk=imagecodecs.b2nd_encode(values.astype(">f4")))


def all_cases() -> Iterator[tuple[str, int, Case]]:
    for name, case in (*pcodec(), *blosc2()):
        for zarr_format in case.formats:
            yield "numcodecs.pcodec" if name == "pcodec" and zarr_format == 3 else name, zarr_format, case
