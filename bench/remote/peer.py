"""Does a job of main.go with TensorStore, and prints its result."""

import json
import sys
import time
import zlib

import numpy as np
import tensorstore as ts


def main() -> None:
    job = json.loads(sys.argv[1])
    edge = job["edge"]
    spec = {
        "driver": "zarr3",
        "kvstore": {"driver": "http", "base_url": job["url"]},
        "recheck_cached_data": "open",
    }
    if len(job["starts"]) > 1:
        # Without a cache it would fetch a shard's index again for each window.
        spec["context"] = {"cache_pool": {"total_bytes_limit": 1 << 30}}
    began = time.perf_counter()
    array = ts.open(spec, read=True).result()
    reads = [array[y : y + edge, x : x + edge].read() for y, x in job["starts"]]
    boxes = [read.result() for read in reads]
    seconds = time.perf_counter() - began
    crc = 0
    for box in boxes:
        crc = zlib.crc32(np.ascontiguousarray(box).data, crc)
    print(json.dumps({"seconds": seconds, "crc32": crc}))


if __name__ == "__main__":
    main()
