"""What arrays and groups share: their place, their attributes and closing."""

import copy
import json
from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any, Self

import numpy as np

from ._errors import UncommittedError
from ._handle import Handle


def to_json(value: object) -> str:
    """Return JSON text. NumPy's numbers and arrays count as Python's numbers and lists."""

    def plain(item: object) -> object:
        if isinstance(item, np.generic | np.ndarray) and item.dtype.kind in "biufUT":
            return item.astype(float).tolist() if item.dtype.kind == "f" else item.tolist()
        if isinstance(item, Mapping):
            return dict(item)
        raise TypeError(f"an object of type {type(item).__name__} cannot be stored as JSON")

    return json.dumps(value, default=plain)


class Attributes(MutableMapping[str, Any]):
    """The attributes of a node. A change is stored at once, and keeps the keys that other writers have set.

    Keys come in sorted order, at every depth, and are stored so.
    """

    def __init__(self, handle: Handle) -> None:
        self._handle = handle

    def __getitem__(self, key: str) -> Any:
        return copy.deepcopy(self._handle.state().attrs[key])

    def __iter__(self) -> Iterator[str]:
        return iter(self._handle.state().attrs)

    def __len__(self) -> int:
        return len(self._handle.state().attrs)

    def __setitem__(self, key: str, value: Any) -> None:
        self.update({key: value})

    def __delitem__(self, key: str) -> None:
        if key not in self:
            raise KeyError(key)
        self._handle.change("update_attrs", {"remove": [key]})

    def __repr__(self) -> str:
        return repr(self.asdict())

    def update(self, other: Any = (), /, **more: Any) -> None:
        """Set several attributes in one write."""
        self._handle.change("update_attrs", {"set": to_json(dict(other, **more))})

    def put(self, attributes: Mapping[str, Any]) -> None:
        """Replace all the attributes."""
        self._handle.change("update_attrs", {"clear": True, "set": to_json(attributes)})

    def clear(self) -> None:
        """Remove all the attributes."""
        self.put({})

    def asdict(self) -> dict[str, Any]:
        """Return a copy of the attributes."""
        return copy.deepcopy(self._handle.state().attrs)


class Metadata(dict[str, Any]):
    """A node's metadata as JSON has it. As in zarr-python, its fields are attributes too: `metadata.zarr_format`."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"the metadata has no field {name!r}") from None

    def to_dict(self) -> dict[str, Any]:
        """Return a plain copy."""
        return copy.deepcopy(dict(self))


class Report(str):
    """Text that a prompt or a notebook shows as it is."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)


class Node:
    """An array or a group. It shows its metadata as it was when it was opened, or last changed through it.

    A node may be used from several threads. It pickles as its location and options, headers included.
    In an Icechunk repository a read-only node keeps to the snapshot that it was opened at, also when it is
    reloaded, pickled or given to a job. A writable one stays in its process.
    """

    def __init__(self, handle: Handle) -> None:
        self._handle = handle

    @property
    def location(self) -> str:
        """The path or URL of the node, as `gozarr.open` and the command take it."""
        return self._handle.site.name_of(self._handle.path)

    @property
    def path(self) -> str:
        """The path from the root of the hierarchy, which is "" for the root itself."""
        return self._handle.state().path

    @property
    def name(self) -> str:
        """The path with a slash before it."""
        return "/" + self.path

    @property
    def read_only(self) -> bool:
        """Whether the node was opened with mode "r"."""
        return not self._handle.site.writable

    @property
    def zarr_format(self) -> int:
        """2 or 3."""
        return self._handle.state().format

    @property
    def attrs(self) -> Attributes:
        """The attributes."""
        return Attributes(self._handle)

    @property
    def metadata(self) -> Metadata:
        """The fields of "zarr.json", ".zarray" or ".zgroup", with the attributes. Changing it stores nothing."""
        documents = self._handle.call("documents")
        fields: Any = documents.get("zarr.json") or documents.get(".zarray") or documents.get(".zgroup") or {}
        metadata = Metadata(fields, attributes=self.attrs.asdict())
        if "shape" in fields:
            metadata.setdefault("dimension_names", self._handle.state().layout["dims"] or None)
            for name in ("shape", "chunks", "dimension_names"):
                if metadata.get(name) is not None:
                    metadata[name] = tuple(metadata[name])
        return metadata

    @property
    def info(self) -> Report:
        """A summary for people to read. It takes no request."""
        facts = self._facts()
        width = max(map(len, facts))
        return Report("\n".join(f"{name:{width}} : {value}" for name, value in facts.items()))

    def _facts(self) -> dict[str, object]:
        return {
            "Type": type(self).__name__,
            "Location": self._handle.label(),
            "Zarr format": self.zarr_format,
            "Read-only": self.read_only,
        }

    def reload(self) -> None:
        """Read the metadata again, to show what others have changed, and drop the cached chunks."""
        self._handle.change("reload")

    def commit(self, message: str) -> str:
        """Make the writes to an Icechunk repository one snapshot on its branch, and return the snapshot's id.

        That covers all the nodes that were reached from the same `open`, and writing can go on afterwards.
        If nothing has changed, no snapshot is made, and the id is that of the one that the nodes show.

        Raises:
            ConflictError: The branch has new commits that changed the same things. Nothing is committed.
                Before trying again from a new `open`, call `close(discard=True)`.
        """
        if not isinstance(message, str):
            raise TypeError(f"the message is text, not {type(message).__name__}")
        return str(self._handle.site.call("commit", {"message": message}))

    def close(self, *, discard: bool = False) -> None:
        """Close the location, for this node and all the others that were reached from the same `open`.

        Only this stores what was written to a zip. It also happens when the last of those nodes is
        dropped, and when the program exits, but a failure is then printed, and makes the exit status 1.

        Closing never commits to a repository. It drops the writes since the last `commit`, and raises
        UncommittedError if there were any. With `discard`, those and the writes to a zip are dropped quietly.
        """
        self._handle.site.close(discard)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, passing: BaseException | None, _traceback: object) -> None:
        try:
            self.close()
        except UncommittedError as lost:
            if passing is None:
                raise
            passing.add_note(str(lost))
