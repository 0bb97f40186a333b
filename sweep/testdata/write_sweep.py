"""Write sweeps as pipefunc would, under several layouts, into the given folder.

Each has the shape (2, 2) with a swept first axis, of which only cell 1 is done.
"""

import sys

import cloudpickle
import numpy as np
import zarr
from zarr.dtype import VariableLengthBytes

LAYOUTS = {
    "plain": {"chunks": (1, 2)},
    "v2": {"chunks": (1, 2), "zarr_format": 2},
    "one_chunk": {"chunks": (2, 2), "compressors": None},
    "sharded": {"chunks": (1, 2), "shards": (2, 2)},
}

for name, layout in LAYOUTS.items():
    folder = f"{sys.argv[1]}/{name}"
    array = zarr.create_array(
        folder, name="array", shape=(2, 2), dtype=VariableLengthBytes(), fill_value=b"", **layout
    )
    mask = zarr.create_array(
        folder,
        name="mask",
        shape=(2,),
        chunks=(1,),
        dtype=bool,
        fill_value=True,
        zarr_format=layout.get("zarr_format", 3),
    )
    array[1] = np.array([cloudpickle.dumps(v) for v in (np.float32(1.5), 2)], dtype=object)
    mask[1] = False
