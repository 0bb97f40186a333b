"""Write streams.json: samples, and what libaec makes of them. Run it in this folder. It needs imagecodecs."""

import base64
import json
from pathlib import Path

import imagecodecs
import numpy as np

RANDOM = np.random.default_rng(2)
FLAGS = {"Signed": 1, "ThreeBytes": 2, "BigEndian": 4, "Predict": 8, "Restricted": 16}
streams = []
for bits, size, block, interval, names in [
    (2, 1, 8, 3, ["Restricted"]),
    (4, 1, 8, 70, ["Restricted", "Predict"]),
    (8, 1, 16, 2, ["Predict", "Signed"]),
    (11, 2, 10, 9, ["Predict", "BigEndian"]),
    (24, 3, 8, 5, ["Predict", "Signed", "ThreeBytes"]),
    (32, 4, 8, 128, ["Predict"]),
]:
    top = 2**bits - 1
    spreads = np.repeat([0, 0, 0.4, 1, top**0.5, top, 0, 0], 35)[:-3]
    values = np.clip(np.rint(RANDOM.normal(0, spreads)), 0, top).astype("<u4")
    columns = values.view("u1").reshape(-1, 4)[:, :size]
    samples = (columns[:, ::-1] if "BigEndian" in names else columns).tobytes()
    flags = 64 + sum(FLAGS[name] for name in names)
    stream = imagecodecs.aec_encode(samples, bitspersample=bits, flags=flags, blocksize=block, rsi=interval)
    coded = {"Samples": base64.b64encode(samples).decode(), "Stream": base64.b64encode(stream).decode()}
    streams.append({"Bits": bits, "Block": block, "Interval": interval, **dict.fromkeys(names, True), **coded})
Path("streams.json").write_text(json.dumps(streams, indent=1) + "\n")
