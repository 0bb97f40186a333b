"""Pins the public names, so that none is added or removed by accident."""

import pytest

import gozarr

NODE = "attrs close commit info location metadata name path read_only reload zarr_format"

MODULES = {
    gozarr: """Array ConflictError DamagedError Group ReadOnlyError UncommittedError append copy create create_array
        create_group diff open open_array open_group pyramid verify""",
    gozarr.shm: "SharedArray attach create remove",
    gozarr.transfer: "DeviceArray Endpoint Listener dial listen",
}

CLASSES = {
    gozarr.Array: f"""{NODE} append blocks chunks compressors dimension_names dtype fill_value filters nbytes nchunks
        ndim oindex order read read_chunk_sizes resize serializer shape shards size vindex write_chunk_sizes""",
    gozarr.Group: f"""{NODE} array_keys arrays consolidate_metadata create_array create_group get group_keys groups
        items keys members require_array require_group tree values""",
    gozarr.transfer.DeviceArray: "dtype shape",
    gozarr.transfer.Endpoint: "close receive send",
    gozarr.transfer.Listener: "accept close",
}


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_the_names_of_a_module(module):
    assert sorted(module.__all__) == sorted(MODULES[module].split())
    assert all(getattr(module, name).__doc__ for name in module.__all__)


@pytest.mark.parametrize("cls", CLASSES, ids=lambda cls: cls.__name__)
def test_the_names_of_a_class(cls):
    assert [name for name in dir(cls) if not name.startswith("_")] == sorted(CLASSES[cls].split())


def test_the_package_shows_no_other_names():
    assert {name for name in dir(gozarr) if not name.startswith("_")} == {
        *gozarr.__all__,
        "CodecPipeline",
        "shm",
        "transfer",
    }
