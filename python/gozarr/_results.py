"""What the jobs return."""

from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True)
class ArrayPlan:
    """How one array would be written. Sizes are those of decoded values, in bytes.

    `method` is "virtual", "raw", "direct", "spread" (through a temporary store) or "halve". `block` is the
    largest shape that one of the `tasks` writes. `chunks` is None if they are rectilinear.
    """

    path: str
    shape: tuple[int, ...]
    chunks: tuple[int, ...] | None
    shards: tuple[int, ...] | None
    method: str
    block: tuple[int, ...]
    tasks: int
    nbytes: int
    moved_bytes: int
    temp_bytes: int


@dataclass(frozen=True)
class Plan:
    """How a job would be done, within `memory` bytes."""

    memory: int
    arrays: tuple[ArrayPlan, ...]

    @classmethod
    def _from_json(cls, plan: dict[str, Any]) -> Self:
        def array(fields: dict[str, Any]) -> ArrayPlan:
            shapes: dict[str, Any] = {key: tuple(fields[key] or ()) for key in ("shape", "block", "chunks", "shards")}
            shapes["shards"] = shapes["shards"] or None
            if shapes["shape"] and not shapes["chunks"]:
                shapes["chunks"] = None
            return ArrayPlan(**fields | shapes)

        return cls(plan["memory"], tuple(map(array, plan["arrays"])))


@dataclass(frozen=True)
class Finding:
    """An object that is "damaged", "unreadable", "absent" or "stray", or an array that is "inconsistent"."""

    problem: str
    key: str
    error: str | None = None


@dataclass(frozen=True)
class ArrayDigest:
    """The number of an array's stored objects, and the SHA-256 of its values, if they were all read."""

    path: str
    objects: int
    digest: str | None


@dataclass(frozen=True)
class Verification:
    """What `verify` has found. It is true only if the data passed, as `ok` is.

    `digest` depends on the values, and not on format, chunks or codecs. `counts` has the number of each problem.
    """

    ok: bool
    digest: str | None
    counts: dict[str, int]
    arrays: tuple[ArrayDigest, ...]
    findings: tuple[Finding, ...]

    def __bool__(self) -> bool:
        return self.ok

    @classmethod
    def _from_json(cls, report: dict[str, Any]) -> Self:
        arrays = tuple(ArrayDigest(**fields) for fields in report["arrays"])
        findings = tuple(Finding(**fields) for fields in report["findings"])
        return cls(report["ok"], report["digest"], report["counts"], arrays, findings)
