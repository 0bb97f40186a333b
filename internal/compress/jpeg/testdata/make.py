"""Makes the samples in this folder with libjpeg-turbo's cjpeg. Each .raw holds what imagecodecs decodes, as uint16."""

import subprocess
import tempfile
from pathlib import Path

import imagecodecs
import numpy as np

HERE = Path(__file__).parent
rng = np.random.default_rng(5)

for name, bits, channels, options in [
    ("lossless-16", 16, 1, "-lossless 7"),
    ("lossless-restarts", 12, 3, "-lossless 4,2 -restart 2"),
    ("lossless-8", 8, 3, "-lossless 5"),
    ("gray-12", 12, 1, "-restart 2B -quality 20"),
    ("420-12", 12, 3, "-restart 1"),
    ("scans-12", 12, 3, "-sample 2x1 -scans scans"),
]:
    values = rng.integers(0, 1 << bits, (17, 19, channels)).astype(">u2" if bits > 8 else "u1")
    source = f"P{5 if channels == 1 else 6} 19 17 {(1 << bits) - 1}\n".encode() + values.tobytes()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "scans").write_text("0; 1 2;")
        command = ["cjpeg", "-precision", str(bits), *options.split()]
        stream = subprocess.run(command, input=source, cwd=folder, check=True, capture_output=True).stdout
    stored = "YCBCR" if channels == 3 and "lossless" not in name else None
    (HERE / f"{name}.jpg").write_bytes(stream)
    (HERE / f"{name}.raw").write_bytes(imagecodecs.jpeg8_decode(stream, outcolorspace=stored).astype("<u2").tobytes())
