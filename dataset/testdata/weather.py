"""Writes datasets with xarray's defaults, and has xarray judge what became of them.

usage:
    weather.py write PATH FORMAT [START COUNT [VARIANT]]
    weather.py same PATH FORMAT SOURCE...    PATH is the sources, joined along time
    weather.py unopened PATH                 neither xarray nor zarr-python opens PATH
"""

import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
import zarr


def weather(start: int, count: int) -> xr.Dataset:
    """Six-hourly maps, with packed, masked, text and scalar variables."""
    step = np.arange(start, start + count)
    maps = step[:, None, None] + np.arange(5)[:, None] * 0.5 + np.arange(8) * 0.25
    holed = np.where((maps * 4) % 7 == 0, np.nan, maps)
    grid = ("time", "lat", "lon")
    data = xr.Dataset(
        {
            "t2m": (grid, (270 + holed).astype("f4"), {"units": "K"}),
            "rain": (grid, holed, {"units": "mm"}),
            "sentinel": (grid, holed),
            "count": (grid, (maps // 4).astype("i4")),
            "cloudy": (grid, maps % 2 == 0),
            "wave": ("time", step * (1 + 2j)),
            "note": ("time", np.array(["", *[f"é{'x' * (n % 3)}" for n in step[1:]]], object)),
            "code": ("time", [f"c{n:03}" for n in step]),
            "tag": ("time", [b"t%03d" % n for n in step]),
            "lead": ("time", pd.to_timedelta(step, "h")),
            "land": (("lat", "lon"), np.eye(5, 8, dtype="u1")),
            "level": ((), 0.0),
            "member": ((), 0),
        },
        coords={
            "time": pd.Timestamp("2021-01-01") + pd.to_timedelta(step * 6, "h"),
            "lat": np.linspace(40, -40, 5),
            "lon": np.arange(8) * 45,
        },
        attrs={"title": "weather", "seed": 2**62 + 1},
    )
    data.rain.encoding = {"dtype": "i2", "scale_factor": 0.25, "add_offset": 10.0}
    data.rain.encoding["_FillValue"] = -9999
    data.sentinel.encoding = {"_FillValue": -1e30}
    data.t2m.encoding = {"chunks": (3, 5, 8)}
    return data


def write(path: str, fmt: str, start: str = "0", count: str = "10", variant: str = "") -> None:
    data = weather(int(start), int(count))
    if variant == "repacked":
        data.rain.encoding |= {"dtype": "i4", "scale_factor": 0.125, "add_offset": 0.0}
        data.rain.encoding["_FillValue"] = -1
    elif variant == "moved":
        data["lat"] = data.lat + 1
    elif variant == "offbeat":
        data["time"] = data.time + np.timedelta64(30, "m")
    data.to_zarr(path, zarr_format=int(fmt))


def load(path: str, **options: Any) -> xr.Dataset:
    return xr.open_zarr(path, chunks=None, **options).load()


def same(path: str, fmt: str, *sources: str) -> None:
    assert zarr.open_group(path, mode="r").metadata.zarr_format == int(fmt)
    parts = [load(source) for source in sources]
    want = xr.concat(parts, "time", data_vars="minimal") if len(parts) > 1 else parts[0]
    for consolidated in (True, False):
        got = load(path, consolidated=consolidated)
        xr.testing.assert_identical(got, want)
        for name, variable in parts[0].variables.items():
            assert got[name].dtype == variable.dtype, (name, got[name].dtype, variable.dtype)
            for key in ("_FillValue", "scale_factor", "units"):
                np.testing.assert_equal(got[name].encoding.get(key), variable.encoding.get(key))


def unopened(path: str) -> None:
    assert Path(path).is_dir()
    for opener in (load, lambda at: zarr.open(at, mode="r")):
        try:
            opener(path)
        except (FileNotFoundError, zarr.errors.NodeNotFoundError):
            continue
        sys.exit(f"{path} opened")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    # Starting Python is slow, so one call takes several commands, parted by "+".
    words: list[str] = []
    for word in [*sys.argv[1:], "+"]:
        if word != "+":
            words.append(word)
            continue
        {"write": write, "same": same, "unopened": unopened}[words[0]](*words[1:])
        words = []
