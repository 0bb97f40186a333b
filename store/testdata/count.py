"""Adds one to the number in FOLDER/n, TIMES times, through TensorStore."""

import sys

import tensorstore as ts


def count(folder: str, times: int) -> None:
    spec = {"driver": "file", "path": folder + "/", "context": {"file_io_sync": False}}
    store = ts.KvStore.open(spec).result()
    print("ready", flush=True)
    while times:
        old = store.read("n").result()
        value = str(int(old.value) + 1)
        new = store.write("n", value, if_equal=old.stamp.generation).result()
        if new.generation:
            times -= 1


if __name__ == "__main__":
    count(sys.argv[1], int(sys.argv[2]))
