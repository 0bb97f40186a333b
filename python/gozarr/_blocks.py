"""Describes the memory of NumPy arrays to the library. The other side is python/internal/bridge/block.go."""

import ctypes
import functools
import importlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _dtypes

# The address and the size of each part of a reply that is not yet taken.
Parts = Iterator[tuple[int, int]]


class PreparedBlock(NamedTuple):
    """A block as the library sees it during one call."""

    description: dict[str, Any]
    # Whatever the description points into.
    owner: object
    # Takes the values from the reply, if they could not be stored in place.
    deliver: Callable[[Parts], None] | None = None


@dataclass(frozen=True)
class Block:
    """An array that an operation reads or, if `out`, fills. Another kind of memory overrides `prepare`."""

    array: NDArray[Any]
    out: bool = False

    def prepare(self, library: ctypes.CDLL) -> PreparedBlock:
        """Describe the block for one call."""
        array = self.array
        description = {"out": self.out, "type": _dtypes.describe(array.dtype), "shape": array.shape}
        if array.dtype.kind not in "TO":
            description |= {"memory": "host", "address": array.ctypes.data, "strides": array.strides}
            return PreparedBlock(description, array)
        description["memory"] = "packed"
        is_text = array.dtype.kind == "T"
        if self.out:
            unpack = functools.partial(_unpack_text, library) if is_text else _unpack_bytes
            return PreparedBlock(description, array, functools.partial(unpack, array))
        lengths, joined = _pack_text(library, array) if is_text else _pack_bytes(array)
        description |= {"lengths": lengths.ctypes.data, "address": joined.ctypes.data, "size": joined.size}
        return PreparedBlock(description, (lengths, joined))


@functools.cache
def _numpy_api() -> int:
    """Return the address of the table of NumPy's C API."""
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    capsule = importlib.import_module("numpy._core._multiarray_umath")._ARRAY_API
    return int(prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, None))


def _text_arguments(array: NDArray[Any]) -> tuple[int, ...]:
    return _numpy_api(), id(array.dtype), array.ctypes.data, array.itemsize, array.size


def _pack_text(library: ctypes.CDLL, array: NDArray[Any]) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
    array = np.ascontiguousarray(array)
    lengths, joined = np.empty(array.size, np.int64), np.empty(0, np.uint8)
    while True:  # The first pass only measures.
        size = library.gozarr_get_strings(*_text_arguments(array), lengths.ctypes.data, joined.ctypes.data, joined.size)
        if size < 0:
            raise ValueError("a missing string cannot be stored")
        if size <= joined.size:
            return lengths, joined
        joined = np.empty(size, np.uint8)


def _unpack_text(library: ctypes.CDLL, array: NDArray[Any], parts: Parts) -> None:
    (lengths, _), (joined, _) = next(parts), next(parts)
    target = array if array.flags.c_contiguous else np.empty(array.shape, array.dtype)
    if library.gozarr_set_strings(*_text_arguments(target), lengths, joined) != 0:
        raise MemoryError("no memory for the strings that were read")
    if target is not array:
        array[...] = target


def _pack_bytes(array: NDArray[Any]) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
    elements = array.ravel().tolist()
    for element in elements:
        if not isinstance(element, bytes):
            raise TypeError(f"the array holds bytes, not {type(element).__name__}")
    return np.fromiter(map(len, elements), np.int64, len(elements)), np.frombuffer(b"".join(elements), np.uint8)


def _unpack_bytes(array: NDArray[Any], parts: Parts) -> None:
    lengths, joined = (memoryview((ctypes.c_char * size).from_address(at)) for at, size in (next(parts), next(parts)))
    ends = np.cumsum(np.frombuffer(lengths, np.int64)).tolist()
    elements = (joined[start:end].tobytes() for start, end in zip([0, *ends], ends, strict=False))
    array[...] = np.fromiter(elements, object, array.size).reshape(array.shape)
