"""Has NumPy read a described array, whose interface the CUDA one extends.

The arguments are the description, the allocation's address and its bytes in hex.
"""

import json
import sys
from types import SimpleNamespace
from typing import Any

import numpy as np


def fields(descr: Any) -> Any:
    if isinstance(descr, str):
        return descr
    return [(field[0], fields(field[1]), *map(tuple, field[2:])) for field in descr]


interface = json.loads(sys.argv[1])
memory = np.frombuffer(bytes.fromhex(sys.argv[3]), np.uint8)
pointer, read_only = interface["data"]
interface["data"] = (pointer - int(sys.argv[2]) + memory.ctypes.data, read_only)
interface["shape"] = tuple(interface["shape"])
interface["strides"] = interface["strides"] and tuple(interface["strides"])
interface["descr"] = fields(interface["descr"])
array = np.asarray(SimpleNamespace(__array_interface__=interface))
print(array["Small"].tolist(), array["Large"].tolist(), array.flags.writeable)
