"""Modes, locations, groups, attributes, resizing, pickling and closing."""

import functools
import http.server
import math
import os
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import zarr
from numpy.testing import assert_array_equal

import gozarr
from gozarr import _engine


def test_modes():
    for mode in "r", "r+":
        with pytest.raises(FileNotFoundError):
            gozarr.open("a.zarr", mode)
    gozarr.open("a.zarr", "a", shape=3, dtype="i4")[:] = 1
    assert gozarr.open("a.zarr", "a", shape=5, dtype="i4")[:].tolist() == [1, 1, 1]
    with pytest.raises(FileExistsError):
        gozarr.open("a.zarr", "w-")
    with pytest.raises(ValueError, match="not a group"):
        gozarr.open_group("a.zarr", "a")
    with pytest.raises(TypeError, match="snyc"):
        gozarr.open("a.zarr", "w", snyc=False)
    with pytest.raises(ValueError, match="shape"):
        gozarr.open_array("a.zarr", "w")
    assert gozarr.open(Path("a.zarr"))[0] == 1
    assert isinstance(gozarr.open("a.zarr", "w"), gozarr.Group)


def test_mode_r_changes_nothing():
    gozarr.create("g.zarr/a", data=[1, 2])
    group = gozarr.open_group("g.zarr")
    array = group["a"]
    for change in (
        lambda: array.__setitem__(0, 5),
        lambda: array.resize(1),
        lambda: array.append([3]),
        lambda: array.attrs.update(a=1),
        lambda: group.create_group("b"),
        lambda: group.__delitem__("a"),
        group.consolidate_metadata,
    ):
        with pytest.raises(gozarr.ReadOnlyError):
            change()


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_groups(zarr_format):
    group = gozarr.create_group("g.zarr", zarr_format=zarr_format, attributes={"title": "x"})
    group.create_array("sub/deep/a", shape=2, dtype="i2")[:] = 4
    group["b"] = np.arange(3)
    assert (list(group), list(group.array_keys()), list(group.group_keys())) == (["b", "sub"], ["b"], ["sub"])
    assert [path for path, _ in group.members(1)] == ["b", "sub", "sub/deep"]
    assert ("sub/deep" in group, "c" in group, group.get("c"), len(group)) == (True, False, None, 2)
    array = group.require_group("sub")["deep"].require_array("a", shape=2, dtype="i4")
    assert (array.name, array.location) == ("/sub/deep/a", os.path.abspath("g.zarr/sub/deep/a"))
    with pytest.raises(TypeError):
        group.require_array("b", shape=4, dtype="i8")
    with pytest.raises(ValueError, match=r"\.\."):
        group["sub"]["../b"]
    del group["b"]
    with pytest.raises(KeyError):
        del group["b"]
    theirs = zarr.open_group("g.zarr", zarr_format=zarr_format)
    assert (list(theirs), theirs["sub/deep/a"][1], dict(theirs.attrs)) == (["sub"], 4, {"title": "x"})


def test_attributes_are_exact_and_keep_those_of_others():
    ours = gozarr.create("a.zarr", shape=1, dtype="u1", attributes={"old": 1})
    gozarr.open("a.zarr", "r+").attrs["other"] = True
    wanted = {"big": 2**70, "whole": 2.0, "inf": math.inf, "text": "é\0😀", "nested": [{"a": None}]}
    ours.attrs.update(wanted, numpy=np.arange(2))
    del ours.attrs["old"]
    wanted |= {"other": True, "numpy": [0, 1]}
    assert dict(zarr.open_array("a.zarr").attrs) == dict(ours.attrs) == wanted
    assert isinstance(ours.attrs["whole"], float)
    with pytest.raises(TypeError):
        ours.attrs["bad"] = object()
    ours.attrs.put({"only": 1})
    assert dict(gozarr.open("a.zarr").attrs) == {"only": 1}


def test_resize_append_and_reload():
    ours = gozarr.create("a.zarr", data=[[1, 2], [3, 4]], chunks=(2, 2))
    other = gozarr.open("a.zarr")
    ours.resize((1, 3))
    assert ours.append([[5]], axis=-1) == (1, 4)
    with pytest.raises(ValueError, match="append"):
        ours.append([[1, 2]])
    other.reload()
    assert other[...].tolist() == zarr.open_array("a.zarr")[...].tolist() == [[1, 2, 0, 5]]


def test_threads_lose_nothing():
    ours = gozarr.create("a.zarr", shape=40, dtype="i4", chunks=10, shards=40, sync=False)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda i: (ours.__setitem__(i, i), ours.append([40 + i])), range(40)))
    assert sorted(ours[:]) == list(range(80))


def test_damage_is_named():
    ours = gozarr.create("a.zarr", data=np.arange(4))
    Path("a.zarr/c/0").write_bytes(b"nonsense")
    with pytest.raises(gozarr.DamagedError, match="c/0"):
        ours[0]


def test_a_pickle_reopens_from_anywhere_and_never_truncates():
    ours = gozarr.open("g.zarr", "w").create_array("a", data=[1, 2])
    pickled = pickle.dumps(ours)
    os.chdir("g.zarr")
    pickle.loads(pickled)[0] = 5
    assert ours[:].tolist() == [5, 2]


def test_dropped_handles_are_freed():
    gozarr.create("g.zarr/a", data=[1])
    before = _engine.current().call("count_handles")
    for _ in range(10):
        assert gozarr.open("g.zarr")["a"][0] == 1
    assert _engine.current().call("count_handles") <= before


@pytest.mark.parametrize(
    "ending",
    ["a.close(); os._exit(0)", "a.__exit__(); os._exit(0)", "del a; os._exit(0)", "", "a.me = a", "raise KeyError"],
)
def test_a_zip_is_stored_however_its_handle_ends(ending, run_python):
    run_python(f"import gozarr, os; a = gozarr.open('a.zip', 'w').create_array('a', data=[1, 2]); {ending}")
    assert zarr.open_array(zarr.storage.ZipStore("a.zip"), path="a")[:].tolist() == [1, 2]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_worker_stores_its_zip(run_python):
    run_python("""
        import gozarr, multiprocessing
        def work():
            global kept
            kept = gozarr.create("a.zip", data=[1, 2])
        multiprocessing.get_context("fork").Process(target=work).start()
    """)
    assert gozarr.open("a.zip")[:].tolist() == [1, 2]


def test_a_zip_that_is_being_written_stays_in_its_process_and_ends_with_close():
    with gozarr.create("a.zip", data=[1, 2]) as ours, pytest.raises(TypeError, match="another process"):
        pickle.dumps(ours)
    for use in lambda: ours[0], lambda: ours.__setitem__(0, 3):
        with pytest.raises(ValueError, match="closed"):
            use()
    ours.close()
    with gozarr.open("a.zip", "r+") as again:
        again[0] = 3
    assert pickle.loads(pickle.dumps(gozarr.open("a.zip")))[:].tolist() == [3, 2]


def test_a_write_to_a_npy_file_is_refused_and_not_lost():
    np.save("a.npy", np.arange(4))
    with gozarr.open("a.npy", "r+") as ours, pytest.raises(gozarr.ReadOnlyError, match="copy"):
        ours[1] = 7
    with pytest.raises(gozarr.ReadOnlyError, match="copy"):
        gozarr.create("b.npy", data=np.arange(4))
    assert (np.load("a.npy").tolist(), os.listdir()) == ([0, 1, 2, 3], ["a.npy"])


def test_a_web_server_gets_the_headers_and_its_files_are_found():
    gozarr.create("g.zarr/a b", data=[1, 2])
    with open("plain", "wb") as file:
        np.save(file, np.arange(3))
    tokens = set()

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            tokens.add(self.headers["Token"])

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=".")) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        ours = gozarr.open(f"{url}/g.zarr?key=secret", headers={"Token": "t"})["a b"]
        assert (ours[1], tokens, ours.location) == (2, {"t"}, f"{url}/g.zarr/a%20b?key=secret")
        assert "secret" not in repr(ours)
        assert_array_equal(gozarr.open(f"{url}/plain"), np.arange(3))
        server.shutdown()


def test_a_zip_that_is_opened_during_exit_is_stored(run_python):
    result = run_python("""
        import atexit
        @atexit.register
        def late():
            global kept
            kept = gozarr.create("a.zip", data=[1, 2])
        import numpy, gozarr
    """)
    assert (gozarr.open("a.zip")[:].tolist(), result.stderr) == ([1, 2], "")


def test_objects_are_checked_before_anything_is_overwritten():
    gozarr.create("a.zarr", data=np.array(["a", "bc"], object))
    with pytest.raises(TypeError):
        gozarr.create("a.zarr", data=np.array(["a", None], object), overwrite=True)
    assert gozarr.open("a.zarr")[:].tolist() == ["a", "bc"]


def test_a_thread_does_not_wait_for_its_own_zip(run_python):
    result = run_python("""
        import gozarr
        first = gozarr.create("a.zip/a", data=[1, 2])
        gozarr.open("a.zip", "r+")
    """)
    assert "ConflictError" in result.stderr
    assert gozarr.open("a.zip/a")[:].tolist() == [1, 2]


@pytest.mark.parametrize("name", ["", "/", ".", "./", "/.", "..", "a/.."])
def test_no_name_of_a_member_is_the_group_itself(name):
    root = gozarr.create_group("g.zarr")
    root["a"] = [1, 2]
    for destroy in root.__delitem__, functools.partial(root.create_group, overwrite=True):
        with pytest.raises(ValueError, match="cannot be"):
            destroy(name)
    assert root["a"][:].tolist() == [1, 2]


@pytest.mark.parametrize("library", [gozarr, zarr])
def test_a_stored_array_as_data_keeps_its_meaning(library):
    meaning = {"fill_value": 5, "attributes": {"scale_factor": 2}, "dimension_names": ("x",)}
    zarr.create_array("a.zarr", data=np.arange(9), **meaning)
    source = library.open_array("a.zarr", mode="r")
    gozarr.create("b.zarr", data=source)
    assert meaning.items() <= zarr.open_array("b.zarr").metadata.to_dict().items()
    other = gozarr.create("c.zarr", data=source, fill_value=1, attributes={}, dimension_names=["y"])
    assert (other.fill_value, dict(other.attrs), other.dimension_names) == (1, {}, ("y",))


def test_an_attribute_may_be_a_long_double():
    assert gozarr.create_group("g.zarr", attributes={"k": np.longdouble(1.5)}).attrs["k"] == 1.5
