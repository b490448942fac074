"""What the user is told, and how the run ends, when a program of programs/trouble.cu goes wrong."""

import re
import signal
import tempfile
from pathlib import Path

from support import MODES, CudaTest, Outcome, main, run

HOPPER = ["--set", "gpu.compute_capability=90"]


class TroubleTest(CudaTest):
    def assert_reported(
        self, case: str, *patterns: str, options: list[str] | None = None
    ) -> Outcome:
        """The program gets the error that it expects, the user a message, and the run fails."""
        outcome = run("trouble", case, options=options)
        self.assert_passes(outcome, status=1)
        for pattern in patterns:
            self.assertRegex(outcome.err, pattern)
        return outcome

    def test_the_device_is_the_configured_one(self) -> None:
        settings = "gpu.clusters=3 cluster.sms=2 clock.core=1.25GHz l2.size=2MiB dram.size=1GiB"
        options = [word for setting in settings.split() for word in ("--set", setting)]
        self.assertIn(
            "Heddle v100: 6 SMs at 1250000 kHz, 2097152 bytes of L2, 1073741824 of memory",
            run("trouble", "print_device", options=options).out,
        )

    def test_the_ptx_that_suits_the_gpu_is_run(self) -> None:
        self.assertIn("target 750", run("trouble", "print_target").out)
        self.assertIn("target 900", run("trouble", "print_target", options=HOPPER).out)

    def test_a_binary_without_ptx_gives_the_flag(self) -> None:
        outcome = run("trouble_without_ptx", "no_ptx")
        self.assert_passes(outcome, status=1)
        self.assertRegex(outcome.err, "trouble_without_ptx: .*no PTX.*code=compute_75")

    def test_faults_name_the_kernel_the_thread_and_the_address(self) -> None:
        for mode in MODES:
            outcome = self.assert_reported(
                "wild_address", "store", "thread", "0x0*1230", "HEDDLE_PTX_DIR", options=mode
            )
            self.assertEqual(outcome.report["stop_reason"], "fault")
            self.assertEqual(outcome.err.count("1230"), 1)
            self.assert_reported("misaligned_address", "store", "aligned", options=mode)

    def test_the_cited_line_of_the_saved_ptx_is_the_faulting_one(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            saved = Path(folder, "ptx")
            outcome = run("trouble", "wild_address", environment={"HEDDLE_PTX_DIR": str(saved)})
            [(name, line)] = re.findall(r"(trouble\.1\.ptx):(\d+)", outcome.err)
            self.assertIn("st.global", (saved / name).read_text().split("\n")[int(line) - 1])

    def test_a_fault_that_the_program_never_sees_fails_the_run(self) -> None:
        self.assert_reported("unnoticed_fault", r"trouble\.1\.ptx:\d+")

    def test_refused_launches_say_why_and_leave_the_gpu_usable(self) -> None:
        outcome = self.assert_reported("refused_launches", "2,?048", "50000.*cudaFuncSetAttribute")
        self.assertEqual(len(outcome.report["kernels"]), 1)
        self.assert_reported(
            "block_too_large_for_the_sm", "sm.max_warps", options=["--set", "sm.max_warps=16"]
        )

    def test_what_is_not_implemented_fails_by_name(self) -> None:
        self.assert_reported("unsupported_instruction", r"\.ptx:\d+.*bulk.*sm_80", options=HOPPER)
        self.assert_reported("unsupported_function", "cudaIpcGetMemHandle")

    def test_errors_that_the_program_expects_and_gets_are_its_own(self) -> None:
        expecting = ["--set", "host.expects_errors=true"]
        self.assert_reported("wild_address", expecting[1])
        for case in ("wild_address", "refused_launches"):
            outcome = run("trouble", case, options=expecting)
            self.assert_passes(outcome)
            self.assertRegex(outcome.err, "warning: .*kernel ")
            self.assertNotIn("error:", outcome.err)
        for case in ("unnoticed_fault", "unsupported_function"):
            self.assert_reported(case, "error:", options=expecting)

    def test_an_access_policy_is_offered_as_by_an_h200_and_said_to_change_nothing(self) -> None:
        self.assertIn("0 persist of 0", run("trouble", "set_an_access_policy").out)
        outcome = run(
            "trouble", "set_an_access_policy", options=[*HOPPER, "--set", "l2.size=60MiB"]
        )
        self.assert_passes(outcome)
        self.assertIn("39321600 persist of 134217728", outcome.out)
        self.assertIn("warning: access-policy windows are not modelled", outcome.err)

    def test_a_bad_copy_is_explained_but_is_the_programs_to_handle(self) -> None:
        outcome = run("trouble", "copy_past_the_end")
        self.assert_passes(outcome)
        self.assertRegex(outcome.err, "warning: cannot copy from .* 12 bytes.* ends after 4")

    def test_a_limit_ends_the_program_and_keeps_its_output(self) -> None:
        outcome = run("trouble", "endless_kernel", options=["--set", "limits.max_cycles=50000"])
        self.assertEqual((outcome.status, outcome.out), (0, "launched\n"))
        self.assertEqual(outcome.report["stop_reason"], "max_cycles")

    def test_a_deadlock_ends_the_program(self) -> None:
        for mode in MODES:
            outcome = run("trouble", "deadlock", options=mode)
            self.assertEqual((outcome.status, outcome.out), (1, ""))
            self.assertEqual(outcome.report["stop_reason"], "deadlock")

    def test_ctrl_c_ends_the_program_inside_or_outside_a_call(self) -> None:
        for case, line in (("endless_kernel", "launched"), ("endless_host", "target")):
            outcome = run("trouble", case, environment={"FLUSH": "1"}, interrupt_after=line)
            self.assertIn(outcome.status, (128 + signal.SIGINT, -signal.SIGINT))
            self.assertEqual((outcome.out, outcome.report["stop_reason"]), ("", "interrupted"))

    def test_work_in_flight_at_exit_is_completed(self) -> None:
        outcome = run("trouble", "exit_with_work_in_flight")
        self.assertEqual(outcome.status, 7)
        self.assertEqual([kernel["ctas_completed"] for kernel in outcome.report["kernels"]], [3])

    def test_waiting_for_a_callback_outside_cuda_does_not_hang(self) -> None:
        self.assert_passes(run("trouble", "wait_for_a_callback_outside_cuda"))

    def test_40_gb_allocated_and_1_mb_touched_costs_little(self) -> None:
        for mode in MODES:
            outcome = run("trouble", "sparse_memory", options=["--set", "dram.size=48GiB", *mode])
            self.assert_passes(outcome)
            [growth] = re.findall(r"grew by (\d+) KiB", outcome.out)
            self.assertLess(int(growth), 16 * 1024)


if __name__ == "__main__":
    main()
