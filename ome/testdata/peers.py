"""Lets ome-zarr-models and ngff-zarr judge and write images, for the tests of package ome.

peers.py judge KIND:VERSION:PATH...   validates each group, and prints what ngff-zarr reads of each image
peers.py write FOLDER                 writes an image with each, in each version
"""

import json
import sys
import warnings

import ngff_zarr
import numpy as np
import zarr
from ome_zarr_models import v04, v05
from ome_zarr_models.v05.axes import Axis
from pydantic_zarr.v3 import ArraySpec

MODELS = {"0.4": v04, "0.5": v05}


def judge(argument):
    kind, version, path = argument.split(":", 2)
    if not path.endswith(".ozx"):
        getattr(MODELS[version], kind).from_zarr(zarr.open_group(path, mode="r"))
    if kind == "HCS":
        ngff_zarr.from_hcs_zarr(path, validate=True)
    if kind not in ("Image", "ImageLabel"):
        return None
    return [
        {
            "Shape": image.data.shape,
            "Scale": [image.scale[axis] for axis in image.dims],
            "Translation": [image.translation[axis] for axis in image.dims],
            "Sum": int(np.asarray(image.data).sum()),
        }
        for image in ngff_zarr.from_ngff_zarr(path, validate=True).images
    ]


def write(folder):
    values = np.arange(2 * 8 * 12, dtype="u2").reshape(2, 8, 12)
    place = {"scale": {"y": 0.5, "x": 0.25}, "translation": {"y": 10, "x": -3}}
    image = ngff_zarr.to_ngff_image(values, dims="cyx", axes_units=dict.fromkeys("yx", "micrometer"), **place)
    levels = ngff_zarr.to_multiscales(image, scale_factors=[2], method=ngff_zarr.Methods.DASK_BIN_SHRINK, cache=False)
    for version in "0.4", "0.5", "0.6":
        ngff_zarr.to_ngff_zarr(f"{folder}/ngff-{version}", levels, version=version)

    arrays = [values, values[:, ::2, ::2]]
    stored = [zarr.create_array({}, data=array, dimension_names=list("cyx")) for array in arrays]
    model = v05.Image.new(
        array_specs=[ArraySpec.from_zarr(array) for array in stored],
        paths=["a", "b"],
        axes=[Axis(name="c", type="channel"), *(Axis(name=name, type="space", unit="micrometer") for name in "yx")],
        scales=[[1, 1, 1], [1, 2, 2]],
        translations=[[0, 0, 0], [0, 0.5, 0.5]],
        global_scale=[1, 0.5, 0.25],
        global_translation=[0, 10, -3],
    )
    group = model.to_zarr(zarr.storage.LocalStore(f"{folder}/models-0.5"), path="")
    group["a"][...], group["b"][...] = arrays


if sys.argv[1] == "judge":
    with warnings.catch_warnings():
        warnings.filterwarnings("error", module="ome_zarr_models")
        json.dump([judge(argument) for argument in sys.argv[2:]], sys.stdout)
else:
    write(sys.argv[2])
