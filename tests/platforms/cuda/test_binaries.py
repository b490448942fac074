"""Kernels in a shared library that has NVIDIA's runtime inside it, and what cubins tell."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from support import PROGRAMS, CudaTest, Outcome, main, run

LIBRARY = PROGRAMS / "liblibrary.so"
TURING = "gpu.compute_capability=75"
TWICE = """
import _ctypes, ctypes, sys
for number in (1, 2):
    library = ctypes.CDLL(sys.argv[1])
    print(library.sum_on_device(40, number))
    _ctypes.dlclose(library._handle)
"""
MANY_VALUES = (
    ".version 8.0\n.target TARGET\n.address_size 64\n"
    ".entry k(.param .u64 x) { .reg .b32 r<100>; .reg .b64 a; ld.param.u64 a, [x];\n"
    + "".join(f"ld.volatile.global.u32 r{i}, [a];\n" for i in range(100))
    + "".join(f"st.volatile.global.u32 [a], r{i};\n" for i in range(100))
    + "ret; }\n"
)
LAUNCH = """
version: 1
ptx: k.ptx
buffers: {x: {type: u32, count: 1}}
launches: [{kernel: k, grid: [1], block: [1], args: [x]}]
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

    def ask_ptxas(self, target: str, path: str, more: str = "") -> Outcome:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "k.ptx").write_text(MANY_VALUES.replace("TARGET", target) + more)
            Path(folder, "k.yaml").write_text(LAUNCH)
            options = ["--gpu=tiny", "--set", TURING, "--set=ptx.registers=ptxas"]
            return run(Path(folder, "k.yaml"), options=options, environment={"PATH": path})

    @unittest.skipUnless(shutil.which("ptxas"), "needs ptxas")
    def test_ptxas_can_be_asked_about_code_without_a_cubin(self) -> None:
        outcome = self.ask_ptxas("sm_75", os.environ["PATH"])
        self.assertEqual(outcome.status, 0, outcome.err)
        kernel = outcome.report["kernels"][0]
        self.assertFalse(kernel["registers_estimated"])
        self.assertIn(kernel["registers"], range(100, 111))
        refused = self.ask_ptxas("sm_77", os.environ["PATH"])
        self.assertRegex(refused.err, "k.ptx: with -arch=sm_77, ptxas fatal.*ptx.registers=cubin")
        self.assertEqual(refused.status, 1)

    @unittest.skipUnless(shutil.which("ptxas"), "needs ptxas")
    def test_ptxas_can_be_asked_about_one_file_that_needs_linking(self) -> None:
        caller = ".extern .func elsewhere();\n.visible .entry other() { call elsewhere; ret; }\n"
        outcome = self.ask_ptxas("sm_75", os.environ["PATH"], caller)
        self.assertEqual(outcome.status, 0, outcome.err)
        self.assertFalse(outcome.report["kernels"][0]["registers_estimated"])

    def test_a_missing_ptxas_is_named(self) -> None:
        outcome = self.ask_ptxas("sm_75", "/nonexistent")
        self.assertRegex(outcome.err, "cannot run ptxas: .*PATH")
        self.assertEqual(outcome.status, 1)


if __name__ == "__main__":
    main()
