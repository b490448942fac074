"""Runs `heddle report`, and writes statistics files by hand, as docs/statistics.md has them."""

import csv
import io
import os
import subprocess
import tempfile
import unittest
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np

ROOT = Path(__file__).resolve().parents[3]

# Round numbers: in a core cycle L2 moves 4 x 32 bytes each way, and DRAM has one bus cycle in all.
CONFIG = """version: 1
gpu: {clusters: 2}
cluster: {sms: 1}
clock: {core: 1GHz, l2: 1GHz, dram: 500MHz}
stats: {interval: 100}
sm: {max_warps: 64, subcores: 4, fp32_interval: 2, lsu_interval: 4}
crossbar: {slice_request_width: 32, slice_response_width: 32}
l2: {size: 6MiB, slices_per_channel: 2}
dram: {channels: 2, bus_width: 16, data_rate: 2}
"""
INSTANCES = {"sm": 2, "l1": 2, "l2": 4, "dram": 2}
COUNTERS = {
    "sm": "warp_instructions active_cycles kernel_cycles warp_cycles fp32_issues shared_accesses "
    "bank_conflicts loads requests sectors l1_cycles load_cycles",
    "l1": "accesses hits",
    "l2": "accesses hits misses writes",
    "dram": "reads writes busy",
}
COUNTER_NAMES = [f"{kind}.{name}" for kind, names in COUNTERS.items() for name in names.split()]
REASONS = (
    "issued memory_dependency shared_dependency execution_dependency barrier fence branch "
    "unit_busy shared_pipe_full memory_pipe_full no_warp idle"
)
LAUNCH_COLUMNS = (
    "name launch stream queued_cycle start_cycle end_cycle cycles ctas ctas_completed "
    "warp_instructions thread_instructions"
)
LINE_COLUMNS = (
    f"launch ptx_file ptx_line source_file source_line {REASONS} caused executions accesses "
    "requests sectors ideal_sectors shared_accesses bank_conflicts loads load_cycles"
)


@dataclass
class Launch:
    """By default it keeps both SMs for 1,000 cycles, with 8 warps on each."""

    name: str = "kernel"
    counters: dict[str, int] = field(default_factory=dict)
    lines: list[dict[str, int]] = field(default_factory=list)
    wait: int = 0
    running: int = 1000

    def all_counters(self) -> dict[str, int]:
        return {"sm.kernel_cycles": 2000, "sm.warp_cycles": 16000, **self.counters}


def write_table(parent: Any, name: str, columns: str, rows: list[dict[str, Any]]) -> None:
    names, texts = columns.split(), {"name", "kind", "text"}
    dtype = [(column, h5py.string_dtype() if column in texts else "u8") for column in names]
    cells = [tuple(row.get(n, "" if n in texts else 0) for n in names) for row in rows]
    table = parent.create_dataset(name, data=np.array(cells, dtype))
    table.attrs["unit"], table.attrs["help"] = ["count"] * len(names), names


def launch_rows(launches: list[Launch]) -> list[dict[str, Any]]:
    rows, now = [], 0
    for number, launch in enumerate(launches):
        start, end = now + launch.wait, now + launch.wait + launch.running
        times = {"queued_cycle": now, "start_cycle": start, "end_cycle": end, "cycles": end - now}
        work = {"warp_instructions": 500, "thread_instructions": 16000}
        rows.append({"name": launch.name, "launch": number, **times, **work})
        now = end
    return rows


def write_profile(run: Any, launches: list[Launch], ptx: bytes, source: bytes) -> None:
    profile = run.create_group("profile")
    profile.attrs["reasons"] = REASONS.split()
    kernels, lines = [], []
    for number, launch in enumerate(launches):
        stalls = {r: sum(line.get(r, 0) for line in launch.lines) for r in REASONS.split()}
        kernels.append({"name": launch.name, "launch": number, **stalls})
        lines += [{"launch": number, "source_file": 1, **line} for line in launch.lines]
    bins = [
        {**line, "low": 256, "high": 320, "loads": line["loads"]}
        for line in lines
        if "loads" in line
    ]
    files = [{"name": "k.ptx", "text": ptx}, {"name": "/home/me/k.cu", "text": source}]
    write_table(profile, "kernels", f"name launch {REASONS}", kernels)
    write_table(profile, "lines", LINE_COLUMNS, lines)
    write_table(profile, "latencies", "launch ptx_line low high loads", bins)
    write_table(profile, "files", "name kind text", files)


def numbered(word: str) -> bytes:
    return "".join(f"    {word} {line};\n" for line in range(1, 201)).encode()


class ReportTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def heddle(self, *words: str | Path, status: int = 0) -> str:
        """Gives the output, or after a failure the error."""
        command = [os.environ["HEDDLE"], *words]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, check=False)
        self.assertEqual(done.returncode, status, done.stderr)
        return (done.stderr if status else done.stdout).decode()

    def rows(self, *words: str) -> list[dict[str, str]]:
        text = self.heddle("report", "--csv", "-", *words)
        return list(csv.DictReader(io.StringIO(text, newline="")))

    def write_run(
        self,
        *launches: Launch,
        path: str = "run.h5",
        config: str = CONFIG,
        ptx: bytes = numbered("ptx"),
        source: bytes = numbered("source"),
    ) -> str:
        """Every instance counts 1 in every sample."""
        rows = launch_rows(list(launches))
        with h5py.File(self.folder / path, "w") as run:
            run.attrs.update(format_version=1, heddle_version="0.1.0", stop_reason="finished")
            run["config"] = config
            run["config"].attrs.update(gpu="small", mode="timing")
            end = rows[-1]["end_cycle"] if rows else 0
            cycle = run["samples/cycle"] = np.arange(100, end + 1, 100, dtype="u8")
            for name in COUNTER_NAMES:
                ones = np.ones((len(cycle), INSTANCES[name.split(".")[0]]), "u8")
                samples = run.create_dataset("samples/" + name.replace(".", "/"), data=ones)
                samples.attrs.update(unit="event", help=name)
            write_table(run, "kernels", LAUNCH_COLUMNS, rows)
            counters = [launch.all_counters() for launch in launches]
            write_table(run, "kernel_counters", " ".join(COUNTER_NAMES), counters)
            if any(launch.lines for launch in launches):
                write_profile(run, list(launches), ptx, source)
        return path


# The load on PTX line 10 (source line 3) is awaited on line 11 (source line 4).
AWAITED_LOAD = [
    {
        "ptx_line": 10,
        "source_line": 3,
        "issued": 50,
        "caused": 700,
        "loads": 4,
        "load_cycles": 1200,
    },
    {"ptx_line": 11, "source_line": 4, "issued": 50, "memory_dependency": 700},
    {"ptx_line": 12, "source_line": 5, "issued": 50, "barrier": 150},
]
