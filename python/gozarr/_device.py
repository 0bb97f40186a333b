"""Tensors that a GPU's kernels can reach. The other side is python/internal/bridge/device.go.

Their addresses never enter a NumPy array that could be read, since the host would fault on them.
"""

import ctypes
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.lib.format import descr_to_dtype
from numpy.typing import NDArray

from . import _dlpack, _dtypes, _engine
from ._blocks import Block, PreparedBlock
from ._errors import ReadOnlyError

# Two streams, as cuda.Device.Wait takes them.
_ALL_STREAMS, _LEGACY_STREAM = 0, 1


@dataclass(frozen=True)
class Tensor:
    """A strided array behind a CUDA pointer, and whatever keeps it alive."""

    address: int
    shape: tuple[int, ...]
    # In bytes, or None for C order.
    strides: tuple[int, ...] | None
    dtype: np.dtype[Any]
    writable: bool
    # The stream that must be waited for, if any.
    stream: int | None
    owner: object = field(repr=False)

    def block(self, out: bool = False) -> Block:
        """Return the block by which an operation reads or fills the tensor."""
        require_local_engine()
        return _DeviceBlock(np.empty(0, self.dtype), out, tensor=self)

    def steps(self) -> tuple[int, ...]:
        """Return the strides, also in C order."""
        if self.strides is not None:
            return self.strides
        return tuple(self.dtype.itemsize * math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape)))

    def is_in_order(self) -> bool:
        """Tell whether the elements lie end to end in C order."""
        return self.steps() == replace(self, strides=None).steps()

    def with_shape(self, shape: tuple[int, ...]) -> "Tensor | None":
        """Return the same elements in another shape, or None unless they lie in C order."""
        if shape == self.shape:
            return self
        return replace(self, shape=shape, strides=None) if self.is_in_order() else None

    def download(self) -> NDArray[Any]:
        """Return a copy in host memory."""
        values = np.empty(self.shape, self.dtype)
        _engine.current().call("copy", blocks=[Block(values, out=True), self.block()])
        return values

    def upload(self, values: NDArray[Any]) -> None:
        """Fill the tensor with values of its type and shape."""
        _engine.current().call("copy", blocks=[self.block(out=True), Block(values)])

    def check_target(self, dtype: np.dtype[Any], shape: tuple[int, ...]) -> None:
        """Raise unless values of this type and shape can be stored here."""
        if not self.writable:
            raise ReadOnlyError("out is read-only")
        if _dtypes.packed(self.dtype) != dtype:
            raise TypeError(f"out has the type {self.dtype}, and the values {dtype}")
        if self.shape != shape:
            raise ValueError(f"out has the shape {self.shape}, and the selection {shape}")


@dataclass(frozen=True, kw_only=True)
class _DeviceBlock(Block):
    tensor: Tensor

    def prepare(self, library: ctypes.CDLL) -> PreparedBlock:
        tensor = self.tensor
        layout = {"type": _dtypes.describe(tensor.dtype), "shape": tensor.shape, "strides": tensor.steps()}
        return PreparedBlock(
            {"memory": "cuda", "out": self.out, "address": tensor.address, "stream": tensor.stream} | layout, tensor
        )


def require_local_engine() -> None:
    """A CUDA pointer means nothing in the process that serves a forked child."""
    if not isinstance(_engine.current(), _engine.LocalEngine):
        raise RuntimeError('a GPU cannot be used in a process forked from one that uses gozarr; start it with "spawn"')


def borrow(producer: Any) -> Tensor | None:
    """Return the memory of a CUDA tensor, or None for any other object."""
    if isinstance(producer, np.ndarray | np.generic):
        return None
    _check_resolved(producer)
    has_dlpack = hasattr(producer, "__dlpack__") and hasattr(producer, "__dlpack_device__")
    try:
        if has_dlpack and producer.__dlpack_device__()[0] not in _dlpack.CUDA_DEVICES:
            return None
    except (BufferError, TypeError):  # Some of a library's arrays, such as Arrow's of text, are no tensors.
        has_dlpack = False
    # The interface goes first: more producers mark read-only memory in it, and it serves any current device.
    try:
        interface = getattr(producer, "__cuda_array_interface__", None)
    except (KeyError, TypeError):  # It has no name for the type.
        if not has_dlpack:
            raise
        interface = None
    if interface is not None:
        tensor = _from_interface(interface, producer)
        is_opaque = tensor.dtype.kind == "V" and tensor.dtype.names is None  # as bfloat16 is there
        if not (is_opaque and has_dlpack):
            return tensor
    if not has_dlpack:
        return None
    taken = _dlpack.take(producer, _dlpack.CUDA_DEVICES, stream=_LEGACY_STREAM)
    return Tensor(taken.address, taken.shape, taken.strides, taken.dtype, taken.writable, _LEGACY_STREAM, taken.owner)


def _check_resolved(producer: Any) -> None:
    """PyTorch negates and conjugates lazily, and exports the memory of such a view without saying so."""
    for change in "neg", "conj":
        if hasattr(type(producer), f"is_{change}") and getattr(producer, f"is_{change}")():
            raise BufferError(f"the tensor's memory does not hold its values; pass tensor.resolve_{change}()")


def _from_interface(interface: Mapping[str, Any], producer: object) -> Tensor:
    if missing := {"shape", "typestr", "data", "version"} - interface.keys():
        raise ValueError(f"the __cuda_array_interface__ lacks {min(missing)!r}")
    if interface["version"] > 3:
        raise NotImplementedError(f"version {interface['version']} of __cuda_array_interface__ is not supported")
    if interface.get("mask") is not None:
        raise NotImplementedError("a masked CUDA array is not supported; pass its data alone")
    dtype = np.dtype(interface["typestr"])
    if dtype.kind == "V" and any(entry[0] for entry in interface.get("descr") or ()):
        dtype = descr_to_dtype(interface["descr"])
    if dtype.hasobject:
        raise TypeError(f"a GPU cannot hold the type {dtype}")
    address, read_only = interface["data"]
    strides = None if interface.get("strides") is None else tuple(map(int, interface["strides"]))
    # Earlier versions do not say where work is outstanding.
    stream = interface.get("stream") if interface["version"] == 3 else _ALL_STREAMS
    shape = tuple(map(int, interface["shape"]))
    return Tensor(int(address or 0), shape, strides, dtype, not read_only, stream, producer)


def interface_of(tensor: Tensor) -> dict[str, Any]:
    """Return the `__cuda_array_interface__` of a tensor on which no work is outstanding."""
    dtype = tensor.dtype
    if dtype.isbuiltin == 2:  # another library's, such as bfloat16, which consumers then take by DLPack
        raise AttributeError(f"__cuda_array_interface__ has no name for the type {dtype}")
    data = tensor.address if math.prod(tensor.shape) else 0, not tensor.writable
    strides = None if tensor.is_in_order() else tensor.strides
    layout = {"shape": tensor.shape, "strides": strides, "typestr": dtype.str, "descr": dtype.descr}
    return {"version": 3, "data": data, "stream": None} | layout


class DeviceArray:
    """A message in a GPU's memory, which `cupy.asarray`, `torch.from_dlpack` and the like take without a copy.

    The memory is freed when this and all that was made from it are dropped.
    """

    def __init__(self, tensor: Tensor, device: int) -> None:
        self._tensor, self._device = tensor, device

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self._tensor.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the elements."""
        return self._tensor.dtype

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return interface_of(self._tensor)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.CUDA, self._device

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        device, tensor = self.__dlpack_device__(), self._tensor
        if copy or (dl_device is not None and tuple(dl_device) != device):
            raise BufferError("the array is exported only in place; copy what is made from it")
        layout = _dlpack.Layout(tensor.address, tensor.shape, tensor.strides, tensor.dtype, True, tensor.owner)
        return _dlpack.export(layout, device, max_version)

    def __array__(self, dtype: object = None, copy: object = None) -> NDArray[Any]:
        raise TypeError("the array is in a GPU's memory; take it with a library for that, such as CuPy")

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a GPU's memory cannot be pickled; send it as a message")

    def __repr__(self) -> str:
        return f"<gozarr.transfer.DeviceArray shape={self.shape} dtype={self.dtype} device={self._device}>"
