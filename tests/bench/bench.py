"""Measures Heddle on the reference workloads, against GPGPU-Sim's recorded figures or a peer."""

import argparse
import os
import platform
import re
import sys
from functools import partial
from pathlib import Path

import against
import extrapolation
import observers
from measure import BenchError
from parts import PARTS, Bench
from peer import Peer
from programs import Programs
from simulator import USUAL_RUNS, Heddle
from tooling import positive


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", metavar="WORKLOAD", help="names, or parts of names (default: all)")
    add(
        "--parts",
        metavar="LIST",
        help=f"some of {', '.join(PARTS)} (default: all, or speed alone if a workload, "
        "--scale or --functional is given)",
    )
    add("--scale", type=positive, default=1, help="problem size, 1 to 256 (default: 1)")
    add("--runs", type=positive, help="runs to take the median of (default: 5; 2 from scale 10)")
    add("--timeout", type=positive, default=3600, help="seconds for one run (default: 3600)")
    add("--gpu", default="v100", help="preset or file (default: v100)")
    add("--set", action="append", default=[], metavar="K=V", help="set a parameter; repeatable")
    add("--functional", action="store_true", help="measure functional mode")
    add("--peer", metavar="COMMAND", help="also measure `COMMAND PROGRAM SCALE`, once each")
    add(
        "--observers",
        metavar="LIST",
        nargs="?",
        const=",".join(observers.OPTIONS),
        help="measure instead what these add to a run (default: %(const)s)",
    )
    add("--against", metavar="GPU", help="measure instead this GPU's speed beside that of --gpu")
    add(
        "--extrapolate",
        metavar="BLOCKS",
        nargs="?",
        type=positive,
        const=1,
        help="compare instead estimates from so many blocks with full runs of 10 waves or more",
    )
    add("--build", type=Path, required=True, help=argparse.SUPPRESS)
    return parser.parse_args()


def choose_parts(options: argparse.Namespace) -> list[str]:
    fixed = options.scale != 1 or options.functional
    if options.parts is None:
        return ["speed"] if fixed or options.workloads else list(PARTS)
    names: list[str] = options.parts.split(",")
    for name in names:
        if name not in PARTS:
            raise BenchError(f"there is no part '{name}'; there are {', '.join(PARTS)}")
        if fixed and name != "speed":
            raise BenchError(f"{name} has its own scales and modes; drop --scale and --functional")
    return names


def describe_host() -> str:
    text = Path("/proc/cpuinfo").read_text()
    facts = dict(re.findall(r"^(model name|cpu family|model)\s*: (.*)", text, re.MULTILINE))
    name = facts.get("model name", platform.machine())
    if "cpu family" in facts:
        name += f" (family {facts['cpu family']}, model {facts['model']})"
    return f"{name}, {len(os.sched_getaffinity(0))} cores"


def print_conditions(options: argparse.Namespace, statistic: str) -> None:
    mode = "functional" if options.functional else "timing"
    print(f"Host: {describe_host()}")
    print(
        f"Heddle: {' '.join([options.gpu, *options.set])}, {mode} mode, one thread, HDF5 on, "
        f"scale {options.scale}, {statistic} of {options.runs or USUAL_RUNS}"
    )


def run_parts(bench: Bench, names: list[str]) -> None:
    print(f"Peer: {bench.peer}")
    for name in names:
        if not bench.programs.workloads and name not in ("speed", "limits"):
            raise BenchError(f"{name} needs one of the twelve workloads")
        print(f"\n== {name}: {PARTS[name].__doc__}\n")
        PARTS[name](bench)


def main(options: argparse.Namespace) -> None:
    watched, parts = observers.choose(options), choose_parts(options)
    heddle = Heddle(options)
    programs = Programs(options.build.resolve() / "bench", options.workloads)
    runs = options.runs or USUAL_RUNS
    if options.against:
        print_conditions(options, "least")
        other = Heddle(argparse.Namespace(**vars(options) | {"gpu": options.against}))
        pairs = {p.name: (partial(heddle.run, p), partial(other.run, p)) for p in programs.chosen}
        against.compare(pairs, runs)
    elif options.extrapolate:
        scales = {p: extrapolation.SCALES.get(p.name, 0) for p in programs.chosen}
        long_runs = {p.name: partial(heddle.run, p, scale=n) for p, n in scales.items() if n}
        extrapolation.compare(long_runs, options.extrapolate)
    elif watched:
        print_conditions(options, "least")
        observers.compare({p.name: partial(heddle.run, p) for p in programs.chosen}, watched, runs)
    else:
        print_conditions(options, "median")
        run_parts(Bench(heddle, Peer(options), programs), parts)


if __name__ == "__main__":
    try:
        main(parse_options())
    except BenchError as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
