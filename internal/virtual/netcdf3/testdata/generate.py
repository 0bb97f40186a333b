"""Writes this folder's files with netCDF-C. netcdf3_test.go states what they hold."""

from pathlib import Path

import netCDF4
import numpy as np

FORMATS = {"cdf1": "NETCDF3_CLASSIC", "cdf2": "NETCDF3_64BIT_OFFSET", "cdf5": "NETCDF3_64BIT_DATA"}


def write(path: Path, file_format: str, *, lone: bool) -> None:
    """With lone there is one record variable, so that its records have no padding."""
    with netCDF4.Dataset(path, "w", format=file_format) as file:
        file.title = "Météo"
        file.createDimension("time", None)
        file.createDimension("x", 3)
        file.createVariable("x", "f8", ("x",))[:] = [0.5, 1.5, 2.5]
        level = file.createVariable("level", "i2", ("time", "x"), fill_value=-9)
        level[:] = np.arange(15).reshape(5, 3)
        level.setncatts({"limits": np.int16([0, 300]), "step": np.float32(0.1)})
        if not lone:
            file.createVariable("time", "i1", ("time",))[:] = np.arange(10, 15)
        if file_format == "NETCDF3_64BIT_DATA":
            file.createVariable("serial", "u8", ())[...] = 2**64 - 3


for name, file_format in FORMATS.items():
    write(Path(__file__).with_name(f"{name}.nc"), file_format, lone=False)
write(Path(__file__).with_name("lone.nc"), "NETCDF3_CLASSIC", lone=True)
