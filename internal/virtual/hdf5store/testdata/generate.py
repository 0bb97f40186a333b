"""Write the test files, and expected.json with what h5py and netCDF4 read from them.

Run it in this folder. It needs h5py, hdf5plugin and netCDF4.
"""

import ctypes
import gzip
import hashlib
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin
import netCDF4
import numpy as np

Nodes = dict[str, dict[str, Any]]

# h5py does not wrap every property. Its extension modules link the library that has them.
LIBRARY = ctypes.CDLL(h5py.h5p.__file__)
RANDOM = np.random.default_rng(5)


def call(name: str, properties: Any, *args: int) -> None:
    if getattr(LIBRARY, name)(ctypes.c_int64(properties.id), *args) < 0:
        raise RuntimeError(name)


def numbers(dtype: Any, *shape: int) -> np.ndarray:
    return RANDOM.integers(1, 100, shape).astype(dtype)


def packed(dtype: np.dtype) -> np.dtype:
    if dtype.subdtype:
        return np.dtype((packed(dtype.subdtype[0]), dtype.subdtype[1]))
    if dtype.names:
        return np.dtype([(name, packed(dtype[name])) for name in dtype.names])
    return dtype.newbyteorder("<")


def describe(values: Any) -> dict[str, Any]:
    """Hash packed little-endian elements, or strings that each end in a zero byte."""
    values = np.asarray(values)
    if values.dtype.kind == "O":
        data = b"".join((s if isinstance(s, bytes) else s.encode()) + b"\0" for s in values.flat)
    else:
        data = values.astype(packed(values.dtype)).tobytes()
    return {"shape": values.shape, "hash": hashlib.sha256(data).hexdigest()[:16]}


def read_hdf5(path: str) -> Nodes:
    nodes: Nodes = {}

    def visit(name: str, node: Any) -> None:
        if isinstance(node, h5py.Dataset) and not name.startswith("odd/"):
            nodes[name] = describe(node[...])

    with h5py.File(path, "r+") as file:  # HDF5 writes to its heap to read a string as fill
        file.visititems(visit)
    return nodes


def groups(group: netCDF4.Group) -> Iterator[netCDF4.Group]:
    yield group
    for below in group.groups.values():
        yield from groups(below)


def read_netcdf(path: str) -> Nodes:
    nodes: Nodes = {}
    with netCDF4.Dataset(path) as file:
        file.set_auto_maskandscale(False)
        for group in groups(file):
            nodes[group.path[1:]] = {"members": sorted([*group.variables, *group.groups])}
            for name, variable in group.variables.items():
                found = describe(variable[...]) | {"dims": variable.dimensions}
                nodes[f"{group.path}/{name}".lstrip("/")] = found
    return nodes


def write_types(group: h5py.Group) -> None:
    for code in ["i1", ">u2", "<i4", ">i8", "<f2", ">f4", "<f8", ">c8", "?", "S3"]:
        group[code.strip("<>").replace("?", "bool")] = numbers(code, 3, 4)
    group["named"] = np.dtype([("a", "u1"), ("b", ">f8"), ("c", "<i2")], align=True)
    group.create_dataset("padded", data=numbers(group["named"].dtype, 7), dtype=group["named"])
    mixed = numbers([("a", ">i2"), ("b", "<f4")], 7)
    group.create_dataset("mixed", data=mixed, chunks=(3,), compression="gzip", shuffle=True)
    group["array_field"] = np.array([([1, 2], 3)], [("a", "<i2", (2,)), ("b", "<i4")])
    group.create_dataset("array", (5,), "(2,3)>i2", chunks=(2,))[:3] = numbers("i2", 3, 2, 3)
    group.create_dataset("enum", data=[1, 4], dtype=h5py.enum_dtype({"a": 1, "b": 4}, "i2"))
    group["text"] = ["", "Ω", "two words"]
    sparse = group.create_dataset("sparse", (7,), h5py.string_dtype(), chunks=(2,), fillvalue="-")
    sparse[2] = "third"
    narrow, spaced = h5py.h5t.STD_I16BE.copy(), h5py.h5t.C_S1.copy()
    narrow.set_precision(9)
    narrow.set_offset(3)
    spaced.set_size(5)
    spaced.set_strpad(h5py.h5t.STR_SPACEPAD)
    group.create_dataset("narrow", (3,), h5py.Datatype(narrow))[:] = [-200, 0, 77]
    group.create_dataset("spaced", (2,), h5py.Datatype(spaced))[:] = [b"a b", b""]


def write_layouts(group: h5py.Group) -> None:
    values = numbers("u1", 9, 10)
    maxima = {"fixed": (12, 20), "first": (None, 20), "last": (12, None), "both": (None, None)}
    for name, maximum in maxima.items():
        for suffix, more in {"": {}, "_gzip": {"compression": "gzip"}}.items():
            options = {"chunks": (2, 3), "maxshape": maximum, "fillvalue": 7} | more
            group.create_dataset(name + suffix, values.shape, "u1", **options)[2:] = values[2:]
    group.create_dataset("single", data=values, chunks=values.shape, compression="gzip")
    group.create_dataset("unwritten", (4, 5), ">i2", fillvalue=-3)
    group["scalar"] = 2.5
    compact, early, edges = (h5py.h5p.create(h5py.h5p.DATASET_CREATE) for _ in range(3))
    compact.set_layout(h5py.h5d.COMPACT)
    early.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    edges.set_chunk((4, 4))
    call("H5Pset_chunk_opts", edges, 2)
    group.create_dataset("compact", data=values, dcpl=compact)
    group.create_dataset("implicit", data=values, chunks=(4, 4), maxshape=(9, 20), dcpl=early)
    group.create_dataset("raw_edges", data=values, chunks=(4, 4), compression="gzip", dcpl=edges)
    for name, complete in {"stated_fill": True, "other_fill": False}.items():
        group.create_dataset(name, (4,), "i2", chunks=(2,))[: 4 if complete else 2] = 1
        group[name].attrs["_FillValue"] = np.int16(-9)


def write_filters(group: h5py.Group) -> None:
    filters = {
        "all": {"shuffle": True, "compression": "gzip", "fletcher32": True},
        "lzf": {"compression": "lzf"},
        "lz4": hdf5plugin.LZ4(nbytes=100),
        "zstd": hdf5plugin.Zstd(),
        "bzip2": hdf5plugin.BZip2(),
        "blosc": hdf5plugin.Blosc("zstd"),
    } | {f"bitshuffle_{c}": hdf5plugin.Bitshuffle(32, c) for c in ["none", "lz4", "zstd"]}
    values = (np.arange(500) // 9).astype("<i4")
    for name, options in filters.items():
        dataset = group.create_dataset(name, values.shape, "<i4", chunks=(203,), **options)
        dataset.id.write_direct_chunk((0,), values[:203].tobytes(), filter_mask=0b111)
        dataset[203:] = values[203:]
    some = group.create_dataset("some", (4,), "<i4", chunks=(4,), shuffle=True, compression="gzip")
    some.id.write_direct_chunk((0,), zlib.compress(values[-4:].tobytes()), filter_mask=0b01)


def write_oddities(file: h5py.File) -> None:
    odd = file.create_group("odd")
    odd["soft"] = h5py.SoftLink("/layouts/./compact")
    odd["loop"] = h5py.SoftLink("loop")
    odd["dangling"] = h5py.SoftLink("/nothing")
    odd["root"] = file
    odd["external"] = h5py.ExternalLink("other.h5", "/v")
    odd["null"] = h5py.Empty("f4")
    odd.create_dataset("stored_outside", (4,), "u1", external=[("other.bin", 0, 4)])
    odd.create_dataset("ragged", (2,), h5py.vlen_dtype("i2"))
    odd.create_dataset("references", (2,), h5py.ref_dtype)
    odd.create_dataset("scaled", data=numbers("i4", 20), scaleoffset=0)
    odd.attrs["reference"] = file.ref
    odd.attrs["matrix"] = np.array([[1, 2], [3, 4]], ">i2")
    odd.attrs["texts"] = ["Ω", ""]
    odd.attrs["record"] = np.array((1, 0.5), [("n", "u1"), ("x", ">f4")])
    odd.attrs["flag"] = True
    file["scales/x"] = numbers("f4", 9)
    file["scales/x"].make_scale("distance")
    file["layouts/compact"].dims[0].attach_scale(file["scales/x"])


def write_hdf5(path: str, version: str, **options: Any) -> None:
    with h5py.File(path, "w", libver=version, **options) as file:
        write_types(file.create_group("types"))
        write_layouts(file.create_group("layouts"))
        write_filters(file.create_group("filters"))
        write_oddities(file)


def write_crowd(path: str) -> None:
    """Write paged arrays, deep trees, nested heaps and shared messages, with 4-byte offsets."""
    creation, access = h5py.h5p.create(h5py.h5p.FILE_CREATE), h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    creation.set_sizes(4, 8)
    call("H5Pset_shared_mesg_nindexes", creation, 1)
    call("H5Pset_shared_mesg_index", creation, 0, 0x182A, 1)
    access.set_libver_bounds(h5py.h5f.LIBVER_LATEST, h5py.h5f.LIBVER_LATEST)
    with h5py.File(h5py.h5f.create(path.encode(), fcpl=creation, fapl=access)) as file:
        for name, maximum in {"fixed": 150_000, "extensible": None}.items():
            dataset = file.create_dataset(name, (140_000,), "u1", chunks=(1,), maxshape=(maximum,))
            for at in [0, 5, 300, 131_000, 133_000, 139_999]:
                dataset[at] = at % 97 + 1
        values = np.arange(6400).reshape(80, 80).astype("u1")
        file.create_dataset("tree", data=values, chunks=(1, 1), maxshape=(None, None))
        for i in range(12):
            file["tree"].attrs[f"a{i}"] = file["fixed"].attrs[f"a{i}"] = i
        file["tree"].attrs["huge"] = np.zeros(9000)
        links = file.create_group("wide")
        for i in range(300):
            links[f"{i:02000}"] = file["tree"]


def write_netcdf(path: str) -> None:
    with netCDF4.Dataset(path, "w") as file:
        for name, length in {"time": None, "x": 3, "y": 2, "station": 2}.items():
            file.createDimension(name, length)
        file.history = "made"
        file.createVariable("time", "f8", ("time",))[:2] = [1, 2]
        file.createVariable("x", "i2", ("y", "x"))[:] = numbers("i2", 2, 3)
        file.createVariable("station", "S1", ("station", "x"))[:] = numbers("S1", 2, 3)
        file.createVariable("text", str, ("time",))[0] = "first"
        for name, fill in {"default": None, "stated": -5, "unfilled": False}.items():
            options = {"chunksizes": (2, 2), "zlib": True, "fletcher32": True, "fill_value": fill}
            file.createVariable(name, "f8", ("time", "x"), **options)[:3] = numbers("f8", 3, 3)
        file.createGroup("below").createVariable("longest", "i4", ("time",))[:] = numbers("i4", 6)


def main() -> None:
    write_hdf5("earliest.h5", "earliest", userblock_size=512)
    write_hdf5("latest.h5", "latest")
    write_crowd("crowd.h5")
    write_netcdf("netcdf.nc")
    expected = {name: read_hdf5(name) for name in ["earliest.h5", "latest.h5", "crowd.h5"]}
    expected["netcdf.nc"] = read_netcdf("netcdf.nc")
    Path("expected.json").write_text(json.dumps(expected) + "\n")
    for path in map(Path, expected):
        Path(f"{path}.gz").write_bytes(gzip.compress(path.read_bytes(), mtime=0))
        path.unlink()


if __name__ == "__main__":
    main()
