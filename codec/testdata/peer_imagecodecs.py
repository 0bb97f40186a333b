"""Cases for the smaller codecs of imagecodecs, and for all of ours at their default settings."""

import io
import struct
from collections.abc import Iterator
from typing import Any

import imagecodecs
import imagecodecs.numcodecs
import imagecodecs.zarr
import numpy as np
import tifffile
from peer import Case, compressor_inputs, noise, photo, rng, walk

# What the classes of v2 must be told of the chunk.
TOLD_IN_V2 = {
    "packints": ("dtype",),
    "plio": ("shape", "dtype"),
    "rcomp": ("shape", "dtype"),
    **dict.fromkeys(("byteshuffle", "delta", "floatpred", "xor"), ("shape", "dtype")),
}


def told(name: str, values: np.ndarray) -> dict[str, Any]:
    facts = {"shape": values.shape, "dtype": values.dtype.str}
    return {key: facts[key] for key in TOLD_IN_V2[name]}


def both(name: str, config: dict[str, Any], values: np.ndarray, **rest: Any) -> Iterator[Case]:
    yield Case(name, {**config, **told(name, values)}, values, (2,), **rest)
    if values.dtype.byteorder != ">":
        yield Case(name, config, values, (3,), **rest)


def defaults() -> Iterator[Case]:
    """Each class spells its own settings."""
    required: dict[str, dict[str, Any]] = {
        "checksum": {"kind": "crc32"},
        "packints": {"bitspersample": 8},
        "quantize": {"mode": "bitgroom", "nsd": 3},
    }
    for names, values in [
        ("apng bitorder bitshuffle blosc bmp brotli bz2 checksum chunked", photo("u1", 16, 24, 3)),
        ("deflate delta gif isal lz4 lz4f lz4h5 lzf lzma lzw packbits packints pglz", photo("u1", 16, 24, 3)),
        ("plio png qoi rcomp snappy spng webp xor zlib zlibng zopfli zstd zstd1", photo("u1", 16, 24, 3)),
        ("bfloat16 byteshuffle float24 floatpred quantize zstd1", walk("<f4")),
    ]:
        for name in names.split():
            given = required.get(name, {})
            facts = told(name, values) if name in TOLD_IN_V2 else {}
            config = getattr(imagecodecs.numcodecs, name.capitalize())(**given, **facts).get_config()
            del config["id"]
            yield Case(name, config, values, (2,))
            spec = getattr(imagecodecs.zarr, name.capitalize())(**given).to_dict()
            yield Case(name, spec.get("configuration", {}), values, (3,))


def lzo_stream(data: bytes) -> bytes:
    """Nine literals, then a match of 33 bytes that repeats them, then the end."""
    return bytes([17 + 9]) + data[:9] + bytes([0x3F, 8 << 2, 0, 0x11, 0, 0])


def compressors() -> Iterator[Case]:
    config: Any
    for values in compressor_inputs():
        for name, config in [
            ("isal", {"raw": True, "level": 3}),
            ("isal", {"gzip": True}),
            ("lz4h5", {"blocksize": 999, "level": 4}),
            ("pglz", {"strategy": "always"}),
            ("zstd1", {"itemsize": values.itemsize, "hilo": False}),
            ("chunked", {"itemsize": 2, "hilo": True, "chunksize": 1001}),
            ("chunked", {"codec": "LZ4", "chunksize": 713}),
        ]:
            yield Case(name, config, values)
    values = np.tile(noise("u1", 700) & 7, 9)
    yield Case("pglz", {}, values)
    yield Case("pglz", {"header": False}, values, write="refused", misread=True)
    yield Case("zstd1", {"itemsize": 2}, walk("<i8"))
    yield Case("zstd1", {}, values, chunk=imagecodecs.zstd_encode(values))
    for dtype, samples in [("u1", 3), ("u1", 4), ("<u2", 3), ("<u2", 4)]:
        values = noise(dtype, 5, 7, samples)
        yield Case("zstd1", {"itemsize": values.itemsize, "samples": samples}, values, write="refused")
    for number in (0, 2):
        yield Case("zopfli", {"format": number, "level": 1}, walk("<i2"), write="refused", misread=True)
    values = np.resize(noise("u1", 9), 42)
    stream = lzo_stream(values.tobytes())
    yield Case("lzo", {"header": True}, values, write="refused", chunk=struct.pack(">BI", 0xF0, 42) + stream)
    yield Case("lzo", {}, values, write="refused", chunk=stream, misread=True)


def checksums() -> Iterator[Case]:
    values = noise("u1", 6001)
    for kind in ("crc32", "adler32", "fletcher32", "lookup3", "h5crc"):
        yield Case("checksum", {"kind": kind}, values, write="same")
        config = {"kind": kind, "value": 4_000_000_000, "byteorder": "big", "prepend": kind != "crc32"}
        yield Case("checksum", config, values, write="same")
        yield Case("checksum", {"kind": kind, "prefix": "YWJj"}, values, (3,), "same")


def floats() -> Iterator[Case]:
    wide = noise("<f4", 4000)
    ties = (noise("<u4", 500) & 0xBFFF8000 | 0x8000).view("<f4"), (noise("<u4", 500) & 0x9FFFFFC0 | 0x40).view("<f4")
    special = np.array([0, -0.0, np.inf, -np.inf, np.nan, 1e-45, -1e-45], "<f4")
    # imagecodecs misrounds what is near or below the least float24.
    for name, least, largest in [("bfloat16", 0, 3e38), ("float24", 1e-23, 1e19)]:
        values = np.concatenate([wide, *ties])
        values = np.concatenate([values[(least < np.abs(values)) & (np.abs(values) < largest)], special])
        for rounding, order in [("TONEAREST", "<"), ("UPWARD", ">"), ("DOWNWARD", "="), ("TOWARDZERO", ">")]:
            yield Case(name, {"rounding": rounding, "byteorder": order}, values, write="same")
    for dtype in ("<f4", "<f8"):
        values = (walk(dtype) * 10.0 ** rng.integers(-9, 9, (23, 31))).astype(dtype)
        for mode in ("bitgroom", "granularbr", "bitround", "scale"):
            for digits in (1, 3, 5):
                yield Case("quantize", {"mode": mode, "nsd": digits}, values, write="same")


def integers() -> Iterator[Case]:
    config: Any
    for bits in (1, 2, 3, 4, 7, 8, 9, 12, 15, 16, 17, 24, 31, 32, 64):
        dtype = "u1" if bits <= 8 else "<u2" if bits <= 16 else "<u4" if bits <= 32 else "<u8"
        values = noise(dtype, 8, 13) >> (8 * np.dtype(dtype).itemsize - bits)
        config = {"bitspersample": bits, "runlen": 13 * (bits % 2)}
        yield from both("packints", config, values, write="same")
    yield from both("packints", {"bitspersample": 1}, noise("u1", 8, 5) > 99, write="same")
    values = (noise("<u2", 8, 13) >> 4).astype(">u2")
    yield from both(
        "packints", {"bitspersample": 12}, values, chunk=imagecodecs.packints_encode(values.astype("<u2"), 12)
    )
    for order, bits in [("<", 9), ("<", 12), ("<", 14), (">", 10), (">", 12)]:
        config = {"bitspersample": bits, "bitorder": order}
        yield from both("packints", config, noise("<u2", 6, 7) >> (16 - bits), write="same")
    for dtype in ("u1", "i1", "<i2", ">u2", "<u4", "<i4"):
        bits = 8 * np.dtype(dtype).itemsize
        # Stretches of every spread, some with one far value.
        steps = np.concatenate([rng.integers(0, 2**spread, 70) for spread in range(bits + 1)])
        steps[rng.integers(0, steps.size, 9)] = 2 ** (bits - 1) - 1
        values = np.cumsum(steps * rng.choice([-1, 1], steps.size)).astype(dtype)
        # CFITSIO's encoder loses a step of 2**30 in a block of more than 64.
        for config in ({}, {"nblock": 5}, {"nblock": 64 if bits == 32 else 500}):
            yield from both("rcomp", config, values)
    for dtype, largest in [("u1", 3), ("bool", 2), (">i2", 9000), ("<i4", 2**24), ("<u8", 5000)]:
        labels = rng.integers(0, largest, 400) * rng.integers(0, 2, 400)
        # CFITSIO's encoder garbles a lone pixel after just 4095 zeros.
        runs = rng.choice([1, 1, 1, 2, 9, 4096, 9000], 400, p=[0.3, 0.3, 0.2, 0.1, 0.08, 0.01, 0.01])
        yield from both("plio", {}, np.repeat(labels, runs).astype(dtype))


def dicom_stream(values: np.ndarray) -> bytes:
    """Takes channels of pixels."""
    size = values.itemsize
    planes = values.astype(values.dtype.newbyteorder(">")).view("u1").reshape(len(values), -1, size)
    segments = [imagecodecs.packbits_encode(c[:, i].tobytes()) for c in planes for i in range(size)]
    segments = [s + bytes(len(s) % 2) for s in segments]
    offsets = np.cumsum([64, *map(len, segments[:-1])])
    return struct.pack(f"<{1 + len(segments)}I", len(segments), *offsets).ljust(64, b"\0") + b"".join(segments)


def eer_stream(pixels: int, skipbits: int, placebits: int) -> bytes:
    stream, count, most = 0, 0, 2**skipbits - 1
    places = [*np.flatnonzero(rng.random(pixels) < 0.02).tolist(), pixels]
    for before, place in zip([-1, *places], places, strict=False):
        full, rest = divmod(place - before - 1, most)
        for value, bits in [*[(most, skipbits)] * full, (rest, skipbits), (int(rng.integers(2**placebits)), placebits)]:
            stream, count = stream | value << count, count + bits
    return stream.to_bytes(count // 16 * 2 + 4, "little")


def read_only() -> Iterator[Case]:
    for dtype, channels in [("u1", 1), ("u1", 3), ("<i2", 1), (">u2", 3), ("<f4", 2)]:
        values = walk(dtype, channels, 9, 11, step=1, start=100)
        formats = (2,) if ">" in dtype else (2, 3)
        yield Case("dicomrle", {"dtype": values.dtype.str}, values, formats, "refused", chunk=dicom_stream(values))
    for name in ("ccittfax3", "ccittfax4"):
        for picture in (noise("u1", 9, 21) > 99, photo("u1", 30, 2700) > 150):
            file = imagecodecs.tiff_encode(picture, compression=name, rowsperstrip=len(picture))
            page = tifffile.TiffFile(io.BytesIO(file)).pages.first
            strip = file[page.dataoffsets[0] :][: page.databytecounts[0]]
            yield Case(name, {"width": picture.shape[1]}, picture.view("u1"), (2,), "refused", chunk=strip)
            yield Case(name, {}, picture, (3,), "refused", chunk=strip)
    for skipbits, across, down, superres in [(7, 2, 2, 0), (8, 2, 2, 1), (7, 2, 2, 2), (7, 1, 1, 1), (7, 2, 1, 2)]:
        shape = (24 << min(down, superres), 40 << min(across, superres))
        config = {"shape": shape, "skipbits": skipbits, "horzbits": across, "vertbits": down, "superres": superres}
        stream = eer_stream(24 * 40, skipbits, across + down)
        yield Case("eer", config, np.zeros(shape, bool), write="refused", chunk=stream)


def images() -> Iterator[Case]:
    for shape in [(30,), (19, 27), (19, 1, 26, 3), (19, 27, 4)]:
        yield Case("bmp", {"ppm": 99}, noise("u1", *shape))
        yield Case("spng", {"level": 1}, noise("u1", *shape))
    yield Case("bmp", {"asrgb": False}, noise("u1", 5, 6))
    yield Case("bmp", {"asrgb": True}, np.full((5, 6, 4), 255, "u1"))
    yield Case("spng", {}, noise("<u2", 5, 6, 4))
    for dtype, shape in [("u1", (5, 6, 2)), ("<u2", (5, 6)), ("<u2", (5, 6, 3))]:
        yield Case("spng", {}, noise(dtype, *shape), write="refused", misread=True)
    for shape in [(30,), (190, 270), (5, 1, 19, 27), (40, 2, 2)]:
        yield Case("gif", {}, photo("u1", *shape))
    for dtype in ("u1", "<u2"):
        for shape in [(19, 27), (19, 27, 2), (5, 19, 27), (2, 3, 9, 7, 4), (3, 90, 70, 3)]:
            yield Case("apng", {"filter": "SUB", "delay": 40}, noise(dtype, *shape))
    yield Case("apng", {"photometric": "GRAY"}, photo("u1", 5, 9, 3))


def all_cases() -> Iterator[tuple[str, int, Case]]:
    for group in (defaults, compressors, checksums, floats, integers, read_only, images):
        for case in group():
            for zarr_format in case.formats:
                yield "imagecodecs_" + case.name, zarr_format, case
