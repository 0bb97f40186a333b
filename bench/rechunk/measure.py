"""Rechunks float32 maps of (1, 512, 512) into series of 16 x 16 points, and checks the goals.

Each run is a fresh process, timed from outside; TensorStore's start-up is left out.
Beside TensorStore nobody syncs. The two sizes are compared with syncing, as is the default:
without it the small copy never reaches the disk, and the large one has to.
Exits with 1 if a goal is missed or a value is wrong.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

MIB = 1 << 20
STEPS, SIDE = 1024, 512
PEER = [sys.executable, str(Path(__file__).with_name("peer.py"))]


class Run(NamedTuple):
    seconds: float
    cpu: float
    peak: float


def run(command: list[str], target: Path) -> Run:
    """The peak counts from this process's size, so NumPy is imported only in others."""
    shutil.rmtree(target, ignore_errors=True)
    os.sync()
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        assert child.stdout is not None
        own = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        sys.exit(f"{command} failed")
    seconds = json.loads(own) if own else time.perf_counter() - began
    return Run(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / MIB)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gozarr")
    parser.add_argument("work", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--times", type=int, default=10, help="size of the large case; 1 skips it")
    args = parser.parse_args()
    source, target = args.work / "maps.zarr", args.work / "series.zarr"

    def ours(steps: int, memory: str, sync: bool = True) -> list[str]:
        flags = [f"--chunks={steps},16,16", f"--max-memory={memory}", f"--no-sync={not sync}"]
        return [args.gozarr, "copy", str(source), str(target), *flags]

    def measure(steps: int, rounds: int, commands: dict[str, list[str]]) -> list[Run]:
        shutil.rmtree(source, ignore_errors=True)
        subprocess.run([*PEER, "make", str(source), str(steps), str(SIDE)], check=True)
        runs: dict[str, list[Run]] = {name: [] for name in commands}
        for turn in range(rounds):
            for name, command in commands.items():
                runs[name].append(run(command, target))
                if turn == 0 and command[0] == args.gozarr:
                    subprocess.run([*PEER, "check", str(target)], check=True)
        best = [min(each)._replace(peak=max(r.peak for r in each)) for each in runs.values()]
        for name, r in zip(commands, best, strict=True):
            size = steps * SIDE * SIDE * 4 / 1024 / MIB
            print(f"{size:3.0f} GiB  {name:18} {r.seconds:7.2f} s", end="")
            print(f"  {r.cpu:7.2f} s of CPU  {r.peak:6.0f} MiB at peak", flush=True)
        return best

    tight, ample, peer = measure(
        STEPS,
        args.rounds,
        {
            "gozarr in 128 MiB": ours(STEPS, "128MiB"),
            "gozarr in 4 GiB": ours(STEPS, "4GiB", sync=False),
            "TensorStore": [*PEER, "copy", str(source), str(target)],
        },
    )
    goals = {
        "peak under 192 MiB": tight.peak < 192,
        "no slower than TensorStore": ample.seconds <= peer.seconds,
    }
    if args.times > 1:
        steps = STEPS * args.times
        (large,) = measure(steps, args.rounds, {"gozarr in 128 MiB": ours(steps, "128MiB")})
        goals["the large case's peak under 192 MiB"] = large.peak < 192
        limit = 1.2 * args.times
        goals[f"the large case within {limit:g} times"] = large.seconds <= limit * tight.seconds
    for goal, met in goals.items():
        print("met:   " if met else "MISSED:", goal)
    sys.exit(not all(goals.values()))


if __name__ == "__main__":
    main()
