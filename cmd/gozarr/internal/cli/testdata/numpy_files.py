"""Write .npy files for the command to put, or check what it then wrote and printed."""

import csv
import json
import sys

import numpy as np
import zarr

VALUES = np.arange(6 * 7 * 5, dtype="<f4").reshape(6, 7, 5) / 7
RECORD = np.dtype([("flag", "u1"), ("at", "<f8"), ("name", "<U2")], align=True)
RECORDS = np.array([(1, 0.5, "é"), (2, -np.inf, "ab")], RECORD)
UNITS = ("Y", "M", "W", "D", "h", "m", "s", "ms", "us", "ns", "ps", "as", "25s")
COUNTS = np.array([0, -1, 1234567, -800, np.iinfo("i8").min])


def write() -> None:
    np.save("c.npy", VALUES)
    np.save("fortran.npy", np.asfortranarray(VALUES).astype(">f4"))
    np.save("double.npy", VALUES.astype("f8"))
    np.save("records.npy", RECORDS)
    times = np.zeros(len(COUNTS), [(unit, f"M8[{unit}]") for unit in UNITS])
    for unit in UNITS:
        times[unit] = COUNTS.view(f"M8[{unit}]")
    zarr.create_array("times.zarr", data=times, zarr_format=2, fill_value=None, compressors=None)


def check() -> None:
    for path in ("c.zarr", "fortran.zarr"):
        np.testing.assert_array_equal(zarr.open_array(path, mode="r")[...], VALUES)
    assert np.asarray(zarr.open_array("records.zarr", mode="r")[...]).tolist() == RECORDS.tolist()
    part = VALUES[::-2, [5, 1, 1], :]
    np.testing.assert_array_equal(np.load("out.npy"), part, strict=True)
    np.testing.assert_array_equal(np.loadtxt("out.csv", "f4", delimiter=","), part.reshape(-1, 5))
    with open("out.json", encoding="utf-8") as file:
        np.testing.assert_array_equal(np.array(json.load(file), "f4"), part)
    with open("times.csv", encoding="utf-8") as file:
        for count, row in zip(COUNTS, csv.DictReader(file), strict=True):
            want = {unit: str(count.view(f"M8[{unit}]")) for unit in UNITS}
            assert row == want, (row, want)


if __name__ == "__main__":
    {"write": write, "check": check}[sys.argv[1]]()
