"""Writes an archive for the Go test to change, and checks it afterwards."""

import sys
import zipfile

METHODS = {
    "stored": zipfile.ZIP_STORED,
    "deflated": zipfile.ZIP_DEFLATED,
    "bzip2": zipfile.ZIP_BZIP2,
    "lzma": zipfile.ZIP_LZMA,
}


def value(name: str) -> bytes:
    return name.encode() * 1000


def write(path: str) -> None:
    # Every size and offset then takes the form that it has in a huge archive.
    vars(zipfile)["ZIP64_LIMIT"] = 0
    with zipfile.ZipFile(path, "w") as archive:
        archive.comment = b"kept"
        for name, method in METHODS.items():
            info = zipfile.ZipInfo(name)
            info.compress_type = method
            with archive.open(info, "w", force_zip64=True) as entry:
                entry.write(value(name))
        archive.writestr("repeated", b"1")
        archive.writestr("repeated", b"2")


def check(path: str) -> None:
    want = {name: value(name) for name in METHODS}
    want |= {f"温度/{name}": value(name) for name in METHODS if name != "lzma"}
    want["repeated"] = b"go"
    with zipfile.ZipFile(path) as archive:
        assert sorted(archive.namelist()) == sorted(want)
        assert {name: archive.read(name) for name in want} == want
        assert archive.comment == b"kept"


if __name__ == "__main__":
    {"write": write, "check": check}[sys.argv[1]](sys.argv[2])
