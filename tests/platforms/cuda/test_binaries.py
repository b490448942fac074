"""Kernels in a shared library that has NVIDIA's runtime inside it."""

import subprocess
import sys
import tempfile
from pathlib import Path

from support import PROGRAMS, CudaTest, main, run

LIBRARY = PROGRAMS / "liblibrary.so"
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


if __name__ == "__main__":
    main()
