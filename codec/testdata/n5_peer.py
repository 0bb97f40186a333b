"""`n5_peer.py write DIR` has TensorStore write an N5 array for each compressor, and `read DIR` prints their values."""

import json
import sys
from pathlib import Path

import numpy as np
import tensorstore as ts

command, root = sys.argv[1], Path(sys.argv[2])
compressions = {"raw": {}, "gzip": {}, "zstd": {}, "blosc": {"cname": "lz4", "clevel": 5, "shuffle": 1}}
for name, settings in compressions.items():
    spec = {"driver": "n5", "kvstore": {"driver": "file", "path": str(root / name)}}
    if command == "write":
        compression = {"type": name, **settings}
        metadata = {"dimensions": [5, 7], "blockSize": [2, 3], "dataType": "int32", "compression": compression}
        ts.open({**spec, "metadata": metadata}, create=True).result()[...] = np.arange(35, dtype="i4").reshape(5, 7)
    else:
        print(json.dumps(ts.open(spec).result().read().result().ravel().tolist()))
