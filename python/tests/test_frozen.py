"""What an earlier release has pickled still loads. The sample must stay as it is."""

import pickle
import re
import sys
import uuid
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gozarr

HERE = Path(__file__).parent
DATA = HERE.parents[1] / "testdata"


def sample(name="gozarr-NAME"):
    """Protocol 0 ends each string with a newline, so the places in it can be replaced."""
    frozen = (HERE / "testdata" / "handles-v1.pickle").read_bytes()
    return frozen.replace(b"/FOLDER", str(DATA).encode("raw-unicode-escape")).replace(b"gozarr-NAME", name.encode())


@pytest.mark.skipif(sys.platform == "win32", reason="needs shared memory")
def test_pickles_of_version_1_load():
    name = f"gozarr-test-{uuid.uuid4().hex}"
    shared = gozarr.shm.create((2, 3), "i4", name=name)
    try:
        loaded = pickle.loads(sample(name))
    finally:
        gozarr.shm.remove(name)
    expected = gozarr.open(DATA / "weather.zarr")
    assert_array_equal(loaded["array"][0], expected["t2m"][0])
    assert_array_equal(loaded["group"]["lat"][:], expected["lat"][:])
    assert loaded["array"].read_only
    shared[...] = np.arange(6).reshape(2, 3)
    assert loaded["shared"].tolist() == [[1, 2], [4, 5]]


def test_a_later_version_is_refused():
    with pytest.raises(ValueError, match="version 2"):
        pickle.loads(re.sub(rb"(Vversion\np\d+\n)I1\n", rb"\1I2\n", sample()))
