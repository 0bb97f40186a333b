"""`write DIR` saves the samples beside this file. `check DIR` compares files with them."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

NESTED = [("id", ">i4"), ("at", [("x", "<f4"), ("y", ">u2", (2,))], (2,)), ("ok", "?")]
RECORDS = [
    (1, [(0.5, [2, 3]), (1.5, [4, 5])], True),
    (-6, [(2.5, [7, 8]), (3.5, [9, 256])], False),
]
GRID = np.arange(6).reshape(2, 3)
CASES: dict[str, npt.NDArray[Any]] = {
    "little": GRID.astype("<i2"),
    "big": GRID.astype(">f8"),
    "fortran": np.asfortranarray(GRID.astype(">u4")),
    "version2": GRID.astype("u1"),
    "scalar": np.array(1 - 2j, ">c8"),
    "empty": np.zeros((2, 0, 3), "<f2"),
    "bool": np.array([True, False]),
    "datetime": np.array([1, -5], ">M8[10ms]"),
    "timedelta": np.array([3], "<m8[D]"),
    "bytes": np.array([b"ab", b"c"], "S3"),
    "text": np.array(["温度", "é"], ">U2"),
    "void": np.array([b"\x01\x02"], "V2"),
    "nested": np.array(RECORDS, NESTED),
    "aligned": np.array(RECORDS, np.dtype(NESTED, align=True)),
    "latin1": np.array([(1, 2)], [("é'\"\\\n", "u1"), ("b", "<i2")]),
    "version3": np.array([(1,)], [("温", "<i8")]),
}


def same(a: npt.NDArray[Any], b: npt.NDArray[Any]) -> bool:
    if a.dtype.names:
        return a.dtype.names == b.dtype.names and all(
            same(a[name], b[name]) for name in a.dtype.names
        )
    return a.dtype.newbyteorder("<") == b.dtype and np.array_equal(a, b)


for case, array in CASES.items():
    path = Path(sys.argv[2], case + ".npy")
    if sys.argv[1] == "write":
        with path.open("wb") as file:
            np.lib.format.write_array(
                file, array, (2, 0) if case == "version2" else None
            )
    elif not same(array, np.load(path)):
        sys.exit(f"{case} differs")
