"""./dev fit, on a made-up recording and a stand-in for the probes."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SCRIPT = str(Path(__file__).with_name("compare.py"))
HEADER = "# compute_capability: 7.0\nprobe,parameter,value,unit\n"
HEDDLE = """#!/bin/sh
echo probe,parameter,value,unit
case "$*" in *sm.int_latency=5*) latency=5 ;; *) latency=4 ;; esac
echo lop3.latency,1,$latency,cycles
echo shfl.latency,1,26,cycles
"""


class Compare(unittest.TestCase):
    def fit(self, recording: str | None, *words: str) -> subprocess.CompletedProcess[str]:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for path in ("bin/heddle", "probes/sm_75/probes_pipeline"):
                (folder / path).parent.mkdir(parents=True)
                (folder / path).write_text(HEDDLE)
                (folder / path).chmod(0o755)
            if recording is not None:
                (folder / "probes_pipeline.csv").write_bytes(recording.encode())
            command = [sys.executable, "-B", SCRIPT, "--build", name, name, "--gpu=h100", *words]
            return subprocess.run(command, capture_output=True, text=True, check=False)

    def test_rows_that_are_off_are_marked(self) -> None:
        rows = HEADER + "lop3.latency,1,5.00,cycles\nshfl.latency,1,25,cycles\nlarge,1,9,us\n"
        for text in (rows, "\ufeff" + rows.replace("\n", "\r\n\r\n")):
            lines = self.fit(text).stdout.splitlines()
            self.assertEqual(lines[1].split()[2:], ["5.00", "4.00", "cycles", "-20%", "<"])
            self.assertEqual(lines[2].split()[-1], "+4%")
            self.assertEqual(lines[3], "1 of 2 are within 10%")
            self.assertIn("1 more were not run", lines[4])
        done = self.fit(rows, "--set", "sm.int_latency=5", "lop")
        self.assertIn("1 of 1 are within", done.stdout)

    def test_mistakes_are_named(self) -> None:
        for recording, words, message in [
            (None, [], "has no probes_*.csv"),
            (HEADER + "lop3.latency,1,fast,cycles\n", [], "rows must be"),
            (HEADER.split("\n", 1)[1] + "lop3.latency,1,4,cycles\n", [], "no compute_capability"),
            (HEADER + "lop3.latency,1,4,cycles\n", ["nothing"], "starts with 'nothing'"),
        ]:
            done = self.fit(recording, *words)
            self.assertEqual(done.returncode, 1)
            self.assertIn(message, done.stderr)


if __name__ == "__main__":
    unittest.main()
