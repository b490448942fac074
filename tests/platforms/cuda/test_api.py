"""The cases of programs/api.cu: with the shared runtime and with the static one."""

import subprocess
import tempfile
from pathlib import Path

from support import PROGRAMS, CudaTest, main, run

NEED_TIMING = {
    "a_loop_of_queries_ends",
    "events_measure_simulated_time",
    "streams_wait_for_each_other_only_as_cuda_says",
}


class ApiTest(CudaTest):
    def check_cases(self, program: str, options: list[str], leave_out: set[str]) -> None:
        cases = run(program, "--list").out.split()
        self.assertLessEqual(NEED_TIMING, set(cases))
        for case in sorted(set(cases) - leave_out):
            with self.subTest(case=case):
                self.assert_passes(run(program, case, options=options))

    def test_timing_mode(self) -> None:
        self.check_cases("api", [], set())

    def test_functional_mode(self) -> None:
        self.check_cases("api", ["--functional"], NEED_TIMING)

    def test_static_runtime_with_per_thread_streams_and_fast_math(self) -> None:
        self.check_cases("api_static", [], set())

    def test_constructors_and_destructors_use_the_gpu(self) -> None:
        for program in ("api", "api_static"):
            outcome = run(program, "there_is_one_device", environment={"OUTSIDE_MAIN": "1"})
            self.assertEqual(outcome.out, "PASS\nafter main: 12\n", outcome.err)
            self.assertEqual(len(outcome.report["kernels"]), 2)

    def test_a_stripped_program_needs_the_shared_runtime(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            for name in ("api", "api_static"):
                subprocess.run(["strip", PROGRAMS / name, "-o", Path(folder, name)], check=True)
            self.assert_passes(run(Path(folder, "api"), "there_is_one_device"))
            outcome = run(Path(folder, "api_static"), "there_is_one_device")
        self.assertEqual((outcome.status, outcome.out), (1, ""))
        self.assertRegex(outcome.err, "api_static .* stripped.*-cudart shared")


if __name__ == "__main__":
    main()
