"""The cases of imagecodecs_aec and imagecodecs_szip, for peer.py."""

import itertools
from collections.abc import Iterator

import imagecodecs
import numpy as np
from peer import Case, noise, rng, walk

SIGNED, THREE_BYTES, MSB, PREPROCESS, RESTRICTED, PAD_RSI, ANY_BLOCK = (1 << i for i in range(7))


def samples(bits: int, count: int) -> np.ndarray:
    """Stretches that call for every coding option, and for both ends of the range."""
    top = 2**bits - 1
    parts = []
    while sum(map(len, parts)) < count:
        length, start = rng.integers(1, 150), rng.choice([0, 0, top, top // 2, rng.integers(top + 1)])
        spread = rng.choice([0, 0.3, 1, 2 ** rng.uniform(0, bits), top])
        parts.append(np.clip(np.rint(start + rng.normal(0, spread, length)), 0, top))
    return np.concatenate(parts)[:count].astype("u4")


def stored(values: np.ndarray, bits: int, flags: int) -> np.ndarray:
    size = (bits + 7) // 8
    size += size == 3 and not flags & THREE_BYTES
    columns = values.astype("<u4").view("u1").reshape(-1, 4)[:, :size]
    return (columns[:, ::-1] if flags & MSB else columns).ravel()


def aec() -> Iterator[Case]:
    for bits, flags in itertools.product([1, 2, 3, 4, 7, 8, 9, 12, 16, 17, 24, 25, 32], range(32)):
        if flags & RESTRICTED and bits > 4 or flags & THREE_BYTES and not 16 < bits <= 24 or flags & MSB and bits <= 8:
            continue
        block, rsi = int(rng.choice([8, 10, 16, 32, 64])), int(rng.choice([2, 3, 70, 4096]))
        values = samples(bits, block * 149)
        config = {"bitspersample": bits, "flags": flags | ANY_BLOCK * (block == 10), "blocksize": block, "rsi": rsi}
        chunk = imagecodecs.aec_encode(stored(values, bits, flags), **config)
        if flags & SIGNED and flags & PREPROCESS:
            sign = np.uint32(1 << bits - 1)
            values = (values ^ sign) - sign
        yield Case("aec", config, stored(values, bits, flags), (3,), chunk=chunk, misread=True)
    yield Case("aec", {}, walk("u1", 24, 31, start=128, step=2))
    yield Case("aec", {"bitspersample": 16, "rsi": 9999, "blocksize": 1}, walk("<u2", 24, 31, start=999))
    yield Case("aec", {"bitspersample": 32, "flags": SIGNED | PREPROCESS}, walk("<i4", 24, 31))
    yield Case("aec", {"bitspersample": 16, "flags": MSB | PREPROCESS}, walk(">i2", 24, 31), (2,))
    # Python cannot read its own chunks of these, but it can read ours.
    yield Case("aec", {"rsi": 128}, np.full(8000, 7, "u1"), misread=True)
    yield Case("aec", {"flags": PREPROCESS | PAD_RSI}, walk("u1", 24, 31, start=128, step=2), misread=True)
    yield Case("aec", {}, walk("<u2", 24, 31, start=999), (2,), misread=True)
    yield Case("aec", {}, walk("<i4", 24, 31, start=9999), (2,), misread=True)
    # It could read neither.
    yield Case("aec", {}, noise("u1", 101), write="refused", misread=True)


def szip() -> Iterator[Case]:
    for bits, mask in itertools.product([1, 8, 11, 16, 24, 32, 64], [4 | 8, 4 | 16, 32 | 8 | 128 | 1, 32 | 16]):
        for block, line in [(8, 64), (2 if bits > 1 else 4, 1), (10, 37), (32, 4096)]:
            config = {"options_mask": mask, "pixels_per_block": block, "bits_per_pixel": bits}
            config["pixels_per_scanline"] = line
            values = stored(samples(min(bits, 32), 1502), min(bits, 32), MSB * bool(mask & 16))
            yield Case("szip", config, values, (3,))
    for values in (walk("<f4"), walk(">i2"), walk("<f8", 3, 1, 50), np.zeros((40, 90), "u1")):
        config = imagecodecs.szip_params(values, 32, 16)
        yield Case("szip", config, values, (2,))
        yield Case("szip", config | {"header": False}, values, (2,), "refused", misread=True)


def all_cases() -> Iterator[tuple[str, int, Case]]:
    for case in itertools.chain(aec(), szip()):
        for zarr_format in case.formats:
            yield "imagecodecs_" + case.name, zarr_format, case
