"""Seeded random selections, against NumPy and zarr-python."""

import contextlib
from typing import Any

import numpy as np
import pytest
import zarr
from numpy.testing import assert_array_equal

import gozarr

SHAPE = (7, 9, 5)
LAYOUTS: dict[str, dict[str, Any]] = {
    "sharded": {"chunks": (2, 2, 3), "shards": (4, 6, 3)},
    "fortran": {"chunks": (3, 4, 2), "zarr_format": 2, "order": "F"},
    "cached": {"chunks": (3, 4, 2), "cache": 1 << 20},
    "rectilinear": {"chunks": [[1, 4, 2], 4, [2, 3]]},
}


@pytest.fixture
def values() -> np.ndarray:
    return np.arange(np.prod(SHAPE), dtype="i4").reshape(SHAPE)


def random_item(rng: np.random.Generator, extent: int, kinds: str) -> Any:
    match rng.choice(list(kinds)):
        case "i":
            return int(rng.integers(-extent, extent))
        case "s" | "r" as kind:
            start, stop = (None if rng.random() < 0.3 else int(rng.integers(-12, 12)) for _ in range(2))
            return slice(start, stop, int(rng.integers(1, 4)) * (1 if kind == "s" else -1))
        case "l":
            return rng.integers(-extent, extent, 3).tolist()
        case "a":
            return rng.integers(0, extent, (2, 1)).astype("u1")
        case _:
            return rng.random(extent) < 0.5


def random_key(rng: np.random.Generator, kinds: str) -> tuple[Any, ...]:
    items = [random_item(rng, extent, kinds) for extent in SHAPE]
    start = rng.integers(0, 4)
    if rng.random() < 0.5:
        items[start : rng.integers(start, 4)] = [...]
    elif rng.random() < 0.3:
        del items[start:]
    if rng.random() < 0.2:
        items.insert(rng.integers(0, len(items) + 1), None)
    return tuple(items)


def outer(values: np.ndarray, key: tuple[Any, ...]) -> np.ndarray:
    for axis in reversed(range(len(key))):
        values = values[(slice(None),) * axis + (key[axis],)]
    return values


def pick(key: tuple[Any, ...], values: np.ndarray, theirs: Any) -> Any:
    """Return what a key picks, or None if it is wrong."""
    ranks = [np.ndim(item) for item in key if isinstance(item, list | np.ndarray)]
    if ranks and not any(item is None for item in key):
        with contextlib.suppress(IndexError, ValueError):
            return theirs[key]
        # zarr-python refuses a negative step, whose sign must not move the axis of a list.
        if ranks == [1] and not any(item is ... for item in key):
            return outer(values, key)
    try:
        return values[key]
    except IndexError:
        return None


def assert_same(found: Any, wanted: Any, key: object) -> None:
    assert type(found) is type(wanted), key
    assert_array_equal(found, wanted, strict=True, err_msg=str(key))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_keys_are_zarr_pythons_and_beyond_those_numpys(layout, values, rng):
    ours = gozarr.create("a.zarr", data=values, sync=False, **LAYOUTS[layout])
    theirs, stored = zarr.create_array({}, data=values), values.copy()
    for _ in range(250):
        key = random_key(rng, "issrlam")
        places = pick(key, values, theirs)
        if places is None:
            with pytest.raises(IndexError):
                ours[key]
            continue
        assert_same(
            ours[key], stored.reshape(-1)[places, ...] if isinstance(places, np.ndarray) else stored.flat[places], key
        )
        new = rng.integers(0, 1000, np.shape(places)[rng.integers(0, 2) :])
        ours[key] = stored.reshape(-1)[places] = new
        assert_array_equal(ours[...], stored, err_msg=str(key))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_oindex_is_an_outer_product(layout, values, rng):
    ours, stored = gozarr.create("a.zarr", data=values, sync=False, **LAYOUTS[layout]), values.copy()
    for _ in range(100):
        key = tuple(random_item(rng, extent, "isrlm") for extent in SHAPE)
        assert_same(ours.oindex[key], outer(stored, key), key)
        places = outer(values, key)
        ours.oindex[key] = stored.reshape(-1)[places] = rng.integers(0, 1000, np.shape(places))
    assert_array_equal(ours[...], stored)


def test_vindex_and_blocks_are_zarr_pythons(values, rng):
    theirs = zarr.create_array("a.zarr", data=values, **LAYOUTS["sharded"])
    ours = gozarr.open_array("a.zarr", "r+")
    for key in [tuple(random_item(rng, extent, "ila") for extent in SHAPE) for _ in range(20)] + [values % 7 == 0]:
        assert_array_equal(ours.vindex[key], theirs.vindex[key], strict=True)
    for key in 0, -1, (1, 0, 1), np.s_[:, 1:], np.s_[..., 1]:
        assert_array_equal(ours.blocks[key], theirs.blocks[key], strict=True)
    ours.blocks[1, 1] = values[4:, 6:] = -1
    ours.vindex[values == 3] = values[values == 3] = -2
    assert_array_equal(theirs[...], values)
    assert ours.nchunks == theirs.nchunks
    assert ours.write_chunk_sizes == theirs.write_chunk_sizes


def test_blocks_follow_a_rectilinear_grid(values):
    ours = gozarr.create("a.zarr", data=values, **LAYOUTS["rectilinear"])
    assert ours.write_chunk_sizes == ((1, 4, 2), (4, 4, 1), (2, 3))
    assert_array_equal(ours.blocks[1, 2, -1], values[1:5, 8:, 2:])


@pytest.mark.parametrize(
    "key",
    [7, -8, (0, 0, 0, 0), (..., ...), 1.0, True, [7], [0.5], np.ones(6, bool), np.array([2**64 - 1], "u8"), 2**70, "x"],
    ids=str,
)
def test_a_bad_key_is_an_index_error_and_changes_nothing(key, values):
    ours = gozarr.create("a.zarr", data=values)
    with pytest.raises(IndexError):
        ours[key]
    with pytest.raises(IndexError):
        ours[key] = 0
    assert_array_equal(ours[...], values)


def test_assignment_casts_and_broadcasts_as_in_numpy():
    ours, wanted = gozarr.create("a.zarr", shape=(2, 3), dtype="u1"), np.zeros((2, 3), "u1")
    for value in 7, [1.9, 2, 3], np.ones((1, 1, 2, 1), ">f8"), np.arange(6, dtype="u1")[::-2], "5":
        ours[:] = wanted[:] = value
        assert_array_equal(ours, wanted)
    with pytest.raises(OverflowError):
        ours[:] = 300
    with pytest.raises(ValueError, match="broadcast"):
        ours[:] = np.ones((3, 2))
    assert_array_equal(ours, wanted)


def test_arrays_without_axes_or_elements():
    single = gozarr.create("single.zarr", shape=(), dtype="f4")
    single[()] = 2.5
    assert_same(single[()], np.float32(2.5), ())
    assert (single[...].shape, single.chunks, single.nchunks) == ((), (), 1)
    empty = gozarr.create("empty.zarr", shape=(0, 3), dtype="f4")
    empty[:] = 1
    assert (empty[:].shape, empty[[]].shape, empty.vindex[[], []].shape, list(empty)) == ((0, 3), (0, 3), (0,), [])


def test_it_serves_numpy_and_dask(values):
    dask_array = pytest.importorskip("dask.array")
    ours = gozarr.create("a.zarr", data=values, chunks=(3, 4, 2))
    assert_array_equal(list(ours), values)
    assert (len(ours), ours.nbytes) == (len(values), values.nbytes)
    assert_array_equal((dask_array.from_array(ours) + 1).compute(), values + 1)
    dask_array.from_array(-values, chunks=2).store(ours, lock=False)
    assert_array_equal(ours, -values)
