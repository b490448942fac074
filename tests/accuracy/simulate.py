"""Repeating a measurement on Heddle."""

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from silicon import AccuracyError, Measurement

TIMED_OUT = 124  # timeout(1)'s status
RESULTS = "run.json"
# As a profiler measures one kernel. The flush leaves nothing of what copies did to the caches.
PROFILED = ["l2.flush_between_kernels=true", "copy.timed=false"]


class RunError(Exception):
    """Why a program gave no figure."""


@dataclass(frozen=True)
class Outcome:
    silicon: Measurement
    cycles: int | None
    failure: str = ""


@dataclass(frozen=True)
class Simulator:
    executable: Path
    programs: Path
    settings: tuple[str, ...]
    timeout: int

    def check(self, gpu: str) -> None:
        """A slip in the options must not replace earlier results with a table of failures."""
        settings = [f"--set={setting}" for setting in self.settings]
        command = [str(self.executable), "params", f"--gpu={gpu}", *settings]
        done = subprocess.run(command, capture_output=True, errors="replace", check=False)
        if done.returncode:
            raise AccuracyError(done.stderr.strip())

    def find(self, row: Measurement) -> Path:
        places = [
            Path(os.path.normpath(self.programs / folder / row.program / name))
            for folder in (Path(row.gpu).stem, "")
            for name in ("", "main", row.program)
        ]
        for place in places:
            if place.is_relative_to(self.programs) and place.is_file():
                return place
        raise RunError(f"not built: there is no {row.program} in {self.programs.name}")

    def command(self, row: Measurement, launches: int) -> tuple[str, ...]:
        settings = [f"clock.core={round(row.clock_mhz * 1e6)}Hz"] if row.clock_mhz else []
        if launches:
            settings += [*PROFILED, f"limits.max_kernels={launches}"]
        return (
            *("timeout", "--kill-after=10", str(self.timeout), str(self.executable), "run"),
            *(f"--gpu={row.gpu}", "--threads=1", f"--json=../{RESULTS}"),
            *(f"--set={setting}" for setting in (*settings, *self.settings)),
            *("--", str(self.find(row)), *row.arguments),
        )

    def measure(self, rows: list[Measurement]) -> list[Outcome]:
        """The rows are of one command, which is run once, as far as the last launch they name."""
        launches = max(0 if row.launch is None else row.launch + 1 for row in rows)
        outcomes = []
        try:
            kernels = run(self.command(rows[0], launches), self.find(rows[0]).parent)
        except RunError as error:
            return [Outcome(row, None, str(error)) for row in rows]
        for row in rows:
            try:
                outcomes.append(Outcome(row, cycles_of(row, kernels)))
            except RunError as error:
                outcomes.append(Outcome(row, None, str(error)))
        return outcomes


def run(command: tuple[str, ...], home: Path) -> list[dict[str, Any]]:
    """In a scratch folder, where the program finds the files that lie beside it."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "run")
        folder.mkdir()
        for neighbour in home.iterdir():
            (folder / neighbour.name).symlink_to(neighbour)
        done = subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            check=False,
        )
        if done.returncode == TIMED_OUT:
            raise RunError("out of time; raise --timeout")
        results = Path(scratch, RESULTS)
        if done.returncode or not results.exists():
            lines = done.stderr.decode(errors="replace").strip().splitlines()
            causes = [line for line in lines if line.startswith("heddle:")]
            raise RunError(": ".join([f"status {done.returncode}", *causes[:1]]))
        report = json.loads(results.read_text())
    if report["stop_reason"] not in ("finished", "max_kernels"):
        raise RunError(f"stopped by {report['stop_reason']}")
    kernels: list[dict[str, Any]] = report["kernels"]
    return kernels


def cycles_of(row: Measurement, kernels: list[dict[str, Any]]) -> int:
    if len(kernels) <= (row.launch or 0):
        raise RunError(f"it launched {len(kernels)} kernels")
    if row.launch is not None:
        kernels = [kernels[row.launch]]
    if row.kernel and kernels[0]["name"] != row.kernel:
        raise RunError(f"the launch is of {kernels[0]['name']}")
    if not all(kernel["cycles"] for kernel in kernels):
        raise RunError("a launch was not timed")
    return sum(kernel["cycles"] for kernel in kernels)
