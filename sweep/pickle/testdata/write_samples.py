"""Print samples.json: hex pickles of each sample, one per protocol from 2 to 5.

Give this script on standard input, so that the pickled code holds no path.
"""

import collections
import datetime as dt
import decimal
import enum
import json

import cloudpickle
import numpy as np


class Trial:
    def __init__(self, steps: int, loss: float) -> None:
        self.steps = steps
        self.loss = loss

    def doubled(self) -> "Trial":
        return Trial(2 * self.steps, self.loss)


class Mode(enum.Enum):
    FAST = 7


def samples() -> dict[str, object]:
    shared = [1]
    grid = np.arange(6, dtype="<i2").reshape(2, 3)
    padded = np.dtype([("id", "u1"), ("at", ">f4", (2,)), ("tag", "S2")], align=True)
    return {
        "basics": [None, True, -2.5, 3 - 4j, "π😀", b"", b"\0\xff", bytearray(b"xy")],
        "ints": [0, 255, 256, 65536, -1, -(2**31) - 1, 2**63 - 1, 2**63, -(2**70)],
        "containers": ((), (1,), {2}, frozenset([3]), {(1, 2): []}, range(1, 9, 2)),
        "ordered": collections.OrderedDict(b=1, a=2),
        "shared": [shared, shared],
        "times": [
            dt.datetime(2024, 2, 29, 3, 4, 5, 6, fold=1),
            dt.datetime(2024, 2, 29, tzinfo=dt.timezone(dt.timedelta(hours=-5))),
            dt.date(1, 2, 3),
            dt.timedelta(days=-1, seconds=2, microseconds=3),
        ],
        "c_order": grid,
        "f_order": np.asfortranarray(grid),
        "strided": grid[:, ::2],
        "permuted": np.arange(12, dtype="u1").reshape(2, 3, 2).transpose(1, 0, 2),
        "big_endian": np.array([1 + 2j], dtype=">c8"),
        "big_text": np.array(["a", "βc"], dtype=">U2"),
        "empty": np.zeros((0, 3)),
        "instants": np.array([5], dtype="M8[10ms]"),
        "padded": np.array([(1, (2, 3), b"k")], dtype=padded),
        "objects": np.asfortranarray(np.array([[1, "a"], [None, 2.5]], dtype=object)),
        "scalars": [np.float32(0.25), np.uint64(2**63), np.bool_(True), np.str_("")],
        "unknown": decimal.Decimal("1.5"),
        "instance": Trial(3, 0.5),
        "enum": Mode.FAST,
    }


print(
    json.dumps(
        {
            name: [cloudpickle.dumps(value, protocol).hex() for protocol in range(2, 6)]
            for name, value in samples().items()
        },
        indent=1,
    )
)
