"""Writes n + 1 to each odd element n of a v3 vector, one at a time: tensorstore_writer.py PATH

It prints a line when it is about to start.
"""

import sys

import tensorstore

if __name__ == "__main__":
    spec = {"driver": "zarr3", "kvstore": {"driver": "file", "path": sys.argv[1]}}
    array = tensorstore.open({**spec, "context": {"file_io_sync": False}}).result()
    print("ready", flush=True)
    for n in range(1, array.shape[0], 2):
        array[n].write(n + 1).result()
