"""Makes cells.tif with tifffile: a synthetic OME-TIFF of round cells, in two channels and three planes."""

from pathlib import Path

import numpy as np
import tifffile

rng = np.random.default_rng(0)
z, y, x = np.ogrid[:3, :300, :400]
centres = rng.uniform((0, 20, 20), (2, 280, 380), (14, 3))
distance = np.min([np.sqrt((8 * (z - a)) ** 2 + (y - b) ** 2 + (x - c) ** 2) for a, b, c in centres], axis=0)
nuclei, bodies = np.clip(14 - distance, 0, 7), np.clip((30 - distance) / 3, 0, 5)
values = (np.stack([nuclei, bodies], axis=1).round() * 36).astype("u1")
described = {
    "axes": "ZCYX",
    "Name": "cells",
    "UUID": "urn:uuid:00000000-0000-0000-0000-000000000000",
    "PhysicalSizeZ": 4.0,
    "PhysicalSizeY": 0.5,
    "PhysicalSizeX": 0.5,
    "Channel": {"Name": ["DAPI", "GFP"], "Color": [0x0000FFFF, 0x00FF00FF]},
}
tifffile.imwrite(Path(__file__).with_name("cells.tif"), values, ome=True, compression="zlib", metadata=described)
