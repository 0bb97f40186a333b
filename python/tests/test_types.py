"""Data types, fill values and codecs, against zarr-python."""

import numcodecs
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import zarr
from numpy.testing import assert_array_equal

import gozarr

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning")

TYPES = [
    *"? i1 u2 >i4 i8 f2 >f8 c8 >c16 M8[s] >M8[10ms] m8[ns] S3 U3 >U2 T".split(),
    [("a", "i2"), ("b", "f8")],
    [("a", "S2"), ("b", [("c", "u1"), ("d", "f4")])],
]
TEXTS = ["", "a\0", "\0\0", "é😀", "x" * 15, "y" * 16, "z" * 300 + "\0", "a\0b"]


@pytest.mark.parametrize("zarr_format", [2, 3])
@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_values_and_default_fills_cross_both_ways(dtype, zarr_format, rng):
    data = rng.integers(0, 100, (5, 4)).astype(dtype)
    keywords = {"shape": (7, 4), "dtype": data.dtype, "chunks": (2, 3), "zarr_format": zarr_format}
    theirs, ours = zarr.create_array("theirs.zarr", **keywords), gozarr.create("ours.zarr", **keywords)
    theirs[:5] = ours[:5] = data
    assert_array_equal(gozarr.open("theirs.zarr")[:5], data)
    assert_array_equal(gozarr.open("theirs.zarr")[...], theirs[...])
    assert_array_equal(zarr.open_array("ours.zarr")[...], ours[...])
    assert_array_equal(ours[:5], data)
    assert zarr.open_array("ours.zarr").dtype == zarr.open_array("theirs.zarr").dtype
    if data.dtype.names is None:
        assert_array_equal(ours.fill_value, theirs.fill_value)


@pytest.mark.parametrize(
    ("dtype", "fill"),
    [
        ("f4", np.nan),
        ("u8", 2**64 - 1),
        (">i2", -3),
        ("c8", 1 - 2j),
        ("M8[D]", "2020-01-02"),
        ("U3", "é"),
        (str, "n/a"),
    ],
)
@pytest.mark.parametrize("zarr_format", [2, 3])
def test_fill_values(dtype, fill, zarr_format):
    ours = gozarr.create("a.zarr", shape=2, dtype=dtype, fill_value=fill, zarr_format=zarr_format)
    wanted = np.full(2, fill, ours.dtype)
    assert_array_equal(ours.fill_value, wanted[0])
    assert_array_equal(ours[:], wanted)
    assert_array_equal(zarr.open_array("a.zarr")[:], wanted)


def test_a_fill_value_is_null_or_exact():
    assert gozarr.create("a.zarr", shape=2, dtype="i4", fill_value=None, zarr_format=2).fill_value is None
    with pytest.raises(ValueError, match="1.5"):
        gozarr.create("b.zarr", shape=2, dtype="i4", fill_value=1.5)


def test_text_keeps_every_character():
    data = np.array(TEXTS, "T").reshape(2, 4)
    ours = gozarr.create("a.zarr", shape=(4, 2), dtype=str, chunks=(3, 1))
    ours[...] = data.T
    assert zarr.open_array("a.zarr")[...].tolist() == ours[...].tolist() == data.T.tolist()
    assert ours[1, 0] == "a\0"
    out = np.full((2, 4), "old" * 9, "T")
    ours.read(out=out.T)
    assert out.tolist() == data.tolist()
    ours[1:] = "b\0"
    assert ours.append([["c", "d"]]) == (5, 2)
    assert ours.vindex[[0, 3, 4], [0, 1, 1]].tolist() == ["", "b\0", "d"]
    assert ours[:0].shape == (0, 2)


def test_bytes_of_any_length():
    blobs = [text.encode() + b"\xff"[:at] for at, text in enumerate(TEXTS)]
    ours = gozarr.create("a.zarr", shape=9, dtype=bytes, chunks=3)
    ours[:8] = blobs
    assert zarr.open_array("a.zarr")[:].tolist() == ours[:].tolist() == [*blobs, b""]
    assert (ours[1], ours[8], ours[:0].tolist()) == (blobs[1], b"", [])
    with pytest.raises(TypeError):
        ours[0] = 5


def test_raw_bytes():
    data = np.frombuffer(bytes(range(12)), "V3")
    assert gozarr.create("a.zarr", data=data)[:].tobytes() == data.tobytes()
    assert zarr.open_array("a.zarr")[:].tobytes() == data.tobytes()


def test_fields_and_padding():
    dtype = np.dtype([("a", "u1"), ("b", "f8", (2,)), ("c", [("d", "u1"), ("e", "i4")])], align=True)
    data = np.zeros(5, dtype)
    data["a"], data["b"], data["c"]["e"] = range(5), np.arange(10).reshape(5, 2), range(5, 10)
    ours = gozarr.create("a.zarr", data=data, chunks=2, zarr_format=2)
    assert ours.dtype.itemsize == 22
    assert_array_equal(ours.read(out=np.zeros(5, dtype)), data)
    assert_array_equal(ours["b"], data["b"])
    assert_array_equal(ours[["c", "a"]], data[["c", "a"]])
    assert ours[3, "a"] == 3
    assert_array_equal(ours.read("a", out=np.zeros(10, "u1")[::2]), data["a"])
    assert_array_equal(ours.read(fields="b", out=np.zeros((5, 2))), data["b"])
    ours[1:3, "a"] = data["a"][1:3] = 9
    assert_array_equal(ours[:], data)


@pytest.mark.parametrize("layout", [{"chunks": 2}, {"chunks": 2, "shards": 4}], ids=["chunks", "shards"])
def test_writers_of_different_fields_lose_nothing(layout):
    dtype = np.dtype([("a", "i4"), ("b", "i4"), ("c", "i2")])
    ours = gozarr.create("a.zarr", shape=9, dtype=dtype, fill_value=(0, 0, 7), sync=False, **layout)

    def count(field):
        mine = gozarr.open("a.zarr", "r+", sync=False)
        for number in range(1, 30):
            mine[field] = number
            assert_array_equal(mine[field], number)

    with ThreadPoolExecutor() as pool:
        list(pool.map(count, "ab"))
    ours.vindex[[8, 1], "c", "a"] = [(1, 2), (3, 4)]
    assert ours[:].tolist() == [(29, 29, 7), (4, 29, 3), *[(29, 29, 7)] * 6, (2, 29, 1)]


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2", "int4"])
def test_the_types_of_ml_dtypes(name):
    data = np.array([-2, 0, 1, 3]).astype(getattr(pytest.importorskip("ml_dtypes"), name))
    gozarr.create("a.zarr", shape=4, dtype=name)[:] = data
    found = gozarr.open("a.zarr")
    assert found.metadata["data_type"] == name
    assert (found.dtype, found[:].tolist()) == (data.dtype, data.tolist())


@pytest.mark.parametrize(
    "keywords",
    [
        {"compressors": None},
        {"compressors": zarr.codecs.BloscCodec(cname="lz4")},
        {"compressors": [zarr.codecs.GzipCodec(level=2), zarr.codecs.Crc32cCodec()]},
        {"filters": [zarr.codecs.TransposeCodec(order=(1, 0))], "serializer": zarr.codecs.BytesCodec(endian="big")},
        {"shards": {"shape": (4, 6), "index_location": "start"}, "compressors": None},
        {
            "chunk_key_encoding": {"name": "default", "separator": "."},
            "dimension_names": ["y", None],
            "compressors": None,
        },
        {"zarr_format": 2, "filters": [numcodecs.Delta("i4")], "compressors": numcodecs.Zlib(3), "order": "F"},
        {"zarr_format": 2, "filters": [numcodecs.Delta(">i4")], "compressors": None, "dtype": ">i4"},
        {"zarr_format": 2, "compressors": numcodecs.Blosc(), "chunk_key_encoding": {"name": "v2", "separator": "/"}},
    ],
)
def test_keywords_give_zarr_pythons_metadata(keywords, rng):
    data = rng.integers(0, 100, (5, 6), "i4")
    keywords = {"shape": data.shape, "dtype": "i4", "chunks": (2, 3)} | keywords
    gozarr.create("ours.zarr", **keywords)[...] = data
    found, wanted = zarr.open_array("ours.zarr"), zarr.create_array({}, **keywords)
    assert_array_equal(found[...], data)
    if "filters" in keywords and "zarr_format" not in keywords:  # Our default compressor has a checksum.
        assert (found.filters, found.serializer) == (wanted.filters, wanted.serializer)
    else:
        assert found.metadata.to_dict() == wanted.metadata.to_dict()


@pytest.mark.parametrize("marker", [np.nan, None])
def test_a_missing_string_is_not_stored_as_its_name(marker):
    array = gozarr.create("a.zarr", shape=2, dtype=str)
    texts = np.array(["a", "b", marker], np.dtypes.StringDType(na_object=marker))
    array[:] = texts[:2]
    for store in lambda: array.__setitem__(..., texts[1:]), lambda: array.append(texts):
        with pytest.raises(ValueError, match="missing"):
            store()
    assert array[:].tolist() == ["a", "b"]


def test_a_fill_value_does_not_wrap_around():
    with pytest.raises((ValueError, OverflowError)):
        gozarr.create("a.zarr", shape=1, dtype="i2", fill_value=np.int32(-99999))
