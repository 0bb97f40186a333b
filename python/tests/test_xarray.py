"""The engine of xarray, beside xarray's own."""

import contextlib
import functools
import http.server
import json
import pickle
import threading
from pathlib import Path

import numpy as np
import pytest
import test_icechunk

import gozarr

xr = pytest.importorskip("xarray")
netCDF4 = pytest.importorskip("netCDF4")
dask = pytest.importorskip("dask")

from xarray_likeness import differences  # noqa: E402

from gozarr import _xarray  # noqa: E402
from gozarr._xarray import BackendEntrypoint  # noqa: E402

pytestmark = pytest.mark.filterwarnings("error:not all of", "ignore::zarr.errors.ZarrUserWarning")

ours = functools.partial(xr.open_dataset, engine=BackendEntrypoint)
DECODINGS = [{}, {"decode_cf": False}, {"mask_and_scale": False, "decode_times": False, "drop_variables": "label"}]


@pytest.fixture
def weather(rng):
    values = rng.normal(280, 9, (4, 5, 6)).round(2)
    values[0, 0, 0] = np.nan
    dataset = xr.Dataset(
        {
            "t": (("time", "y", "x"), values, {"units": "K"}),
            "packed": (("time", "y", "x"), values),
            "gaps": (("y", "x"), values[0].astype("f4")),
            "wet": ("x", rng.random(6) > 0.5),
            "label": ("y", np.array(["a", "é", "", "ccc", "d"], object)),
            "height": 2.0,
        },
        {"time": np.arange("2020-01-01", "2020-01-05", dtype="M8[D]").astype("M8[ns]"), "x": np.arange(6.0)},
        {"title": "weather"},
    )
    dataset.packed.encoding = {"dtype": "i2", "scale_factor": 0.01, "add_offset": 280.0, "_FillValue": -32768}
    dataset.gaps.encoding = {"_FillValue": 1e20}
    return dataset


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_zarr_reads_as_with_xarrays_engine_and_is_stored_again(weather, zarr_format):
    layout = {"chunks": (1, 5, 3), "shards": (2, 5, 6) if zarr_format == 3 else None}
    weather.to_zarr("a.zarr", zarr_format=zarr_format, encoding={"t": layout})
    for decoding in DECODINGS:
        theirs = xr.open_dataset("a.zarr", engine="zarr", **decoding)
        ignored = ("compressors", "filters") if zarr_format == 2 else ()
        assert list(differences(ours("a.zarr", **decoding), theirs, ignored)) == []
    assert ours("a.zarr", chunks={}).t.chunks == xr.open_zarr("a.zarr").t.chunks
    ours("a.zarr").to_zarr("b.zarr")
    ours("a.zarr").to_netcdf("b.nc")
    xr.testing.assert_identical(xr.open_zarr("b.zarr"), xr.open_zarr("a.zarr"))
    xr.testing.assert_equal(xr.open_dataset("b.nc"), xr.open_zarr("a.zarr"))


@pytest.mark.parametrize("file_format", ["NETCDF3_CLASSIC", "NETCDF4"])
def test_netcdf_keeps_the_types_of_attributes(file_format):
    with netCDF4.Dataset("a.nc", "w", format=file_format) as file:
        file.setncatts({"none": np.array([], "f4"), "byte": np.int8(3), "text": "é"})
        for name, length in {"time": None, "x": 3, "letters": 2}.items():
            file.createDimension(name, length)
        packed = file.createVariable("z", "i2", ("time", "x"), fill_value=-1, zlib=True)
        packed[:] = [[1, -1, 7], [30001, 5, 6]]
        packed.setncatts({"scale_factor": np.float32(0.1), "valid_range": np.array([0, 31000], "i2")})
        file.createVariable("gaps", "f4", "x")[:] = [1, 1e20, 2]
        file["gaps"].missing_value = np.float32(1e20)
        file.createVariable("label", "S1", ("x", "letters"), fill_value=b"\xff")[:2] = [[b"a", b"b"], [b"c", b""]]
        if file_format == "NETCDF4":
            sky = file.createEnumType("u1", "sky_t", {"clear": 0, "cloudy": 7})
            file.createVariable("sky", sky, "x")[:] = [0, 7, 0]
            file.createVariable("name", str, "x", fill_value="?")[0] = "é"
    for decoding in DECODINGS:
        dataset, theirs = ours("a.nc", **decoding), xr.open_dataset("a.nc", engine="netcdf4", **decoding)
        assert list(differences(dataset, theirs)) == []
        assert (list(dataset.variables), list(dataset.attrs)) == (list(theirs.variables), list(theirs.attrs))
    assert ours("a.nc").z.dtype == "f4"


def test_hdf5_gets_the_names_of_netcdf_for_its_axes_and_a_warning():
    h5py = pytest.importorskip("h5py")
    with h5py.File("a.h5", "w") as file:
        file["square"], file["below/row"], file["text"] = np.eye(3), np.arange(4), np.array([b"ab", b"c", b""])
        file.create_dataset("growing", data=np.arange(3), maxshape=(None,))
    for group in None, "below":
        assert (
            list(differences(ours("a.h5", group=group), xr.open_dataset("a.h5", engine="netcdf4", group=group))) == []
        )
    with h5py.File("b.h5", "w") as file:
        file.create_dataset("ragged", (2,), h5py.vlen_dtype("i4"))
    with pytest.warns(UserWarning, match="'/ragged': left out"):
        ours("b.h5")
    assert not ours("b.h5", drop_variables="ragged").variables


@pytest.mark.parametrize(("path", "engine"), [("a.zarr", "zarr"), ("a.nc", "netcdf4")])
@pytest.mark.parametrize("group", [None, "a"])
def test_trees(weather, path, engine, group):
    tree = xr.DataTree.from_dict({"/": weather[["height"]], "a": weather[["t"]], "a/b": weather[["wet"]], "c": None})
    tree.to_zarr(path) if engine == "zarr" else tree.to_netcdf(path)
    theirs = xr.open_datatree(path, engine=engine, group=group)
    xr.testing.assert_identical(xr.open_datatree(path, engine=BackendEntrypoint, group=group, chunks={}), theirs)
    groups = xr.open_groups(path, engine=BackendEntrypoint, group=group)
    assert groups.keys() == xr.open_groups(path, engine=engine, group=group).keys()


def test_selections_touch_only_their_chunks(rng):
    values = rng.integers(1, 99, (6, 6, 2))
    gozarr.create("a.zarr", name="v", data=values, chunks=(2, 2, 2), dimension_names="yxz")
    lazy, whole = (
        xr.open_dataarray("a.zarr", engine=BackendEntrypoint, cache=False),
        xr.DataArray(values, dims=[*"yxz"]),
    )
    assert lazy.transpose("z", "y", "x")[:, ::-2].equals(whole.transpose("z", "y", "x")[:, ::-2])
    Path("a.zarr/v/c/1/1/0").write_bytes(b"damaged")
    points = functools.partial(xr.Variable, "p")
    for key in [
        {"y": [5, 0, 0], "x": [-1, 3, 0]},
        {"y": points([0, 2, -1]), "x": points([2, 0, 4])},
        {"y": points([0]), "x": points([5]), "z": 1},
        {"y": slice(None, None, -5), "x": []},
        {"y": 0, "x": 1, "z": 1},
    ]:
        assert lazy.isel(key).load().equals(whole.isel(key)), key
    with pytest.raises(gozarr.DamagedError):
        lazy.load()


def test_a_dataset_outlives_close_and_pickles(weather):
    weather.to_netcdf("a.nc")
    with ours("a.nc", cache=False) as dataset:
        copied = pickle.loads(pickle.dumps(dataset))
    xr.testing.assert_identical(copied, dataset)
    assert ours("a.nc", chunks={"time": 2}).t.sum().compute(scheduler="processes", num_workers=1) == pytest.approx(
        weather.t.sum().item()
    )


def test_dask_names_follow_the_location_and_the_version():
    def names(location):
        return ours(location, chunks={}).v.data.name, ours(location).chunk().v.data.name

    url = Path("a.zarr").absolute().as_uri()  # xarray takes no mtime from a URL.
    array = gozarr.create("a.zarr", name="v", data=[1, 2], dimension_names="x")
    gozarr.create("b.zarr", name="v", data=[1, 2], dimension_names="x")
    before = names(url)
    assert names(url) == before
    array.attrs["scale_factor"] = 2
    assert len({*before, *names(url), *names("b.zarr")}) == 6


def test_groups_with_like_variables_stay_apart_in_dask():
    for name, values in {"a/v": [1, 2], "b/v": [3, 5]}.items():
        gozarr.create("a.zarr", name=name, data=values, dimension_names="x")
    groups = xr.open_groups("a.zarr", engine=BackendEntrypoint, chunks={})
    assert (groups["/b"].v - groups["/a"].v).values.tolist() == [2, 3]


def test_chunks_are_refused_if_xarray_would_not_keep_them_apart(monkeypatch):
    for name in "a/v", "b/v":
        gozarr.create("a.zarr", name=name, data=[1, 2], dimension_names="x")
    monkeypatch.setattr(_xarray, "_hashed_keywords", lambda caller: {})
    monkeypatch.setattr(_xarray, "_names_differ", _xarray._names_differ.__wrapped__)
    assert not any(map(_xarray._names_differ, ["open_dataset", "open_datatree", "open_groups"]))
    with pytest.raises(NotImplementedError, match="chunk"):
        xr.open_groups("a.zarr", engine=BackendEntrypoint, chunks={})
    groups = xr.open_groups("a.zarr", engine=BackendEntrypoint)
    assert groups["/a"].chunk().v.data.name != groups["/b"].chunk().v.data.name
    assert ours("a.zarr", group="a", chunks={}).v.values.tolist() == [1, 2]


def test_this_xarray_takes_our_token():
    assert all(map(_xarray._names_differ, ["open_dataset", "open_datatree", "open_groups"]))


def test_images_of_different_sizes_have_their_own_axes():
    with pytest.importorskip("tifffile").TiffWriter("a.ome.tif") as file:
        file.write(np.ones((8, 8), "u1"))
        file.write(np.ones((4, 4), "u1"))
    tree = xr.open_datatree("a.ome.tif", engine=BackendEntrypoint)
    assert {"y": 8, "y_4": 4}.items() <= {name: n for node in tree.subtree for name, n in node.sizes.items()}.items()


def test_a_dataset_keeps_its_snapshot_of_a_repository():
    if not test_icechunk.PEER.exists():
        pytest.skip("needs the peer icechunk; see bench/peers")
    test_icechunk.run_peer(test_icechunk.MAKE, Path("repo").absolute())
    first = ours("repo@main", chunks={})
    with gozarr.open("repo/a", "r+") as array:
        array[:] += 2
        array.commit("more")
    first.close()
    second = ours("repo@main", chunks={})
    assert (second.a - pickle.loads(pickle.dumps(first)).a).values.tolist() == [2, 2, 2, 2]


def test_an_array_that_has_changed_is_never_misread():
    array = gozarr.create("a.zarr", name="v", data=[1, 2, 3], dimension_names="x")
    grown, shrunk, replaced = (ours("a.zarr") for _ in range(3))
    array.append([4])
    assert grown.v[[-1]].values.tolist() == [3]
    assert grown.v.values.tolist() == [1, 2, 3]
    array.resize(2)
    with pytest.raises(gozarr.ConflictError, match="smaller"):
        shrunk.load()
    gozarr.create("a.zarr", name="v", data=[0.5, 1, 2], overwrite=True)
    with pytest.raises(gozarr.ConflictError, match="replaced"):
        replaced.load()


def test_nodes_and_lone_arrays_open():
    array = gozarr.create("a.zarr", data=np.eye(2), attributes={"_FillValue": 0})
    assert ours("a.zarr").data.dims == ("phony_dim_0", "phony_dim_1")
    with ours(array) as dataset:
        assert dataset.data.count() == 2
    assert array[0, 0] == 1
    assert [BackendEntrypoint().guess_can_open(target) for target in (array, "a.zarr", "a.nc")] == [True, False, False]
    with pytest.raises(TypeError, match="storage_options"):
        ours("a.zarr", storage_options={})
    with pytest.raises(FileNotFoundError):
        ours("b.zarr")


@contextlib.contextmanager
def serving(requests):
    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append((self.path, self.headers["Token"]))

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_opening_takes_no_request_for_each_variable():
    group = gozarr.create_group("a.zarr", sync=False)
    for number in range(30):
        group.create_array(f"v{number}", data=[number], dimension_names="x")
    group.consolidate_metadata()
    with serving(requests := []) as url:
        dataset = ours(f"{url}/a.zarr", headers={"Token": "t"})
        assert len(requests) <= 4
        assert dataset.v7.item() == 7
    assert {token for _, token in requests} == {"t"}


def test_references_and_tiff_open(weather):
    tifffile, hdf = pytest.importorskip("tifffile"), pytest.importorskip("kerchunk.hdf")
    tifffile.imwrite("a.tif", weather.gaps.values)
    np.testing.assert_array_equal(xr.open_dataarray("a.tif", engine=BackendEntrypoint), weather.gaps)
    weather[["t"]].to_netcdf("a.nc")
    Path("a.json").write_text(json.dumps(hdf.SingleHdf5ToZarr("a.nc", inline_threshold=0).translate()))
    xr.testing.assert_equal(ours("a.json"), xr.open_dataset("a.nc"))


def test_the_entry_point_starts_nothing(run_python):
    done = run_python("""
        import sys, importlib.metadata
        entry = importlib.metadata.entry_points(group="xarray.backends")["gozarr"]
        assert not entry.load()().guess_can_open("a.zarr")
        from gozarr import _engine
        assert _engine.active is None and "zarr" not in sys.modules
    """)
    assert done.returncode == 0, done.stderr


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("kind", ["NETCDF4", "NETCDF3_64BIT", "npy"])
def test_a_file_that_is_rewritten_while_open_gives_no_values(kind):
    def write(values):
        if kind != "npy":
            return xr.Dataset({"data": ("x", values)}).to_netcdf("a", format=kind)
        with open("a", "wb") as file:
            np.save(file, values)

    write(np.zeros(1000))
    lazy, loaded = ours("a"), ours("a").load()
    array = gozarr.open("a" if kind == "npy" else "a/data")
    write(np.ones(2000))
    for read in lazy.load, lambda: array[0], lambda: array[[1, 2]]:
        with pytest.raises(gozarr.ConflictError, match="has changed"):
            read()
    array.close()
    loaded.close()
