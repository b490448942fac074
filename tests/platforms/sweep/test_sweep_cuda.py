"""CUDA source as a workload."""

import os
import shutil
import sys
import unittest
from pathlib import Path

from sweeping import SweepTest

SOURCE = """#include "blocks.h"
__global__ void nothing() {}
int main(int argc, char **) {
    nothing<<<BLOCKS * argc, 32>>>();
    return cudaDeviceSynchronize();
}
"""


class Source(SweepTest):
    def test_it_is_compiled_once_and_again_when_a_header_changes(self) -> None:
        plain = self.folder / "plain"  # nvcc takes no $ in a path
        plain.mkdir()
        (plain / "app.cu").write_text(SOURCE)
        (plain / "blocks.h").write_text("#define BLOCKS 3\n")
        workloads = "workloads: {one: ../plain/app.cu, two: [../plain/app.cu, x]}\n"
        self.spec(workloads + "axes: {gpu.clusters: [1, 2]}")
        self.sweep("-o", "out")
        self.assertEqual(self.column("warp_instructions"), ["3", "6"] * 2)
        [program] = (self.folder / "out/programs").iterdir()

        shutil.copy(program, self.inputs / "app")
        self.spec("workloads: {both: [sh, -c, './app; ./app x']}\naxes: {gpu.clusters: [1]}")
        self.sweep("-o", "out")
        self.assertEqual(self.column("warp_instructions"), ["9"])

        self.spec("workloads: {one: ../plain/app.cu}\naxes: {gpu.clusters: [1, 2]}")
        self.assertIn("0 runs to do", self.sweep("-o", "out", "--dry-run"))
        (plain / "blocks.h").write_text("#define BLOCKS 4\n")
        self.assertIn("2 runs to do", self.sweep("-o", "out", "--dry-run"))


if __name__ == "__main__":
    if not os.environ.get("NVCC"):
        sys.exit(77)
    os.environ["PATH"] = f"{Path(os.environ['NVCC']).parent}:{os.environ['PATH']}"
    unittest.main()
