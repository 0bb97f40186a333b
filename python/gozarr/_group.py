"""The Group class."""

from collections.abc import Iterator, Mapping
from typing import Any, Unpack

from . import _create, _dtypes
from ._array import Array, as_shape
from ._create import ArrayKeywords
from ._handle import Handle
from ._node import Node, Report


def node_of(handle: Handle) -> "Array | Group":
    """Return the array or the group at a handle, which is opened if its kind is not known."""
    if handle.is_array is None:
        handle.state()
    return Array(handle) if handle.is_array else Group(handle)


class Group(Node, Mapping[str, "Array | Group"]):
    """A mapping from names to the arrays and groups in it. A name may be a path, such as "surface/t2m"."""

    # A mapping would be compared by listing it, and could not be hashed.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def _child(self, name: str, is_array: bool | None = None) -> Handle:
        if not isinstance(name, str):
            raise TypeError(f"the name of a member is a str, not {type(name).__name__}")
        if name.strip("/") in ("", "."):  # Either would be the group itself.
            raise ValueError(f"{name!r} cannot be the name of a member")
        return Handle(self._handle.site, f"{self._handle.path}/{name.strip('/')}", is_array)

    def __getitem__(self, name: str) -> "Array | Group":
        try:
            return node_of(self._child(name))
        except FileNotFoundError as absent:
            raise KeyError(name) from absent

    def __setitem__(self, name: str, value: Any) -> None:
        self.create_array(name, data=value, overwrite=True)

    def __delitem__(self, name: str) -> None:
        try:
            self._handle.site.call("delete", {"path": self._child(name).path})
        except FileNotFoundError as absent:
            raise KeyError(name) from absent

    def __iter__(self) -> Iterator[str]:
        return (name for name, _ in self.members())

    def __len__(self) -> int:
        return len(self.members())

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"<gozarr.Group {self._handle.label()}>"

    def members(self, max_depth: int | None = 0) -> tuple[tuple[str, "Array | Group"], ...]:
        """Return the members with their paths, and theirs down to `max_depth` more levels; None is all levels.

        Each is opened when it is first used.
        """
        if max_depth is not None and max_depth < 0:
            raise ValueError(f"max_depth must be None or at least 0, not {max_depth}")
        listed = self._handle.call("members", {"deep": max_depth != 0})
        return tuple(
            (path, node_of(self._child(path, is_array)))
            for path, is_array in listed
            if max_depth is None or path.count("/") <= max_depth
        )

    def arrays(self) -> Iterator[tuple[str, Array]]:
        """Yield the arrays directly in the group, with their names."""
        return ((name, node) for name, node in self.members() if isinstance(node, Array))

    def array_keys(self) -> Iterator[str]:
        """Yield the names of `arrays`."""
        return (name for name, _ in self.arrays())

    def groups(self) -> Iterator[tuple[str, "Group"]]:
        """Yield the groups directly in the group, with their names."""
        return ((name, node) for name, node in self.members() if isinstance(node, Group))

    def group_keys(self) -> Iterator[str]:
        """Yield the names of `groups`."""
        return (name for name, _ in self.groups())

    def tree(self, level: int | None = None) -> Report:
        """Return an outline of all that is below the group, or of `level` levels of it."""
        lines = [self.name]
        for path, node in () if level == 0 else self.members(None if level is None else level - 1):
            name = path.rpartition("/")[2]
            line = "  " * (path.count("/") + 1) + (name if name.isprintable() else repr(name))
            lines.append(f"{line} {node.shape} {node.dtype}" if isinstance(node, Array) else line)
        return Report("\n".join(lines))

    def create_array(self, name: str, **keywords: Unpack[ArrayKeywords]) -> Array:
        """Make an array in the group. The keywords are those of `gozarr.create` that describe an array."""
        keywords["zarr_format"] = keywords.get("zarr_format") or self.zarr_format
        return _create.create_array(self._child(name), keywords)

    def create_group(
        self, name: str, *, overwrite: bool = False, attributes: Mapping[str, Any] | None = None
    ) -> "Group":
        """Make a group in the group, and any that are missing between the two."""
        handle = self._child(name)
        _create.create_group(handle, attributes, self.zarr_format, overwrite)
        return Group(handle)

    def require_group(self, name: str, *, overwrite: bool = False) -> "Group":
        """Return the group of a name, and make it if it is absent."""
        found = None if overwrite else self.get(name)
        if found is None:
            try:
                return self.create_group(name, overwrite=overwrite)
            except FileExistsError:
                if (found := self.get(name)) is None:
                    raise
        if not isinstance(found, Group):
            raise TypeError(f"{name!r} is an array, not a group")
        return found

    def require_array(self, name: str, *, exact: bool = False, **keywords: Unpack[ArrayKeywords]) -> Array:
        """Return the array of a name, and make it if it is absent.

        One that is there must have the given shape, and a type that casts safely to the given one.
        With `exact` it must have that very type.
        """
        found = self.get(name)
        if found is None:
            try:
                return self.create_array(name, **keywords)
            except FileExistsError:
                if (found := self.get(name)) is None:
                    raise
        if not isinstance(found, Array):
            raise TypeError(f"{name!r} is a group, not an array")
        shape, dtype = keywords.get("shape"), keywords.get("dtype")
        if shape is not None and as_shape(shape) != found.shape:
            raise TypeError(f"{name!r} has the shape {found.shape}, not {shape}")
        if dtype is not None and not _dtypes.suits(found.dtype, _dtypes.parse(dtype), exact):
            raise TypeError(f"{name!r} has the type {found.dtype}, not {dtype}")
        return found

    def consolidate_metadata(self) -> None:
        """Store all the metadata below the group in one document, which every later change keeps up to date."""
        self._handle.call("consolidate")
