"""The engine of a forked child, in which the threads of Go's runtime are gone.

It passes each call to a process of its own. python/internal/bridge/serve.go describes the exchange.
"""

import array
import contextlib
import ctypes
import itertools
import json
import socket
import struct
import subprocess
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _engine, _forks, _installed
from ._blocks import Block, Parts, PreparedBlock
from ._staging import Stage

_REQUEST = struct.Struct("<2q")
_COUNT = struct.Struct("<q")
# A program may have made SIGPIPE fatal.
_NO_SIGNAL = getattr(socket, "MSG_NOSIGNAL", 0)
# How many seconds the helper has to clean up once it is told to end.
_GRACE = 5.0

_T = TypeVar("_T")


class _Process(subprocess.Popen[bytes]):
    def __del__(self) -> None:
        """Give no warning of a helper that still runs: it ends when its parent does."""


class _Channel:
    """A connection to the helper and shared memory, which carry one call at a time."""

    def __init__(self, connection: socket.socket, is_running: Callable[[], bool]) -> None:
        self.connection, self.stage, self._is_running = connection, Stage(), is_running
        # The pieces of the reply so far, each with the sizes of the reads that have filled it.
        self.received: list[tuple[NDArray[np.uint8], list[int]]] = []
        connection.settimeout(_engine.PATIENCE_MS / 1000)

    def exchange(self, request: bytes) -> list[NDArray[np.uint8]]:
        """Send a request, and return the parts of the reply."""
        rest = memoryview(_REQUEST.pack(len(request), self.stage.size) + request)
        while rest:
            rest = rest[self._patiently(self.connection.send, rest, _NO_SIGNAL) :]
        return self._receive_reply()

    def _receive_reply(self) -> list[NDArray[np.uint8]]:
        """Return the parts of the reply. After an interrupt, another call does the rest."""
        places = itertools.count()

        def receive_count() -> int:
            return int(_COUNT.unpack(self._receive(next(places), _COUNT.size).data)[0])

        parts = []
        for _ in range(receive_count()):
            size = receive_count()
            parts.append(self._receive(next(places), size))
        return parts

    def _receive(self, place: int, size: int) -> NDArray[np.uint8]:
        if place == len(self.received):
            self.received.append((np.empty(size, np.uint8), []))
        piece, counts = self.received[place]
        while rest := piece.data[sum(counts) :]:
            try:
                # No Python code, and so no signal handler, runs between the read and the record of its size.
                counts.extend(map(self.connection.recv_into, [rest]))
            except TimeoutError as error:
                self._check_timeout(error)
                continue
            if counts[-1] == 0:
                raise ConnectionResetError
        return piece

    def _patiently(self, transfer: Callable[..., _T], *arguments: object) -> _T:
        while True:
            try:
                return transfer(*arguments)
            except TimeoutError as error:
                self._check_timeout(error)

    def _check_timeout(self, error: TimeoutError) -> None:
        """Raise unless a wait may go on. Waits are short so that signal handlers run, whichever thread is signalled."""
        if error.__traceback__ and error.__traceback__.tb_next:  # A signal handler raised it.
            raise error
        if not self._is_running():
            raise ConnectionResetError from None

    def cancel(self) -> list[NDArray[np.uint8]]:
        """End the call in flight, and wait until it has stopped. Return the parts of its reply, if it has one."""
        parts = []
        with contextlib.suppress(OSError):
            self.connection.shutdown(socket.SHUT_WR)
            parts = self._receive_reply()
            discarded = bytearray(1 << 16)
            while self._patiently(self.connection.recv_into, discarded):
                pass
        return parts

    def close(self) -> None:
        self.connection.close()
        self.stage.file.close()


def _located(parts: Sequence[NDArray[np.uint8]]) -> Parts:
    return ((part.ctypes.data, part.size) for part in parts)


class HelperEngine(_engine.Engine):
    """The operations in the gozarr command, which needs nothing of this interpreter, its path or its program."""

    def __init__(self, library: ctypes.CDLL) -> None:
        super().__init__()
        self._library = library  # for its functions in C
        self._channels: set[_Channel] = set()
        self._idle: list[_Channel] = []
        self._control, theirs = socket.socketpair()
        self._control.settimeout(None)
        with theirs:
            # In a session of its own, it misses the Ctrl-C that is meant for this process.
            self._process = _Process(
                [_installed.command(), "--python-helper", str(self.pid)],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                start_new_session=True,
            )

    def call(
        self,
        op: str,
        handle: int = 0,
        args: Mapping[str, Any] | None = None,
        blocks: Sequence[Block] = (),
        late: _engine.Late | None = None,
    ) -> Any:
        prepared = [block.prepare(self._library) for block in blocks]
        channel = self._take_channel()
        try:
            descriptions = channel.stage.put(blocks, prepared, fills_all=op == "read")
            parts = channel.exchange(_engine.request(op, handle, args, descriptions))
            reply = json.loads(parts[0].tobytes())
            if "error" not in reply:
                channel.stage.take()
                _engine.result(reply, prepared, _located(parts[1:]))
            channel.stage.clear()
        except BaseException as error:
            self._drop(channel, error, prepared, late)
            raise
        channel.received.clear()
        self._idle.append(channel)
        return _engine.result(reply, (), iter(()))

    def _take_channel(self) -> _Channel:
        """Take no lock for an idle channel: a finalizer or a signal handler may call in the midst of a call."""
        if not self.is_usable():
            raise self._ended()
        with contextlib.suppress(IndexError):
            return self._idle.pop()
        with _forks.postponed():
            ours, theirs = socket.socketpair()
            with theirs:
                channel = _Channel(ours, self._is_running)
                self._channels.add(channel)
                files = array.array("i", [theirs.fileno(), channel.stage.file.fileno()])
                with contextlib.suppress(ConnectionError):  # The exchange finds that the helper is gone.
                    self._control.sendmsg([b"\0"], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, files)], _NO_SIGNAL)
        return channel

    def _is_running(self) -> bool:
        return self._process.poll() is None

    def _drop(
        self, channel: _Channel, cause: BaseException, prepared: Sequence[PreparedBlock], late: _engine.Late | None
    ) -> None:
        """Give up a channel whose call went wrong, and the helper too if that is why."""
        try:
            if self.is_usable() and (parts := channel.cancel()):
                reply = json.loads(parts[0].tobytes())

                def deliver() -> None:
                    channel.stage.take()
                    _engine.result(reply, prepared, _located(parts[1:]))

                with contextlib.suppress(Exception):
                    self._salvage(reply, late, deliver)
        finally:
            self._channels.discard(channel)
            channel.close()
        if isinstance(cause, ConnectionError):
            self.stop()
            raise self._ended() from None

    def _ended(self) -> RuntimeError:
        status = self._process.returncode or 0
        how = f"signal {-status}" if status < 0 else f"status {status}"
        return RuntimeError(
            f"gozarr's helper for this forked process has ended, with {how}; a write may be partly done"
        )

    def stop(self) -> None:
        """End the helper and wait for it. Handles open again in another."""
        if not self.is_usable():
            return
        self.pid = 0
        with contextlib.suppress(OSError):
            self._control.shutdown(socket.SHUT_RDWR)
        try:
            self._process.wait(_GRACE)
        except subprocess.TimeoutExpired:
            self._process.kill()
        with _forks.postponed():
            self._control.close()
        with contextlib.suppress(IndexError):
            while True:
                channel = self._idle.pop()
                self._channels.discard(channel)
                channel.close()

    def abandon(self) -> None:
        super().abandon()
        self._control.close()
        self._idle.clear()
        while self._channels:
            self._channels.pop().close()
