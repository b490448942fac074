"""Writes small traces, and replays them with the real command."""

import json
import os
import subprocess
import tempfile
import unittest
from collections.abc import Sequence
from pathlib import Path
from typing import Any

HEDDLE = os.environ["HEDDLE"]
GLOBAL, LOCAL, SHARED = 0x7F4000000000, 0x7F5000000000, 0x7F5002000000
ALL = "ffffffff"
EXIT = f"{ALL} 0 EXIT 0 0"

Warp = Sequence[str]
Results = dict[str, Any]


def strided(address: int, stride: int = 4) -> str:
    return f"4 1 {address:#x} {stride}"


def numbered(warp: Warp) -> list[str]:
    """Gives the instructions PCs in a row."""
    return [f"{16 * i:04x} {line}" for i, line in enumerate(warp)]


def kernel(blocks: Sequence[Sequence[Warp]], **changes: object) -> str:
    """A trace whose instructions have their PCs already. `changes` go to the header."""
    header: dict[str, object] = {
        "kernel_name": "k",
        "grid_dim": f"({len(blocks)},1,1)",
        "block_dim": f"({32 * len(blocks[0])},1,1)",
        "shmem": 0,
        "nregs": 32,
        "binary_version": 80,
        "cuda_stream_id": 0,
        "accelsim_tracer_version": 4,
        **changes,
    }
    lines = [f"-{key.replace('_', ' ')} = {value}" for key, value in header.items()]
    lines += [f"-shmem base_addr = {SHARED:#018x}", f"-local mem base_addr = {LOCAL:#018x}"]
    for x, block in enumerate(blocks):
        lines += ["#BEGIN_TB", f"thread block = {x},0,0"]
        for index, warp in enumerate(block):
            lines += [f"warp = {index}", f"insts = {len(warp)}", *warp]
        lines.append("#END_TB")
    return "\n".join(lines) + "\n"


def one_block(*warps: Warp, **changes: object) -> str:
    return kernel([[numbered(warp) for warp in warps]], **changes)


class TraceTest(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.list = self.folder / "kernelslist.g"
        self.json = self.folder / "out.json"

    def write(self, *entries: str | bytes) -> None:
        """Each entry is a kernel's trace, or a Memcpy line."""
        lines = []
        for i, entry in enumerate(entries, 1):
            if isinstance(entry, str) and entry.startswith("Memcpy"):
                lines.append(entry)
                continue
            lines.append(f"kernel-{i}.traceg")
            data = entry.encode() if isinstance(entry, str) else entry
            (self.folder / lines[-1]).write_bytes(data)
        self.list.write_text("\n".join(lines) + "\n")

    def command(self, *options: str) -> list[str]:
        """An option of the form K=V sets a parameter."""
        words = [f"--set={word}" if "=" in word and word[0] != "-" else word for word in options]
        return [HEDDLE, "run", "--gpu=tiny", f"--json={self.json}", *words, str(self.list)]

    def run_heddle(self, *options: str) -> subprocess.CompletedProcess[str]:
        self.json.unlink(missing_ok=True)
        done = subprocess.run(
            self.command(*options), capture_output=True, errors="replace", timeout=300, check=False
        )
        self.assertNotRegex(done.stderr, "Sanitizer|runtime error:")
        return done

    def results(self) -> Results:
        results: Results = json.loads(self.json.read_text())
        del results["host"]
        return results

    def again(self, *options: str) -> Results:
        done = self.run_heddle(*options)
        self.assertEqual(done.returncode, 0, done.stderr)
        return self.results()

    def replay(self, trace: str | bytes, *options: str) -> Results:
        self.write(trace)
        return self.again(*options)

    def assert_fails(self, message: str, *options: str) -> None:
        done = self.run_heddle(*options)
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertIn(message, done.stderr)
