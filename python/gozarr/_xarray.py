"""The engine "gozarr" of xarray. xarray imports this whichever engine is used, so the rest is imported on demand."""

import functools
import importlib.util
import itertools
import os
import sys
from collections.abc import Iterable
from types import FrameType
from typing import Any

import xarray as xr

_DECODERS = ("mask_and_scale", "decode_times", "concat_characters", "decode_coords", "use_cftime", "decode_timedelta")


class BackendEntrypoint(xr.backends.BackendEntrypoint):
    """Opens any location of `gozarr.open`, or a node that it has returned, as a lazy dataset or tree.

    Zarr reads as with the engine "zarr", and NetCDF and HDF5 as with "netcdf4". Axes without names get
    "phony_dim_0" and so on. An array on its own becomes a dataset of one variable, named "data" if it has no name.
    Images of different sizes in one TIFF get axes of their own, such as "y_512".
    What a file has and the dataset lacks is told in a warning. The `encoding` of a variable of Zarr v2 lacks its
    codecs, so that `to_zarr` can write v3.

    Besides xarray's decoding keywords and the options of `gozarr.open`, it takes:
        group: The path of a group below the location.
        consolidated: The engine "zarr"'s name for `use_consolidated`.
    """

    description = "Read Zarr, NetCDF, HDF5, TIFF, kerchunk references and Icechunk in parallel"
    open_dataset_parameters = ("filename_or_obj", "drop_variables", *_DECODERS)
    supports_groups = True

    def guess_can_open(self, filename_or_obj: Any) -> bool:
        """Claim only gozarr's own nodes, so that installing the package changes the engine of no file."""
        nodes = sys.modules.get(f"{__package__}._node")
        return nodes is not None and isinstance(filename_or_obj, nodes.Node)

    def open_dataset(
        self, filename_or_obj: Any, *, drop_variables: str | Iterable[str] | None = None, **keywords: Any
    ) -> xr.Dataset:
        """Open one group."""
        datasets, _ = self._open("open_dataset", filename_or_obj, drop_variables, keywords)
        return datasets[""]

    def open_groups_as_dict(
        self, filename_or_obj: Any, *, drop_variables: str | Iterable[str] | None = None, **keywords: Any
    ) -> dict[str, xr.Dataset]:
        """Open a group and all below it. As with xarray's engines, the paths are relative if `group` is given."""
        datasets, hashed = self._open("open_groups", filename_or_obj, drop_variables, keywords)
        named = {(path or ".") if keywords.get("group") else f"/{path}": ds for path, ds in datasets.items()}
        return _Groups(named, hashed)

    def open_datatree(
        self, filename_or_obj: Any, *, drop_variables: str | Iterable[str] | None = None, **keywords: Any
    ) -> xr.DataTree:
        """Open a group and all below it as a tree."""
        datasets, _ = self._open("open_datatree", filename_or_obj, drop_variables, keywords)
        tree = xr.DataTree.from_dict({f"/{path}": ds for path, ds in datasets.items()})
        tree.set_close(datasets[""].close)  # They share one location.
        return tree

    def _open(
        self, function: str, target: Any, drop_variables: str | Iterable[str] | None, keywords: dict[str, Any]
    ) -> tuple[dict[str, xr.Dataset], dict[str, Any]]:
        """Return what `_read` does for one of xarray's functions, and the keywords that name its dask arrays.

        xarray hashes only its arguments and a local path's mtime, and has no hook for an engine. Two snapshots of
        "repo@main" would get one name, and dask would give the values of either for both. So we add a keyword.
        """
        datasets, token, is_snapshot = self._read(target, function != "open_dataset", drop_variables, keywords)
        caller = sys._getframe(2)
        if not caller.f_globals.get("__name__", "").startswith("xarray."):
            return datasets, {}
        may_clash = is_snapshot or (function == "open_groups" and len(datasets) > 1)
        if may_clash and caller.f_locals.get("chunks", "unknown") is not None:
            self._check_names(function)
        hashed = _hashed_keywords(caller)
        hashed["gozarr_token"] = token
        return datasets, hashed

    def _check_names(self, function: str) -> None:
        if importlib.util.find_spec("dask") and not _names_differ(function):
            raise NotImplementedError(
                f"xarray {xr.__version__} would give the dask arrays of different snapshots or groups the same "
                "names, and so mix up their values; open without `chunks`, and then call .chunk()"
            )

    def _read(
        self, target: Any, deep: bool, drop_variables: str | Iterable[str] | None, keywords: dict[str, Any]
    ) -> tuple[dict[str, xr.Dataset], str, bool]:
        """Return each group's dataset by its path below the first, their token, and whether they are a snapshot."""
        from ._xarray_arrays import Source
        from ._xarray_groups import GroupStore, surveyed_groups

        options = dict(keywords)
        decoders = {name: options.pop(name) for name in _DECODERS if name in options}
        group = options.pop("group", None) or ""
        if not isinstance(group, str):
            raise ValueError(f"group must be a string or None, not {group!r}")
        if (consolidated := options.pop("consolidated", None)) is not None:
            options.setdefault("use_consolidated", consolidated)
        if isinstance(target, str | os.PathLike):
            target = os.path.expanduser(target)
        dropped = {drop_variables} if isinstance(drop_variables, str) else set(drop_variables or ())

        source = Source(target, group, options, deep)
        decode = xr.backends.StoreBackendEntrypoint().open_dataset
        datasets = {
            path: decode(GroupStore(source, node, arrays, dropped), drop_variables=dropped, **decoders)
            for path, node, arrays in surveyed_groups(source, dropped)
        }
        return datasets, source.token, source.is_snapshot


def _hashed_keywords(caller: FrameType) -> dict[str, Any]:
    """Return the keywords that xarray's function has passed on. `_names_differ` tests that it hashes them."""
    keywords = caller.f_locals.get("kwargs")
    return keywords if isinstance(keywords, dict) else {}


class _Trial(BackendEntrypoint):
    """Gives two like groups, with new values each time."""

    _counts = itertools.count()

    def _check_names(self, function: str) -> None:
        pass

    def _read(self, *_: Any) -> tuple[dict[str, xr.Dataset], str, bool]:
        import numpy as np
        from xarray.core.indexing import LazilyIndexedArray

        lazy = {path: LazilyIndexedArray(np.array([next(self._counts)])) for path in ("", "a")}
        return {path: xr.Dataset({"v": ("x", values)}) for path, values in lazy.items()}, str(next(self._counts)), True


@functools.cache
def _names_differ(function: str) -> bool:
    """Try whether a function of this xarray keeps apart the dask arrays of two calls with equal arguments."""
    names = []
    for _ in range(2):
        opened = getattr(xr, function)("trial://", engine=_Trial, chunks={}, chunked_array_type="dask")
        groups = opened.values() if function == "open_groups" else getattr(opened, "subtree", [opened])
        names += [group["v"].data.name for group in groups]
    return len(set(names)) == len(names)


class _Groups(dict[str, xr.Dataset]):
    """Datasets by path. `open_groups` hashes the same keywords for each, so its turn adds its path to them."""

    def __init__(self, datasets: dict[str, xr.Dataset], hashed: dict[str, Any]) -> None:
        super().__init__(datasets)
        self.hashed = hashed

    def items(self) -> Any:
        for path, dataset in super().items():
            self.hashed["gozarr_group"] = path
            yield path, dataset
