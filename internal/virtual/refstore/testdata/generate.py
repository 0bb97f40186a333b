"""Write the Parquet references of the tests. Needs kerchunk, pyarrow and fastparquet."""

import json
from pathlib import Path
from typing import Literal

from fsspec.implementations.reference import LazyReferenceMapper

HERE = Path(__file__).parent


def write(engine: Literal["fastparquet", "pyarrow"]) -> None:
    """Write 5 x 8 chunks in records of 12, of which the third has no chunks and so no file."""
    refs = LazyReferenceMapper.create(str(HERE / f"{engine}.parquet"), record_size=12, engine=engine)
    array = {"zarr_format": 2, "dtype": "|u1", "order": "C", "fill_value": 0, "filters": None, "compressor": None}
    refs[".zgroup"] = json.dumps({"zarr_format": 2})
    refs["g/.zgroup"] = json.dumps({"zarr_format": 2})
    refs["g/v/.zarray"] = json.dumps({**array, "shape": [5, 15], "chunks": [1, 2]})
    refs["scalar/.zarray"] = json.dumps({**array, "shape": [], "chunks": []})
    refs.flush()
    for n in range(12):
        refs[f"g/v/{n // 8}.{n % 8}"] = ["data", 2 * n, 2]
    refs["g/v/1.5"] = b"\xff\x00"
    refs["g/v/2.0"] = ["whole"]
    refs["g/v/4.7"] = "base64:YWI="
    refs["scalar/0"] = ["data", 25, 1]
    refs.flush()


write("pyarrow")
write("fastparquet")
