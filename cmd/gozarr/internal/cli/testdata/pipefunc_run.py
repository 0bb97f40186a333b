"""Start or finish runs of pipefunc in a folder, for sweep_pipefunc_test.go."""

import json
import sys
from pathlib import Path

import numpy as np
from pipefunc import PipeFunc, Pipeline
from pipefunc.map import load_outputs

step, folder = sys.argv[1], Path(sys.argv[2])
calls = []


def fit(rate, name, seed, scale=3):
    calls.append(f"fit {rate} {seed}")
    return {"loss": rate * seed * scale, "by": name}


def best(fit):
    return min(cell["loss"] for cell in fit)


def curve(rate, scale):
    calls.append(f"curve {rate}")
    return np.array([rate, -rate]) * scale


def total(table):
    calls.append("total")
    return int(table.sum())


def pair(seed):
    return seed, -seed


def inverse(x):
    return [1 / x, x]


def resume(storage, **options):
    pipeline = Pipeline(
        [
            PipeFunc(fit, "fit", mapspec="rate[i], name[i], seed[j] -> fit[i, j]"),
            PipeFunc(best, "best", mapspec="fit[i, :] -> best[i]"),
            PipeFunc(curve, "curve", mapspec="rate[i] -> curve[k, i]", internal_shape=2, bound={"scale": 1}),
            PipeFunc(total, "total", mapspec="table[:, i] -> total[i]"),
            PipeFunc(lambda table: 2 * table, "twice", mapspec="table[r, i] -> twice[i, r]"),
            PipeFunc(pair, ("p", "q"), mapspec="seed[j] -> p[j], q[j]"),
        ]
    )
    inputs = {"rate": np.array([0.5, 2.0, 4.0]), "name": ["a b", "=c", "d"], "seed": range(1, 3)}
    inputs["table"] = np.arange(6).reshape(2, 3)
    pipeline.map(inputs, folder / storage, storage=storage, parallel=False, resume=True, **options)


for storage in ("file_array", "zarr_file_array"):
    calls.clear()
    if step == "start":
        resume(storage, fixed_indices={"i": 0})
    else:
        resume(storage)
        names = ("fit", "best", "curve", "total")
        values = {name: load_outputs(name, run_folder=folder / storage).tolist() for name in names}
        print(json.dumps({"calls": sorted(calls), **values}, sort_keys=True))

if step == "start":
    alone = Pipeline([PipeFunc(fit, "fit", mapspec="rate[i] -> fit[i]")])
    alone.map({"rate": [1, 2], "name": "a", "seed": 1}, folder / "alone", parallel=False, fixed_indices={"i": 0})
    for storage in ("file_array", "dict", "shared_memory_dict"):
        pipeline = Pipeline([PipeFunc(inverse, "y", mapspec="x[i] -> y[i]")])
        options = {"parallel": False, "error_handling": "continue", "fixed_indices": {"i": slice(2)}}
        pipeline.map({"x": [2, 0, 4]}, folder / f"failed_{storage}", storage=storage, **options)
