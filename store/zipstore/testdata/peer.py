"""Writes an archive for the Go test to change, and checks it afterwards."""

import sys
import zipfile

METHODS = {
    "stored": zipfile.ZIP_STORED,
    "deflated": zipfile.ZIP_DEFLATED,
    "bzip2": zipfile.ZIP_BZIP2,
    "lzma": zipfile.ZIP_LZMA,
}
# More entries than the classic end record can count.
FILLER = {f"many/{i}": b"" for i in range(70_000)}


def value(name: str) -> bytes:
    return name.encode() * 1000


def write(path: str) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        archive.comment = b"kept"
        for name, method in METHODS.items():
            info = zipfile.ZipInfo(name)
            info.compress_type = method
            with archive.open(info, "w", force_zip64=True) as entry:
                entry.write(value(name))
        for name, data in [*FILLER.items(), ("repeated", b"1"), ("repeated", b"2")]:
            archive.writestr(name, data)


def check(path: str) -> None:
    want = {name: value(name) for name in METHODS}
    want |= {f"温度/{name}": value(name) for name in METHODS if name != "lzma"}
    want["repeated"] = b"go"
    with zipfile.ZipFile(path) as archive:
        assert sorted(archive.namelist()) == sorted([*want, *FILLER])
        assert {name: archive.read(name) for name in want} == want
        assert archive.comment == b"kept"


if __name__ == "__main__":
    {"write": write, "check": check}[sys.argv[1]](sys.argv[2])
