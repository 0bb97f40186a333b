"""Prints random times of every calendar as JSON, with the dates that cftime gives them.

Usage: dates.py SEED
"""

import json
import sys
from fractions import Fraction
from typing import Any

import cftime
import numpy as np

WITHOUT_YEAR_ZERO = ["standard", "gregorian", "julian"]
CALENDARS = [*WITHOUT_YEAR_ZERO, "proleptic_gregorian", "noleap", "365_day", "all_leap", "366_day", "360_day"]
UNIT_SECONDS = {"days": 86400, "hours": 3600, "minutes": 60, "seconds": 1, "milliseconds": 1e-3, "microseconds": 1e-6}
OWN_UNITS = {"360_day": {"months": 30 * 86400}, "noleap": {"common_years": 365 * 86400}}
YEAR = 365 * 86400


def is_near_tie(count: float, unit_seconds: float) -> bool:
    """cftime multiplies in 64 bits, and so may round such a time to the wrong microsecond."""
    micros = Fraction(count) * round(unit_seconds * 1e6)
    return 0 < abs(micros % 1 - Fraction(1, 2)) < Fraction(1, 32)


def case(rng: np.random.Generator) -> dict[str, Any]:
    calendar = str(rng.choice(CALENDARS))
    unit_seconds = UNIT_SECONDS | OWN_UNITS.get(calendar, {})
    unit = str(rng.choice(list(unit_seconds)))
    years = [1, 4, 100, 1500, 1582, 1600, 1900, 1970, 2000, 2100, 9999]
    year = int(rng.choice(years if calendar in WITHOUT_YEAR_ZERO else [*years, 0, -1, -400, -4713]))
    day = f"{year:04}-{rng.choice([1, 2, 3, 9, 11, 12]):02}-{rng.integers(1, 29):02}"
    clock = f"{rng.integers(24):02}:{rng.integers(60):02}:{rng.integers(60):02}"
    epoch = day + rng.choice(["", f" {clock}", f"T{clock}Z", f" {clock}.5", f" {clock} -06:00", f"T{clock}+0530"])

    reach = rng.choice([0.01, 1, 10, 3000]) * YEAR
    earliest = max(-reach, (1 - year) * YEAR + 86400) if calendar in WITHOUT_YEAR_ZERO else -reach
    counts = rng.uniform(earliest, earliest + 2 * reach, 12) / unit_seconds[unit]
    dtype = str(rng.choice(["int64", "float64", "float32"]))
    if dtype == "int64":
        counts = np.ceil(counts)
    elif rng.random() < 0.5:
        counts = np.ceil(counts * 24) / 24
    stored = counts.astype(dtype)
    stored = stored[[not is_near_tie(count, unit_seconds[unit]) for count in stored.tolist()]]
    units = f"{unit} since {epoch}"
    dates = [date.isoformat() for date in cftime.num2date(stored, units, calendar)]
    attrs = {"units": units, "calendar": calendar}
    return {"type": dtype, "data": stored.tobytes().hex(), "attrs": attrs, "dates": dates}


if __name__ == "__main__":
    generator = np.random.default_rng(int(sys.argv[1]))
    json.dump([case(generator) for _ in range(2000)], sys.stdout)
