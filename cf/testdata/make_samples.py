"""Writes packed.nc as a reanalysis comes, and prints what netCDF4 reads of it. Run it in this folder."""

import netCDF4
import numpy as np

with netCDF4.Dataset("packed.nc", "w", format="NETCDF3_64BIT_OFFSET") as file:
    file.title = "Packed temperatures"
    for name, length in {"time": 4, "latitude": 5, "longitude": 8, "nv": 2, "letters": 8}.items():
        file.createDimension(name, length)

    def add(name, dtype, dims, values, fill=None, **attrs):
        variable = file.createVariable(name, dtype, dims.split(), fill_value=fill)
        variable.set_auto_maskandscale(False)
        variable.setncatts(attrs)
        variable[...] = values

    days, lon = np.arange(4.0), np.arange(8) * 45
    add("time", "f8", "time", days + 0.5, units="days since 2020-02-28", calendar="360_day", bounds="time_bnds")
    add("time_bnds", "f8", "time nv", np.stack([days, days + 1], 1))
    add("latitude", "f4", "latitude", [60.1, 55.1, 50.1, 45.1, 40.1], units="degrees_north")
    add("longitude", "f4", "longitude", lon, units="degrees_east", bounds="edges")
    add("edges", "f4", "longitude nv", np.stack([lon - 22.5, lon + 22.5], 1))
    add("height", "f8", "", 2, units="m")
    add("crs", "i4", "", 0, grid_mapping_name="latitude_longitude")
    belts = np.array(["north", "a..b", "x=1,y=2", "2020", "south"], "S8")
    add("belt", "S1", "latitude letters", belts.view("S1").reshape(5, 8))
    stored = np.arange(160).reshape(4, 5, 8) * 100 - 8000
    stored[1, 2, 7] = -32767
    packing = {"scale_factor": np.float32(0.0013), "add_offset": np.float32(281.7), "valid_max": np.int16(6000)}
    links = {"coordinates": "height belt", "grid_mapping": "crs"}
    add("t2m", "i2", "time latitude longitude", stored, fill=-32767, units="K", **packing, **links)

with netCDF4.Dataset("packed.nc") as file:
    print(*file["t2m"][:, 2, 7].filled(np.nan))
