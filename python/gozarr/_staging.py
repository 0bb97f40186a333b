"""Copies the blocks of a call to and from memory that a helper process shares."""

import math
import mmap
import os
import tempfile
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _dtypes
from ._blocks import Block, PreparedBlock

# How much of the memory stays for the next call.
_KEPT_BYTES = 64 << 20
# How much of a larger result is copied out before its shared pages are given back.
_PIECE_BYTES = 8 << 20
_ALIGNMENT = 64


class _Copy:
    """The place of an array in the shared memory. Its axes lie in the array's own order, which is fastest to copy."""

    def __init__(self, array: NDArray[Any], offset: int, is_repeatable: bool) -> None:
        self.offset = offset
        self.dtype = _dtypes.packed(array.dtype)
        if is_repeatable:  # What is broadcast is copied once.
            array = array[(*(slice(None if stride else 1) for stride in array.strides), ...)]
        order = sorted(range(array.ndim), key=lambda axis: -abs(array.strides[axis]))
        self.array = array.transpose(order)
        self.strides = [0] * array.ndim
        size = self.dtype.itemsize
        for axis in reversed(order):
            self.strides[axis] = 0 if is_repeatable and not array.strides[axis] else size
            size *= array.shape[axis]
        self.end = offset + size

    def view(self, memory: mmap.mmap) -> NDArray[Any]:
        return np.ndarray(self.array.shape, self.dtype, memory, self.offset)


class Stage:
    """A file without a name, which is gone with the last process that has it. It serves one call at a time."""

    def __init__(self) -> None:
        try:
            self.file = open(os.memfd_create("gozarr"), "r+b", buffering=0)  # noqa: SIM115
        except (AttributeError, OSError):
            self.file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self.size = 0
        self._resize(mmap.PAGESIZE)
        self._memory = mmap.mmap(self.file.fileno(), self.size)
        self._results: list[_Copy] = []
        # The results from this offset on are copied out, and their shared pages may be gone.
        self._taken = 0

    def _resize(self, size: int) -> None:
        self.file.truncate(size)
        self.size = size

    def put(self, blocks: Sequence[Block], prepared: Sequence[PreparedBlock], fills_all: bool) -> list[dict[str, Any]]:
        """Copy the blocks in, and return their descriptions with offsets for addresses.

        With `fills_all`, the operation leaves no element of its results as it was.
        """
        copies: list[_Copy] = []
        results: list[_Copy] = []

        def place(array: NDArray[Any], is_repeatable: bool = False) -> _Copy:
            end = copies[-1].end if copies else 0
            copies.append(_Copy(array, end + -end % _ALIGNMENT, is_repeatable))
            return copies[-1]

        descriptions = []
        for block, item in zip(blocks, prepared, strict=True):
            description = dict(item.description)
            if description["memory"] == "host":
                _check_distinct(block)
                copy = place(block.array, is_repeatable=not block.out)
                description |= {"address": copy.offset, "strides": copy.strides}
                if copy.dtype != block.array.dtype:
                    description["type"] = _dtypes.describe(copy.dtype)
                if block.out:
                    results.append(copy)
            elif description["memory"] != "packed":
                raise NotImplementedError(
                    f'a forked process cannot use {description["memory"]} memory; use the start method "spawn"'
                )
            elif not block.out:
                assert isinstance(item.owner, tuple)
                lengths, joined = item.owner
                description |= {"lengths": place(lengths).offset, "address": place(joined).offset}
            descriptions.append(description)
        self._reserve(copies[-1].end if copies else 0)
        for copy in copies:
            if not (fills_all and copy in results):
                copy.view(self._memory)[...] = copy.array
        self._results = results
        self._taken = self.size
        return descriptions

    def _reserve(self, size: int) -> None:
        if size > self.size:
            self._resize(1 << (size - 1).bit_length() if size < _KEPT_BYTES else size)
        if self.size > len(self._memory):
            self._memory = mmap.mmap(self.file.fileno(), self.size)

    def take(self) -> None:
        """Copy the results out. That goes from the end, so that the file shrinks as their own memory fills.

        After an interrupt, another call does the rest.
        """
        for copy in reversed(self._results):
            self._move(copy.array, copy.view(self._memory), copy.offset)

    def _move(self, target: NDArray[Any], source: NDArray[Any], offset: int) -> None:
        if offset >= self._taken:
            return
        if source.size <= 1 or source.nbytes <= _PIECE_BYTES or offset + source.nbytes <= _KEPT_BYTES:
            target[...] = source
            self._taken = offset
            self._shrink(offset)
            return
        row_bytes = math.prod(source.shape[1:]) * source.itemsize
        step = _PIECE_BYTES // row_bytes
        for start in reversed(range(0, len(source), step or 1)):
            rows = slice(start, start + step) if step else start
            self._move(target[rows, ...], source[rows, ...], offset + start * row_bytes)

    def _shrink(self, size: int) -> None:
        if self.size > max(size, _KEPT_BYTES):
            self._resize(max(size, _KEPT_BYTES))

    def clear(self) -> None:
        """Let go of a call's blocks, and of the memory that is not kept."""
        self._results = []
        self._shrink(0)


def _check_distinct(block: Block) -> None:
    """Refuse a target whose elements overlap, as the engine would if it saw the strides."""
    array = block.array
    if not block.out or array.flags.forc:
        return
    size = array.itemsize
    for stride, length in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if length > 1 and stride < size:
            raise ValueError(
                f"the elements of the target overlap: its shape is {array.shape} and its strides are {array.strides}"
            )
        size += stride * (length - 1)
