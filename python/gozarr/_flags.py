"""Spells Python values as the command's flags. A value that would read as something else is refused."""

import datetime
import json
import numbers
import operator
import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np


def flags(keywords: Mapping[str, Any]) -> list[str]:
    """Return the flags for some keywords. None leaves a flag out."""
    spelled = []
    for keyword, value in keywords.items():
        if value is None:
            continue
        flag = "--header" if keyword == "headers" else "--" + keyword.replace("_", "-")
        try:
            if keyword == "sync":
                spelled += [] if _switch(value) else ["--no-sync"]
            elif keyword in _SWITCHES:
                spelled += [flag] if _switch(value) else []
            elif keyword in _REPEATED:
                spelled += [f"{flag}={text}" for text in _REPEATED[keyword](value)]
            else:
                spelled.append(f"{flag}={value if isinstance(value, str) else _SINGLE.get(keyword, _plain)(value)}")
        except (TypeError, ValueError) as error:
            raise (TypeError if isinstance(error, TypeError) else ValueError)(f"{keyword}: {error}") from None
    return spelled


def _switch(value: object) -> bool:
    if value not in (True, False):
        raise TypeError(f"give True or False, not {value!r}")
    return bool(value)


def _integer(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        raise TypeError(f"give a whole number, not {value!r}")
    return str(operator.index(value))


def _plain(value: object) -> str:
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"give text or a number, not {type(value).__name__}")
    return str(value)


def _each(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str | bytes) else [value]


def _joined(separator: str, spell: Callable[[Any], str]) -> Callable[[Any], str]:
    return lambda value: separator.join(map(spell, _each(value)))


def _name(name: object, forbidden: str = ",") -> str:
    if not isinstance(name, str):
        raise TypeError(f"an axis is named by text, not by {name!r}")
    if name != name.strip() or any(character in name for character in forbidden):
        raise ValueError(f"a name cannot hold any of {forbidden!r}, or begin or end with a space: {name!r}")
    return name


def _extents(value: Any) -> str:
    if isinstance(value, Mapping):
        return ",".join(f"{_name(name)}={_integer(extent)}" for name, extent in value.items())
    return ",".join(map(_integer, _each(value)))


def _or_none(spell: Callable[[Any], str]) -> Callable[[Any], str]:
    return lambda value: "none" if value is False else spell(value)


def _index(index: Any) -> str:
    if index is Ellipsis:
        return "..."
    if isinstance(index, slice):
        return ":".join("" if end is None else _integer(end) for end in (index.start, index.stop, index.step))
    if np.ndim(index) > 0:
        return "[" + ",".join(map(_integer, index)) + "]"
    return _integer(index)


def _selection(value: Any) -> str:
    if isinstance(value, Mapping):
        items = [f"{_name(name)}={_index(index)}" for name, index in value.items()]
    else:
        items = [_index(index) for index in (value if isinstance(value, tuple) else [value])]
    return "(" + ",".join(items) + ")"


def _label(label: Any) -> str:
    if isinstance(label, datetime.datetime) and label.tzinfo is not None:
        label = label.astimezone(datetime.UTC).replace(tzinfo=None)
    if hasattr(label, "isoformat"):  # also the dates of pandas and cftime
        return str(label.isoformat())
    if isinstance(label, np.timedelta64):
        raise TypeError("give a duration as a number in the coordinate's units")
    text = str(label) if isinstance(label, np.datetime64) else _plain(label)
    if not text or text != text.strip() or ".." in text or re.search(r",.*=", text, re.DOTALL):
        raise ValueError(f"{text!r} cannot be one label; give a range as a slice, or pick its position with select")
    return text


def _condition(name: object, value: Any) -> str:
    if not isinstance(value, slice):
        # Only numbers and dates are taken as a range in the command's spelling, since a label may hold two dots.
        is_range = isinstance(value, str) and re.fullmatch(r"(-?\d[\d:.TZe+-]*)?\.\.(-?\d[\d:.TZe+-]*)?", value)
        return f"{_name(name, ',=')}={value if is_range else _label(value)}"
    if value.step is not None:
        raise ValueError("a range of labels has no step")
    first, last = ("" if end is None else _label(end) for end in (value.start, value.stop))
    if first.endswith("."):
        raise ValueError(f"a range cannot begin at {first!r}, which ends with a dot")
    return f"{_name(name, ',=')}={first}..{last}"


def _where(value: Any) -> list[str]:
    if isinstance(value, Mapping):
        return [_condition(name, labels) for name, labels in value.items() if not _is_all(labels)]
    return _texts(value)


def _is_all(labels: object) -> bool:
    return isinstance(labels, slice) and labels == slice(None)


def _texts(value: Any) -> list[str]:
    return [_plain(item) for item in _each(value)]


def _names(value: Any) -> list[str]:
    return [json.dumps(name) for name in _texts(value)]


def _some_names(value: Any) -> list[str]:
    if not (names := _names(value)):
        raise ValueError("give at least one name, or None for all")
    return names


def _headers(value: Any) -> list[str]:
    if not isinstance(value, Mapping):
        raise TypeError(f"give a mapping from names to values, not {type(value).__name__}")
    if any(name.startswith("@") or ":" in name for name in value):
        raise ValueError("a header's name cannot hold ':' or begin with '@'")
    return [f"{name}: {_plain(content)}" for name, content in value.items()]


def _dtype(value: Any) -> str:
    dtype: np.dtype[Any] = np.dtype(value)
    return dtype.name if dtype.kind in "biufcmM" else dtype.str


_SWITCHES = frozenset(
    """anonymous create decode discard_unfinished dry_run forbidden_is_absent json keep_codecs no_gaps overwrite
    requester_pays resume round single_writer slurm_detach stored_only strict verbose virtual virtual_hosted""".split()
)

_REPEATED: dict[str, Callable[[Any], list[str]]] = {
    "allow": _texts,
    "drop": _names,
    "headers": _headers,
    "slurm_option": _texts,
    "vars": _some_names,
    "where": _where,
}

# Text is passed on as it is, so each of these takes the command's own spelling too.
_SINGLE: dict[str, Callable[[Any], str]] = {
    "axes": _joined(",", _name),
    "chunks": _extents,
    "compressor": _or_none(_joined(":", _plain)),
    "dtype": _dtype,
    "part": _joined("/", _integer),
    "scale": _joined(",", _plain),
    "select": _selection,
    "shards": _or_none(_extents),
}
