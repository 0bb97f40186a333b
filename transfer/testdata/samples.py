"""Writes the frozen version 1 messages beside this file, from the layout in header.go alone."""

import struct
from pathlib import Path


def crc32c(data: bytes) -> int:
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


def write(
    name: str,
    form: int,
    dtype: str,
    shape: list[int],
    placement: list[int],
    elements: bytes,
) -> None:
    words = shape + placement
    header = struct.pack(
        "<4sBBHHHQQ",
        b"GZTR",
        1,
        form,
        len(shape),
        len(dtype),
        len(placement),
        7,
        len(elements),
    )
    header += struct.pack(f"<{len(words)}q", *words) + dtype.encode()
    Path(__file__).with_name(f"v1-{name}.bin").write_bytes(
        header + struct.pack("<I", crc32c(header)) + elements
    )


write("scalar", 0, "float64", [], [], struct.pack("<d", 1.5))
write("empty", 0, "uint8", [2, 0], [], b"")
write("c", 0, "int16", [2, 3], [], struct.pack("<6h", 0, 1, 2, 3, 4, -5))
write("fortran", 1, "int16", [2, 3], [], struct.pack("<6h", 0, 3, 1, 4, 2, -5))
write("struct", 0, "{id:uint8,at:float32[2]}", [1], [], struct.pack("<B2f", 9, 0.5, 2))
write("string", 0, "string", [3], [], struct.pack("<3Q", 2, 0, 3) + "éabc".encode())
write("handle", 3, "{a:uint8,b:uint16}", [2], [4, -4, 4, 0, 2], b"")
