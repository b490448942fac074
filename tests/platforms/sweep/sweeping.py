"""Runs `heddle sweep` in a scratch folder, on a kernel that takes no time."""

import contextlib
import csv
import os
import shutil
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
HEADER = "version: 1\ngpu: tiny\n"
QUICK = "workloads: {quick: quick.yaml}\n"
LAUNCH = """version: 1
ptx: kernels.ptx
launches: [{kernel: %s, grid: %d, block: 64, args: %s}]
"""
# Notes its process, and waits for a file called `open`.
GATE = "[sh, -c, 'echo $$ >> started; until [ -e open ]; do sleep 0.05; done']"


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.05)


def is_alive(process: str) -> bool:
    with contextlib.suppress(OSError):
        return Path(f"/proc/{process}/stat").read_text().rsplit(")")[-1].split()[0] != "Z"
    return False


class SweepTest(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        # Not the current folder, and with a name that a shell would trip over.
        self.inputs = self.folder / "my $pecs"
        self.inputs.mkdir()
        shutil.copy(ROOT / "examples/distributor/kernels.ptx", self.inputs)
        self.write_launch("quick.yaml", "count_down", [20])
        self.out = ""

    def write_launch(self, name: str, kernel: str, args: list[int], blocks: int = 8) -> None:
        (self.inputs / name).write_text(LAUNCH % (kernel, blocks, args))

    def spec(self, text: str, header: str = HEADER) -> None:
        (self.inputs / "s.yaml").write_text(header + text)

    def start(self, *words: str) -> "subprocess.Popen[str]":
        command = [os.environ["HEDDLE"], "sweep", "my $pecs/s.yaml", *words]
        pipe = subprocess.PIPE
        sweep = subprocess.Popen(command, cwd=self.folder, stdout=pipe, stderr=pipe, text=True)
        self.addCleanup(sweep.kill)
        return sweep

    def finish(self, sweep: "subprocess.Popen[str]", status: int = 0) -> str:
        """Gives standard error, and keeps standard output."""
        self.out, messages = sweep.communicate()
        self.assertEqual(sweep.returncode, status, messages)
        return messages

    def sweep(self, *words: str, status: int = 0) -> str:
        return self.finish(self.start(*words), status)

    def table(self, output: str = "out") -> list[dict[str, str]]:
        with (self.folder / output / "results.csv").open(newline="") as file:
            return list(csv.DictReader(file))

    def column(self, name: str, output: str = "out") -> list[str]:
        return [row[name] for row in self.table(output)]

    def finished(self, output: str = "out") -> dict[str, int]:
        """When each run's result was written."""
        results = (self.folder / output).glob("runs/*/result.json")
        return {path.parent.name: path.stat().st_mtime_ns for path in results}

    def gated(self) -> list[str]:
        """The processes of the GATE workloads that have started."""
        started = self.inputs / "started"
        return started.read_text().split() if started.exists() else []

    def wait_at_gate(self, count: int) -> None:
        wait_until(lambda: len(self.gated()) >= count, "runs are at the gate")

    def wait_for_gated_to_end(self) -> None:
        wait_until(lambda: not any(map(is_alive, self.gated())), "the runs have been stopped")
