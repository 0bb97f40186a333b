"""Print a sweep of 3 x 2 cells as pipefunc's storage sees it, and do its last cell, for sweep_grow_test.go."""

import sys
import warnings

import zarr
from pipefunc.map import ZarrFileArray

warnings.simplefilter("error")
warnings.filterwarnings("ignore", "Combining a `sharding_indexed` codec")  # as for any packed sweep
for folder in sys.argv[1:]:
    storage = ZarrFileArray(folder, (3, 2))
    print(sorted(zarr.open_group(folder, mode="r")), storage.to_array().tolist())
    storage.dump((2, 1), 25)
