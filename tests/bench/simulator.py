"""Running Heddle on the benchmark's programs."""

import argparse
import hashlib
import json
import re
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from measure import BenchError, Result, repeat, run_once
from tooling import preset_or_file

WAVES = "run.vcd"
USUAL_RUNS, LARGE_RUNS = 5, 2
LARGE = 10  # the scale at which start-up no longer counts


class Heddle:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.executable = str(options.build.resolve() / "bin" / "heddle")
        self.configuration = ["--gpu", preset_or_file(options.gpu)]
        for setting in options.set:
            self.configuration += ["--set", setting]
        self.launch_latency = self.parameter("distributor.kernel_launch_latency")
        self.measured: dict[tuple[Path, int, tuple[str, ...]], Result] = {}

    def parameter(self, name: str) -> int:
        command = [self.executable, "params", *self.configuration]
        listing = subprocess.run(command, capture_output=True, text=True, check=False)
        if found := re.search(rf"{re.escape(name)}\s+(\d+)", listing.stdout):
            return int(found[1])
        raise BenchError(listing.stderr.strip() or f"heddle params does not list {name}")

    def run(self, program: Path, more: Sequence[str] = (), scale: int = 0) -> Result:
        """On one thread with HDF5 on, unless `more` says otherwise."""
        options = self.options
        command = [self.executable, "run", *self.configuration, "--threads", "1"]
        command += ["--stats", "run.h5", "--json", "run.json", *more]
        command += ["--functional"] * options.functional
        command += [str(program), str(scale or options.scale)]
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            result, _ = run_once(command, folder, options.timeout)
            if result.failure:
                return result
            report = json.loads((folder / "run.json").read_text())
            host = report.pop("host")
            digest = hashlib.sha256(json.dumps(report).encode())
            if WAVES in more:
                digest.update((folder / WAVES).read_bytes())
        cycles = sum(kernel["cycles"] - self.launch_latency for kernel in report["kernels"])
        return replace(
            result,
            cycles=None if "--functional" in command else cycles,
            thread_instructions=report["thread_instructions"],
            warp_instructions=report["warp_instructions"],
            ticks=host["ticks"],
            digest=digest.hexdigest(),
            serial_seconds=result.wall_seconds - host["parallel_seconds"],
            # The report's seconds begin with the first CUDA call, after the program's set-up.
            program_seconds=result.wall_seconds - host["seconds"] + host["program_seconds"],
        )

    def measure(self, program: Path, more: Sequence[str] = (), scale: int = 0) -> Result:
        """Several parts want the same runs, which are made once. Long runs vary less."""
        scale = scale or self.options.scale
        key = (program, scale, tuple(more))
        if key not in self.measured:
            runs = self.options.runs or (USUAL_RUNS if scale < LARGE else LARGE_RUNS)
            self.measured[key] = repeat(partial(self.run, program, more, scale), runs)
        return self.measured[key]

    def sound(self, program: Path, more: Sequence[str] = (), scale: int = 0) -> Result:
        return self.measure(program, more, scale).checked(" ".join([*more, program.name]))
