"""The jobs, judged by zarr-python and xarray."""

import datetime
import functools
import hashlib
import http.server
import inspect
import multiprocessing
import pickle
import re
import subprocess
import threading
import typing
import warnings
from pathlib import Path

import gozarr
import numpy as np
import pandas as pd
import pytest
import xarray as xr
import zarr
from gozarr import _errors, _flags, _installed
from numpy.testing import assert_array_equal

VALUES = np.arange(48, dtype="i4").reshape(6, 8)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    zarr.create_array("a.zarr", data=VALUES, chunks=(2, 4))


@pytest.fixture
def weather():
    values = np.arange(240.0).reshape(60, 4)
    data = xr.Dataset(
        {"t": (("time", "lat"), values), "u,v=w": (("time", "lat"), -values), "u": ("lat", np.ones(4))},
        {"time": pd.date_range("2020-02-20", periods=60), "lat": [30.0, 40, 50, 70]},
    )
    data.to_zarr("w.zarr", zarr_format=2)
    return data


def load(path):
    return xr.open_zarr(path, consolidated=False, chunks=None).load()


@pytest.mark.parametrize("name", ["append", "copy", "diff", "pyramid", "verify"])
def test_the_keywords_are_the_commands_flags(name):
    usage = subprocess.check_output([_installed.command(), name, "--help"], text=True).partition("\nFlags:\n")[2]
    is_switch = {flag: not kind for flag, kind in re.findall(r"^  (?:-\w,|   ) --([\w-]+)( \S)?", usage, re.MULTILINE)}
    is_switch = {flag.replace("-", "_"): switch for flag, switch in is_switch.items() if flag not in ("help", "json")}
    is_switch["headers"] = is_switch.pop("header")  # as gozarr.open spells it
    job = getattr(gozarr, name)
    parameters = inspect.signature(job).parameters
    options = typing.get_args(parameters["options"].annotation)[0].__optional_keys__
    keywords = options | set(parameters) - {"src", "dst", "location", "a", "b", "progress", "options"}
    assert {"no_sync" if keyword == "sync" else keyword for keyword in keywords} == set(is_switch)
    for keyword in keywords:
        assert keyword == "sync" or (keyword in _flags._SWITCHES) == is_switch[keyword]
        described = gozarr.open.__doc__ if keyword in options else job.__doc__ + gozarr.copy.__doc__
        assert re.search(rf"^ +(\w+, )*{keyword}(, \w+)*:", described, re.MULTILINE)


def test_every_kind_of_failure_has_an_exception_that_pickles():
    source = (Path(__file__).parents[2] / "internal/failure/failure.go").read_text()
    kinds = re.findall(r'^\t\w+ += "([\w-]+)"$', source, re.MULTILINE)
    bridge = (Path(__file__).parents[1] / "internal/bridge/kind.go").read_text()
    kinds += set(re.findall(r'return "([\w-]+)"', bridge)) - {"cuda"}  # which is a RuntimeError
    assert sorted(kinds) == sorted([*_errors._CLASSES, *_errors._NUMBERS])
    for kind in kinds:
        error = _errors.exception(kind, "why")
        again = pickle.loads(pickle.dumps(error))
        assert (type(again), str(again)) == (type(error), str(error))


def test_a_copy_takes_python_values(weather):
    gozarr.copy(
        Path("w.zarr"),
        "b.zarr",
        chunks={"time": -1, "lat": np.int64(1)},
        zarr_format=3,
        compressor=("gzip", 2),
        where={"lat": slice(35, 60), "time": "2020-03"},
        vars=["u,v=w"],
        dtype=np.float32,
        max_memory=2**26,
        sync=False,
    )
    wanted = weather[["u,v=w"]].sel(lat=slice(35, 60), time="2020-03")
    xr.testing.assert_equal(load("b.zarr"), wanted)
    made = zarr.open_array("b.zarr/u,v=w")
    assert (made.chunks, made.dtype, made.compressors[0].level) == ((31, 1), np.float32, 2)


@pytest.mark.parametrize(
    "label",
    [
        datetime.datetime(2020, 3, 2),
        datetime.datetime(2020, 3, 2, 2, tzinfo=datetime.timezone(datetime.timedelta(hours=2))),
        np.datetime64("2020-03-02", "ns"),
        pd.Timestamp("2020-03-02"),
    ],
    ids=repr,
)
def test_a_date_of_any_type_is_a_label(label, weather):
    gozarr.copy("w.zarr", "b.zarr", where={"time": slice(label, None), "lat": slice(None)})
    xr.testing.assert_equal(load("b.zarr"), weather.sel(time=slice("2020-03-02", None)))


@pytest.mark.parametrize("key", [0, np.s_[1:5:2, -1], np.s_[..., ::-1], [4, 1], np.s_[:, np.array([0, 7])]], ids=str)
def test_a_selection_is_numpys(key):
    gozarr.copy("a.zarr", "b.npy", select=key)
    assert_array_equal(np.load("b.npy"), VALUES[key], strict=True)


@pytest.mark.parametrize(
    "keywords, error",
    [
        ({"chunk": (2, 2)}, TypeError),
        ({"cache": 1}, TypeError),
        ({"headers": "Token: a"}, TypeError),
        ({"chunks": (2.5, 2)}, TypeError),
        ({"chunks": (0, 2)}, ValueError),
        ({"chunks": {"x=1,y": 2}}, ValueError),
        ({"overwrite": "no"}, TypeError),
        ({"select": [True, False]}, TypeError),
        ({"select": 99}, IndexError),
        ({"vars": []}, ValueError),
        ({"where": {"station": "a..b"}}, ValueError),
        ({"where": {"station": "a,lat=5"}}, ValueError),
        ({"concat": "a\0b"}, ValueError),
        ({"progress": "yes"}, TypeError),
    ],
    ids=str,
)
def test_a_wrong_keyword_is_refused(keywords, error):
    with pytest.raises(error):
        gozarr.copy("a.zarr", "b.zarr", **keywords)
    assert not Path("b.zarr").exists()


def test_failures_are_the_usual_exceptions():
    with pytest.raises(FileNotFoundError, match="absent.zarr"):
        gozarr.copy("absent.zarr", "b.zarr")
    with pytest.raises(FileNotFoundError):
        gozarr.verify("absent.zarr")
    with pytest.raises(FileNotFoundError):
        gozarr.diff("a.zarr", "absent.zarr")
    with pytest.raises(ValueError, match="source"):
        gozarr.copy([], "b.zarr")
    gozarr.copy("a.zarr", "b.zarr")
    with pytest.raises(FileExistsError, match="`overwrite`"):
        gozarr.copy("a.zarr", "b.zarr")
    Path("a.zarr/c/0/0").write_bytes(b"damage")
    with pytest.raises(_errors.DamagedError, match="c/0/0"):
        gozarr.copy("a.zarr", "c.zarr")


def test_text_stays_text(monkeypatch):
    for name in "--overwrite", "-", "a b,c=d\n.zarr", b"\xff.zarr":
        gozarr.copy("a.zarr", name)
        assert gozarr.diff(name, "a.zarr") == []
    monkeypatch.setenv("GOZARR_SOURCE", "a.zarr")
    with pytest.raises(ValueError, match="env"):
        gozarr.verify("env://GOZARR_SOURCE")


def test_a_dry_run_returns_the_plan():
    plan = gozarr.copy("a.zarr", "b.zarr", chunks=(3, -1), shards=(6, 8), max_memory="64MiB", dry_run=True)
    (array,) = plan.arrays
    assert (array.shape, array.chunks, array.shards, array.nbytes) == ((6, 8), (3, 8), (6, 8), VALUES.nbytes)
    assert plan.memory == 2**26
    assert not Path("b.zarr").exists()


def test_virtual_chunks_are_read_only_where_allowed():
    daily = Path(__file__).parents[2] / "testdata" / "daily"
    first, second = sorted(daily.glob("*.nc"))
    subprocess.check_call([_installed.command(), "repo", "init", "repo"])
    gozarr.copy(first, "repo", virtual=True, message="the first day")
    gozarr.append(second, "repo", "time", virtual=True)
    gozarr.copy([first, second], "plain.zarr", concat="time")
    assert not gozarr.diff("plain.zarr", "repo", allow=daily)
    with pytest.raises(Exception, match="`allow`"):
        gozarr.copy("repo", "real.zarr")
    assert "the first day" in subprocess.check_output([_installed.command(), "repo", "log", "repo"], text=True)


def test_append_joins_its_sources_and_warns_at_the_caller(weather):
    for i in range(3):
        weather.isel(time=slice(20 * i, 20 * i + 20)).assign_attrs(day=i).to_zarr(f"{i}.zarr", zarr_format=2)
    gozarr.append("0.zarr", "all.zarr", "time", create=True)
    with pytest.warns(UserWarning, match="day") as caught:
        gozarr.append(Path().glob("[12].zarr"), "all.zarr", dim="time")
    assert caught[0].filename == __file__
    xr.testing.assert_equal(load("all.zarr"), weather)
    with pytest.raises(ValueError, match="Nothing was appended"), warnings.catch_warnings(action="ignore"):
        gozarr.append("1.zarr", "all.zarr", dim="time")


@pytest.mark.filterwarnings("ignore:the target already ends")
def test_append_along_axis_zero():
    gozarr.copy("a.zarr", "b.zarr")
    gozarr.append("a.zarr", "b.zarr", dim=0)
    assert_array_equal(zarr.open_array("b.zarr")[...], np.concatenate([VALUES, VALUES]))


def test_pyramid():
    gozarr.pyramid("a.zarr", "p.zarr", axes=("y", "x"), scale=(0.5, 0.25), levels=2, method="nearest", ome="0.4")
    assert_array_equal(zarr.open_array("p.zarr/1")[...], VALUES[::2, ::2])
    level = zarr.open_group("p.zarr").attrs["multiscales"][0]["datasets"][0]
    assert level["coordinateTransformations"][0]["scale"] == [0.5, 0.25]


def test_verify_is_true_only_of_sound_data():
    report = gozarr.verify("a.zarr")
    assert report and report.digest == hashlib.sha256(VALUES).hexdigest()
    Path("a.zarr/c/1/1").unlink()
    assert gozarr.verify("a.zarr")
    assert not gozarr.verify("a.zarr", strict=True)
    Path("a.zarr/c/0/0").write_bytes(b"damage")
    report = gozarr.verify("a.zarr")
    assert not report and report.counts["damaged"] == 1
    assert {(found.problem, found.key) for found in report.findings} == {("damaged", "c/0/0"), ("absent", "c/1/1")}


def test_diff_lists_the_differences():
    gozarr.copy("a.zarr", "b.zarr", chunks=(3, 3))
    assert gozarr.diff("a.zarr", "b.zarr") == []
    zarr.open_array("b.zarr")[1, 2] += 1
    found = gozarr.diff("a.zarr", "b.zarr", atol=0)
    assert len(found) == 1 and "1 value differs" in found[0]
    assert gozarr.diff("a.zarr", "b.zarr", atol=1) == []


def test_progress(capsys):
    seen = []
    gozarr.copy("a.zarr", "b.zarr", progress=lambda *counts: seen.append(counts))
    assert seen[-1] == (VALUES.nbytes, VALUES.nbytes)
    gozarr.copy("a.zarr", "c.zarr")
    assert capsys.readouterr() == ("", "")
    gozarr.copy("a.zarr", "d.zarr", progress=True)
    assert "copying 100%" in capsys.readouterr().err


def test_a_job_runs_in_a_forked_child():
    with warnings.catch_warnings(action="ignore"), multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(gozarr.verify, ["a.zarr"]).get(60) == gozarr.verify("a.zarr")


@pytest.fixture
def guarded():
    """The URL of a.zarr on a server that wants a token."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def send_head(self):
            return super().send_head() if self.headers["X-Token"] == "sesame-1234" else self.send_error(401)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=Path.cwd())) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}/a.zarr"
        server.shutdown()


def test_headers_reach_the_server_and_no_message(guarded):
    assert gozarr.diff(guarded, "a.zarr", headers={"X-Token": "sesame-1234"}) == []
    with pytest.raises(PermissionError) as caught:
        gozarr.verify(guarded + "?signature=abcdefgh", headers={"X-Token": "wrong-1234"})
    assert "abcdefgh" not in str(caught.value) and "wrong-1234" not in str(caught.value)


def test_an_open_node_brings_its_options_to_its_own_server_only(guarded):
    source = gozarr.open(guarded, headers={"X-Token": "sesame-1234"})
    gozarr.copy(source, "b.zarr")
    assert gozarr.diff(source, guarded) == []
    with pytest.raises(ValueError, match="`headers`"):
        gozarr.diff(source, guarded.replace("127.0.0.1", "localhost"))


@pytest.mark.filterwarnings("ignore:the target already ends")
def test_an_open_target_must_be_writable_and_shows_what_was_appended():
    gozarr.copy(gozarr.open("a.zarr"), "b.zarr")
    with pytest.raises(gozarr.ReadOnlyError):
        gozarr.append("a.zarr", gozarr.open("b.zarr"), 0)
    target = gozarr.open("b.zarr", mode="r+")
    gozarr.append([gozarr.open("a.zarr")], target, 0)
    assert_array_equal(target[...], np.concatenate([VALUES, VALUES]))
    with pytest.raises(TypeError, match="gozarr.open"):
        gozarr.copy(zarr.open_array("a.zarr"), "c.zarr")


@pytest.mark.parametrize("values", [[3, 4], [0.5, 1.5, 2.5]])
def test_an_open_target_shows_the_copy(values):
    target = gozarr.create("target.zarr", data=[1, 2], attributes={"units": "K"}, cache=1 << 20)
    assert target[:].tolist() == [1, 2]
    gozarr.copy(gozarr.create("source.zarr", data=values), target, overwrite=True)
    assert (target[:].tolist(), dict(target.attrs)) == (values, {})
