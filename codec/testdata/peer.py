"""Writes one-chunk arrays with zarr-python, and later reads them back.

`peer.py write DIR MODULE` makes the arrays of `MODULE.all_cases()`, and lists them in DIR/cases.json. The Go
test decodes each chunk and replaces it with its own. `peer.py read DIR` then
prints a line for each array that reads differently.
"""

import base64
import importlib
import json
import struct
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import imagecodecs
import imagecodecs.numcodecs
import imagecodecs.zarr
import numcodecs
import numpy as np
import zarr

imagecodecs.numcodecs.register_codecs(verbose=False)
imagecodecs.zarr.register_codecs(verbose=False)
rng = np.random.default_rng(7)
Config = dict[str, Any]


@dataclass
class Case:
    name: str
    config: Config
    values: np.ndarray
    formats: tuple[int, ...] = (2, 3)
    # "same": our chunk has Python's bytes. "readable": it has its values.
    # "refused": we must decline to write it.
    write: str = "readable"
    tolerance: int = 0
    # The chunk, if zarr-python's own encoder is not to make it.
    chunk: bytes | None = None
    # True if Python cannot read what it wrote itself.
    misread: bool = False


def noise(dtype: str, *shape: int) -> np.ndarray:
    size = np.dtype(dtype).itemsize * int(np.prod(shape))
    return np.frombuffer(rng.bytes(size), dtype).reshape(shape)


def walk(dtype: str, *shape: int, step: float = 9, start: float = 0) -> np.ndarray:
    steps = rng.uniform(-step, step, shape or (23, 31))
    return (start + np.cumsum(steps).reshape(steps.shape)).astype(dtype)


def photo(dtype: str, *shape: int) -> np.ndarray:
    grid = np.indices(shape).astype(float)
    wave = sum(np.sin(axis / (9 + 2 * i) + i) for i, axis in enumerate(grid))
    return ((wave / len(shape) * 0.45 + 0.5) * np.iinfo(dtype).max).astype(dtype)


def compressor_inputs() -> list[np.ndarray]:
    mixed = np.concatenate([noise("u1", 70000), np.zeros(9000, "u1"), walk("i2", 40000).view("u1")])
    return [walk("i4"), noise("u1", 1), mixed]


def compressors() -> Iterator[Case]:
    config: Any
    lzma2, lzma1, delta = 0x21, 0x4000000000000001, {"id": 3, "dist": 4}
    for values in compressor_inputs():
        for name, config in [
            ("zstd", {"level": 5, "checksum": True}),
            ("gzip", {"level": 6}),
            ("zlib", {"level": 1}),
            ("lz4", {"acceleration": 2}),
            ("blosc", {"cname": "zstd", "clevel": 3, "shuffle": -1}),
            ("blosc", {"cname": "blosclz", "clevel": 9, "shuffle": 2}),
            ("bz2", {"level": 1}),
            ("lzma", {"preset": 1}),
            ("lzma", {"format": 2, "preset": 0}),
            ("lzma", {"format": 3, "filters": [delta, {"id": lzma2, "dict_size": 4096, "lc": 1, "lp": 2}]}),
            ("lzma", {"format": 3, "filters": [{"id": lzma1, "preset": 0, "pb": 0}]}),
        ]:
            yield Case(name, config, values)
        yield Case("base64", {}, values, (2,), "same")
    for check in (0, 1, 10):
        yield Case("lzma", {"preset": 0, "check": check}, walk("i2"), (2,))
    values = walk("i4")
    xz = numcodecs.LZMA(filters=[delta, {"id": lzma2, "preset": 0}]).encode
    yield Case("lzma", {}, values, (2,), chunk=xz(values[:9]) + xz(values[9:]))
    yield Case("bz2", {}, values, (2,), chunk=b"".join(map(numcodecs.BZ2().encode, (values[:9], values[9:]))))


def checksums() -> Iterator[Case]:
    config: Any
    for values in [*(noise("u1", n) for n in (1, 12, 13, 24, 1_100_001)), np.full(720, 255, "u1")]:
        for name, config in [
            ("crc32", {}),
            ("adler32", {"location": "end"}),
            ("crc32c", {"location": "start"}),
            ("fletcher32", {}),
            ("jenkins_lookup3", {"initval": 4_000_000_000}),
        ]:
            yield Case(name, config, values, write="same")


def typed(name: str, values: np.ndarray, astype: str, **config: Any) -> Case:
    dtype = values.dtype.str
    keys = ("decode_dtype", "encode_dtype") if name == "astype" else ("dtype", "astype")
    only_v2 = ">" in dtype + astype or name == "quantize" and astype != dtype
    return Case(name, {keys[0]: dtype, keys[1]: astype, **config}, values, (2,) if only_v2 else (2, 3), "same")


def filters() -> Iterator[Case]:
    for dtype in ("|u1", "|i1", "<i2", ">u4", "<i8", "<u8"):
        yield typed("delta", noise(dtype, 23, 31), dtype)
    yield typed("delta", noise("<i2", 700), "<i8")
    for dtype, astype in [
        *(("<i8", "|i1"), (">i4", "<i2"), ("<f2", "<f2"), ("<f4", "<f4"), (">f8", ">f8")),
        *(("<f8", "<f4"), ("<f4", "<f8"), ("<f4", "<f2"), ("<f4", "<i2"), ("<f8", "<i4")),
    ]:
        yield typed("delta", walk(dtype), astype)
    yield typed("delta", (walk("f4") + 1j * walk("f4")).astype("<c8"), "<c8")
    for dtype, astype in [
        *(("<f8", "<f4"), ("<f8", "<f2"), ("<f4", ">f8"), ("<f4", "<i2"), ("<i8", "<i2")),
        *((">i2", "<i8"), ("<i4", "<f4"), ("<c16", "<c8")),
    ]:
        yield typed("astype", walk(dtype), astype)
    yield typed("astype", noise("<i8", 700) >> 1, "<f4")
    yield typed("astype", noise("<u8", 700) >> np.uint64(1), "<f8")
    for dtype in ("<f2", "<f4", "<f8", ">f4", "<i4"):
        for astype in ("<i2", ">i4", "<f2", "<f4", "<f8"):
            values = walk(dtype, step=2, start=1000)
            yield typed("fixedscaleoffset", values, astype, offset=999.7, scale=3.3)
    yield typed("fixedscaleoffset", walk("<i8", start=10**12), "<i2", offset=10**12, scale=3)
    for dtype, astype in [("<f2", "<f2"), ("<f4", "<f4"), ("<f8", "<f8"), (">f8", "<f4")]:
        for digits in (-1, 0, 1, 2):
            yield typed("quantize", walk(dtype, step=2), astype, digits=digits)
    for digits in (3, 5, 11):
        yield typed("quantize", walk("<f8"), "<f8", digits=digits)
    for dtype, keepbits in [("<f2", 3), ("<f4", 0), ("<f4", 9), ("<f4", 23), ("<f8", 51)]:
        yield Case("bitround", {"keepbits": keepbits}, walk(dtype), write="same")
    for size in (1, 8, 61):
        yield Case("packbits", {}, noise("u1", size) > 127, write="same")
    for size in (1, 3, 4, 8):
        yield Case("shuffle", {"elementsize": size}, noise("<i8", 99), write="same")
    for dtype in ("<f2", "<f4", "<f8", "<i2", "<i8"):
        config = {"offset": 5.5, "scale": 0.1} if "f" in dtype else {"offset": -7, "scale": -3}
        yield Case("scale_offset", config, walk(dtype), (3,), "same")


def objects() -> Iterator[Case]:
    words = np.array(["", "grün", 'a\0<&"\\\n', "文" * 20, "😀" * 70, "x" * 70000], object)
    for shape in [(6,), (2, 17, 2)]:
        values = np.resize(words, shape)
        yield Case("vlen-utf8", {}, values, write="same")
        yield Case("vlen-bytes", {}, np.frompyfunc(str.encode, 1, 1)(values), write="same")
        yield Case("json2", {}, values, (2,))
        yield Case("msgpack2", {}, values, (2,))
    labels = ["red", "grün", "😀"]
    for dtype, astype in [("|O", "|u1"), ("|O", ">i2"), ("<U4", "|u1"), (">U5", "<u4")]:
        values = np.resize(np.array([*labels, ""]), (23, 31)).astype(dtype)
        yield Case("categorize", {"labels": labels, "dtype": dtype, "astype": astype}, values, (2,), "same")
    for dtype in ("<i4", ">f8"):
        values = np.array([walk(dtype, n) for n in (3, 0, 40)], object)
        yield Case("vlen-array", {"dtype": dtype}, values, (2,), "same")


def image_compressors() -> Iterator[Case]:
    config: Any
    for values in compressor_inputs():
        for name, config in [
            *((name, {}) for name in ("brotli", "lz4f", "lzf", "lzw", "packbits", "snappy")),
            ("lz4", {"header": True, "hc": True}),
        ]:
            yield Case(name, config, values)
    for name, config in [
        *((name, {}) for name in ("blosc", "bz2", "lzma", "zlib", "zlibng", "zstd", "lz4")),
        ("blosc", {"compressor": "zstd", "shuffle": "bitshuffle", "level": 3, "typesize": 2}),
        ("brotli", {"level": 9, "lgwin": 12}),
        ("deflate", {"level": 12}),
        ("lz4f", {"level": 9, "blocksizeid": 5, "contentchecksum": True, "blockchecksum": True}),
        ("lzma", {"level": 1, "check": "sha256"}),
    ]:
        yield Case(name, config, walk("<i2"))
    yield Case("lzf", {"header": False}, np.zeros(9000, "u1"), write="refused", misread=True)
    yield Case("deflate", {"raw": True}, walk("<i2"), write="refused", misread=True)


def predictors() -> Iterator[Case]:
    def shaped(name: str, dtype: str, **config: Any) -> Iterator[Case]:
        values = noise(dtype, 5, 8, 3)
        yield Case(name, {"shape": values.shape, "dtype": dtype, **config}, values, (2,), "same")
        if ">" not in dtype:
            yield Case(name, config, values, (3,), "same")

    for dtype, axis in [("|u1", -2), ("<i2", -1), (">u2", 1), ("<f4", 0), ("<u8", 2)]:
        yield from shaped("delta", dtype, axis=axis)
        yield from shaped("xor", dtype.replace(">", "<"), axis=axis)
    for dtype, axis, dist in [("<f2", -1, 1), ("<f4", -2, 1), (">f4", -2, 2), ("<f8", 1, 4)]:
        yield from shaped("floatpred", dtype, axis=axis, dist=dist)
        for delta, reorder in [(False, False), (True, False), (False, True)]:
            yield from shaped("byteshuffle", dtype, axis=axis, dist=dist, delta=delta, reorder=reorder)
    yield Case("bitorder", {}, noise("u1", 9, 50), write="same")
    for dtype, blocksize in [("|u1", 0), ("<u2", 0), ("<f4", 64), ("<i8", 0)]:
        values = noise(dtype, 9013)
        wide = values.itemsize > 1
        yield Case("bitshuffle", {"itemsize": values.itemsize, "blocksize": blocksize}, values, (2,), "same")
        yield Case("bitshuffle", {"blocksize": blocksize}, values, (3,), "refused" if wide else "same", misread=wide)


def split_jpeg(stream: bytes) -> tuple[bytes, bytes]:
    """Parts a stream into its tables and the rest, as a TIFF file does."""
    tables, rest, at = b"", b"", 2
    while stream[at + 1] != 0xDA:
        end = at + 2 + int.from_bytes(stream[at + 2 : at + 4], "big")
        if stream[at + 1] in (0xDB, 0xC4):
            tables += stream[at:end]
        elif stream[at + 1] < 0xE0:
            rest += stream[at:end]
        at = end
    return b"\xff\xd8" + tables + b"\xff\xd9", b"\xff\xd8" + rest + stream[at:]


def images() -> Iterator[Case]:
    config: Any
    for dtype in ("|u1", "<u2"):
        for shape in [(19, 27), (1, 19, 27, 2), (19, 27, 3), (19, 1, 27, 4), (30,)]:
            yield Case("png", {}, noise(dtype, *shape))
    for name in ("none", "sub", "up", "avg", "paeth"):
        yield Case("png", {"filter": name, "level": 1}, photo("<u2", 19, 27, 3), (2,))
    rgb, opaque = photo("u1", 45, 51, 3), photo("u1", 45, 51, 4)
    opaque[..., 3] = 255
    patches = np.repeat(noise("u1", 9, 3, 4) & 0xC3, 70, axis=1)
    for values in (rgb, opaque, patches, noise("u1", 120, 130, 3), noise("u1", 19, 27, 4), np.zeros((2, 2, 3), "u1")):
        yield Case("qoi", {}, values)
        yield Case("png", {}, values, (3,))
        yield Case("webp", {"hasalpha": values.shape[-1] == 4}, values)
    for values in (rgb, photo("u1", 44, 50, 4), noise("u1", 19, 27, 3)):
        yield Case("webp", {"lossless": False, "level": 80}, values, (2,), "refused")
    yield Case("jpeg", {"level": 90}, photo("u1", 45, 51), tolerance=2)
    yield Case("jpeg", {}, rgb, tolerance=4)
    sharp = noise("u1", 19, 27, 3)
    for subsampling in ("444", "422", "440", "411"):
        yield Case("jpeg", {"subsampling": subsampling}, sharp, (2,), "refused", 4)
    for config in ({}, {"fancyupsampling": False}):
        yield Case("jpeg", {"optimize": True, **config}, sharp, (3,), "refused", 4)
    tables, tile = split_jpeg(imagecodecs.jpeg8_encode(sharp, colorspace="RGB", outcolorspace="RGB"))
    config = {"tables": base64.b64encode(tables).decode(), "colorspace_jpeg": "RGB", "colorspace_data": "RGB"}
    yield Case("jpeg", config, sharp, write="refused", tolerance=1, chunk=tile)
    stream = imagecodecs.jpeg8_encode(sharp)
    config = {"header": base64.b64encode(stream[:400]).decode(), "colorspace_jpeg": "YCBCR"}
    yield Case("jpeg", config, sharp, (2,), "refused", 2, stream[400:-2])


def all_cases() -> Iterator[tuple[str, int, Case]]:
    for prefix, groups in [
        ("", (compressors, checksums, filters, objects)),
        ("imagecodecs_", (image_compressors, predictors, images)),
    ]:
        for group in groups:
            for case in group():
                for zarr_format in case.formats:
                    plain = prefix or zarr_format == 2 or case.name in ("vlen-utf8", "vlen-bytes", "scale_offset")
                    yield (prefix if plain else "numcodecs.") + case.name, zarr_format, case


def type_name(case: Case) -> str:
    if case.values.dtype != object:
        return str(case.values.dtype.str)
    return "string" if isinstance(case.values.flat[0], str) else "bytes"


def metadata(name: str, zarr_format: int, case: Case) -> Config:
    shape, dtype = case.values.shape, case.values.dtype
    if zarr_format == 2:
        return {
            "zarr_format": 2,
            "shape": shape,
            "chunks": shape,
            "dtype": dtype.str,
            "order": "C",
            "fill_value": None,
            "compressor": None,
            "filters": [{"id": name, **case.config}],
        }
    spec, little = (
        {"name": name, "configuration": case.config},
        {"name": "bytes", "configuration": {"endian": "little"}},
    )
    kind = zarr.registry.get_codec_class(name)
    codecs = [spec]
    if issubclass(kind, zarr.abc.codec.ArrayArrayCodec):
        codecs = [spec, little]
    elif issubclass(kind, zarr.abc.codec.BytesBytesCodec):
        codecs = [little, spec]
    data_type = {"string": "string", "bytes": "variable_length_bytes"}.get(type_name(case), dtype.name)
    return {
        "zarr_format": 3,
        "node_type": "array",
        "shape": shape,
        "data_type": data_type,
        "codecs": codecs,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": shape}},
        "chunk_key_encoding": {"name": "v2"},
        "fill_value": {"O": "", "b": False, "c": [0, 0]}.get(dtype.kind, 0),
    }


def canonical(values: np.ndarray) -> bytes:
    """Little-endian elements, or for objects the layout of vlen-bytes."""
    if values.dtype != object and values.dtype.kind != "T":
        return bytes(values.astype(values.dtype.newbyteorder("<")).tobytes())
    items = [v.encode() if isinstance(v, str) else v if isinstance(v, bytes) else canonical(v) for v in values.flat]
    return struct.pack("<I", len(items)) + b"".join(struct.pack("<I", len(v)) + v for v in items)


def bare_codec(folder: Path) -> Any:
    """Returns the codec if it is to be run without zarr-python, and else None.

    zarr-python 3 no longer opens most object arrays, and bitshuffle must be handed bytes, as by a compressor.
    """
    if not (folder / ".zarray").exists():
        return None
    meta = json.loads((folder / ".zarray").read_text())
    config = meta["compressor"] or meta["filters"][0]
    old_object = meta["dtype"] == "|O" and config["id"] not in ("vlen-utf8", "vlen-bytes")
    return numcodecs.get_codec(config) if old_object or config["id"] == "imagecodecs_bitshuffle" else None


def read_back(folder: Path, key: str) -> bytes:
    if codec := bare_codec(folder):
        decoded = codec.decode((folder / key).read_bytes())
        return decoded if isinstance(decoded, bytes) else canonical(decoded)
    return canonical(np.asarray(zarr.open_array(folder, mode="r")[...]))


def write(root: Path, module: str) -> None:
    listed = []
    for number, (name, zarr_format, case) in enumerate(importlib.import_module(module).all_cases()):
        folder, key = root / str(number), ".".join("0" * case.values.ndim)
        folder.mkdir()
        meta = metadata(name, zarr_format, case)
        (folder / (".zarray" if zarr_format == 2 else "zarr.json")).write_text(json.dumps(meta))
        try:
            if case.chunk is not None:
                (folder / key).write_bytes(case.chunk)
            elif codec := bare_codec(folder):
                (folder / key).write_bytes(bytes(codec.encode(case.values)))
            else:
                zarr.open_array(folder).with_config({"write_empty_chunks": True})[...] = case.values
            (folder / "read").write_bytes(canonical(case.values) if case.misread else read_back(folder, key))
        except Exception as error:
            error.add_note(json.dumps(meta)[:600])
            raise
        (folder / "written").write_bytes(canonical(case.values))
        listed.append(
            {
                "folder": str(number),
                "key": key,
                "format": zarr_format,
                "name": name,
                "config": case.config,
                "dtype": type_name(case),
                "shape": case.values.shape,
                "write": case.write,
                "tolerance": case.tolerance,
            }
        )
    (root / "cases.json").write_text(json.dumps(listed))


def read(root: Path) -> None:
    for case in json.loads((root / "cases.json").read_text()):
        if case["write"] == "refused":
            continue
        folder = root / case["folder"]
        try:
            got, want = (
                np.frombuffer(b, "u1") for b in (read_back(folder, case["key"]), (folder / "read").read_bytes())
            )
            # Two lossy encoders each stray by the tolerance.
            if got.shape != want.shape or np.abs(got.astype("i2") - want).max() > 2 * case["tolerance"]:
                print(case, "reads differently")
        except Exception as error:  # noqa: BLE001
            print(case, repr(error))


if __name__ == "__main__":
    {"write": write, "read": read}[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
