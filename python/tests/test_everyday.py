"""The conveniences of zarr-python's arrays and groups."""

import numpy as np
import pytest
import zarr

import gozarr


@pytest.mark.parametrize("shards", [None, (4, 4)])
def test_codecs_are_sorted_as_in_zarr_python(shards):
    codecs = {"filters": zarr.codecs.TransposeCodec(order=(1, 0)), "compressors": [zarr.codecs.GzipCodec(level=3)]}
    theirs = zarr.create_array("a.zarr", shape=(5, 4), chunks=(2, 2), shards=shards, dtype="f4", **codecs)
    ours = gozarr.open("a.zarr")
    assert ours.compressors == tuple(codec.to_dict() for codec in theirs.compressors)
    assert ours.serializer == theirs.serializer.to_dict()
    assert [codec["name"] for codec in ours.filters] == ["transpose"]
    assert ours.read_chunk_sizes == theirs.read_chunk_sizes
    assert (ours.metadata.shape, ours.metadata.zarr_format, ours.metadata.dimension_names) == ((5, 4), 3, None)
    assert "'gzip'" in repr(ours.info)


def test_codecs_of_v2_make_a_like_array():
    theirs = zarr.create_array("a.zarr", shape=3, dtype="i2", zarr_format=2, compressors={"id": "zlib", "level": 2})
    ours = gozarr.open("a.zarr")
    assert (ours.filters, ours.serializer, ours.compressors) == ((), None, (theirs.compressors[0].get_config(),))
    like = gozarr.create("b.zarr", data=np.ones(3, "i2"), zarr_format=2, compressors=ours.compressors)
    assert (like.compressors, like[:].tolist()) == (ours.compressors, [1, 1, 1])


@pytest.mark.parametrize(
    ("shape", "chunks", "shards"),
    [
        ((10, 7), (2, 2), (10, 8)),
        ((1000, 1024, 1024), (1, 512, 512), (64, 512, 512)),
        ((10**9,), (1,), (4096,)),
        ((0, 4), (1, 2), (1, 4)),
        ((), (), None),
    ],
)
def test_automatic_shards(shape, chunks, shards):
    gozarr.create("a.zarr", shape=shape, dtype="f4", chunks=chunks, shards="auto")
    stored = zarr.open_array("a.zarr")
    assert (stored.chunks, stored.shards) == (chunks, shards)


def test_tree():
    group = gozarr.create_group("g.zarr")
    group.create_array("a/zeros", shape=2, dtype="f8")
    group["a/ones"] = np.ones(2, "u1")
    assert group["a"].tree() == "/a\n  ones (2,) uint8\n  zeros (2,) float64"
    assert "ones" not in group.tree(level=1)
