"""Measures Heddle on the reference workloads, against GPGPU-Sim's recorded figures or a peer."""

import argparse
import csv
import json
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import against
import extrapolation
import observers
import table
from measure import BenchError, Result, repeat, run_once

HERE = Path(__file__).resolve().parent
WORKLOADS = HERE.parent / "workloads"
# Measured beside the workloads, with no peer and outside their means.
EXTRAS = [HERE / "tensor_gemm.cu", HERE / "thrust_sort.cu"]
NVCC_FLAGS = ["-O2", "-cudart", "shared"]
PEER_LAUNCH_LATENCY = 5000


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", metavar="WORKLOAD", help="names, or parts of names (default: all)")
    add("--scale", type=positive, default=1, help="problem size, 1 to 256 (default: 1)")
    add("--runs", type=positive, default=5, help="runs to take the median of (default: 5)")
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


def choose_sources(patterns: list[str]) -> list[Path]:
    sources = [*sorted(WORKLOADS.glob("*.cu")), *EXTRAS]
    for pattern in patterns:
        if not any(pattern in source.stem for source in sources):
            names = ", ".join(source.stem for source in sources)
            raise BenchError(f"no workload matches '{pattern}'; there are {names}")
    return [source for source in sources if any(p in source.stem for p in patterns or [""])]


def compile_program(folder: Path, source: Path) -> Path:
    program = folder / source.stem
    changed = max(path.stat().st_mtime for path in (source, *WORKLOADS.glob("*.h")))
    if program.exists() and program.stat().st_mtime >= changed:
        return program
    if not shutil.which("nvcc"):
        raise BenchError("the workloads need nvcc: install the CUDA toolkit and put it on PATH")
    print(f"compiling {source.name}", file=sys.stderr)
    folder.mkdir(parents=True, exist_ok=True)
    target = "-arch=compute_80" if source in EXTRAS else "-arch=compute_75"
    if subprocess.call(["nvcc", *NVCC_FLAGS, target, source, "-o", program]):
        raise BenchError(f"nvcc could not compile {source}")
    return program


def from_here(word: str) -> str:
    """Programs run in a scratch folder, where a relative path would mean something else."""
    is_path = os.path.isfile(word) and ("/" in word or "." in word)
    return os.path.abspath(word) if is_path else word


class Heddle:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.executable = str(options.build.resolve() / "bin" / "heddle")
        self.configuration = ["--gpu", from_here(options.gpu)]
        for setting in options.set:
            self.configuration += ["--set", setting]
        self.launch_latency = self.parameter("distributor.kernel_launch_latency")

    def parameter(self, name: str) -> int:
        command = [self.executable, "params", *self.configuration]
        listing = subprocess.run(command, capture_output=True, text=True, check=False)
        if found := re.search(rf"{re.escape(name)}\s+(\d+)", listing.stdout):
            return int(found[1])
        raise BenchError(listing.stderr.strip() or f"heddle params does not list {name}")

    def run(self, program: Path, more: Sequence[str] = (), scale: int = 0) -> Result:
        options = self.options
        command = [self.executable, "run", *self.configuration, "--threads", "1"]
        command += ["--stats", "run.h5", "--json", "run.json", *more]
        command += ["--functional"] * options.functional + [
            str(program),
            str(scale or options.scale),
        ]
        with tempfile.TemporaryDirectory() as folder:
            result, _ = run_once(command, Path(folder), options.timeout)
            if result.failure:
                return result
            report = json.loads(Path(folder, "run.json").read_text())
        cycles = sum(kernel["cycles"] - self.launch_latency for kernel in report["kernels"])
        return replace(
            result,
            cycles=None if options.functional else cycles,
            thread_instructions=report["thread_instructions"],
        )

    def measure(self, program: Path) -> Result:
        return repeat(partial(self.run, program), self.options.runs)


def recorded_peer(name: str, scale: int) -> Result | None:
    with (WORKLOADS / "peer.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            if (row["workload"], int(row["scale"])) == (name, scale):
                return Result(
                    failure=None,
                    cpu_seconds=float(row["cpu_seconds"]),
                    rss_mib=float(row["max_rss_mb"]),
                    cycles=int(row["cycles"]) - PEER_LAUNCH_LATENCY * int(row["kernels"]),
                    thread_instructions=int(row["thread_instructions"]),
                )
    return None


def run_peer(options: argparse.Namespace, program: Path) -> Result:
    """Cycles and instructions are compared if the peer prints them as GPGPU-Sim does."""
    command = [*map(from_here, shlex.split(options.peer)), str(program), str(options.scale)]
    with tempfile.TemporaryDirectory() as folder:
        result, output = run_once(command, Path(folder), options.timeout)

    def printed(name: str) -> list[int]:
        return [int(value) for value in re.findall(rf"^{name} = (\d+)", output, re.MULTILINE)]

    cycles, instructions = printed("gpu_tot_sim_cycle"), printed("gpu_tot_sim_insn")
    latency = PEER_LAUNCH_LATENCY * len(printed("kernel_launch_uid"))
    return replace(
        result,
        cycles=cycles[-1] - latency if cycles else None,
        thread_instructions=instructions[-1] if instructions else None,
    )


def print_conditions(options: argparse.Namespace, statistic: str) -> None:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    mode = "functional" if options.functional else "timing"
    print(f"Host: {model[1] if model else platform.machine()}, {os.cpu_count()} cores")
    print(
        f"Heddle: {' '.join([options.gpu, *options.set])}, {mode} mode, one thread, HDF5 on, "
        f"scale {options.scale}, {statistic} of {options.runs}"
    )


def print_peer(options: argparse.Namespace) -> None:
    recorded = "GPGPU-Sim 4.2.0 in timing mode, recorded on another host (tests/workloads/peer.csv)"
    print(f"Peer: {options.peer or recorded}")
    print("Cycles leave out each kernel's launch latency.\n")


def bench(options: argparse.Namespace) -> bool:
    chosen = observers.choose(options)
    heddle = Heddle(options)
    sources = [HERE / "empty.cu", *choose_sources(options.workloads)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        build = partial(compile_program, options.build.resolve() / "bench")
        empty_program, *programs = pool.map(build, sources)

    if options.against:
        print_conditions(options, "least")
        other = Heddle(argparse.Namespace(**vars(options) | {"gpu": options.against}))
        pairs = {p.name: (partial(heddle.run, p), partial(other.run, p)) for p in programs}
        against.compare(pairs, options.runs)
        return True
    if options.extrapolate:
        scales = {program: extrapolation.SCALES.get(program.name, 0) for program in programs}
        long_runs = {p.name: partial(heddle.run, p, scale=n) for p, n in scales.items() if n}
        extrapolation.compare(long_runs, options.extrapolate)
        return True
    if chosen:
        print_conditions(options, "least")
        runs = {program.name: partial(heddle.run, program) for program in programs}
        observers.compare(runs, chosen, options.runs)
        return True
    print_conditions(options, "median")
    print_peer(options)
    print(table.HEADER)
    rows = []
    extras = [program for program in programs if HERE / f"{program.name}.cu" in EXTRAS]
    for program in programs[: len(programs) - len(extras)]:
        name = program.name
        peer = run_peer(options, program) if options.peer else recorded_peer(name, options.scale)
        rows.append(table.Row(name, heddle.measure(program), peer))
        print(rows[-1], flush=True)
    beside = [table.Row(program.name, heddle.measure(program), None) for program in extras]
    if beside:
        print("", *beside, sep="\n")
    empty = heddle.measure(empty_program)
    print("", *table.summary(rows, beside), sep="\n")
    if not empty.failure:
        print(f"Empty kernel: {empty.cpu_seconds * 1000:.1f} ms of CPU, {empty.rss_mib:.0f} MiB")

    results = {row.name: row.ours for row in rows + beside} | {"the empty kernel": empty}
    results |= {f"the peer on {row.name}": row.peer for row in rows if row.peer}
    for name, result in results.items():
        if result.failure:
            print(f"\n{name}: {result.failure}", file=sys.stderr)
    return not any(result.failure for result in results.values())


if __name__ == "__main__":
    try:
        sys.exit(not bench(parse_options()))
    except BenchError as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
