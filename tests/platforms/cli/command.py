"""Runs the real `heddle` in a scratch folder."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[3]
EXAMPLES = ROOT / "examples/distributor"

PTX = """.version 7.0
.target sm_70
.address_size 64
.entry increment(.param .u64 data) // data[tid] += 1, in 7 instructions
{
    .reg .b32 %r;
    .reg .b64 %p;
    ld.param.u64 %p, [data];
    mov.u32 %r, %tid.x;
    mad.wide.u32 %p, %r, 4, %p;
    ld.global.u32 %r, [%p];
    add.u32 %r, %r, 1;
    st.global.u32 [%p], %r;
    ret;
}
.entry wait(.param .u64 data) // 2 + 3 x 500 instructions, and no access
{
    .reg .b32 %r;
    .reg .pred %q;
    mov.u32 %r, 500;
AGAIN:
    sub.u32 %r, %r, 1;
    setp.ne.u32 %q, %r, 0;
    @%q bra AGAIN;
    ret;
}
"""


class CommandTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.out = self.err = ""

    def heddle(self, *words: str | Path, status: int = 0) -> subprocess.CompletedProcess[str]:
        command = [os.environ["HEDDLE"], *words]
        done = subprocess.run(
            command, cwd=self.folder, capture_output=True, errors="replace", check=False
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def simulate(self, *words: str | Path, status: int = 0) -> Any:
        """Gives the JSON report, less what differs from run to run, and keeps the outputs."""
        done = self.heddle("run", "--json", "run.json", *words, status=status)
        self.out, self.err = done.stdout, done.stderr
        report = json.loads((self.folder / "run.json").read_text())
        del report["host"]
        return report

    def write_launches(self, *launches: tuple[str, int, int, int]) -> str:
        """Each is a kernel of PTX above, its grid, block and stream. A stream has its own data."""
        (self.folder / "kernels.ptx").write_text(PTX)
        plan = {
            "version": 1,
            "ptx": "kernels.ptx",
            "buffers": {f"data{launch[3]}": {"type": "u32", "count": 1024} for launch in launches},
            "launches": [
                {"kernel": name, "grid": grid, "block": block, "stream": n, "args": [f"data{n}"]}
                for name, grid, block, n in launches
            ],
        }
        (self.folder / "launch.yaml").write_text(json.dumps(plan))
        return "launch.yaml"
