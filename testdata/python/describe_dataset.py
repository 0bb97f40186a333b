"""Prints what xarray sees in a consolidated dataset: describe_dataset.py PATH GROUP"""

import sys

import xarray as xr

if __name__ == "__main__":
    dataset = xr.open_zarr(sys.argv[1], group=sys.argv[2], consolidated=True, chunks=None)
    print(dataset.attrs)
    for name, variable in sorted(dataset.variables.items()):
        print(name, variable.dims, variable.values.astype(str).tolist())
