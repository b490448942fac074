"""`heddle run --stats` on the demo: the file agrees with --json, itself and the manual."""

import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

import h5py
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
SMALL = ("--gpu", "tiny", "--set", "stats.interval=700", "--set", "limits.max_cycles=20000")


class StatsOfARunTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_demo(self, name: str, *options: str) -> Any:
        command = [os.environ["HEDDLE"], "run", "--stats", name, "--json", "run.json", *options]
        command.append(str(ROOT / "examples/demo/saxpy.yaml"))
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads((self.folder / "run.json").read_text())

    def check_agreement(self, *options: str) -> None:
        report = self.run_demo("run.h5", *options)
        with h5py.File(self.folder / "run.h5") as run:
            self.assertEqual(run.attrs["stop_reason"], report["stop_reason"])
            cycle = run["samples/cycle"][:]
            self.assertEqual(cycle[-1], report["cycles"])
            self.assertTrue(all(cycle[:-1] < cycle[1:]))
            for name, total in report["counters"].items():
                path = name.replace(".", "/")
                totals = run["totals"][path][:]
                self.assertEqual(totals.sum(), total, name)
                np.testing.assert_array_equal(run["samples"][path][:].sum(axis=0), totals)
                self.assertLessEqual(run["kernel_counters"][name].sum(), total, name)
            for row, kernel in zip(run["kernels"][:], report["kernels"], strict=True):
                self.assertEqual(row["name"].decode(), kernel["name"])
                for column in ("start_cycle", "cycles", "ctas_completed", "warp_instructions"):
                    self.assertEqual(row[column], kernel[column])
            shares = run["kernel_counters"]["sm.warp_instructions"]
            self.assertEqual(shares.sum(), report["warp_instructions"])

    def test_a_run_cut_short_agrees_with_its_json(self) -> None:
        self.check_agreement(*SMALL)

    def test_a_functional_run_agrees_with_its_json(self) -> None:
        self.check_agreement("--functional")

    def test_the_manuals_script_runs_and_its_config_repeats_the_run(self) -> None:
        self.run_demo("run.h5", *SMALL)
        manual = (ROOT / "docs/statistics.md").read_text()
        section = manual.partition("## Reading it with h5py")[2].partition("\n## ")[0]
        [script] = re.findall(r"```python\n(.*?)```", section, re.DOTALL)
        printed = subprocess.check_output([sys.executable, "-c", script], cwd=self.folder)
        self.assertIn(b"\nsaxpy ", printed)
        self.run_demo("again.h5", "--gpu", "same.yaml")
        for part in ("/samples", "/kernels", "/kernel_counters"):
            subprocess.run(["h5diff", "run.h5", "again.h5", part], cwd=self.folder, check=True)

    def test_samples_fall_on_the_interval(self) -> None:
        self.run_demo("run.h5", *SMALL)
        with h5py.File(self.folder / "run.h5") as run:
            self.assertEqual(list(run["samples/cycle"]), [*range(700, 20000, 700), 20000])


if __name__ == "__main__":
    unittest.main()
