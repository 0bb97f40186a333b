"""The synthetic suite: seeded arrays in layouts that show the library's own cost."""

from __future__ import annotations

from functools import cache

import numpy as np
from numcodecs import Blosc
from workloads import SEED, Workload, layout
from zarr.codecs import GzipCodec, ZstdCodec


@cache
def volume() -> np.ndarray:
    """128 MiB of microscope-like uint16: a smooth signal under photon noise."""
    z, y, x = np.ogrid[:256, :512, :512]
    signal = 40 + 30 * np.sin(x / 23) * np.cos(y / 31) * np.sin(z / 17 + 1)
    return np.random.default_rng(SEED).poisson(signal).astype("<u2")


@cache
def ramp() -> np.ndarray:
    """256 MiB of uint16 that compresses well, so that the library's own cost shows."""
    z, y, x = np.ogrid[:512, :512, :512]
    return (x + SEED).astype("<u2") + (y * y // 32).astype("<u2") + (z**3).astype("<u2")


@cache
def climate() -> np.ndarray:
    """127 MiB of float32 temperature maps: time, latitude, longitude."""
    t, lat, lon = np.ogrid[:128, :361, :720]
    mean = 288 - 35 * np.abs(lat / 180 - 1) ** 1.5 + 6 * np.sin(lon / 40 + t / 9) * np.cos(lat / 25)
    return (mean + np.random.default_rng(SEED).normal(0, 0.3, mean.shape)).astype("<f4")


@cache
def tiles() -> np.ndarray:
    """16 MiB of float32, to be cut into thousands of small chunks."""
    return np.random.default_rng(SEED).integers(1, 1000, (2048, 2048)).astype("<f4")


@cache
def records() -> np.ndarray:
    """Two million 21-byte records."""
    rng = np.random.default_rng(SEED)
    out = np.zeros(1 << 21, [("id", "<i8"), ("x", "<f8"), ("y", "<f4"), ("flag", "u1")])
    out["id"] = np.arange(out.size)
    out["x"] = rng.integers(0, 4096, out.size) / 8
    out["y"] = rng.integers(0, 256, out.size)
    out["flag"] = rng.integers(0, 256, out.size)
    return out


@cache
def strings() -> np.ndarray:
    """A million short labels."""
    ids = np.random.default_rng(SEED).integers(0, 10**9, 1 << 20)
    return np.array([f"cell-{i}-é" for i in ids], dtype=np.dtypes.StringDType())


_ZSTD = ZstdCodec(level=3)
_BLOSC_V2 = {"zarr_format": 2, "compressors": Blosc("lz4", 5, Blosc.SHUFFLE)}

LAYOUTS = {
    "raw": layout(ramp, chunks=(128,) * 3, compressors=None),
    "zstd": layout(ramp, chunks=(128,) * 3, compressors=_ZSTD),
    "shard": layout(ramp, chunks=(32,) * 3, shards=(256,) * 3, compressors=_ZSTD),
    "noisy": layout(volume, chunks=(64,) * 3, shards=(256,) * 3, compressors=_ZSTD),
    "gzip": layout(volume, chunks=(64,) * 3, compressors=GzipCodec(level=5)),
    "blosc": layout(climate, chunks=(4, 361, 720), **_BLOSC_V2),
    "series": layout(climate, chunks=(128, 19, 20), **_BLOSC_V2),
    "fortran": layout(ramp, chunks=(128,) * 3, zarr_format=2, order="F", compressors=None),
    "files": layout(tiles, chunks=(32, 32), compressors=_ZSTD),
    "tiny": layout(tiles, chunks=(16, 16), shards=(512, 512), compressors=None),
    "records": layout(records, chunks=(4096,), shards=(1 << 18,), compressors=_ZSTD),
    "strings": layout(strings, chunks=(1 << 14,), compressors=_ZSTD),
}

WORKLOADS = {
    **{
        f"read-{name}": Workload("read", source=name)
        for name in LAYOUTS
        if name != "series"
    },
    "windows-raw": Workload("windows", source="raw", window=(8, 8, 8), count=500),
    "windows-shard": Workload("windows", source="shard", window=(8, 8, 8), count=2000),
    "windows-series": Workload("windows", source="series", window=(128, 1, 1), count=2000),
    "windows-blosc": Workload("windows", source="blosc", window=(1, 16, 16), count=200),
    **{
        f"write-{name}": Workload("write", target=name)
        for name in ("raw", "zstd", "shard", "noisy", "blosc", "files", "tiny")
    },
    "copy-rechunk": Workload("copy", source="blosc", target="series"),
    "copy-reshard": Workload("copy", source="zstd", target="shard"),
}
