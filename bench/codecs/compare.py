"""Prints a table of each codec's speed, ours beside Python's, on the same chunks. bench/codecs/run starts it."""

from __future__ import annotations

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import imagecodecs.numcodecs
import numcodecs
import numpy as np
from real import netcdf, nifti

ROUNDS = 7


@dataclass
class Case:
    data: str
    codec: str
    settings: dict[str, Any] = field(default_factory=dict)
    # What the table says of the settings.
    mode: str = ""


def tiles(values: np.ndarray) -> list[np.ndarray]:
    """Sixteen tiles of 512 by 512."""
    corners = [(y, x) for y in range(0, 2048, 512) for x in range(0, 4096, 1024)]
    return [np.ascontiguousarray(values[y : y + 512, x : x + 512]) for y, x in corners]


def load() -> dict[str, list[np.ndarray]]:
    relief = netcdf("ferret/etopo5.cdf", "ROSE")
    brain = nifti("ch2better.nii.gz")[140:180]
    return {
        "winds": np.split(netcdf("ferret/monthly_navy_winds.cdf", "UWND"), 11),
        "relief": tiles(relief),
        "heights": tiles((relief - relief.min()).astype("<u2")),
        "traces": [tile.reshape(2, -1).T.copy() for tile in tiles(relief.astype("<i2"))],
        "brain": list(brain),
        "scan": list(brain.astype("<u2") * 16),
        "atlas": list(nifti("aal.nii.gz")[60:100].astype("<i4")),
    }


def cases() -> Iterator[Case]:
    yield Case("winds", "zfpy", {"mode": 4, "tolerance": 0.01}, "accuracy 0.01")
    yield Case("winds", "imagecodecs_zfp", {"mode": "reversible"}, "reversible")
    yield Case("winds", "pcodec")
    yield Case("relief", "pcodec")
    yield Case("heights", "pcodec")
    yield Case("heights", "imagecodecs_aec", {"bitspersample": 16, "blocksize": 32, "rsi": 128})
    szip = {"options_mask": 169, "pixels_per_block": 32, "bits_per_pixel": 32, "pixels_per_scanline": 144}
    yield Case("winds", "imagecodecs_szip", szip)
    blosc = {"typesize": 4, "numthreads": 1}
    yield Case("relief", "imagecodecs_blosc2", {"compressor": "lz4", "level": 5, **blosc}, "LZ4")
    yield Case("relief", "imagecodecs_blosc2", {"compressor": "zstd", "level": 1, **blosc}, "zstd")
    yield Case("heights", "imagecodecs_jpeg2k", {"reversible": True, "numthreads": 1}, "lossless")
    yield Case("heights", "imagecodecs_htj2k", {"reversible": True}, "lossless")
    yield Case("brain", "imagecodecs_jpegxl", {"lossless": True, "effort": 5, "numthreads": 1}, "lossless")
    yield Case("heights", "imagecodecs_jpegls")
    yield Case("relief", "imagecodecs_lerc")
    yield Case("traces", "imagecodecs_wavpack")
    yield Case("relief", "imagecodecs_b2nd", {"numthreads": 1})
    yield Case("heights", "imagecodecs_ljpeg")
    yield Case("scan", "imagecodecs_packints", {"dtype": "<u2", "bitspersample": 12})
    yield Case("scan", "imagecodecs_rcomp", {"shape": [370, 301], "dtype": "<u2"})
    yield Case("atlas", "imagecodecs_plio", {"shape": [217, 181]})
    for name in ("bfloat16", "float24"):
        yield Case("winds", f"imagecodecs_{name}")
    for name in ("pglz", "isal", "lz4h5", "zstd1", "chunked", "spng", "apng", "gif", "bmp"):
        yield Case("brain", f"imagecodecs_{name}")


def fastest(work: Callable[[], object]) -> float:
    seconds = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def measure(work: Path, case: Case, chunks: list[np.ndarray]) -> str:
    codec = numcodecs.get_codec({"id": case.codec, **case.settings})
    encoded = [bytes(codec.encode(chunk)) for chunk in chunks]
    for number, chunk in enumerate(encoded):
        (work / f"{number}.encoded").write_bytes(chunk)
        (work / f"{number}.decoded").write_bytes(bytes(codec.decode(chunk)))
        (work / f"{number}.values").write_bytes(chunks[number].tobytes())
    first = chunks[0]
    job: dict[str, Any] = {"name": case.codec, "config": case.settings, "dtype": first.dtype.name, "shape": first.shape}
    job |= {"folder": str(work), "chunks": len(chunks), "rounds": ROUNDS}
    ours = json.loads(subprocess.check_output([work / "driver", json.dumps(job)]))

    size = sum(chunk.nbytes for chunk in chunks)

    def rate(seconds: float) -> str:
        return f"{size / seconds / 2**20:,.0f}" if seconds else ""

    def decode() -> None:
        for chunk in encoded:
            codec.decode(chunk)

    def encode() -> None:
        for chunk in chunks:
            codec.encode(chunk)

    cells = [f"`{case.codec}` {case.mode}".strip(), case.data, rate(ours["decode"]), rate(fastest(decode))]
    cells += [rate(ours["encode"]), rate(fastest(encode))] if ours["encode"] else ["", ""]
    cells.append(f"{ours['bytes'] / sum(map(len, encoded)):.2f}" if ours["encode"] else "")
    return "| " + " | ".join(cells) + " |"


def main(work: Path, wanted: list[str]) -> None:
    imagecodecs.numcodecs.register_codecs(verbose=False)
    data = load()
    print("| MiB/s | Data | Decode | Python | Encode | Python | Our size |\n|---|---|--:|--:|--:|--:|--:|")
    for case in cases():
        if not wanted or any(part in case.codec for part in wanted):
            print(measure(work, case, data[case.data]), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
