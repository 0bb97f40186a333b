"""The one way into Go: an operation, plain arguments, a handle and blocks of memory."""

import contextlib
import ctypes
import itertools
import json
import os
import struct
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from . import _exit, _forks, _library
from ._blocks import Block, Parts, PreparedBlock
from ._errors import exception

# How long Python's signal handlers may have to wait.
PATIENCE_MS = 20

# Takes the result of an operation that has succeeded although its call was interrupted.
Late = Callable[[Any], object]


class Engine(ABC):
    """Runs the operations of python/internal/bridge. A handle means something only to the engine that gave it."""

    def __init__(self) -> None:
        # The process that may use the engine, or 0 if none may.
        self.pid = os.getpid()

    def is_usable(self) -> bool:
        """Return whether the engine is this process's own, and has not stopped."""
        return self.pid == os.getpid()

    def stop(self) -> None:  # noqa: B027
        """End any process that the engine has started."""

    def abandon(self) -> None:
        """Let go of what a forked child has inherited, without disturbing the parent."""
        self.pid = 0

    @abstractmethod
    def call(
        self,
        op: str,
        handle: int = 0,
        args: Mapping[str, Any] | None = None,
        blocks: Sequence[Block] = (),
        late: Late | None = None,
    ) -> Any:
        """Run an operation and return its result, or raise its failure. Arguments and results are JSON values.

        The blocks are not touched once this has returned or raised.

        An interrupt may come too late to stop the operation. Before it is raised, the blocks are then filled and
        `late` gets the result. Without `late`, a handle in the result is released.
        """

    def _salvage(self, reply: Mapping[str, Any], late: Late | None, deliver: Callable[[], object]) -> None:
        """Dispose of the reply to a call that has raised."""
        if "error" in reply:
            return
        if late is not None:
            deliver()
            late(reply["result"])
        elif isinstance(reply["result"], dict) and "handle" in reply["result"]:
            self.call("release", reply["result"]["handle"])

    def read_box(self, handle: int, spans: list[int], out: NDArray[Any], fortran: bool) -> None:
        """Read a start, a step and a count for each axis into contiguous memory of the array's fixed-size type."""
        axes = [spans[at : at + 3] for at in range(0, len(spans), 3)]
        self.call("read", handle, {"axes": axes}, [Block(out, out=True)])


def request(op: str, handle: int, args: Mapping[str, Any] | None, blocks: list[dict[str, Any]]) -> bytes:
    """Spell a call as the bridge takes it."""
    return json.dumps({"op": op, "handle": handle, "args": args, "blocks": blocks}).encode()


def result(reply: Mapping[str, Any], prepared: Sequence[PreparedBlock], parts: Parts) -> Any:
    """Return the result of a call once the other parts of its reply are delivered, or raise its failure."""
    if "error" in reply:
        raise exception(reply["kind"], reply["error"])
    for item in prepared:
        if item.deliver:
            item.deliver(parts)
    return reply["result"]


class LocalEngine(Engine):
    """The library in this process."""

    def __init__(self, library: ctypes.CDLL) -> None:
        super().__init__()
        self._library = library
        self._ids = itertools.count(1)
        self._box_formats = [struct.Struct(f"<{4 + 3 * rank}q") for rank in range(65)]
        library.gozarr_end(0)  # Any call waits until Go's runtime has started, and this one does nothing else.

    def call(
        self,
        op: str,
        handle: int = 0,
        args: Mapping[str, Any] | None = None,
        blocks: Sequence[Block] = (),
        late: Late | None = None,
    ) -> Any:
        prepared = [block.prepare(self._library) for block in blocks]
        text = request(op, handle, args, [item.description for item in prepared])
        call = next(self._ids)
        try:
            self._library.gozarr_start(call, text, len(text))
            return self._finish(call, prepared)
        except BaseException:
            with contextlib.suppress(Exception):
                self._library.gozarr_cancel(call)
                reply, parts = self._reply(call)
                self._salvage(reply, late, lambda: result(reply, prepared, parts))
            raise
        finally:
            self._library.gozarr_end(call)  # No Python code may run before this: a second interrupt could skip it.

    def read_box(self, handle: int, spans: list[int], out: NDArray[Any], fortran: bool) -> None:
        words = self._box_formats[len(spans) // 3].pack(handle, out.ctypes.data, out.nbytes, fortran, *spans)
        call, library, finished = next(self._ids), self._library, False
        try:
            finished = library.gozarr_read_box(call, words, len(words))
            if not finished:
                self._finish(call, ())
        finally:
            if not finished:
                library.gozarr_end(call)

    def _finish(self, call: int, prepared: Sequence[PreparedBlock]) -> Any:
        reply, parts = self._reply(call)
        return result(reply, prepared, parts)

    def _reply(self, call: int) -> tuple[dict[str, Any], Parts]:
        """Wait for a call, and return its reply and the other parts of that."""
        while not self._library.gozarr_wait(call, PATIENCE_MS):
            pass
        parts = self._parts(call)
        return json.loads(ctypes.string_at(*next(parts))), parts

    def _parts(self, call: int) -> Parts:
        """Yield the address and the size of each part of a reply."""
        size = ctypes.c_int64()
        for part in itertools.count():
            yield self._library.gozarr_reply(call, part, size) or 0, size.value


# The engine of this process, or None until it is needed.
active: Engine | None = None


def current() -> Engine:
    """Return the engine of this process, and start it if need be."""
    global active
    if active is not None and active.pid == os.getpid():
        return active
    if active is not None and active.pid not in (0, os.getpid()):
        _after_fork()  # A program that embeds Python may fork without telling it.
    with _forks.postponed():
        if active is None or not active.is_usable():
            active = _start()
        return active


def _start() -> Engine:
    library = _library.load()
    if not _library.is_inherited():
        return LocalEngine(library)
    from ._helper import HelperEngine

    _exit.watch_worker()
    return HelperEngine(library)


def _before_fork() -> None:
    """Import what a child will need, since it would wait for ever for an import that another thread had begun."""
    if active is not None:
        from . import _helper  # noqa: F401


def _after_fork() -> None:
    global active
    inherited, active = active, None
    _forks.renew()
    _exit.deferred.clear()
    _library.disown()
    if inherited is not None:
        inherited.abandon()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_after_fork)
