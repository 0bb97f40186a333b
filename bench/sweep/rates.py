"""Measure pipefunc's storages as main.go measures ours. Needs pipefunc and zarr.

Arguments, if any, are the ids of the storages to measure. The map is serial, which
is pipefunc's cheapest, and keeps no results in memory. The CPU time of the
shared-memory storage leaves out its manager process.
"""

import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable

from pipefunc import PipeFunc, Pipeline
from pipefunc.map import storage_registry

ROW_LENGTH, ROUNDS = 100, 3
CELLS = {"file_array": 10_000, "zarr_file_array": 500, "zarr_memory": 500, "zarr_shared_memory": 500}


def rate(cells: int, work: Callable[[], object]) -> tuple[float, float]:
    cpu, wall = time.process_time(), time.perf_counter()
    work()
    return cells / (time.process_time() - cpu), cells / (time.perf_counter() - wall)


def value_of(row: int, column: int) -> float:
    return 0.37 * (row * ROW_LENGTH + column)


def measure_calls(storage: str, cells: int) -> list[tuple[float, float]]:
    order = random.Random(1).sample(range(cells), cells)
    with tempfile.TemporaryDirectory() as folder:
        a = storage_registry[storage](folder, (cells // ROW_LENGTH, ROW_LENGTH))

        def dump() -> None:
            for n in range(cells):
                a.dump(divmod(n, ROW_LENGTH), 0.37 * n)

        def get_each() -> None:
            for n in order:
                assert a.get_from_index(n) == 0.37 * n

        return [rate(cells, work) for work in (dump, get_each, a.to_array)]


def measure_map(storage: str, cells: int) -> tuple[float, float]:
    pipeline = Pipeline([PipeFunc(value_of, "value", mapspec="row[i], column[j] -> value[i, j]")])
    inputs = {"row": list(range(cells // ROW_LENGTH)), "column": list(range(ROW_LENGTH))}
    options = {"storage": storage, "parallel": False, "show_progress": False, "return_results": False}
    with tempfile.TemporaryDirectory() as folder:
        return rate(cells, lambda: pipeline.map(inputs, folder, **options))


def main() -> None:
    print("| Storage | Cells | dump | get_from_index | to_array | map |\n|---|---|---|---|---|---|")
    for storage in sys.argv[1:] or CELLS:
        cells = CELLS[storage]
        rounds = [[*measure_calls(storage, cells), measure_map(storage, cells)] for _ in range(ROUNDS)]
        row = [storage, str(cells)]
        for column in zip(*rounds, strict=True):
            cpu, wall = map(statistics.median, zip(*column, strict=True))
            row.append(f"{cpu:.0f} ({wall:.0f})")
        print("|", " | ".join(row), "|")
    print("\nCells per CPU second (per wall second).")


if __name__ == "__main__":
    main()
