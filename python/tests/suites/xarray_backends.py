"""xarray's own tests of its backends, with its engines writing and ours reading.

Run it by name, under the peer `suites`: pytest python/tests/suites/xarray_backends.py
A test in which our engine opened nothing proves nothing of ours, and is reported as skipped.
"""

import os
import re
from collections.abc import Iterator
from typing import Any

import pytest
from xarray.backends import plugins
from xarray.tests import test_backends as backends
from xarray.tests import test_backends_datatree as trees
from xarray.tests.conftest import create_test_datatree, simple_datatree, time_unit, use_cftime, use_dask  # noqa: F401
from xarray.tests.test_backends import default_zarr_format, tmp_store  # noqa: F401
from xarray.tests.test_backends_datatree import unaligned_datatree_nc, unaligned_datatree_zarr_factory  # noqa: F401

from gozarr._xarray import BackendEntrypoint

# The tests that fail with our engine, by a pattern for their names, with the reason.
EXCEPTIONS = {
    "test_read_non_consolidated_warning|test_to_zarr_not_consolidated": (
        "we list a local group without a warning, since that is cheap"
    ),
    "TestNetCDF4Trees::test_compute_false": "it reads a file that is open for writing, which we refuse",
    "test_non_existent_store": "it wants zarr-python's words in the FileNotFoundError",
    r"(test_compressor_encoding|test_check_encoding_is_consistent_after_append)\[2|test_zarr_encoding.*=2": (
        "the codecs of v2 are not in our encoding, since to_zarr() writes v3 and would refuse them"
    ),
}

# These keywords are for xarray's engines alone. open_zarr passes some of them unasked.
THEIR_KEYWORDS = "mode zarr_format lock cache_members storage_options auto_complex use_zarr_fill_value_as_mask".split()


class Redirected(plugins.BackendEntrypoint):
    """Stands for one of xarray's engines, and gives all paths to ours."""

    supports_groups = True
    open_dataset_parameters = BackendEntrypoint.open_dataset_parameters

    def __init__(self, theirs: plugins.BackendEntrypoint, opened: list[str]) -> None:
        self.theirs, self.opened = theirs, opened

    def _open(self, method: str, target: Any, keywords: dict[str, Any]) -> Any:
        if not isinstance(target, str | os.PathLike):
            return getattr(self.theirs, method)(target, **keywords)
        self.opened.append(os.fspath(target))
        keywords = {name: value for name, value in keywords.items() if name not in THEIR_KEYWORDS}
        return getattr(BackendEntrypoint(), method)(target, **keywords)

    def open_dataset(self, filename_or_obj: Any, **keywords: Any) -> Any:
        return self._open("open_dataset", filename_or_obj, keywords)

    def open_datatree(self, filename_or_obj: Any, **keywords: Any) -> Any:
        return self._open("open_datatree", filename_or_obj, keywords)

    def open_groups_as_dict(self, filename_or_obj: Any, **keywords: Any) -> Any:
        return self._open("open_groups_as_dict", filename_or_obj, keywords)


class Ours:
    """Pytest's hooks for this file."""

    def __init__(self) -> None:
        self.opened: list[str] = []

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Iterator[None]:
        if item.module.__name__ != __name__:
            return (yield)
        self.opened.clear()
        get_backend = plugins.get_backend
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(plugins, "get_backend", lambda engine: Redirected(get_backend(engine), self.opened))
            yield
        if not self.opened:
            pytest.skip("our engine opened nothing")


@pytest.fixture(scope="module", autouse=True)
def _ours(request: pytest.FixtureRequest) -> None:
    request.config.pluginmanager.register(Ours())


@pytest.fixture(autouse=True)
def _exceptions(request: pytest.FixtureRequest) -> None:
    # xarray's own handling of this mark is not part of its package.
    given = getattr(getattr(request.node, "callspec", None), "params", {})
    for mark in request.node.iter_markers("skip_if_param"):
        wanted = dict(mark.kwargs)
        reason, applies = wanted.pop("reason", ""), wanted.pop("condition", True)
        if applies and all(given.get(name) == value for name, value in wanted.items()):
            pytest.skip(reason)
    for pattern, reason in EXCEPTIONS.items():
        if re.search(pattern, request.node.nodeid):
            request.applymarker(pytest.mark.xfail(reason=reason, strict=True))


class TestNetCDF4(backends.TestNetCDF4Data):
    pass


class TestNetCDF4ViaDask(backends.TestNetCDF4ViaDaskData):
    pass


class TestNetCDF4Classic(backends.TestNetCDF4ClassicViaNetCDF4Data):
    pass


class TestNetCDF3(backends.TestNetCDF3ViaNetCDF4Data):
    pass


class TestZarr(backends.TestZarrDirectoryStore):
    pass


class TestNCZarr(backends.TestNCZarr):
    pass


class TestManyFiles(backends.TestDask):
    pass


class TestNetCDF4AsTree(trees.TestNetCDF4DataTree):
    pass


class TestNetCDF4Trees(trees.TestNetCDF4DatatreeIO):
    pass


class TestZarrTrees(trees.TestZarrDatatreeIO):
    pass
