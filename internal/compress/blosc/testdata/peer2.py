"""Exchanges chunks and frames with c-blosc2.

`peer2.py write SCALE` prints cases: a name, a chunk or frame, and the SHA-256 of its bytes, each after its size
as a little-endian uint32. `peer2.py read FILE` prints the name of each such case that it reads differently.
"""

import hashlib
import itertools
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

import blosc2
import numpy as np
from blosc2 import Codec, Filter, SplitMode

rng = np.random.default_rng(1)
Case = tuple[str, bytes, bytes]
PIPELINES = [
    [Filter.NOFILTER],
    [Filter.SHUFFLE],
    [Filter.BITSHUFFLE],
    [Filter.DELTA],
    [Filter.DELTA, Filter.SHUFFLE],
    [Filter.DELTA, Filter.BITSHUFFLE],
    [Filter.SHUFFLE, Filter.BYTEDELTA],
    [Filter.SHUFFLE, 34],
    [Filter.TRUNC_PREC, Filter.SHUFFLE],
    [Filter.INT_TRUNC, Filter.BITSHUFFLE],
    [Filter.SHUFFLE, Filter.SHUFFLE, Filter.BITSHUFFLE],
]
CODECS = [Codec.BLOSCLZ, Codec.LZ4, Codec.LZ4HC, Codec.ZLIB, Codec.ZSTD]


def elements(size: int, count: int) -> np.ndarray:
    """Returns elements whose bytes are a slow walk, zeros and a constant."""
    values = np.zeros((count, size), "u1")
    values[:, 2::3] = 0x47
    values[:, 0] = np.cumsum(rng.random(count) < 0.1)
    return values.ravel()


def chunks(scale: int) -> Iterator[Case]:
    for filters, size in itertools.product(PIPELINES, [1, 2, 3, 4, 8, 24] if scale > 1 else [4]):
        truncates = filters[0] in (Filter.TRUNC_PREC, Filter.INT_TRUNC)
        if truncates and size not in (4, 8):
            continue
        for codec in CODECS if scale > 1 else [CODECS[rng.integers(5)]]:
            data = elements(size, int(rng.integers(200, 500 * scale))).tobytes()
            # c-blosc2 itself loses the bytes after the last element under some filters.
            if filters in PIPELINES[:3] and rng.random() < 0.5:
                data += b"x"
            meta = [
                {Filter.TRUNC_PREC: 20, Filter.INT_TRUNC: -2, Filter.BYTEDELTA: size, 34: size}.get(f, 0)
                for f in filters
            ]
            if len(filters) == 3:
                meta[1] = 2
            chunk = blosc2.compress2(
                data,
                codec=codec,
                clevel=int(rng.choice([0, 1, 3, 5, 5, 5] if scale > 1 else [5])),
                typesize=size,
                filters=filters,
                filters_meta=meta,
                blocksize=int(rng.choice([0, 131, 400])) * size,
                splitmode=list(SplitMode)[rng.integers(3)],
                nthreads=1,
            )
            yield f"chunk {codec} {filters} {size}", chunk, blosc2.decompress2(chunk, nthreads=1)


def dictionaries(scale: int) -> Iterator[Case]:
    words = [rng.bytes(int(n)) for n in rng.integers(3, 30, 10 * scale)]
    data = b"".join(words[i] for i in rng.integers(len(words), size=2000 * scale))
    for codec, filter in itertools.product([Codec.ZSTD, Codec.LZ4, Codec.LZ4HC][: 1 + scale], PIPELINES[:scale][:2]):
        chunk = blosc2.compress2(
            data, codec=codec, use_dict=True, typesize=2, filters=filter, blocksize=2048, nthreads=1
        )
        assert chunk[31] & 1, "no dictionary was made"
        yield f"chunk with a dictionary {codec} {filter}", chunk, data


def specials() -> Iterator[Case]:
    special = blosc2.SpecialValue
    for kind, value in [
        (special.ZERO, np.int16(0)),
        (special.NAN, np.float32("nan")),
        (special.NAN, np.float64("nan")),
        (special.VALUE, np.complex128(1 + 2j)),
    ]:
        series = blosc2.SChunk(chunksize=value.nbytes * 100, cparams={"typesize": value.nbytes})
        series.fill_special(250, kind, value.tobytes() if kind == special.VALUE else None)
        yield f"chunk {kind}", series.get_chunk(0), value.tobytes() * 100
        yield f"frame {kind}", series.to_cframe(), value.tobytes() * 250


def frames(scale: int) -> Iterator[Case]:
    data = elements(4, 1000).tobytes() + bytes(4000)
    for size in (1200, len(data)):
        series = blosc2.SChunk(chunksize=size, data=data, cparams={"typesize": 4}, meta={"other": 1})
        series.vlmeta["note"] = "text"
        yield f"frame of chunks of {size}", series.to_cframe(), data
    for i in range(6 * scale):
        rank, size = i % 5, int(rng.choice([1, 2, 8, 300] if scale > 1 else [2]))
        shape = rng.integers(1, [2, 500, 40, 12, 7][rank], rank)
        chunk = rng.integers((shape + 2) // 3, shape + 2)
        block = rng.integers((chunk + 2) // 3, chunk + 1)
        whole = rng.random(rank) < 0.3
        chunk[whole] = block[whole] = shape[whole]
        values = elements(size, int(shape.prod())).view(f"S{size}").reshape(shape)
        cparams = {"filters": PIPELINES[i % 2 + 3 * (i % 3 == 0 and size < 300)], "codec": CODECS[i % 5], "nthreads": 1}
        array = blosc2.asarray(values, chunks=chunk.tolist(), blocks=block.tolist(), cparams=cparams)
        yield f"frame of {shape} in {chunk} in {block}, {size}", array.to_cframe(), values.tobytes()
    values = np.full((5, 7), 2.5)
    yield "frame that is full", blosc2.full((5, 7), 2.5, chunks=(3, 4), blocks=(2, 3)).to_cframe(), values.tobytes()
    yield "frame of zeros", blosc2.zeros((5, 7), chunks=(3, 4), blocks=(2, 3)).to_cframe(), bytes(values.nbytes)


def write(scale: int) -> None:
    for name, stored, data in itertools.chain(chunks(scale), dictionaries(scale), specials(), frames(scale)):
        for part in (name.encode(), stored, hashlib.sha256(data).digest()):
            sys.stdout.buffer.write(struct.pack("<I", len(part)) + part)


def read(cases: bytes) -> None:
    parts, at = [], 0
    while at < len(cases):
        end = at + 4 + struct.unpack_from("<I", cases, at)[0]
        parts.append(cases[at + 4 : end])
        at = end
    for name, chunk, digest in itertools.batched(parts, 3):
        if hashlib.sha256(blosc2.decompress2(chunk, nthreads=1)).digest() != digest:
            print(name)


if sys.argv[1] == "write":
    write(int(sys.argv[2]))
else:
    read(Path(sys.argv[2]).read_bytes())
