"""Prints random coordinates and conditions as JSON, with the positions that xarray and cftime pick.

Usage: cases.py SEED
"""

import json
import sys
from collections.abc import Iterator
from typing import Any

import cftime
import numpy as np
import xarray as xr

Case = dict[str, Any]
CALENDARS = ["standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day"]
UNIT_SECONDS = {"days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}


def positions(labels: Any, key: Any, **options: Any) -> list[int]:
    picked = xr.DataArray(np.arange(len(labels)), {"x": labels}, "x").sel(x=key, **options)
    return np.ravel(picked).tolist()


def case(stored: np.ndarray, attrs: dict[str, Any], where: str, picked: list[int], **more: Any) -> Case:
    return {
        "type": stored.dtype.name,
        "data": stored.tobytes().hex(),
        "attrs": attrs,
        "where": where,
        "positions": picked,
        **more,
    }


def numbers(rng: np.random.Generator) -> Iterator[Case]:
    dtype = np.dtype(rng.choice(["float32", "float64", "int16", "int64"]))
    decimals = np.cumsum(rng.integers(1, 9, rng.integers(2, 30))) - 60
    decimals = (decimals / 10 if dtype.kind == "f" else decimals)[:: rng.choice([1, -1])]
    stored = decimals.astype(dtype)
    low, high = sorted(rng.choice(decimals) + rng.choice([0, 0, 0.05, -0.05]) for _ in range(2))
    ends = (low, high) if decimals[0] < decimals[1] else (high, low)
    # The labels are the decimals that the stored numbers print as.
    yield case(stored, {}, f"{low}..{high}", positions(decimals.astype(float), slice(*ends)))
    near = rng.uniform(decimals.min(), decimals.max())
    yield case(stored, {}, f"{near:.17g}", positions(stored.astype(float), near, method="nearest"), drops=True)
    # xarray needs sorted labels for both, so the positions are traced back through the shuffle.
    order = rng.permutation(len(stored))
    place = np.argsort(order)
    inside = place[positions(decimals.astype(float), slice(*ends))]
    yield case(stored[order], {}, f"{low}..{high}", sorted(inside.tolist()))
    nearest = place[positions(stored.astype(float), near, method="nearest")]
    yield case(stored[order], {}, f"{near:.17g}", nearest.tolist(), drops=True)


def longitudes(rng: np.random.Generator) -> Iterator[Case]:
    stored = (rng.choice([0, -180, 20, -280]) + np.arange(0, 360, 7.5)).astype(rng.choice(["float32", "float64"]))
    west = rng.integers(-180, 360)
    east = west + rng.integers(8, 350)
    labels = (stored - west) % 360 + west
    order = np.argsort(labels)
    picked = order[positions(labels[order], slice(west, east))]
    yield case(stored, {"units": "degrees_east"}, f"{west}..{east}", picked.tolist(), labels=labels[picked].tolist())
    near = rng.uniform(-180, 360)
    nearest = int(np.argmin(abs((stored - near + 180) % 360 - 180)))
    yield case(stored, {"units": "degrees_east"}, f"{near:.17g}", [nearest], drops=True)


def dates(rng: np.random.Generator) -> Iterator[Case]:
    calendar, unit = str(rng.choice(CALENDARS)), str(rng.choice(list(UNIT_SECONDS)))
    year = rng.choice([850, 1582, 1899, 1999, 2020, 2099])
    units = f"{unit} since {year}-{rng.integers(1, 10):02}-{rng.integers(1, 29):02} {rng.integers(24):02}:00:00"
    seconds = np.cumsum(rng.integers(1, 40, 40)) * rng.choice([60, 3600, 86400])
    stored = seconds / UNIT_SECONDS[unit]
    if np.all(stored % 1 == 0):
        stored = stored.astype(rng.choice(["int64", "float64"]))
    times = cftime.num2date(stored, units, calendar)
    attrs = {"units": units, "calendar": calendar}
    first, last = (times[i].isoformat()[: rng.choice([4, 7, 10, 13, 16, 19])] for i in sorted(rng.integers(40, size=2)))
    yield case(stored, attrs, f"{first}..{last}", positions(times, slice(first, last)))
    yield case(stored, attrs, first[:10], positions(times, slice(first[:10], first[:10])))
    backwards = [39 - position for position in reversed(positions(times, slice(first, last)))]
    yield case(stored[::-1], attrs, f"{first}..{last}", backwards)
    # Half a second keeps it off the middle between two steps.
    near = cftime.num2date(rng.integers(seconds[0], seconds[-1]) + 0.5, units.replace(unit, "seconds"), calendar)
    yield case(stored, attrs, near.isoformat(), positions(times, near, method="nearest"), drops=True, nearest=True)
    step = int(rng.integers(40))
    yield case(stored, attrs, times[step].isoformat(), [step], drops=True, dates=[time.isoformat() for time in times])


def main() -> None:
    rng = np.random.default_rng(int(sys.argv[1]))
    json.dump([found for _ in range(120) for kind in (numbers, longitudes, dates) for found in kind(rng)], sys.stdout)


if __name__ == "__main__":
    main()
