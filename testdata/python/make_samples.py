"""Writes the sample stores in testdata: make_samples.py FOLDER. The values are synthetic."""

from __future__ import annotations

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
import zarr
from numcodecs import Zlib
from zarr.codecs import BytesCodec, ShardingCodec, ZstdCodec


def weather(folder: Path) -> None:
    """Two days of hourly maps, one chunk per map, as xarray writes them: as Zarr, and as daily NetCDF-4 files."""
    time = pd.date_range("2024-01-01", periods=48, freq="h")
    lat, lon = np.linspace(-87.5, 87.5, 36), np.arange(0, 360, 5.0)
    hour, y, x = np.ix_(np.arange(48), np.radians(lat), np.radians(lon))
    kelvin = 245 + 55 * np.cos(y) + 5 * np.cos(y) * np.cos(x + hour * np.pi / 12)
    kelvin += 4 * np.sin(3 * x + 4 * y - hour / 9) * np.sin(2 * y)
    t2m = (np.round(kelvin * 8) / 8).astype("float32")
    dataset = xr.Dataset(
        {"t2m": (("time", "lat", "lon"), t2m, {"units": "K", "long_name": "air temperature"})},
        coords={
            "time": time,
            "lat": ("lat", lat, {"units": "degrees_north"}),
            "lon": ("lon", lon, {"units": "degrees_east"}),
        },
        attrs={"title": "Synthetic weather"},
    )
    dataset.to_zarr(folder / "weather.zarr", mode="w", encoding={"t2m": {"chunks": (1, 36, 72)}})
    (folder / "daily").mkdir(exist_ok=True)
    for day in "2024-01-01", "2024-01-02":
        encoding = {"t2m": {"chunksizes": (1, 36, 72), "zlib": True, "shuffle": True}}
        dataset.sel(time=day).to_netcdf(folder / "daily" / f"{day}.nc", engine="netcdf4", encoding=encoding)


def hard_cases(folder: Path) -> None:
    """Element (i, j) of each array is made from n = 10 i + j, for i < 5. Later rows are fill."""
    n = 10 * np.arange(5)[:, None] + np.arange(7)
    record = np.dtype([("id", "<i4"), ("at", [("x", "<f8"), ("y", "<f4")]), ("flag", "u1")])
    inner = ShardingCodec(chunk_shape=(1, 2), codecs=[BytesCodec(), ZstdCodec()])
    records = zarr.create_array(
        folder / "records.zarr",
        shape=(9, 7),
        dtype=record,
        chunks=(4, 4),
        serializer=ShardingCodec(chunk_shape=(2, 4), codecs=[inner], index_location="start"),
        compressors=None,
        fill_value=np.array((-1, (0.5, 0.25), 9), record)[()],
        overwrite=True,
    )
    values = np.zeros(n.shape, record)
    values["id"], values["at"]["x"], values["at"]["y"], values["flag"] = n, n / 2, -n, n % 3
    records[:5] = values

    labels = zarr.create_array(
        folder / "labels.zarr",
        shape=(9, 7),
        dtype=str,
        chunks=(2, 2),
        shards=(4, 4),
        fill_value="none",
        overwrite=True,
    )
    labels[:5] = np.char.add("é", n.astype(str))

    fortran = zarr.create_array(
        folder / "fortran.zarr",
        shape=(9, 7),
        dtype=">i2",
        chunks=(4, 3),
        zarr_format=2,
        order="F",
        compressors=Zlib(1),
        fill_value=-300,
        overwrite=True,
    )
    fortran[:5] = n * 100


if __name__ == "__main__":
    weather(Path(sys.argv[1]))
    hard_cases(Path(sys.argv[1]))
