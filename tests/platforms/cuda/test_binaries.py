"""Kernels in a shared library that has NVIDIA's runtime inside it, and what cubins tell."""

import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from support import PROGRAMS, CudaTest, main, run

LIBRARY = PROGRAMS / "liblibrary.so"
TURING = "gpu.compute_capability=75"
TWICE = """
import _ctypes, ctypes, sys
for number in (1, 2):
    library = ctypes.CDLL(sys.argv[1])
    print(library.sum_on_device(40, number))
    _ctypes.dlclose(library._handle)
"""


class BinariesTest(CudaTest):
    def test_a_linked_library_shares_the_programs_gpu(self) -> None:
        outcome = run("uses_library")
        self.assert_passes(outcome)
        self.assertEqual(len(outcome.report["kernels"]), 3)

    def test_a_library_may_be_opened_closed_and_opened_again(self) -> None:
        outcome = run(sys.executable, "-c", TWICE, str(LIBRARY))
        self.assertEqual((outcome.out, outcome.status), ("41\n42\n", 0), outcome.err)

    def test_what_is_stripped_is_named_with_the_flag_to_add(self) -> None:
        load = "import ctypes, sys; ctypes.CDLL(sys.argv[1])"
        with tempfile.TemporaryDirectory() as folder:
            library, program = Path(folder, "bare.so"), Path(folder, "bare")
            subprocess.run(["strip", "-o", library, LIBRARY], check=True)
            subprocess.run(["strip", "-o", program, PROGRAMS / "uses_library"], check=True)
            for outcome in (run(sys.executable, "-c", load, str(library)), run(program)):
                self.assertRegex(outcome.err, r"/bare(\.so)? links .* stripped.*-cudart shared")
                self.assertEqual(outcome.status, 1)

    def registers(self, program: str, case: str, *settings: str) -> dict[str, int | None]:
        """Each kernel's count, or None where that is an estimate."""
        outcome = run(program, case, options=["--gpu=tiny", *(f"--set={s}" for s in settings)])
        self.assert_passes(outcome)
        return {
            kernel["name"]: None if kernel["registers_estimated"] else kernel["registers"]
            for kernel in outcome.report["kernels"]
        }

    def test_registers_come_from_a_cubin_that_the_gpu_would_run(self) -> None:
        launches = ("api_static", "every_way_to_launch_passes_the_arguments")
        for settings in (
            ["gpu.compute_capability=70"],
            ["gpu.compute_capability=80"],
            [TURING, "ptx.registers=estimate"],
        ):
            self.assertEqual(set(self.registers(*launches, *settings).values()), {None})
        linked = self.registers("services", "files_share_functions_variables_and_kernels", TURING)
        self.assertNotIn(None, linked.values())

    @unittest.skipUnless(shutil.which("ptxas"), "needs ptxas")
    def test_the_cubins_counts_are_those_that_ptxas_reports(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            outcome = run(
                "api_static",
                "every_way_to_launch_passes_the_arguments",
                options=["--set", TURING],
                environment={"HEDDLE_PTX_DIR": folder},
            )
            command: list[str | Path] = ["ptxas", "-v", "-arch=sm_75", *Path(folder).iterdir()]
            told = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
        counts = dict(
            re.findall(r"entry function '(\w+)'.*?Used (\d+) reg", told.stderr, re.DOTALL)
        )
        self.assert_passes(outcome)
        for kernel in outcome.report["kernels"]:
            self.assertEqual(kernel["registers"], int(counts[kernel["name"]]))


if __name__ == "__main__":
    main()
