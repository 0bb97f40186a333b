"""Writes the TIFF files beside it, and in expected.json what tifffile reads from them.

Needs tifffile, imagecodecs and rasterio.
"""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import tifffile

os.chdir(Path(__file__).parent)
rng = np.random.default_rng(1)


def noise(dtype: str, *shape: int) -> np.ndarray:
    return (rng.integers(0, 100, shape) * (1 if dtype[1] == "1" else 301)).astype(dtype)


def write(name: str, values: np.ndarray, **options: Any) -> None:
    tifffile.imwrite(f"{name}.tif", values, **({"photometric": "minisblack"} | options))


def pages(name: str, *images: tuple[np.ndarray, dict[str, Any]]) -> None:
    with tifffile.TiffWriter(f"{name}.tif") as file:
        for values, options in images:
            file.write(values, **({"metadata": None} | options))


def geotiff(name: str, values: np.ndarray, crs: str, tags: dict[str, str], **options: Any) -> None:
    options = {"transform": rasterio.Affine(30, 0, 5000, 0, -20, 9000)} | options
    with rasterio.open(f"{name}.tif", "w", "GTiff", *values.shape[::-1], 1, crs, dtype=values.dtype, **options) as file:
        file.update_tags(**tags)
        file.write(values, 1)
        if "nodata" in options:
            file.scales, file.offsets, file.units = [0.5], [10], ["K"]


for compression in ["lzw", "zlib", "zstd", "lzma", "packbits"]:
    write(f"many-strips-{compression}", noise("u2", 19, 5), compression=compression, rowsperstrip=2, byteorder=">")
write(
    "few-strips",
    noise("i4", 2, 7, 5, 2),
    compression="lzw",
    predictor=2,
    rowsperstrip=4,
    byteorder=">",
    planarconfig="contig",
)
write(
    "few-strips-float",
    noise("f4", 7, 5, 2),
    compression="zlib",
    predictor=3,
    rowsperstrip=4,
    byteorder=">",
    planarconfig="contig",
)
write("few-strips-complex", noise("c8", 7, 5), compression="zlib", rowsperstrip=4, byteorder=">")
write("long-lzw", rng.integers(0, 7, (120, 200), "u1"), compression="lzw")
write(
    "planar-tiles",
    noise("u2", 2, 18, 20),
    compression="zstd",
    predictor=2,
    tile=(16, 16),
    planarconfig="separate",
    bigtiff=True,
)
write("float-tiles", noise("f8", 5, 18), compression="zlib", predictor=3, tile=(16, 16), bigtiff=True, byteorder=">")
write("volume", noise("u1", 3, 5, 18), compression="zlib", tile=(2, 16, 16), volumetric=True)
write("bits", noise("u1", 7, 13) > 50, rowsperstrip=3)
write("twelve-bits", noise("u2", 5, 7) % 4096, bitspersample=12)
write("png", noise("u1", 7, 5, 3), compression="png", photometric="rgb", rowsperstrip=4)
write("shaped", noise("u1", 2, 1, 3, 4, 5, 1), compression="zlib")
write("shaped-line", noise("u2", 9), compression="zlib", photometric=None)
write("shaped-one-directory", noise("u2", 3, 4, 5), truncate=True)
write("lerc", noise("u2", 4, 5), compression="lerc")
imagej = {"axes": "ZCYX", "unit": "\\u00B5m", "spacing": 1.5, "Labels": ["α", "b"]}
write("imagej", noise("u2", 3, 2, 4, 5), imagej=True, resolution=(4, 2), metadata=imagej, truncate=True, byteorder=">")
ome = {
    "axes": "CTYX",
    "Channel": {"Name": ["α & β", "b"]},
    "PhysicalSizeX": 250,
    "PhysicalSizeXUnit": "nm",
    "TimeIncrement": 2,
}
write("ome", noise("u1", 2, 3, 4, 5), ome=True, metadata=ome)
write("ome-modulo", noise("u1", 2, 3, 4, 5), ome=True, metadata={"axes": "THYX"})
pages("even-pages", *[(noise("u2", 4, 5), {"rowsperstrip": 3}) for _ in range(3)])
pages("uneven-pages", *[(noise("u2", 4, 5), {"description": "x" * 50 * i * i}) for i in range(3)])
pages(
    "levels",
    (noise("u1", 9, 8), {}),
    (noise("u1", 5, 4), {}),
    (noise("u2", 3, 3), {}),
    (noise("u1", 2, 2), {"subfiletype": 1}),
)
tiles = iter([noise("i2", 16, 16), None])
write("sparse", tiles, shape=(9, 20), dtype="i2", tile=(16, 16), extratags=[(42113, "s", 0, "-9999", True)])
geotiff("geo-code", noise("i2", 3, 4), "EPSG:32633", {"AREA_OR_POINT": "Point"}, nodata=-1)
geotiff("geo-custom", noise("f4", 3, 4), "+proj=sinu +lon_0=10 +R=6371007.181", {})
wave = (np.sin(np.indices((19, 9, 3)).sum(0) / 5) * 2000 + 2000).astype("u2")
lossless = {"lossless": True, "bitspersample": 12}
write("jpeg-12-bits", wave[..., 0], compression="jpeg", compressionargs=lossless, rowsperstrip=16)
lossless = {"lossless": True, "bitspersample": 16}
write("jpeg-16-bits", wave * 16, compression="jpeg", compressionargs=lossless, photometric="rgb", tile=(16, 16))

expected = {}
for path in sorted(Path().glob("*.tif")):
    with tifffile.TiffFile(path) as tif:
        expected[path.name] = [
            {
                "Shape": s.shape,
                "DType": s.dtype.name,
                "Axes": s.axes.lower(),
                "SHA256": hashlib.sha256(s.asarray().tobytes()).hexdigest(),
            }
            for s in tif.series
        ]
del expected["lerc.tif"]
lines = [f" {json.dumps(name)}: {json.dumps(series)}" for name, series in expected.items()]
Path("expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
