"""Rewrites files in place with libzstd: `peer.py LEVEL,LEVEL... FILE...` or `peer.py decode FILE...`."""

import sys
from pathlib import Path

from numcodecs import Zstd


def main() -> None:
    levels = sys.argv[1].split(",")
    for n, path in enumerate(map(Path, sys.argv[2:])):
        data = path.read_bytes()
        if levels == ["decode"]:
            path.write_bytes(Zstd().decode(data))
        else:
            path.write_bytes(Zstd(int(levels[n % len(levels)]), checksum=n % 2 == 1).encode(data))


if __name__ == "__main__":
    main()
