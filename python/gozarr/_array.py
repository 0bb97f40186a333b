"""The Array class."""

import itertools
import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _dtypes, _memory, _selection, _values
from ._node import Node
from ._selection import Region, Shape
from ._values import Fields

Picker = Callable[[Any, Shape], Region]

# The most that iteration reads at once, unless one row is larger.
_ITERATION_BYTES = 64 << 20


class Indexer:
    """One way to index an array, as `oindex`, `vindex` and `blocks` are."""

    def __init__(self, array: "Array", pick: Picker) -> None:
        self._array, self._pick = array, pick

    def __getitem__(self, key: Any) -> Any:
        return self.read(key)

    def __setitem__(self, key: Any, value: Any) -> None:
        self.write(key, value)

    def read(self, selection: Any, *, out: Any = None, fields: Fields = None) -> Any:
        """Return the selected values, as `Array.read` does."""
        state = self._array._handle.state()
        selection, named = _selection.split_fields(selection)
        return _values.read(state, self._pick(selection, state.shape), named or fields or None, out)

    def write(self, selection: Any, value: Any, *, fields: Fields = None) -> None:
        """Store a value in the selected elements."""
        state = self._array._handle.state()
        selection, named = _selection.split_fields(selection)
        _values.write(state, self._pick(selection, state.shape), value, named or fields or None)


class Array(Node):
    """A stored array, from `gozarr.open` or `gozarr.create`.

    Indexing reads, and assignment writes. Keys are zarr-python's, and beyond those NumPy's: negative
    steps, None, and arrays beside slices. Writers to one chunk or shard lose nothing, whether they are
    threads or processes, and even if they assign different fields of the same elements.
    """

    @property
    def shape(self) -> Shape:
        """The length of each axis."""
        return self._handle.state().shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the values that are read, in the machine's byte order. Bytes of any length are objects."""
        return self._handle.state().dtype

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The size of all the values in memory, apart from the contents of text and bytes of any length."""
        return self.size * self.dtype.itemsize

    @property
    def chunks(self) -> Shape:
        """The shape of the blocks that are read on their own; on a rectilinear grid, of the largest."""
        return tuple(self._handle.state().layout["chunks"] or ())

    @property
    def shards(self) -> Shape | None:
        """The shape of the stored objects if each holds several chunks, and otherwise None."""
        shards = self._handle.state().layout["shards"]
        return tuple(shards) if shards else None

    @property
    def nchunks(self) -> int:
        """The number of chunks, stored or not."""
        return math.prod(map(len, self._starts(self.chunks)))

    @property
    def write_chunk_sizes(self) -> tuple[Shape, ...]:
        """The lengths of the stored objects along each axis, as dask spells chunks."""
        return cell_sizes(self._handle.state().layout, self.shards or self.chunks)

    @property
    def read_chunk_sizes(self) -> tuple[Shape, ...]:
        """The lengths of the chunks along each axis, as dask spells them."""
        return cell_sizes(self._handle.state().layout, self.chunks)

    @property
    def filters(self) -> tuple[dict[str, Any], ...]:
        """The codecs before the serializer, as dicts in the spelling of the metadata. `gozarr.create` takes them."""
        return tuple(self._handle.call("codecs")["filters"] or ())

    @property
    def serializer(self) -> dict[str, Any] | None:
        """The codec that turns elements into bytes, spelled as `filters` are. It is None in Zarr v2."""
        serializer: dict[str, Any] | None = self._handle.call("codecs")["serializer"]
        return serializer

    @property
    def compressors(self) -> tuple[dict[str, Any], ...]:
        """The codecs after the serializer, spelled as `filters` are."""
        return tuple(self._handle.call("codecs")["compressors"] or ())

    def _facts(self) -> dict[str, object]:
        return super()._facts() | {
            "Data type": self.dtype,
            "Fill value": self.fill_value,
            "Shape": self.shape,
            "Dimension names": self.dimension_names,
            "Shard shape": self.shards,
            "Chunk shape": self.chunks,
            "Order": self.order,
            "Filters": self.filters,
            "Serializer": self.serializer,
            "Compressors": self.compressors,
            "No. bytes": self.nbytes,
        }

    @property
    def fill_value(self) -> Any:
        """The value of elements that were never written. It is None for the null of Zarr v2, which reads as zeros."""
        bits = self._handle.state().layout.get("fill")
        return None if bits is None else _dtypes.from_bits(bytes.fromhex(bits), self.dtype)

    @property
    def order(self) -> str:
        """The memory order of the values that are read: "F" if they are stored so, and otherwise "C"."""
        return "F" if self._handle.state().fortran else "C"

    @property
    def dimension_names(self) -> tuple[str | None, ...] | None:
        """The name of each axis, or None if none has one."""
        names = self._handle.state().layout["dims"]
        return tuple(name or None for name in names) if names else None

    @property
    def oindex(self) -> Indexer:
        """Orthogonal indexing: `array.oindex[[9, 2], :, mask]` takes each axis's index on its own."""
        return Indexer(self, _selection.orthogonal)

    @property
    def vindex(self) -> Indexer:
        """Indexing by points: `array.vindex[rows, columns]` or `array.vindex[mask]`."""
        return Indexer(self, _selection.vectorized)

    @property
    def blocks(self) -> Indexer:
        """Indexing by the grid of stored objects: `array.blocks[0, 1:3]`."""
        starts = self._starts(self.shards or self.chunks)
        return Indexer(self, lambda key, shape: _selection.blocks(key, shape, starts))

    def _starts(self, cell: Shape) -> list[Sequence[int]]:
        return _cell_starts(self._handle.state().layout, cell)

    def __getitem__(self, key: Any) -> Any:
        state = self._handle.state()
        box = _selection.box(key, state.shape)
        dtype = state.dtype
        if box is None or dtype.hasobject:
            return self.read(key)
        spans, shape = box
        values = _memory.empty(shape, dtype, state.fortran)
        state.engine.read_box(state.id, spans, values, state.fortran)
        return values if shape else values[()]

    def __setitem__(self, key: Any, value: Any) -> None:
        state = self._handle.state()
        if (box := _selection.box(key, state.shape)) is None:
            Indexer(self, _selection.automatic).write(key, value)
            return
        spans, shape = box
        _values.write(state, Region([spans[at : at + 3] for at in range(0, len(spans), 3)], tuple(shape)), value)

    def read(self, selection: Any = ..., *, out: Any = None, fields: Fields = None) -> Any:
        """Return `array[selection]`, or decode it straight into `out` and return that.

        `out` is a NumPy array, a writable buffer, a DLPack tensor or a CUDA array, with any strides. It has
        the array's type and the selection's shape: nothing is cast. A buffer of one axis may stand for several
        in C order, and a bytearray or an mmap for any type. After an error its contents are undefined.
        A GPU's earlier work on it is waited for, and the values are there when this returns.
        """
        return Indexer(self, _selection.automatic).read(selection, out=out, fields=fields)

    def resize(self, new_shape: int | Sequence[int]) -> None:
        """Change the length of each axis. New elements hold the fill value, and those that are cut off are erased."""
        self._handle.change("resize", {"shape": as_shape(new_shape)})

    def append(self, data: Any, axis: int = 0) -> Shape:
        """Add values at the end of an axis, and return the new shape. Concurrent appends each get their own place."""
        axis = operator.index(axis)
        values = _values.stored_block(data, self.dtype)
        return self._handle.change("append", {"axis": axis + self.ndim if axis < 0 else axis}, [values]).shape

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a stored array cannot be viewed without reading it")
        return np.asarray(self[...], dtype)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of an array that has no axes")
        return self.shape[0]

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Any]:
        length = len(self)
        row_bytes = max(self.nbytes // max(length, 1), 1)
        step = max(min(self.chunks[0], _ITERATION_BYTES // row_bytes), 1)
        return itertools.chain.from_iterable(self[start : start + step] for start in range(0, length, step))

    def __repr__(self) -> str:
        try:
            dtype = str(self.dtype)
        except TypeError:
            dtype = self._handle.state().layout["type"].get("name", "struct")
        return f"<gozarr.Array {self._handle.label()} shape={self.shape} dtype={dtype}>"


def _cell_starts(layout: Mapping[str, Any], cell: Shape) -> list[Sequence[int]]:
    """Return where each cell starts along each axis. The stored objects may lie on a rectilinear grid."""
    edges = layout.get("edges")
    if edges is None or cell != tuple(layout["shards"] or layout["chunks"]):
        edges = [[length] for length in cell]
    return [
        range(0, extent, max(sum(lengths), 1))
        if len(lengths) <= 1
        else [start for start in itertools.accumulate(lengths, initial=0) if start < extent]
        for lengths, extent in zip(edges, layout["shape"] or (), strict=True)
    ]


def cell_sizes(layout: Mapping[str, Any], cell: Shape) -> tuple[Shape, ...]:
    """Return the lengths of an array's chunks or shards along each axis, as far as they lie inside it."""
    bounds = [[*axis, extent] for axis, extent in zip(_cell_starts(layout, cell), layout["shape"] or (), strict=True)]
    return tuple(tuple(stop - start for start, stop in itertools.pairwise(axis)) for axis in bounds)


def as_shape(shape: Any) -> Shape:
    """Return an int or a sequence of them as a tuple of Python's ints."""
    return tuple(map(operator.index, shape if np.iterable(shape) else [shape]))
