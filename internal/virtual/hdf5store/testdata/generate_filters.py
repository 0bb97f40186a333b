"""Write a file of filtered datasets, and beside it as JSON what h5py reads from them.

`generate_filters.py filters.h5` writes the sample, and `generate_filters.py PATH SEED` a file with many more
combinations. It needs h5py, hdf5plugin and netCDF4.
"""

import ctypes
import gzip
import itertools
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin
import numpy as np
from generate import LIBRARY, call, read_hdf5
from h5py import h5p, h5t, h5z

IS_SAMPLE = len(sys.argv) < 3
RANDOM = np.random.default_rng(3 if IS_SAMPLE else int(sys.argv[2]))
SHAPE, CHUNKS = (9, 23), (5, 13)
Filter = Callable[[Any], object]


def some(*choices: Any, count: int) -> list[Any]:
    """Return every combination, or for the sample a few of them."""
    combinations = list(itertools.product(*choices))
    return [combinations[i] for i in RANDOM.permutation(len(combinations))[: count if IS_SAMPLE else None]]


def szip(mask: int = h5z.SZIP_NN_OPTION_MASK, block: int = 8) -> Filter:
    return lambda p: p.set_szip(mask, block)


def scale_offset(method: int, factor: int) -> Filter:
    return lambda p: p.set_scaleoffset(method, factor)


def nbit(properties: Any) -> None:
    call("H5Pset_nbit", properties)


def undefined_fill(properties: Any) -> None:
    LIBRARY.H5Pset_fill_value(ctypes.c_int64(properties.id), ctypes.c_int64(h5t.STD_U8LE.id), None)


def raw_edges(properties: Any) -> None:
    call("H5Pset_chunk_opts", properties, 2)


shuffle, deflate, fletcher = h5p.PropDCID.set_shuffle, h5p.PropDCID.set_deflate, h5p.PropDCID.set_fletcher32
AFTER: list[list[Filter]] = [[], [shuffle, deflate, fletcher], [raw_edges]]


def create(group: h5py.Group, kind: Any, filters: list[Filter], stored: np.ndarray) -> h5py.Dataset:
    """Write elements without converting them. The first chunk of some skips every filter."""
    kind = kind if isinstance(kind, h5t.TypeID) else h5t.py_create(np.dtype(kind))
    properties = h5p.create(h5p.DATASET_CREATE)
    properties.set_chunk(CHUNKS)
    properties.set_obj_track_times(False)
    for add in filters:
        add(properties)
    dataset = h5py.h5d.create(group.id, str(len(group)).encode(), kind, h5py.h5s.create_simple(SHAPE), properties)
    dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, np.ascontiguousarray(stored), kind)
    dataset.flush()
    if RANDOM.random() < 0.3:
        dataset.write_direct_chunk((0, 0), stored[: CHUNKS[0], : CHUNKS[1]].tobytes(), 0xFF)
    return h5py.Dataset(dataset)


def noise(size: int) -> np.ndarray:
    return RANDOM.integers(0, 256, (*SHAPE, size), "u1")


def varied(dtype: str) -> np.ndarray:
    """Return a smooth chunk, a constant one, one of noise, and one that has sevens."""
    values = (RANDOM.normal(0, 2, SHAPE).cumsum(1) + (70 if "u" in dtype else -20)).astype(dtype)
    values[:5, 13:] = values[0, 0]
    values[5:, 13::3] = 7
    wild = RANDOM.normal(0, 1e9, SHAPE) if "f" in dtype else noise(values.itemsize).view(dtype)[..., 0]
    values[5:, :13] = wild[5:, :13]
    return values


def integer(dtype: str) -> h5t.TypeID:
    kind = h5t.py_create(np.dtype(dtype)).copy()
    precision = int(RANDOM.integers(1, 8 * kind.get_size()))
    offset = int(RANDOM.integers(8 * kind.get_size() - precision + 1))
    kind.set_precision(precision)
    kind.set_offset(offset)
    return kind


def floating(order: str, size: int, offset: int, exponent: int, mantissa: int, bias: int) -> h5t.TypeID:
    kind = h5t.py_create(np.dtype(order + "f8")).copy()
    kind.set_fields(offset + mantissa + exponent, offset + mantissa, exponent, offset, mantissa)
    kind.set_offset(offset)
    kind.set_precision(1 + exponent + mantissa)
    kind.set_size(size)
    kind.set_ebias(bias)
    return kind


def compound(*members: h5t.TypeID) -> h5t.TypeID:
    """Leave a gap before each member."""
    kind, offset = h5t.create(h5t.COMPOUND, sum(m.get_size() + 1 for m in members)), 1
    for i, member in enumerate(members):
        kind.insert(f"m{i}".encode(), offset, member)
        offset += member.get_size() + 1
    return kind


INTEGERS = ["u1", "i1", "<u2", ">i2", "<i4", ">u4", "<i8", ">u8"]


def write_szip(group: h5py.Group) -> None:
    coders = [szip(), szip(h5z.SZIP_EC_OPTION_MASK, 32), szip(block=10)]
    for dtype, coder, before in some([*INTEGERS, "<f4", ">f8"], coders, [[], [shuffle], [raw_edges]], count=8):
        create(group, dtype, [*before, coder, fletcher], varied(dtype))
    for (dtype,) in some(INTEGERS, count=2):
        create(group, integer(dtype), [szip()], np.zeros(SHAPE, dtype))[...] = varied(dtype)
    create(group, "<i4", [fletcher, shuffle, szip()], varied("<i4"))
    create(group, ">i2", [scale_offset(h5z.SO_INT, 0), szip()], np.resize(np.arange(3, dtype=">i2"), SHAPE))
    group.create_dataset("text", data=["a", "bc"] * 9, compression="szip")


def write_nbit(group: h5py.Group) -> None:
    layouts = [(4, 7, 6, 13, 31), (4, 0, 8, 15, 127), (2, 1, 4, 7, 3), (8, 3, 10, 40, 511), (4, 0, 9, 12, 255)]
    kinds = [integer(dtype) for dtype, _ in some(INTEGERS, range(3), count=6)]
    kinds += [floating(order, *layout) for order, layout in some("<>", layouts, count=5)]
    text, whole = h5t.py_create(np.dtype("S3")), h5t.py_create(np.dtype(">f4"))
    pair = compound(integer(">i2"), floating("<", *layouts[0]))
    kinds += [whole, text, compound(integer("<u2"), text, pair, whole, h5t.array_create(integer("<i4"), (2,)))]
    kinds += [h5t.array_create(integer(">u4"), (2, 3)), h5t.array_create(pair, (2,))]
    kinds += [compound(h5t.array_create(text, (2,)), integer("i1"), h5t.array_create(pair, (2,)))]
    for kind in kinds:
        for (after,) in some(AFTER, count=1):
            create(group, kind, [nbit, *after], noise(kind.get_size()))


def write_scale_offset(group: h5py.Group) -> None:
    def fills(dtype: str) -> list[Filter]:
        return [lambda _: None, undefined_fill, lambda p: p.set_fill_value(np.array(7, dtype))]

    for dtype, bits, fill, after in some(INTEGERS, [0, 5, 8], range(3), AFTER, count=12):
        create(group, dtype, [fills(dtype)[fill], scale_offset(h5z.SO_INT, bits), *after], varied(dtype))
    for dtype, digits, fill, after in some(["<f4", ">f4", "<f8", ">f8"], [0, 3, 11, 23], range(3), AFTER, count=10):
        values = (varied(dtype) * (1e-19 if digits == 23 else 1)).astype(dtype)
        create(group, dtype, [fills(dtype)[fill], scale_offset(h5z.SO_FLOAT_DSCALE, digits), *after], values)
    create(group, integer("<i4"), [scale_offset(h5z.SO_INT, 0)], np.zeros(SHAPE, "<i4"))[...] = varied("<i4")


def write_plugins(file: h5py.File) -> None:
    """Write with filters for which there is no exact encoder. One chunk of each dataset skips its filter."""
    for name, options, dtype, chunks in [
        ("plugins/zfp", hdf5plugin.Zfp(accuracy=0.7), "<f4", (16, 25)),
        ("plugins/blosc2", hdf5plugin.Blosc2("zstd"), ">i4", (16, 25)),
        ("jpegls/gray", hdf5plugin.FciDecomp(), ">i2", (20, 30)),
        ("jpegls/planes", hdf5plugin.FciDecomp(), "<u2", (3, 8, 30)),
        ("htj2k/gray", hdf5plugin.Htj2k(), "<i2", (20, 1, 10)),
        ("htj2k/pixels", hdf5plugin.Htj2k(), "u1", (3, 20, 3)),
    ]:
        shape = (2 * chunks[0] + 1, *chunks[1:])
        values = (np.indices(shape).sum(0) + RANDOM.integers(0, 2, shape) - 3 * ("u" not in dtype)).astype(dtype)
        dataset = file.create_dataset(name, data=values, chunks=chunks, track_times=False, **options)
        dataset.id.flush()
        dataset.id.write_direct_chunk((0,) * len(chunks), values[tuple(map(slice, chunks))].tobytes(), 1)


def write_foreign(file: h5py.File) -> None:
    """Write what h5py lacks the filters for. A rounding filter stores plain numbers."""
    values = varied("<f4")[: CHUNKS[0], : CHUNKS[1]]
    for name, number in {"bitgroom": 32022, "bitround": 32023, "sz": 32017, "private": 40000, "empty": 40000}.items():
        options = {"chunks": CHUNKS, "compression": number, "allow_unknown_filter": True, "track_times": False}
        dataset = file.create_dataset("odd/" + name, CHUNKS, "<f4", **options)
        if name != "empty":
            dataset.id.write_direct_chunk((0, 0), values.tobytes())
    file["plain"] = values


def main() -> None:
    path = Path(sys.argv[1])
    with h5py.File(path, "w", libver="latest") as file:
        write_szip(file.create_group("szip"))
        write_nbit(file.create_group("nbit"))
        write_scale_offset(file.create_group("scaleoffset"))
        write_plugins(file)
        write_foreign(file)
    path.with_suffix(".json").write_text(json.dumps(read_hdf5(str(path))) + "\n")
    if IS_SAMPLE:
        Path(f"{path}.gz").write_bytes(gzip.compress(path.read_bytes(), mtime=0))
        path.unlink()


if __name__ == "__main__":
    main()
