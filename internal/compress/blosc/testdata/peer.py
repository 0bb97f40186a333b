"""Holds Blosc chunks against c-blosc: peer.py FOLDER

FOLDER/cases.json lists the cases. For the i-th, i.ours must decode to the named input, and
c-blosc's own chunk is written to i.theirs. numcodecs lacks snappy, which imagecodecs has.
"""

import json
import sys
from pathlib import Path
from typing import Any

import imagecodecs
from numcodecs import blosc


def encode(data: bytes, case: dict[str, Any]) -> bytes:
    name, level, shuffle = case["Compressor"], case["Level"], case["Shuffle"]
    size, block = case["TypeSize"], case["BlockSize"]
    if name == "snappy":
        return bytes(
            imagecodecs.blosc_encode(
                data, level, compressor=name, shuffle=shuffle, typesize=size, blocksize=block
            )
        )
    return bytes(blosc.compress(data, name.encode(), level, shuffle, block, size))


def main() -> None:
    folder = Path(sys.argv[1])
    for i, case in enumerate(json.loads((folder / "cases.json").read_text())):
        data = (folder / case["Input"]).read_bytes()[: case["Length"]]
        decode = imagecodecs.blosc_decode if case["Compressor"] == "snappy" else blosc.decompress
        if bytes(decode((folder / f"{i}.ours").read_bytes())) != data:
            sys.exit(f"c-blosc reads other bytes: {case}")
        (folder / f"{i}.theirs").write_bytes(encode(data, case))


if __name__ == "__main__":
    main()
