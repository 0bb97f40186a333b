"""Jobs on whole datasets. Each runs the package's own command, and has that command's options as keywords."""

import json
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, Literal, SupportsIndex, TypeAlias, Unpack

from numpy.typing import DTypeLike

from . import _command, _sources
from ._flags import flags
from ._handle import ReadOptions, WriteOptions, check_options
from ._node import Node
from ._progress import Progress
from ._results import Plan, Verification
from ._sources import Path, Source, one_or_more

__all__ = ["append", "copy", "diff", "pyramid", "verify"]

Extents: TypeAlias = Mapping[str, SupportsIndex] | Iterable[SupportsIndex] | SupportsIndex | str
Compressor: TypeAlias = str | Sequence[str | int] | Literal[False]
Selection: TypeAlias = Any
Where: TypeAlias = Mapping[str, Any] | str | Iterable[str]
Names: TypeAlias = str | Iterable[str]


def copy(
    src: Source | Iterable[Source],
    dst: Source,
    *,
    chunks: Extents | None = None,
    shards: Extents | Literal[False] | None = None,
    compressor: Compressor | None = None,
    zarr_format: Literal[2, 3] | None = None,
    keep_codecs: bool = False,
    concat: str | None = None,
    virtual: bool = False,
    select: Selection = None,
    where: Where | None = None,
    vars: Names | None = None,
    drop: Names | None = None,
    decode: bool = False,
    dtype: DTypeLike | None = None,
    keepbits: int | None = None,
    max_memory: int | str | None = None,
    temp: Path | None = None,
    overwrite: bool = False,
    resume: bool = False,
    dry_run: bool = False,
    part: tuple[int, int] | str | None = None,
    stage: Literal["prepare", "spread", "write", "finish"] | None = None,
    slurm: int | None = None,
    slurm_option: str | Iterable[str] | None = None,
    slurm_detach: bool = False,
    verbose: bool = False,
    message: str | None = None,
    progress: Progress = None,
    **options: Unpack[WriteOptions],
) -> Plan | list[str] | None:
    """Copy, convert and rechunk an array or a hierarchy. What no keyword changes stays as it is.

        gozarr.copy("maps.zarr", "series.zarr", chunks={"time": -1, "lat": 16, "lon": 16})
        gozarr.copy("daily/*.nc", "europe.zarr", concat="time", where={"lat": slice(35, 60)})

    `gozarr copy --help` has the details, and its spelling of a value is accepted as text.
    After Ctrl-C, the same call with `resume=True` does the rest. A second Ctrl-C does not wait for a clean stop.

    Args:
        src: A path, a URL or an open array or group, whose options carry over. With `concat`, several, or a pattern.
        dst: The target, which may be a zip, a .npy file or a TIFF. An open one is reloaded.
        chunks, shards: Extents by position or by axis name; -1 is the whole axis. `shards=False` removes shards.
        compressor: Such as "zstd", ("blosc", "lz4", 5), or False for none.
        zarr_format: The version of the Zarr format.
        keep_codecs: Keep the codecs of a NetCDF, HDF5 or TIFF file.
        concat: The axis along which to join the sources.
        virtual: Record in an Icechunk repository where the chunks of files lie, in place of copying them.
            Readers then need `allow`.
        select: Positions, as `np.s_[:24, 5]` or `{"time": slice(24)}`. Lists pick along each axis, as in `oindex`.
        where: For each coordinate, a label or a slice of labels, which includes both its ends.
        vars, drop: The name or the names of the variables to keep, or to leave out.
        decode: Store unpacked values, with NaN for those that are missing.
        dtype: The type for data variables. A value that does not fit is refused.
        keepbits: Round floats to this many bits of mantissa.
        max_memory: The most memory for values and codecs, in bytes or as "256MiB".
        temp: Where values wait between very different layouts; by default inside the target.
        overwrite, resume: Replace the target, or take up a copy that was stopped.
        dry_run: Check all but the values, and change nothing.
        part, stage: Do only share `(k, n)`, counted from 0, or only one stage.
        slurm, slurm_option, slurm_detach: Submit this many parts, with options for sbatch; and do not wait for them.
        verbose: Print a line for each array.
        message: The text that describes the commit, in an Icechunk repository.
        progress: By default a bar shows in a terminal or a notebook. True or False decides that. A function
            is called with the work done and the total, whose count begins again with each phase of the job.
        options: As for `gozarr.open`: sync, single_writer, anonymous, forbidden_is_absent, requester_pays,
            billing_project, virtual_hosted, headers and allow. They apply to all the job's locations.

    Returns:
        Under `dry_run`, a plan with the fields `memory` and `arrays`. Under `slurm_detach`, the jobs' ids.
        Otherwise None.
    """
    keywords = _keywords(locals(), WriteOptions.__optional_keys__, "src", "dst")
    return _replace("copy", one_or_more(src), dst, keywords)


def append(
    src: Source | Iterable[Source],
    dst: Source,
    dim: str | int,
    *,
    create: bool = False,
    overlap: Literal["refuse", "skip", "replace"] = "refuse",
    no_gaps: bool = False,
    round: bool = False,
    virtual: bool = False,
    select: Selection = None,
    where: Where | None = None,
    vars: Names | None = None,
    drop: Names | None = None,
    chunks: Extents | None = None,
    shards: Extents | Literal[False] | None = None,
    compressor: Compressor | None = None,
    zarr_format: Literal[2, 3] | None = None,
    max_memory: int | str | None = None,
    dry_run: bool = False,
    discard_unfinished: bool = False,
    message: str | None = None,
    progress: Progress = None,
    **options: Unpack[WriteOptions],
) -> None:
    """Check a dataset, then append it to another along one axis. If it is stopped, the same call finishes it.

        gozarr.append("inbox/*.nc", "archive.zarr", dim="time", create=True, overlap="skip")

    `gozarr append --help` has the details. The other keywords are those of `copy`.

    Args:
        src: A path, a URL, a pattern or an open array or group, or several, which are joined first.
        dst: The target. An open one is reloaded, and so shows the new steps.
        dim: The name of the axis, or its number if axes have no names.
        create: Make the target if it is absent. Only then do the keywords of layout apply.
        overlap: What to do with the steps that the target already has.
        no_gaps: Refuse a step that breaks the rhythm of the axis.
        round: Accept the target's precision, and warn of the largest error.
        dry_run: Only check, and raise what the append would.
        discard_unfinished: First undo a stopped append of another source.
    """
    keywords = _keywords(locals(), WriteOptions.__optional_keys__, "src", "dst")
    _run("append", [*one_or_more(src), dst], keywords).text()
    if isinstance(dst, Node):
        dst.reload()


def pyramid(
    src: Source,
    dst: Source,
    *,
    axes: str | Iterable[str] | None = None,
    scale: Iterable[float] | str | None = None,
    unit: str | None = None,
    levels: int | None = None,
    method: Literal["mean", "mode", "nearest"] | None = None,
    ome: Literal["0.4", "0.5"] | None = None,
    chunks: Extents | None = None,
    shards: Extents | Literal[False] | None = None,
    compressor: Compressor | None = None,
    zarr_format: Literal[2, 3] | None = None,
    max_memory: int | str | None = None,
    temp: Path | None = None,
    overwrite: bool = False,
    resume: bool = False,
    dry_run: bool = False,
    part: tuple[int, int] | str | None = None,
    stage: Literal["prepare", "spread", "write", "finish"] | None = None,
    slurm: int | None = None,
    slurm_option: str | Iterable[str] | None = None,
    slurm_detach: bool = False,
    message: str | None = None,
    progress: Progress = None,
    **options: Unpack[WriteOptions],
) -> Plan | list[str] | None:
    """Make an OME-Zarr image with all its levels, from an array, a TIFF, or an OME-Zarr image or plate.

        gozarr.pyramid("stack.npy", "stack.zarr", axes="zyx", scale=(2, 0.5, 0.5), unit="micrometer")

    `gozarr pyramid --help` has the details. The other keywords and the result are those of `copy`.

    Args:
        axes: Which of t, c, z, y and x each axis of the source is. The target has them in that order.
        scale, unit: The spacing of each axis of the source, and the unit of z, y and x.
        levels: Their number, the first included; by default until y and x are at most 256.
        method: How a block is reduced; by default the mode for labels and palettes, else the mean.
        ome: The version of OME-Zarr. 0.4 is Zarr v2.
    """
    keywords = _keywords(locals(), WriteOptions.__optional_keys__, "src", "dst")
    return _replace("pyramid", [src], dst, keywords)


def verify(
    location: Source,
    *,
    strict: bool = False,
    stored_only: bool = False,
    progress: Progress = None,
    **options: Unpack[ReadOptions],
) -> Verification:
    """Decode every value of an array or a hierarchy. Damage raises nothing: it makes the result false.

        report = gozarr.verify("weather.zarr")
        if not report.ok:
            print(report.findings)

    `gozarr verify --help` has the details. The other keywords are those of `copy`.

    Args:
        strict: Fail on absent and stray objects and on inconsistencies too.
        stored_only: For a vast, sparse array: make no digest, and only count absent objects.

    Returns:
        A report with the fields `ok`, `digest`, `counts`, `arrays` and `findings`.
    """
    keywords = _keywords(locals(), ReadOptions.__optional_keys__, "location")
    outcome = _run("verify", [location], keywords | {"json": True})
    try:
        # A report is whole only if all was read. The command's failure then just repeats it.
        return Verification._from_json(json.loads(outcome.output.decode(errors="replace")))
    except json.JSONDecodeError as error:
        raise outcome.failure or error from None


def diff(
    a: Source,
    b: Source,
    *,
    atol: float | None = None,
    rtol: float | None = None,
    progress: Progress = None,
    **options: Unpack[ReadOptions],
) -> list[str]:
    """Return a line for each difference in structure, attributes, values or side files, but not in layout or codecs.

        assert gozarr.diff("packed.zarr", "weather.zarr", atol=0.005) == []

    `gozarr diff --help` has the details. The other keywords are those of `copy`.

    Args:
        atol, rtol: Compare decoded values, which may differ by `atol + rtol * abs(b)`, and not stored bits.
    """
    keywords = _keywords(locals(), ReadOptions.__optional_keys__, "a", "b")
    return _run("diff", [a, b], keywords).text(check=False).split("\n")[:-1]


def _keywords(arguments: Mapping[str, Any], known_options: Set[str], *positional: str) -> dict[str, Any]:
    """Return a job's keywords and options as one mapping, given all its arguments."""
    keywords = {name: value for name, value in arguments.items() if name not in positional}
    options: dict[str, Any] = keywords.pop("options")
    check_options(options, known_options)
    return keywords | dict.fromkeys(sorted(known_options)) | options


def _run(name: str, sources: list[Source], keywords: dict[str, Any]) -> _command.Outcome:
    progress = keywords.pop("progress")
    carried = _sources.store_options(sources, keywords)
    if "sync" in keywords:
        carried |= _sources.target_options(sources[-1])
    return _command.run(name, [*flags(carried), *flags(keywords), "--", *map(_sources.location, sources)], progress)


def _replace(name: str, sources: list[Source], target: Source, keywords: dict[str, Any]) -> Plan | list[str] | None:
    """Run a job that makes its target anew, and return its plan or its ids."""
    outcome = _run(name, [*sources, target], keywords)
    text = outcome.text()
    if outcome.plan is not None:
        return Plan._from_json(outcome.plan)
    if keywords["slurm_detach"]:
        return text.split()
    print(text, end="")
    if isinstance(target, Node):
        target._handle.forget()
    return None
