"""Has gozarr make pyramids of an OME-TIFF in a folder, which ome-zarr-models validates and ngff-zarr reads."""

import os
import subprocess
import sys

import ngff_zarr
import numpy as np
import tifffile
import zarr
from ome_zarr_models import v04, v05

os.chdir(sys.argv[1])
values = np.random.default_rng(0).integers(0, 4096, (3, 2, 300, 40), "u2")
sizes = {"PhysicalSizeZ": 2.0, "PhysicalSizeY": 0.5, "PhysicalSizeX": 0.5}
described = {"axes": "ZCYX", "Channel": {"Name": ["a", "b"]}, **sizes}
tifffile.imwrite("in.ome.tif", values, photometric="minisblack", metadata=described)
first = values.swapaxes(0, 1)
second = np.rint(first.reshape(2, 3, 150, 2, 20, 2).mean(axis=(3, 5)))

for version, models in ("0.4", v04), ("0.5", v05):
    subprocess.run(["gozarr", "pyramid", "in.ome.tif", version, "--ome", version], check=True)
    models.Image.from_zarr(zarr.open_group(version, mode="r"))
    fine, coarse = ngff_zarr.from_ngff_zarr(version).images
    np.testing.assert_array_equal(fine.data, first)
    np.testing.assert_array_equal(coarse.data, second)
    assert (coarse.scale["z"], coarse.scale["x"], coarse.translation["x"]) == (2, 1, 0.25)
