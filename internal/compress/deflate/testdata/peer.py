"""Rewrites files in place with zlib: `peer.py encode FILE...` or `peer.py decode FILE...`."""

import sys
import zlib
from pathlib import Path

STRATEGIES = (zlib.Z_DEFAULT_STRATEGY, zlib.Z_FIXED, zlib.Z_HUFFMAN_ONLY, zlib.Z_RLE)
GZIP, ZLIB, EITHER = 31, 15, 47


def encode(data: bytes, n: int) -> bytes:
    """Compresses in two flushed halves, with settings that vary with n."""
    z = zlib.compressobj(n % 10, zlib.DEFLATED, GZIP if n % 3 else ZLIB, 1 + n % 9, STRATEGIES[n // 3 % 4])
    half = len(data) // 2
    return z.compress(data[:half]) + z.flush(zlib.Z_SYNC_FLUSH) + z.compress(data[half:]) + z.flush()


def main() -> None:
    for n, path in enumerate(map(Path, sys.argv[2:])):
        data = path.read_bytes()
        path.write_bytes(encode(data, n) if sys.argv[1] == "encode" else zlib.decompress(data, EITHER))


if __name__ == "__main__":
    main()
