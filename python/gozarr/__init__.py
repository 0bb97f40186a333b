"""Zarr arrays for NumPy, read and written by the gozarr engine. Names and behaviour are zarr-python's.

>>> import gozarr
>>> array = gozarr.create("maps.zarr", shape=(365, 721, 1440), dtype="f4", chunks=(1, 721, 1440))  # doctest: +SKIP
>>> array[0] = 280.0  # doctest: +SKIP
>>> gozarr.open("maps.zarr")[0, 360, 720]  # doctest: +SKIP
np.float32(280.0)

Importing the package starts the engine; xarray and zarr-python start it only when they first use it. Go's runtime
does not survive a fork, so a child that is forked after that starts a helper process, which reopens the child's
arrays and copies their values through shared memory.
"""

import importlib
import sys
from typing import TYPE_CHECKING

from ._errors import ConflictError, DamagedError, ReadOnlyError, UncommittedError

# A program that only loads the entry points pays for nothing until it uses the package.
if TYPE_CHECKING or "_gozarr_entry" not in sys.modules:
    from . import _library

    _library.load()  # Go's runtime starts on a thread of its own, while the rest is imported.

    from . import _engine
    from ._array import Array
    from ._group import Group
    from ._open import create, create_array, create_group, open, open_array, open_group

    _engine.current()

if TYPE_CHECKING:
    from . import shm as shm
    from . import transfer as transfer
    from ._installed import __version__ as __version__
    from ._jobs import append as append
    from ._jobs import copy as copy
    from ._jobs import diff as diff
    from ._jobs import pyramid as pyramid
    from ._jobs import verify as verify
    from ._pipeline import CodecPipeline as CodecPipeline

# The module of each name that is imported when it is first used.
_MODULES = {
    "Array": "_array",
    "Group": "_group",
    **dict.fromkeys(["create", "create_array", "create_group", "open", "open_array", "open_group"], "_open"),
    **dict.fromkeys(["append", "copy", "diff", "pyramid", "verify"], "_jobs"),
    "CodecPipeline": "_pipeline",
    "__version__": "_installed",
}

# CodecPipeline is left out, since it needs zarr-python.
__all__ = [
    "Array",
    "ConflictError",
    "DamagedError",
    "Group",
    "ReadOnlyError",
    "UncommittedError",
    "append",
    "copy",
    "create",
    "create_array",
    "create_group",
    "diff",
    "open",
    "open_array",
    "open_group",
    "pyramid",
    "verify",
]


def __getattr__(name: str) -> object:
    if name in ("shm", "transfer"):
        return importlib.import_module(f".{name}", __name__)
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f".{_MODULES[name]}", __name__), name)
    return value


def __dir__() -> list[str]:
    return sorted({*__all__, *_MODULES, "shm", "transfer"})
