"""Writes this folder's files with NumPy. archive_test.go states what they hold."""

from pathlib import Path

import numpy as np

arrays = {
    "columns": np.asfortranarray(np.arange(6, dtype=">i2").reshape(2, 3)),
    "run/scalar": np.float64(2.5),
    "pickled": np.array([{}], object),
}
np.savez(Path(__file__).with_name("stored.npz"), **arrays)
np.savez_compressed(Path(__file__).with_name("deflated.npz"), **arrays, long=np.arange(5 << 20, dtype="i4") >> 20)
