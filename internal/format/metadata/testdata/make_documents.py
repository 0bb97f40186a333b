"""Prints zarr-python.jsonl: seeded arguments of create_array, and the documents stored for them."""

from __future__ import annotations

import json
import random

import numcodecs
import zarr
from zarr.codecs import BloscCodec, GzipCodec

FILLS = {
    "bool": True,
    "int8": -7,
    "uint16": 65535,
    "int64": -(2**40),
    "float16": 1.5,
    "float32": -0.25,
    "float64": 0.1,
    "complex64": 2.5,
    "U3": "é",
    "str": "none",
}
COMPRESSORS = {
    2: {"none": None, "gzip": numcodecs.GZip(3), "blosc": numcodecs.Blosc("lz4", 5, 1)},
    3: {
        "none": None,
        "gzip": GzipCodec(level=3),
        "blosc": BloscCodec(cname="lz4", clevel=5, shuffle="shuffle"),
    },
}

r = random.Random(1)
for dtype, fill in FILLS.items():
    for version in (2, 3, 3, 3):
        rank = r.randint(1, 3)
        shape = [r.randint(0, 50) for _ in range(rank)]
        chunks = [r.randint(1, 9) for _ in range(rank)]
        is_sharded = version == 3 and r.random() < 0.5
        shards = [n * r.randint(1, 3) for n in chunks] if is_sharded else None
        dims = list("zyx"[:rank]) if version == 3 and r.random() < 0.5 else None
        compressor = r.choice(list(COMPRESSORS[version]))
        stored = {}
        zarr.create_array(
            stored,
            zarr_format=version,
            shape=shape,
            dtype=dtype,
            chunks=tuple(chunks),
            shards=shards and tuple(shards),
            fill_value=fill,
            dimension_names=dims,
            compressors=COMPRESSORS[version][compressor],
        )
        spec = {"Format": version, "Shape": shape, "Chunks": chunks, "Shards": shards}
        spec |= {"Fill": fill, "Dims": dims}
        documents = {name: value.to_bytes().decode() for name, value in stored.items()}
        print(json.dumps({"Spec": spec, "Type": dtype, "Codec": compressor, "Documents": documents}))
