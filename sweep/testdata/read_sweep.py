"""Print what zarr-python and cloudpickle, or xarray for plain numbers, find in sweeps."""

import sys

import cloudpickle
import numpy as np
import xarray as xr
import zarr

for folder in sys.argv[1:]:
    group = zarr.open_group(folder, mode="r")
    array, mask = group["array"][...], group["mask"][...]
    if array.dtype == object:
        load = np.frompyfunc(lambda data: repr(cloudpickle.loads(data)) if data else "-", 1, 1)
        print(load(array).tolist(), mask.tolist())
    else:
        dataset = xr.open_zarr(folder, consolidated=False, chunks=None)
        axes = {name: dataset[name].values.tolist() for name in dataset["array"].dims}
        print(axes, dataset["array"].values.tolist(), dataset["mask"].dims, mask.tolist())
