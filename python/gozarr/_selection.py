"""Turns the indices of NumPy and zarr-python into the regions that the engine takes."""

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Shape = tuple[int, ...]
Positions = NDArray[np.int64]


class Region(NamedTuple):
    """Elements of an array."""

    # For each axis of the array: a start, a step and a count, or a list of positions.
    axes: Sequence[Sequence[int] | Positions]
    # The shape of the result. Unless these are points, it differs from the axes' counts only by ones.
    shape: Shape
    # True if the lists are the coordinates of single elements, and false for their outer product.
    points: bool = False
    # True if the result is an element, and not an array of no axes.
    scalar: bool = False


def split_fields(key: Any) -> tuple[Any, str | list[str] | None]:
    """Return a key without the names of fields that it has, and those names."""
    if isinstance(key, str) or (isinstance(key, list) and key and all(isinstance(item, str) for item in key)):
        return (), key
    if not isinstance(key, tuple) or not (names := [item for item in key if isinstance(item, str)]):
        return key, None
    return tuple(item for item in key if not isinstance(item, str)), names[0] if len(names) == 1 else names


def box(key: Any, shape: Shape) -> tuple[list[int], list[int]] | None:
    """Return the spans of the axes, end to end, and the result's shape, if a key has only valid ints and slices.

    This is the short way for the commonest keys. It gives what `automatic` does.
    """
    if type(key) is not tuple:
        key = () if key is Ellipsis and shape else (key,)
    if len(key) > len(shape):
        return None
    spans: list[int] = []
    counts = []
    for axis, item in enumerate(key):
        extent = shape[axis]
        if type(item) is slice:
            start, stop, step = item.indices(extent)
            count = len(range(start, stop, step))
            spans += (start, step if count > 1 else 1, count)
            counts.append(count)
            continue
        if type(item) is not int:
            if not isinstance(item, np.integer):
                return None
            item = int(item)
        if not -extent <= item < extent:
            return None
        spans += (item % extent, 1, 1)
    for extent in shape[len(key) :]:
        spans += (0, 1, extent)
        counts.append(extent)
    return spans, counts


def automatic(key: Any, shape: Shape) -> Region:
    """Return what `array[key]` picks: as in zarr-python, and as in NumPy for the keys that zarr-python refuses."""
    items = _items(key)
    return _outer(items, shape) if _is_outer(items, len(shape)) else _advanced(items, shape)


def _is_outer(items: list[Any], rank: int) -> bool:
    arrays = [item for item in items if isinstance(item, np.ndarray)]
    if any(array.ndim != 1 for array in arrays):
        return False
    if len(arrays) > 1:
        # zarr-python takes a list for each axis as an outer product if one of them is a mask.
        return len(arrays) == len(items) == rank and any(array.dtype == bool for array in arrays)
    if not arrays or not any(item is None or item is Ellipsis for item in items):
        return True
    # NumPy moves the axis of a list to the front if something parts it from an integer.
    places = [at for at, item in enumerate(items) if isinstance(item, int | np.ndarray)]
    return places[-1] - places[0] == len(places) - 1


def orthogonal(key: Any, shape: Shape) -> Region:
    """Return what `array.oindex[key]` picks: the outer product of each axis's index."""
    items = _items(key)
    for at, item in enumerate(items):
        if isinstance(item, np.ndarray) and item.ndim != 1:
            # numpy.ix_ gives each list an axis of its own.
            if item.ndim != len(items) or item.size != item.shape[at]:
                raise IndexError("the arrays of an orthogonal selection must have one axis")
            items[at] = item.reshape(-1)
    return _outer(items, shape)


def vectorized(key: Any, shape: Shape) -> Region:
    """Return what `array.vindex[key]` picks: points, by their coordinates or by a mask."""
    items = _items(key)
    if all(isinstance(item, int) for item in items) and len(items) == len(shape):
        return _outer(items, shape)._replace(shape=(1,), scalar=False)
    if not all(isinstance(item, int | np.ndarray) for item in items) or sum(map(_width, items)) != len(shape):
        raise IndexError("vindex takes integers or arrays of them for all the axes, or a mask of the array's shape")
    return _advanced(items, shape)


def blocks(key: Any, shape: Shape, starts: Sequence[Sequence[int]]) -> Region:
    """Return what `array.blocks[key]` picks, given where the cells of the grid start on each axis."""
    items = _items(key)
    if any(item is None or isinstance(item, np.ndarray) for item in items):
        raise IndexError("blocks takes only integers and slices")
    cells = _outer(items, tuple(map(len, starts)))
    spans = []
    for (first, step, count), bounds, extent in zip(cells.axes, starts, shape, strict=True):
        if step != 1:
            raise IndexError("blocks takes only slices with a step of 1")
        start, stop = (bounds[cell] if cell < len(bounds) else extent for cell in (first, first + count))
        spans.append((start, 1, stop - start))
    return Region(spans, tuple(span[2] for span in spans))


def _items(key: Any) -> list[Any]:
    return [_item(item) for item in (key if isinstance(key, tuple) else (key,))]


def _item(item: Any) -> Any:
    """Return None, an ellipsis, a slice, an int, or an array of int64 or bool that has axes."""
    if item is None or item is Ellipsis or isinstance(item, slice):
        return item
    if isinstance(item, int | np.integer) and not isinstance(item, bool):
        return operator.index(item)
    array = np.asarray(item)
    if array.size == 0 and not isinstance(item, np.ndarray):
        return array.astype(np.int64)
    if array.dtype == bool and array.ndim:
        return array
    if array.dtype.kind not in "iu":
        raise IndexError(
            f"an index is an integer, a slice, an ellipsis, or an array of integers or bools: {item!r:.80}"
        )
    if array.ndim == 0:
        return int(array)
    if array.dtype.kind == "u" and array.size and array.max() > np.iinfo(np.int64).max:
        raise IndexError(f"index {array.max()} is out of bounds")
    return array.astype(np.int64, copy=False)


def _width(item: Any) -> int:
    """Return how many axes an item indexes."""
    if item is None or item is Ellipsis:
        return 0
    return item.ndim if isinstance(item, np.ndarray) and item.dtype == bool else 1


def _expand(items: list[Any], shape: Shape) -> list[tuple[int, Any]]:
    """Pair each item with its axis. Slices become ranges, masks positions, and ints are not negative.

    An ellipsis stays before the axes that it stands for, since it parts arrays even if there are none.
    """
    spare = len(shape) - sum(map(_width, items))
    ellipses = sum(item is Ellipsis for item in items)
    if spare < 0:
        raise IndexError(f"too many indices: {len(shape) - spare} for an array of {len(shape)} axes")
    if ellipses > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")
    pairs: list[tuple[int, Any]] = []
    axis = 0
    for item in items if ellipses else [*items, Ellipsis]:
        width = spare if item is Ellipsis else _width(item)
        extents = shape[axis : axis + width]
        if item is Ellipsis:
            pairs += [(axis, item), *enumerate(map(range, extents), axis)]
        elif isinstance(item, slice):
            pairs.append((axis, range(*item.indices(extents[0]))))
        elif isinstance(item, int):
            if not -extents[0] <= item < extents[0]:
                raise IndexError(f"index {item} is out of bounds for axis {axis} with size {extents[0]}")
            pairs.append((axis, item % extents[0]))
        elif item is not None and item.dtype == bool:
            if item.shape != extents:
                raise IndexError(f"a mask of shape {item.shape} does not match the axes of lengths {extents}")
            pairs += enumerate(item.nonzero(), axis)
        else:
            pairs.append((axis, item))
        axis += width
    return pairs


def _outer(items: list[Any], shape: Shape) -> Region:
    axes: list[Sequence[int] | Positions] = []
    counts = []
    for _, item in _expand(items, shape):
        if item is None:
            counts.append(1)
        elif isinstance(item, int):
            axes.append((item, 1, 1))
        elif isinstance(item, range):
            axes.append((item.start, item.step if len(item) > 1 else 1, len(item)))
            counts.append(len(item))
        elif item is not Ellipsis:
            axes.append(np.require(item, np.int64, ["C", "A"]))
            counts.append(len(item))
    return Region(axes, tuple(counts), scalar=not counts and not any(item is Ellipsis for item in items))


def _advanced(items: list[Any], shape: Shape) -> Region:
    """Return the points that NumPy's advanced indexing picks."""
    entries = [item for _, item in _expand(items, shape)]
    places = [at for at, item in enumerate(entries) if isinstance(item, int | np.ndarray)]
    try:
        joint = np.broadcast_shapes(*(np.shape(entries[at]) for at in places))
    except ValueError as mismatch:
        raise IndexError(f"the index arrays cannot be broadcast together: {mismatch}") from None
    # The arrays' axes take the place of the arrays if those are neighbours, and otherwise come first.
    before = places[0] if places[-1] - places[0] == len(places) - 1 else 0
    own = [at for at, item in enumerate(entries) if item is None or isinstance(item, range)]
    lengths = [1 if entries[at] is None else len(entries[at]) for at in own]
    lead = sum(at < before for at in own)
    result = (*lengths[:lead], *joint, *lengths[lead:])
    axes = []
    for at, item in enumerate(entries):
        if item is None or item is Ellipsis:
            continue
        if isinstance(item, range):
            later = len(own) - 1 - own.index(at) + (len(joint) if at < before else 0)
            positions = np.arange(item.start, item.stop, item.step, dtype=np.int64)
        else:
            later, positions = len(own) - lead, np.asarray(item, np.int64)
        spread = np.broadcast_to(positions.reshape(positions.shape + (1,) * later), result)
        axes.append(np.require(spread, np.int64, ["C", "A"]).reshape(-1))
    return Region(axes, result, points=True)
