"""Ctrl-C that is noticed only once the operation has succeeded, in both engines."""

import gc
import os

import numpy as np
import pytest

import gozarr
from gozarr import _engine, _helper, _library, _staging


@pytest.fixture(params=["local", "helper"])
def interrupted(request, monkeypatch):
    """Runs a function whose first call of the engine is interrupted when its reply is there."""
    if request.param == "local":
        owner, name = _library.load(), "gozarr_wait"
        _engine.current()
    else:
        if not hasattr(os, "fork"):
            pytest.skip("needs fork")
        owner, name = _helper._Channel, "_receive"
        monkeypatch.setattr(_engine, "active", _helper.HelperEngine(_library.load()))
        request.addfinalizer(_engine.active.stop)
    wait = getattr(owner, name)

    def wait_and_interrupt(*arguments):
        outcome = wait(*arguments)
        if request.param == "helper" or outcome:  # The helper's reply is then partly read.
            setattr(owner, name, wait)
            raise KeyboardInterrupt
        return outcome

    def run(function, *arguments, **keywords):
        gc.collect()  # A finalizer would take the interrupt.
        monkeypatch.setattr(owner, name, wait_and_interrupt)
        with pytest.raises(KeyboardInterrupt):
            function(*arguments, **keywords)

    return run


@pytest.mark.parametrize("dtype", ["f8", "T"])
@pytest.mark.parametrize("in_place", [False, True])
def test_a_peer_and_a_message_wait_for_the_next_call(in_place, dtype, interrupted):
    values = np.arange(6).reshape(3, 2).astype(dtype)
    with gozarr.transfer.listen("s.sock") as listener, gozarr.transfer.dial("s.sock") as near:
        interrupted(listener.accept)
        with listener.accept(timeout=5) as far:
            for row in values:
                near.send(row, 7)
            out = np.empty(2, dtype)
            interrupted(far.receive, 7, out=out if in_place else None)
            out[:] = values[2]
            for wrong in np.empty(3, dtype), np.empty((2, 2), dtype), np.empty(2, "i8"):
                with pytest.raises((ValueError, TypeError)):
                    far.receive(7, out=wrong)
            assert far.receive(7, timeout=5).tolist() == values[0].tolist()
            interrupted(far.receive, 7, out=out if in_place else None)
            assert far.receive(7, out=np.empty(2, dtype), timeout=5).tolist() == values[1].tolist()
            assert far.receive(7, timeout=5).tolist() == values[2].tolist()


def test_no_handle_is_left_behind(interrupted):
    group = gozarr.create_group("g.zarr")
    gc.collect()
    before = _engine.current().call("count_handles")
    interrupted(group.create_group, "a")
    interrupted(gozarr.shm.create, 8, "u1")
    interrupted(gozarr.transfer.listen, "s.sock")
    interrupted(gozarr.create_group, "g.zip")
    assert _engine.current().call("count_handles") == before
    assert os.listdir() == ["g.zarr"]


def test_a_handle_shows_the_change_that_was_made(interrupted):
    array = gozarr.create("a.zarr", data=np.arange(2))
    interrupted(array.append, [2])
    assert array[:].tolist() == [0, 1, 2]
    gozarr.create("a.zarr", data=np.ones(3), overwrite=True)
    interrupted(array.reload)
    assert array[:].tolist() == [1, 1, 1]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_message_outlasts_an_interrupt_while_it_is_copied_from_the_helper(monkeypatch, request):
    monkeypatch.setattr(_engine, "active", _helper.HelperEngine(_library.load()))
    request.addfinalizer(_engine.active.stop)
    monkeypatch.setattr(_staging, "_KEPT_BYTES", 4096)
    monkeypatch.setattr(_staging, "_PIECE_BYTES", 4096)
    values, shrink = np.arange(1, 2049), _staging.Stage._shrink

    def shrink_and_interrupt(stage, size):
        shrink(stage, size)
        if size:
            monkeypatch.setattr(_staging.Stage, "_shrink", shrink)
            raise KeyboardInterrupt

    with gozarr.transfer.listen("s.sock") as listener, gozarr.transfer.dial("s.sock") as near, listener.accept() as far:
        near.send(values)
        monkeypatch.setattr(_staging.Stage, "_shrink", shrink_and_interrupt)
        with pytest.raises(KeyboardInterrupt):
            far.receive(out=np.empty_like(values))
        assert far.receive(timeout=5).tolist() == values.tolist()
