"""Locations and nodes that are open in an engine, and how they open again in another."""

import base64
import gc
import os
import re
import sys
import threading
import weakref
from collections.abc import Mapping, Sequence, Set
from typing import Any, TypedDict
from urllib.parse import quote

import numpy as np

from . import _dtypes, _engine, _exit
from ._blocks import Block
from ._errors import ConflictError

Location = str | os.PathLike[str]

# That of a pickled site, and so of every pickle that holds one: a node, or a lazy dataset of xarray.
_PICKLE_VERSION = 1

_URL = re.compile(r"[^/\\]{2,}?://")
_WEB_URL = re.compile(r"(?i)https?://")
_ZIP = re.compile(r"(?is).*?\.(zip|ozx)(?=[/\\]|$)")

# The site that writes each local zip, by process, thread and path.
_zip_writers: "weakref.WeakValueDictionary[tuple[int, int, str], Site]" = weakref.WeakValueDictionary()


class ReadOptions(TypedDict, total=False):
    """How a location is reached, by `gozarr.open` and by every job. `gozarr.open` describes each."""

    anonymous: bool
    forbidden_is_absent: bool
    requester_pays: bool
    billing_project: str
    virtual_hosted: bool
    headers: Mapping[str, str]
    allow: Location | Sequence[Location]


class WriteOptions(ReadOptions, total=False):
    """How a location is reached and written."""

    sync: bool
    single_writer: bool


class Options(WriteOptions, total=False):
    """How a location is reached, and how its nodes are read and written."""

    cache: int
    workers: int
    write_empty_chunks: bool
    use_consolidated: bool


def check_options(given: Mapping[str, Any], known: Set[str]) -> None:
    """Refuse a keyword that is not known. Those of other libraries' stores are likely, so name ours."""
    if unknown := given.keys() - known:
        raise TypeError(
            f"unexpected keyword argument {min(unknown)!r}; the options for a location are "
            f"{', '.join(sorted(known))}, as help(gozarr.open) describes them"
        )


def _absolute(location: Location) -> str:
    """Return a location that means the same in any working directory. A ".." and a last slash have meaning."""
    text = os.fsdecode(location)
    if not text or _URL.match(text) or os.path.isabs(text):
        return text
    return os.path.join(os.getcwd(), text)


def _encode(text: str) -> str:
    return base64.b64encode(os.fsencode(text)).decode()


def _plain(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options as the operation "locate" takes them."""
    check_options(options, Options.__optional_keys__)
    plain = {name: value for name, value in options.items() if value is not None}
    allowed = plain.get("allow", ())
    plain["allow"] = [_encode(_absolute(p)) for p in ([allowed] if isinstance(allowed, str | os.PathLike) else allowed)]
    plain["headers"] = dict(plain.get("headers", {}))
    for name in plain.keys() & {"cache", "workers"}:
        if isinstance(plain[name], bool) or plain[name] < 0:
            raise ValueError(f"{name} is a count of {'bytes' if name == 'cache' else 'threads'}, not {plain[name]}")
        plain[name] = int(plain[name])
    return plain


class Lease:
    """A handle of one engine, which is released when this is dropped."""

    def __init__(self, engine: _engine.Engine, handle: int, parent: "Lease | None" = None) -> None:
        self.engine, self.id, self.parent = engine, handle, parent
        # True if the handle must be released even while the interpreter is being torn down.
        self.vital = False

    def __del__(self, is_finalizing: Any = sys.is_finalizing) -> None:
        if is_finalizing() and not self.vital:
            return
        name = _exit.deferred.get((self.engine, self.id))
        try:
            self.end("release")
        except Exception as error:
            if name is not None:
                _exit.report_loss(name, error)
            elif self.engine.is_usable():  # A helper that has ended holds nothing.
                raise

    def end(self, op: str) -> None:
        """Run "release" or "discard", unless the handle is another process's."""
        key = self.engine, self.id
        is_owed = op == "release" and key in _exit.deferred and self.engine.pid == 0
        try:
            if is_owed or self.engine.is_usable():
                self.engine.call(op, self.id)
        except Exception:
            _exit.deferred.pop(key, None)
            raise
        _exit.deferred.pop(key, None)  # After an interrupt it is left for the exit.


class Site:
    """A location, which all the nodes that were reached from it share. It is closed when the last is dropped."""

    def __init__(self, location: Location, writable: bool, options: Mapping[str, Any]) -> None:
        self.location, self.writable, self.options = _absolute(location), writable, _plain(options)
        # True if writes are stored only later: in a zip by closing, and in a repository by a commit.
        self.deferred = False
        # In an Icechunk repository, the location of the very snapshot that was opened.
        self.pinned: str | None = None
        self._closed = False
        self._leases: dict[_engine.Engine, Lease] = {}

    def __getstate__(self) -> dict[str, Any]:
        self._check_reopens()
        return self.__dict__ | {"_leases": {}, "_closed": False, "version": _PICKLE_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if (version := state.pop("version")) != _PICKLE_VERSION:
            raise ValueError(f"the pickle has version {version}, so a later gozarr made it; upgrade this one")
        self.__dict__.update(state)

    def _check_reopens(self) -> None:
        if self.deferred and self.pinned:
            raise TypeError(
                "a repository that is open for writing cannot pass to another process, whose writes a commit "
                'would lack; commit, and open it with mode "r", or let each process open and commit on its own'
            )
        if self.deferred:
            raise TypeError(
                "a file that is open for writing cannot pass to another process, since only closing it stores "
                'the writes; close it and open it with mode "r", or write to a folder'
            )

    def _claim_zip(self) -> None:
        """Writers of a local zip take turns, so a thread that is one already would wait for itself."""
        if not self.writable or _URL.match(self.location):
            return
        if not (archive := _ZIP.match(os.path.realpath(self.location))):
            return
        key = os.getpid(), threading.get_ident(), archive[0]

        def is_held() -> bool:
            other = _zip_writers.get(key)
            return other is not None and other.deferred and not other._closed

        if is_held():
            gc.collect()  # The other may be garbage.
        if is_held():
            raise ConflictError(f"{archive[0]} is open for writing already; use that handle, or close it first")
        _zip_writers[key] = self

    def lease(self) -> Lease:
        """Return the location as it is open in this process."""
        engine = _engine.current()
        if self._closed:
            raise ValueError("the location has been closed")
        if engine not in self._leases:
            self._check_reopens()
            self._claim_zip()
            environment = "".join(f"{name}={value}\0" for name, value in os.environ.items())
            location = self.pinned or self.location
            args = {"location": _encode(location), "writable": self.writable, "options": self.options}
            args["environment"] = _encode(environment)
            reply = engine.call("locate", 0, args, late=lambda late: Lease(engine, late["handle"]).end("discard"))
            lease = self._leases.setdefault(engine, Lease(engine, reply["handle"]))
            self.learn(lease, reply["pinned"], reply["deferred"])
        return self._leases[engine]

    def learn(self, lease: Lease, pinned: str, deferred: bool = False) -> None:
        """Note what the location has proved to be. A remote repository may show only with its first node."""
        if pinned:
            self.pinned = os.fsdecode(base64.b64decode(pinned))
        if not self.deferred and (deferred or (pinned and self.writable)):
            self.deferred = True
            # A function of atexit may open it after the others have been stored.
            lease.vital = not threading.main_thread().is_alive()
            _exit.deferred[lease.engine, lease.id] = _without_secrets(self.location)
            _exit.watch_worker()

    def call(self, op: str, args: Mapping[str, Any]) -> Any:
        """Run an operation on the location."""
        lease = self.lease()
        return lease.engine.call(op, lease.id, args)

    def close(self, discard: bool = False) -> None:
        """Close the location. With `discard`, a zip or a repository stays as it was."""
        self._closed = True
        for lease in list(self._leases.values()):
            lease.end("discard" if discard else "release")

    def name_of(self, path: str, pinned: bool = False) -> str:
        """Return the location of the node at a path below this one, if `pinned` in the very snapshot."""
        base, query = (pinned and self.pinned) or self.location, ""
        if not path:
            return base
        if _WEB_URL.match(base) or base.lower().startswith("file://"):
            path = quote(path)
        if _WEB_URL.match(base) or re.match(r"(?i)(az|azure|abfss?|wasbs?)://", base):
            base, mark, query = base.partition("?")
            query = mark + query
        return re.sub(r"/+(zarr\.json|\.zgroup)?$", "", base) + "/" + path + query


def _without_secrets(location: str) -> str:
    if not _URL.match(location):
        return location
    return re.sub(r"(://[^/@:]*):[^/]*@", r"\1@", location.partition("?")[0])


class State:
    """A node in one engine, as it was when it was opened or last changed."""

    def __init__(self, lease: Lease, changing: "threading.RLock", description: Mapping[str, Any]) -> None:
        self.lease, self.engine, self.id = lease, lease.engine, lease.id
        # Changes take turns, so that the state is that of the last.
        self.changing = changing
        self.path: str = description["path"]
        self.format: int = description["format"]
        self.attrs: dict[str, Any] = description["attrs"]
        # The rest of what `describe` in python/internal/bridge/node.go tells. It is empty for a group.
        self.layout: dict[str, Any] = description.get("array", {})
        self.shape: tuple[int, ...] = tuple(self.layout.get("shape") or ())
        self.fortran: bool = self.layout.get("fortran", False)
        self._dtype: np.dtype[Any] | None = None

    # The cached_property of Python 3.11 has one lock for all instances, which a fork could inherit as held.
    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of an array. One that NumPy lacks fails only here."""
        if self._dtype is None:
            self._dtype = _dtypes.from_description(self.layout["type"])
        return self._dtype


class Handle:
    """A node at a path below a site. It opens at its first use in each process, and pickles as that description."""

    def __init__(self, site: Site, path: str, is_array: bool | None = None) -> None:
        self.site, self.path, self.is_array = site, path.strip("/"), is_array
        self._state: State | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_state": None}

    def state(self) -> State:
        """Return the node as it is open in this process."""
        state = self._state
        if state is None or state.engine.pid != os.getpid():
            state = self.attach("open", {})
        return state

    def forget(self) -> None:
        """Open the node anew at its next use, since it has been replaced."""
        self._state = None

    def attach(self, op: str, args: Mapping[str, Any]) -> State:
        """Take the node that an operation opens or creates at this path."""
        parent = self.site.lease()
        description = self.site.call(op, {"path": self.path, **args})
        state = State(Lease(parent.engine, description["handle"], parent), threading.RLock(), description)
        self.site.learn(parent, description["pinned"])
        self._check_kind(state)
        self._state, self.is_array = state, bool(state.layout)
        return state

    def _check_kind(self, state: State) -> None:
        if self.is_array is not None and self.is_array != bool(state.layout):
            found, wanted = ("a group", "an array") if self.is_array else ("an array", "a group")
            raise ValueError(f"{self.label()} is {found}, not {wanted}")

    def label(self) -> str:
        """Return the location without the password or the query of a URL."""
        return _without_secrets(self.site.name_of(self.path))

    def call(self, op: str, args: Mapping[str, Any] | None = None, blocks: Sequence[Block] = ()) -> Any:
        """Run an operation on the node."""
        state = self.state()
        return state.engine.call(op, state.id, args, blocks)

    def change(self, op: str, args: Mapping[str, Any] | None = None, blocks: Sequence[Block] = ()) -> State:
        """Run an operation that returns the node's new description."""
        old = self.state()

        def adopt(description: Mapping[str, Any]) -> State:
            self._state = state = State(old.lease, old.changing, description)
            return state

        with old.changing:
            return adopt(old.engine.call(op, old.id, args, blocks, late=adopt))
