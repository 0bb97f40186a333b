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


def gozarr(*args, fails=None):
    done = subprocess.run(["gozarr", *args], capture_output=True, text=True, check=False)
    assert (done.returncode != 0 and fails in done.stderr) if fails else done.returncode == 0, (args, done.stderr)


# Files are stacked by their numbers, so z2 comes before z10, however each is stored.
planes = values.reshape(12, 150, 40)
strips = {"compression": "zlib", "predictor": True, "rowsperstrip": 16}
tiles = {"compression": "zlib", "predictor": True, "tile": (16, 16)}
for folder, layouts in {"plain": [{}], "strips": [strips], "tiles": [tiles], "mixed": [{}, strips, tiles]}.items():
    os.mkdir(folder)
    for i, plane in enumerate(planes):
        tifffile.imwrite(f"{folder}/c1_z{i}.tif", plane, **layouts[i % len(layouts)])
    gozarr("pyramid", f"{folder}/*.tif", f"{folder}.zarr", "--axes=z,y,x", "--no-sync")
    np.testing.assert_array_equal(ngff_zarr.from_ngff_zarr(f"{folder}.zarr").images[0].data, planes)
tifffile.imwrite("plain/c1_z12.tif", planes[0, 1:])
gozarr("pyramid", "plain/*.tif", "no.zarr", "--axes=z,y,x", fails="c1_z12.tif does not fit")
os.rename("plain/c1_z5.tif", "plain/c2_z5.tif")
gozarr("pyramid", "plain/*.tif", "no.zarr", "--axes=z,y,x", fails="more than one number")
gozarr("pyramid", "plain/c1*.tif", "no.zarr", "--axes=z,y,x", fails="missing between plain/c1_z4.tif")
gozarr("pyramid", "tiles/*.tif", "tiles", "--axes=z,y,x", "--overwrite", fails="inside the target")

# A mask becomes a label image that lies on its image, even on a cropped one.
mask = (values[:, 0, 10:] // 2048 * 100).astype("u4")
tifffile.imwrite("mask.tif", mask, photometric="minisblack")
for version, models in ("0.4", v04), ("0.5", v05):
    gozarr("pyramid", "mask.tif", f"{version}/labels/cells", fails="give their scale")
    image = f"crop{version}"
    gozarr("copy", version, f"part{version}", "--vars=0", "--select=y=10:")
    gozarr("pyramid", f"part{version}", image, "--ome", version)
    gozarr("pyramid", "mask.tif", f"{image}/labels/cells")
    for part in "1/2", "0/2":
        gozarr("pyramid", "mask.tif", f"{image}/labels/shared", "--part", part)
    assert models.Image.from_zarr(zarr.open_group(image, mode="r")).labels.ome_attributes.labels == ["cells", "shared"]
    models.ImageLabel.from_zarr(zarr.open_group(f"{image}/labels/cells", mode="r"))
    levels = ngff_zarr.from_ngff_zarr(f"{image}/labels/cells").images
    for labels, under in zip(levels, ngff_zarr.from_ngff_zarr(image).images, strict=True):
        assert set(np.unique(np.asarray(labels.data))) == {0, 100}
        for axis in "zyx":
            assert (labels.scale[axis], labels.translation[axis]) == (under.scale[axis], under.translation[axis])
            assert labels.axes_units[axis] == "micrometer"

# An RGB slide comes back as one.
slide = values.reshape(-1, 40, 3).astype("u1")
tifffile.imwrite("slide.tif", slide, photometric="rgb")
gozarr("pyramid", "slide.tif", "slide.zarr")
gozarr("copy", "slide.zarr", "back.tif")
with tifffile.TiffFile("back.tif") as file:
    assert file.pages[0].photometric == tifffile.PHOTOMETRIC.RGB
    np.testing.assert_array_equal(file.asarray(), slide)

# A hyperstack keeps the names, colours and contrast limits of its channels.
luts = [np.outer(color, np.arange(256)).astype("u1") for color in ((0, 1, 1), (1, 0, 1))]
shown = {"axes": "ZCYX", "LUTs": luts, "Ranges": (0, 900, 50, 4000), "Labels": ["a", "b"] * 3}
tifffile.imwrite("stack.tif", values, imagej=True, metadata=shown)
gozarr("pyramid", "stack.tif", "stack.zarr")
channels = zarr.open_group("stack.zarr", mode="r").attrs["ome"]["omero"]["channels"]
got = [(c["label"], c["color"], c["window"]["start"], c["window"]["end"]) for c in channels]
assert got == [("a", "00FFFF", 0, 900), ("b", "FF00FF", 50, 4000)], got
