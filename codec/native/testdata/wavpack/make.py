"""Writes chunks with the package wavpack-numcodecs, each beside the values that it reads from them."""

from pathlib import Path
from typing import Any

import numpy as np
from wavpack_numcodecs.wavpack import WavPack

rng = np.random.default_rng(1)
signal = np.cumsum(rng.normal(0, 3, (200, 5)), axis=0)
cases: list[tuple[str, str, dict[str, Any]]] = [
    ("exact", "int8", {}),
    ("exact", "int16", {"level": 3}),
    ("lossy", "int32", {"bps": 3, "dynamic_noise_shaping": False, "shaping_weight": 0.5}),
    ("lossy", "float32", {"bps": 4}),
]
for mode, dtype, settings in cases:
    codec, path = WavPack(**settings), Path(__file__).with_name(f"{mode}-{dtype}")
    stream = codec.encode(signal.astype(dtype))
    path.with_suffix(".wv").write_bytes(stream)
    path.with_suffix(".values").write_bytes(codec.decode(stream))
