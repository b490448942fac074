"""The simulator that Heddle is compared with."""

import argparse
import csv
import os
import re
import shlex
import tempfile
from dataclasses import replace
from pathlib import Path

from measure import Result, run_once

RECORD = Path(__file__).resolve().parent.parent / "workloads" / "peer.csv"
RECORDED_ON = "AMD EPYC (family 25, model 1), 2 cores"
LAUNCH_LATENCY = 5000


def from_here(word: str) -> str:
    """Programs run in a scratch folder, where a relative path would mean something else."""
    is_path = os.path.isfile(word) and ("/" in word or "." in word)
    return os.path.abspath(word) if is_path else word


def recorded_peer(name: str, scale: int) -> Result | None:
    with RECORD.open(newline="") as file:
        for row in csv.DictReader(file):
            if (row["workload"], int(row["scale"])) == (name, scale):
                return Result(
                    failure=None,
                    cpu_seconds=float(row["cpu_seconds"]),
                    rss_mib=float(row["max_rss_mb"]),
                    cycles=int(row["cycles"]) - LAUNCH_LATENCY * int(row["kernels"]),
                    thread_instructions=int(row["thread_instructions"]),
                    warp_instructions=int(row["warp_instructions"]),
                )
    return None


def run_peer(options: argparse.Namespace, program: Path) -> Result:
    """Cycles and instructions are compared if the peer prints them as GPGPU-Sim does."""
    command = [*map(from_here, shlex.split(options.peer)), str(program), str(options.scale)]
    with tempfile.TemporaryDirectory() as folder:
        result, output = run_once(command, Path(folder), options.timeout)

    def printed(name: str) -> list[int]:
        return [int(value) for value in re.findall(rf"^{name} = (\d+)", output, re.MULTILINE)]

    def last(name: str) -> int | None:
        return next(reversed(printed(name)), None)

    cycles = last("gpu_tot_sim_cycle")
    return replace(
        result,
        cycles=cycles and cycles - LAUNCH_LATENCY * len(printed("kernel_launch_uid")),
        thread_instructions=last("gpu_tot_sim_insn"),
        warp_instructions=last("gpgpu_n_tot_w_icount"),
    )


class Peer:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.results: dict[Path, Result] = {}

    def __str__(self) -> str:
        if self.options.peer:
            return f"{self.options.peer}, on this host"
        return f"GPGPU-Sim 4.2.0, recorded on another host: {RECORDED_ON}"

    def measure(self, program: Path) -> Result | None:
        if not self.options.peer:
            return recorded_peer(program.name, self.options.scale)
        if program not in self.results:
            self.results[program] = run_peer(self.options, program)
        return self.results[program]
