"""Writes streams with the reference: `peer.py SEED` prints the cases.

A case is its name, its stream and the SHA-256 of its numbers, each after its size as a little-endian uint32.
The name begins with their type and count.
It also runs under old releases of pcodec, and leaves out what they lack.
"""

import hashlib
import struct
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import pcodec

TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]
SIZES = [1, 2, 5, 37, 255, 256, 257, 262, 513, 1030, 2999]
rng = np.random.default_rng(int(sys.argv[1]))
standalone = getattr(pcodec, "standalone", None) or getattr(pcodec, "pcodec.standalone")
np.seterr(all="ignore")


def sequences(dtype: np.dtype, n: int) -> Iterator[tuple[str, np.ndarray]]:
    noise = np.frombuffer(rng.bytes(n * dtype.itemsize), dtype)
    steps = np.cumsum(rng.integers(-4, 5, n))
    multiples = (steps * (0.1 if dtype.kind == "f" else 7)).astype(dtype)
    odd = noise
    if dtype.kind == "f":
        odd = rng.choice(np.array([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 6e4, -1e-7]), n).astype(dtype)
    yield "noise", noise
    yield "constant", np.repeat(noise[:1], n)
    yield "multiples", multiples
    yield "outliers", np.where(rng.random(n) < 0.1, np.where(rng.random(n) < 0.5, odd, noise), multiples)
    yield "periodic", np.resize(noise[: 1 + n // 9], n)
    wave = np.sin(np.arange(n) / 9) * 2.0 ** (4 * dtype.itemsize + 1) + rng.random(n)
    yield "wave", (wave if dtype.kind == "f" else wave.astype("i8")).astype(dtype)


def settings(dtype: np.dtype) -> Iterator[tuple[str, dict[str, Any]]]:
    if not hasattr(getattr(pcodec, "DeltaSpec", None), "try_conv1"):
        for level in (0, 8, 12):
            yield "auto", {"compression_level": level}
        return
    mode, delta = pcodec.ModeSpec, pcodec.DeltaSpec
    modes = {"auto": mode.auto(), "classic": mode.classic(), "dict": mode.try_dict()}
    if dtype.kind == "f":
        modes["mult"] = mode.try_float_mult(float(rng.choice([0.1, -0.1, 3.0])))
        modes["quant"] = mode.try_float_quant(int(rng.integers(1, np.finfo(dtype).nmant + 1)))
    else:
        modes["mult"] = mode.try_int_mult(7)
    for name, spec in modes.items():
        deltas = {
            "auto": delta.auto(),
            "none": delta.no_op(),
            "consecutive": delta.try_consecutive(int(rng.integers(1, 8))),
            "lookback": delta.try_lookback(),
        }
        if dtype.itemsize < 8:
            deltas["conv1"] = delta.try_conv1(int(rng.choice([1, 2, 3, 6, 7, 14, 15, 22, 23, 32])))
        for delta_name, delta_spec in deltas.items():
            page = int(rng.choice([300, 1 << 18]))
            yield (
                f"{name} {delta_name}",
                {
                    "mode_spec": spec,
                    "delta_spec": delta_spec,
                    "compression_level": int(rng.choice([0, 4, 8, 12])),
                    "paging_spec": pcodec.PagingSpec.equal_pages_up_to(page),
                    "enable_8_bit": True,
                },
            )


def cases() -> Iterator[tuple[str, np.ndarray, dict[str, Any]]]:
    for dtype in map(np.dtype, TYPES):
        for name, config in settings(dtype):
            for kind, values in sequences(dtype, int(rng.choice(SIZES))):
                yield f"{dtype} {values.size} {name} {kind}", values, config
            # Long enough for a window to slide.
            if name.endswith("lookback") and dtype.itemsize == 4:
                values = np.resize(rng.integers(0, 1 << 20, 9001), 80_000).astype(dtype)
                one_page = pcodec.PagingSpec.equal_pages_up_to(values.size)
                yield f"{dtype} {values.size} {name} long", values, {**config, "paging_spec": one_page}


for name, values, config in cases():
    try:
        stream = standalone.simple_compress(values, pcodec.ChunkConfig(**config))
    except BaseException:
        # Old releases lack some types, and the encoder of conv1 panics on some lengths.
        if "delta_spec" in config and "conv1" not in name:
            raise
        continue
    for part in (name.encode(), stream, hashlib.sha256(values).digest()):
        sys.stdout.buffer.write(struct.pack("<I", len(part)) + part)
