"""Measure pipefunc's Zarr backends as main.go measures ours. Needs pipefunc and zarr.

The CPU time of the shared-memory backend leaves out its manager process.
"""

import statistics
import tempfile
import time
from collections.abc import Callable

from pipefunc.map import ZarrFileArray, ZarrMemoryArray, ZarrSharedMemoryArray

ROWS, ROW_LENGTH, ROUNDS = 5, 100, 3
CELLS = ROWS * ROW_LENGTH


def rate(work: Callable[[], object]) -> tuple[float, float]:
    cpu, wall = time.process_time(), time.perf_counter()
    work()
    return CELLS / (time.process_time() - cpu), CELLS / (time.perf_counter() - wall)


def measure(backend: type[ZarrFileArray]) -> list[tuple[float, float]]:
    with tempfile.TemporaryDirectory() as folder:
        a = backend(folder, (ROWS, ROW_LENGTH))

        def dump() -> None:
            for n in range(CELLS):
                a.dump(divmod(n, ROW_LENGTH), 0.37 * n)

        def get_each() -> None:
            for n in range(CELLS):
                assert a.get_from_index(n) == 0.37 * n

        return [rate(dump), rate(get_each), rate(a.to_array)]


def main() -> None:
    print("| Backend | dump | get_from_index | to_array |\n|---|---|---|---|")
    for backend in (ZarrFileArray, ZarrMemoryArray, ZarrSharedMemoryArray):
        row = [backend.storage_id]
        for column in zip(*(measure(backend) for _ in range(ROUNDS)), strict=True):
            cpu, wall = map(statistics.median, zip(*column, strict=True))
            row.append(f"{cpu:.0f} ({wall:.0f})")
        print("|", " | ".join(row), "|")
    print("\nCells per CPU second (per wall second).")


if __name__ == "__main__":
    main()
