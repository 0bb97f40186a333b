"""Makes the samples in this folder with opj_compress, cjxl and imagecodecs.

A sample is named WHAT_DTYPE_SHAPE, and its .raw holds what imagecodecs decodes.
"""

import subprocess
import tempfile
from pathlib import Path

import imagecodecs
import numpy as np

HERE = Path(__file__).parent
rng = np.random.default_rng(3)


def wave(*shape: int) -> np.ndarray:
    return np.asarray(
        sum(np.sin(axis / (5 + i) + i) for i, axis in enumerate(np.indices(shape))) / len(shape) * 0.45 + 0.5
    )


def keep(what: str, suffix: str, stream: bytes) -> None:
    values = imagecodecs.jpegxl_decode(stream) if suffix == "jxl" else imagecodecs.jpeg2k_decode(stream)
    name = f"{what}_{values.dtype.name}_{'x'.join(map(str, values.shape))}"
    (HERE / f"{name}.{suffix}").write_bytes(stream)
    (HERE / f"{name}.raw").write_bytes(values.tobytes())


def convert(what: str, source: str, data: bytes, suffix: str, command: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, source).write_bytes(data)
        subprocess.run(command.format(source, f"out.{suffix}").split(), cwd=folder, check=True, capture_output=True)
        keep(what, suffix, Path(folder, f"out.{suffix}").read_bytes())


def main() -> None:
    for what, suffix, options in [
        ("422", "j2k", "-F 21,18,3,8,u@1x1:2x1:2x1 -mct 0 -I -r 2"),
        ("420", "jp2", "-F 21,19,3,8,u@1x1:2x2:2x2 -mct 0"),
        ("tiles", "j2k", "-F 21,18,3,8,u -t 16,16 -TP R -r 2,1 -PLT -TLM -c [16,16] -p RLCP -d 3,1"),
    ]:
        convert(what, "in.raw", rng.bytes(21 * 19 * 3), suffix, "opj_compress -i {} -o {} -n 2 " + options)
    keep("ht", "j2k", imagecodecs.htj2k_encode((wave(18, 21) * 9999 - 5000).astype("i2")))

    letters = np.tile(np.pad(rng.integers(0, 2, (7, 6), "u1") * 255, 5), (5, 5))
    convert("patches", "in.png", imagecodecs.png_encode(letters), "jxl", "cjxl {} {} -d 0 --patches=1")
    rgb = (wave(18, 21, 3) * 255).astype("u1")
    convert("lossy-progressive", "in.png", imagecodecs.png_encode(rgb), "jxl", "cjxl {} {} -p --progressive_dc=2")
    keep("lossy-jpeg", "jxl", imagecodecs.jpegxl_encode_jpeg(imagecodecs.jpeg8_encode(rgb)))
    frames = np.stack([rgb] * 3)
    frames[1:, 4:9, 5:8] = 7
    convert("crops", "in.png", imagecodecs.apng_encode(frames), "jxl", "cjxl {} {} -d 0")
    keep("lossy", "jxl", imagecodecs.jpegxl_encode((wave(18, 21) * 4095).astype("u2"), level=90, bitspersample=12))
    keep("lossy", "jxl", imagecodecs.jpegxl_encode(wave(18, 21, 3).astype("f4"), level=90))
    extremes = np.array([[0, -0.0, 6e-8, -3e-5, 65504, np.inf, -np.inf, np.nan]] * 2)
    keep("extremes", "jxl", imagecodecs.jpegxl_encode(extremes.astype("f2")))
    keep("extremes", "jxl", imagecodecs.jpegxl_encode(np.array([[0, 1e-44, 1e-30, 1, 3e38, np.inf, np.nan]] * 2, "f4")))


main()
