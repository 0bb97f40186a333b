"""Compares the bytes that gozarr stores with those of libzstd and zlib, over every real variable of 100 kB or more."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import netCDF4
import numpy as np
import zarr
from real import nifti
from zarr.codecs import GzipCodec, ZstdCodec

SMALLEST = 100_000
LARGE = 1 << 20
LARGE_SLACK = 1.03
CODECS = {"zstd": ZstdCodec, "gzip": GzipCodec}


def variables() -> Iterator[tuple[str, np.ndarray]]:
    """The numeric NetCDF variables as their files hold them, and the brain scans."""
    root = Path(os.environ["ZARR_REALDATA"])
    for path in sorted(root.rglob("*")):
        if path.name.endswith(".nii.gz"):
            yield path.name, nifti(path.name)
        if path.suffix in (".nc", ".cdf"):
            with netCDF4.Dataset(path) as file:
                file.set_auto_maskandscale(False)
                for name, variable in file.variables.items():
                    if isinstance(variable.datatype, np.dtype) and variable.dtype.kind in "iuf":
                        yield f"{path.name}:{name}", variable[...].astype(variable.dtype.newbyteorder("<"))


@dataclass
class Tally:
    """The bytes of one setting."""

    ours: int = 0
    theirs: int = 0
    large: dict[str, float] = field(default_factory=dict)

    def add(self, name: str, values: np.ndarray, ours: int, theirs: int) -> None:
        self.ours += ours
        self.theirs += theirs
        if values.nbytes > LARGE:
            self.large[name] = ours / theirs


def chunk_bytes(path: Path) -> int:
    return sum(f.stat().st_size for f in (path / "c").rglob("*") if f.is_file())


def measure(driver: Path, folder: Path, values: np.ndarray, setting: str, whole: bool) -> tuple[int, int]:
    """Has both write the values, which are also in the folder. Returns our bytes and theirs."""
    codec, level = setting.split(":")
    ours, theirs = (
        zarr.create_array(
            folder / name,
            shape=values.shape,
            dtype=values.dtype,
            chunks=values.shape if whole else "auto",
            compressors=CODECS[codec](level=int(level)),
            overwrite=True,
        )
        for name in ("ours", "theirs")
    )
    theirs[...] = values
    job = {"op": "write", "target": str(folder / "ours"), "values": str(folder / "values.npy")}
    (folder / "job.json").write_text(json.dumps(job))
    subprocess.run([driver, folder / "job.json"], check=True, stdout=subprocess.DEVNULL)
    if np.asarray(ours[...]).tobytes() != values.tobytes():
        sys.exit(f"{setting}: zarr-python read other values")
    return chunk_bytes(folder / "ours"), chunk_bytes(folder / "theirs")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("driver", type=Path, help="the program that bench/driver builds")
    parser.add_argument("--settings", nargs="+", default=["zstd:1", "zstd:3", "zstd:5", "zstd:9", "gzip:1", "gzip:5"])
    parser.add_argument("--whole", action="store_true", help="store each variable as one chunk, not in zarr-python's")
    args = parser.parse_args()

    tallies = {setting: Tally() for setting in args.settings}
    count = 0
    with tempfile.TemporaryDirectory() as folder:
        for name, values in variables():
            if values.nbytes < SMALLEST or not values.any():
                continue
            count += 1
            np.save(Path(folder, "values.npy"), values)
            for setting, tally in tallies.items():
                tally.add(name, values, *measure(args.driver.resolve(), Path(folder), values, setting, args.whole))

    passed = True
    for setting, tally in tallies.items():
        worst = max(tally.large, key=tally.large.__getitem__)
        print(
            f"{setting}: {tally.ours / tally.theirs:.3f} over {count} variables;"
            f" at worst {tally.large[worst]:.3f} of the {len(tally.large)} above 1 MiB ({worst})"
        )
        passed &= tally.ours <= tally.theirs and tally.large[worst] <= LARGE_SLACK
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
