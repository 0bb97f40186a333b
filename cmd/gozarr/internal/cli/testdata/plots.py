"""Write a small dataset with xarray: packed, with gaps, latitudes that fall, and dates."""

import numpy as np
import xarray as xr


def main(path: str, zarr_format: int) -> None:
    time = np.datetime64("2021-01-01") + np.arange(400) * np.timedelta64(1, "D")
    lat, lon = np.linspace(80, -80, 33), np.arange(0.0, 360, 5)
    season = 8 * np.cos(np.arange(400) / 365 * 2 * np.pi)[:, None, None]
    values = 300 - np.abs(lat[:, None]) / 2 + 4 * np.sin(np.radians(3 * lon))
    values = values - season * lat[:, None] / 60
    values[:, 4:9, 10:22] = np.nan
    values[100:130, 2, 5] = np.nan
    attrs = {"long_name": "2 metre temperature", "units": "K"}
    coords = {
        "time": time.astype("datetime64[ns]"),
        "lat": ("lat", lat, {"units": "degrees_north"}),
        "lon": ("lon", lon, {"units": "degrees_east"}),
    }
    dataset = xr.Dataset({"t2m": (("time", "lat", "lon"), values, attrs)}, coords)
    packing = {"dtype": "int16", "scale_factor": 0.01, "add_offset": 280.0, "_FillValue": -32767}
    dataset.to_zarr(path, zarr_format=zarr_format, encoding={"t2m": packing})


if __name__ == "__main__":
    main("v2.zarr", 2)
    main("v3.zarr", 3)
