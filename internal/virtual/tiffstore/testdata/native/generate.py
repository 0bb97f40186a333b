"""Writes the TIFF files beside it, and in expected.json their values.

Those are what tifffile reads, but for the files named gdal-*, which are as GDAL reads them.
Needs tifffile and imagecodecs, and the programs gdal_translate and opj_compress.
"""

import hashlib
import json
import os
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import tifffile

os.chdir(Path(__file__).parent)
scratch = Path(tempfile.mkdtemp())
rng = np.random.default_rng(1)
# The values of files that neither program reads as they were meant.
stated: dict[str, np.ndarray] = {}


def ramp(dtype: str, *shape: int, scale: float = 1) -> np.ndarray:
    values = sum(axis * (i + 1) for i, axis in enumerate(np.indices(shape))) % 100 + (rng.random(shape) < 0.1)
    return np.asarray(values * scale).astype(dtype)


def write(name: str, values: Any, compression: Any, **options: Any) -> None:
    tifffile.imwrite(f"{name}.tif", values, compression=compression, **({"photometric": "minisblack"} | options))


def encoded(name: str, tiles: Iterable[bytes], like: np.ndarray, compression: Any, **options: Any) -> None:
    write(name, iter(tiles), compression, shape=like.shape, dtype=like.dtype, tile=(16, 16), **options)


def tiles_of(values: np.ndarray) -> list[np.ndarray]:
    return [values[y : y + 16, x : x + 16] for y in range(0, len(values), 16) for x in range(0, values.shape[1], 16)]


def gdal(name: str, values: np.ndarray, options: str, **source: Any) -> None:
    source = {"photometric": "minisblack", "planarconfig": "contig" if values.ndim == 3 else None} | source
    tifffile.imwrite(scratch / "in.tif", values, **source)
    flags = [word for option in options.split() for word in ("-co", option)]
    subprocess.run(["gdal_translate", "-q", *flags, scratch / "in.tif", f"gdal-{name}.tif"], check=True)


def subsampled(tile: np.ndarray) -> bytes:
    """A codestream with half as many columns of chroma, as Aperio's scanners write it."""
    (scratch / "in.raw").write_bytes(tile[..., 0].tobytes() + tile[:, ::2, 1].tobytes() + tile[:, ::2, 2].tobytes())
    flags = ["-F", "16,16,3,8,u@1x1:2x1:2x1", "-n", "2", "-mct", "0", "-I"]
    subprocess.run(["opj_compress", "-i", scratch / "in.raw", "-o", scratch / "out.j2k", *flags], check=True)
    return (scratch / "out.j2k").read_bytes()


rgb: dict[str, Any] = {"photometric": "rgb"}
planar: dict[str, Any] = {"planarconfig": "separate"}
contig: dict[str, Any] = {"planarconfig": "contig"}
lossy = {"level": 30, "reversible": False}

write("jpeg2000-strips", ramp("i2", 2, 19, 9, scale=-99), 34712, rowsperstrip=8, byteorder=">")
write("jpeg2000-lossy-strips", ramp("u1", 43, 9, 3), 33004, rowsperstrip=4, compressionargs=lossy, **rgb)
write("jpeg2000-whole-tiles", ramp("u1", 16, 32, 3), 33005, tile=(16, 16), **rgb)
write("jpeg2000-planar", ramp("u1", 3, 18, 20), 34712, tile=(16, 16), **planar, **rgb)
write(
    "jpeg2000-12-bits",
    ramp("u2", 11, 9, scale=40),
    34712,
    rowsperstrip=8,
    bitspersample=12,
    compressionargs={"bitspersample": 12},
)
write("jpeg2000-24-bits", ramp("u4", 5, 9, scale=99999), 34712, bitspersample=24, compressionargs={"bitspersample": 24})
write("jpeg2000-not-subsampled", ramp("u1", 9, 9, 3), 33003, **rgb)
colors = ramp("u1", 32, 32, 3) + np.uint8(70)
encoded("jpeg2000-aperio", map(subsampled, tiles_of(colors)), colors[:20, :25], 33003, **rgb)
gray = ramp("u2", 20, 25, scale=300)
encoded("jpeg2000-cropped", map(imagecodecs.jpeg2k_encode, tiles_of(gray)), gray, 34712)

write("jpegxl-strips", ramp("u1", 19, 9, 4), 50002, rowsperstrip=8, **rgb)
write("jpegxl-dng", ramp("u2", 18, 20, scale=300), 52546, tile=(16, 16))
write("jpegxl-planar", ramp("f4", 2, 16, 16, scale=0.25), 50002, tile=(16, 16), **planar)
write(
    "jpegxl-10-bits",
    ramp("u2", 11, 9, scale=10),
    50002,
    rowsperstrip=8,
    bitspersample=10,
    compressionargs={"bitspersample": 10},
)
encoded("jpegxl-cropped", map(imagecodecs.jpegxl_encode, tiles_of(gray)), gray, 50002)
gdal("jpegxl-bands", ramp("u2", 18, 20, 5, scale=300), "COMPRESS=JXL BLOCKYSIZE=8")
# A tile as GDAL stores its bands, with as many of them as rows and columns.
cube = (np.arange(16**3).reshape(16, 16, 16) % 251).astype("u1")
bands = imagecodecs.jpegxl_encode(np.moveaxis(cube, 2, 0).copy(), planar=True)
encoded("jpegxl-cube", [bands], cube, 50002, **contig)
stated["jpegxl-cube.tif"] = cube

write("lerc-lossy-strips", ramp("f8", 43, 9, scale=0.37), "lerc", rowsperstrip=4, compressionargs={"level": 0.5})
write("lerc-zstd", ramp("i1", 16, 32, 2), "lerc", tile=(16, 16), compressionargs={"compression": "zstd"}, **contig)
write("lerc-predictor", ramp("u2", 11, 9, 2), "lerc", rowsperstrip=8, predictor=2, **contig)
encoded("lerc-cropped", map(imagecodecs.lerc_encode, tiles_of(gray)), gray, "lerc")

tiled = "TILED=YES BLOCKXSIZE=16 BLOCKYSIZE=16"
holes = ramp("f4", 18, 20, 3, scale=0.37)
holes[3:9, 2:19] = holes[16:, 16:] = np.nan
gdal("lerc-nan", holes[..., 0].astype("f8"), f"COMPRESS=LERC_ZSTD MAX_Z_ERROR=0.1 {tiled}")
gdal("lerc-nan-pixels", holes, "COMPRESS=LERC_DEFLATE BLOCKYSIZE=8")
holes[10, :7, 1] = holes[12, 3, 2] = np.nan
gdal("lerc-nan-bands", holes[:16, :16], f"COMPRESS=LERC {tiled}")
gdal("lerc-nan-planar", holes, "COMPRESS=LERC INTERLEAVE=BAND BLOCKYSIZE=8")
colors = ramp("u1", 18, 20, 4)
colors[..., 3] = np.where(np.isnan(holes[..., 0]), 0, 255)
colors[17, 0, 3] = 128
gdal("lerc-alpha", colors, f"COMPRESS=LERC {tiled}", extrasamples=["unassalpha"], **rgb)
gdal("lerc-gray-alpha", colors[..., 2:], "COMPRESS=LERC BLOCKYSIZE=8", extrasamples=["unassalpha"])
gdal("lerc-big-endian", ramp("i2", 11, 9, scale=-99), "COMPRESS=LERC BLOCKYSIZE=8 ENDIANNESS=BIG")

heights = ramp("i2", 16, 16)
masked = [imagecodecs.lerc_encode(heights, masks=heights % 3 > 0)]
encoded("lerc-nodata", masked, heights, "lerc", extratags=[(42113, "s", 0, "-9999", True)])
stated["lerc-nodata.tif"] = np.where(heights % 3 > 0, heights, np.int16(-9999))
encoded("refused-lerc-mask", masked, heights, "lerc")

expected = {}
for path in sorted(set(Path().glob("*.tif")) - set(Path().glob("refused-*"))):
    source = path
    if path.name.startswith("gdal-"):
        source = scratch / "out.tif"
        subprocess.run(["gdal_translate", "-q", path, source], check=True)
    with tifffile.TiffFile(source) as tif:
        s = tif.series[0]
        values = stated[path.name] if path.name in stated else s.asarray()
        digest = hashlib.sha256(values.tobytes()).hexdigest()
        expected[path.name] = [{"Shape": s.shape, "DType": s.dtype.name, "Axes": s.axes.lower(), "SHA256": digest}]
lines = [f" {json.dumps(name)}: {json.dumps(series)}" for name, series in expected.items()]
Path("expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
