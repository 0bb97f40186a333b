"""Cases of JPEG that is lossless, has 12 bits or has 2 or 4 channels, for peer.py."""

import base64
from collections.abc import Iterator
from typing import Any

import imagecodecs
import numpy as np
from peer import Case, noise, photo, split_jpeg


def lossless() -> Iterator[Case]:
    for values in (noise("u1", 19, 27), noise("<u2", 1, 40, 70), photo("<u2", 45, 51), np.zeros((40, 40), "<u2")):
        yield Case("ljpeg", {}, values)
    yield Case("ljpeg", {}, np.array([[0, 32768, 0, 65535, 1]] * 3, "<u2"))
    yield Case("ljpeg", {}, noise("u1", 30), misread=True)
    yield Case("ljpeg", {"bitspersample": 12}, noise("<u2", 19, 27) >> 4)
    for predictor in range(1, 8):
        config = {"lossless": True, "predictor": predictor}
        yield Case("jpeg", config, noise("u1", 19, 27, 1 + predictor % 4), (2,), "refused")
        yield Case("jpeg", config, noise("<u2", 19, 27, 3) >> 4, (3,), "refused")
        for bits in (3, 16):
            values = noise("<u2", 19, 27) if bits > 8 else noise("u1", 19, 27) >> 5
            chunk = imagecodecs.jpeg8_encode(values, bitspersample=bits, lossless=True, predictor=predictor)
            yield Case("jpeg", {"bitspersample": bits}, values, (3,), "refused", chunk=chunk)


def lossy() -> Iterator[Case]:
    config: Any
    for channels in (2, 4):
        yield Case("jpeg", {}, noise("u1", 19, 27, channels), write="refused", tolerance=1)
    inks = noise("u1", 19, 27, 4)
    for stored, tolerance in [("CMYK", 1), ("YCCK", 4)]:
        config = {"colorspace_data": "CMYK", "colorspace_jpeg": stored}
        yield Case("jpeg", config, inks, (2,), "refused", tolerance)
        tables, tile = split_jpeg(imagecodecs.jpeg8_encode(inks, colorspace="CMYK", outcolorspace=stored))
        yield Case(
            "jpeg", {"tables": base64.b64encode(tables).decode(), **config}, inks, (3,), "refused", tolerance, tile
        )
        chunk = imagecodecs.jpeg8_encode(inks, colorspace="CMYK", outcolorspace=stored)
        yield Case("jpeg", {}, inks, (3,), "refused", tolerance, chunk)
    # The tolerance applies to each byte, so the high ones must not vary.
    for config, shape in [
        ({}, (19, 27)),
        *(({"subsampling": s}, (19, 27, 3)) for s in ("444", "422", "420", "440", "411")),
    ]:
        yield Case("jpeg", config, (noise("<u2", *shape) >> 10) + 0x760, (3,), "refused", 4)


def all_cases() -> Iterator[tuple[str, int, Case]]:
    for group in (lossless, lossy):
        for case in group():
            for zarr_format in case.formats:
                yield "imagecodecs_" + case.name, zarr_format, case
