"""Runs the CUDA programs that the build compiled through the real `heddle run`."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import unittest
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BUILD = Path(os.environ.get("BUILD", ""))
PROGRAMS = Path(os.environ.get("PROGRAMS", ""))
TESTS = Path(__file__).parents[2]
MODES: tuple[list[str], ...] = ([], ["--functional"])
PATIENCE_SECONDS = 300  # only so that a failure is not a hang
SKIPPED = 77

# nvcc's programs are not instrumented, so ASan sees our library's malloc only if it is loaded
# first. It cannot judge leaks: the GPU is meant to live until the process ends.
SANITIZER = os.environ.get("SANITIZER")
SANITIZING = {"LD_PRELOAD": SANITIZER, "ASAN_OPTIONS": "detect_leaks=0"} if SANITIZER else {}


@dataclass
class Outcome:
    status: int
    out: str
    err: str
    report: dict[str, Any]  # what --json wrote, if anything


def run(
    program: str | Path,
    *arguments: str,
    options: list[str] | None = None,
    environment: dict[str, str] | None = None,
    interrupt_after: str | None = None,
) -> Outcome:
    """`interrupt_after` is how the first line of output starts; Ctrl-C follows that line."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "run.json")
        command: list[str | Path] = [
            BUILD / "bin/heddle",
            "run",
            "--json",
            report,
            *(options or []),
        ]
        with subprocess.Popen(
            [*command, "--", PROGRAMS / program, *arguments],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            cwd=folder,
            env=os.environ | SANITIZING | (environment or {}),
            start_new_session=True,
        ) as process:
            try:
                if interrupt_after and process.stdout:
                    assert process.stdout.readline().startswith(interrupt_after)
                    os.killpg(process.pid, signal.SIGINT)
                out, err = process.communicate(timeout=PATIENCE_SECONDS)
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
        text = report.read_text() if report.exists() else ""
        return Outcome(process.returncode, out, err, json.loads(text or "{}"))


class CudaTest(unittest.TestCase):
    def assert_passes(self, outcome: Outcome, status: int = 0) -> None:
        """The program's own checks hold, and `heddle run` ends with `status`."""
        self.assertRegex(outcome.out, r"PASS\n", outcome.err)
        self.assertEqual(outcome.status, status, outcome.err)


def main() -> None:
    if "PROGRAMS" not in os.environ:
        print("skipped: needs nvcc and the CUDA toolkit's headers")
        sys.exit(SKIPPED)
    unittest.main()
