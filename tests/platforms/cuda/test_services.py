"""The cases of programs/services.cu, with and without timing."""

import json
import tempfile
from pathlib import Path

from support import MODES, CudaTest, Outcome, main, run

TINY = ["--gpu", "tiny"]


class ServicesTest(CudaTest):
    def outcomes(self, case: str, status: int = 0) -> list[Outcome]:
        found = [run("services", case, options=TINY + mode) for mode in MODES]
        for outcome in found:
            self.assert_passes(outcome, status)
        return found

    def test_cases_that_check_themselves(self) -> None:
        for case in (
            "files_share_functions_variables_and_kernels",
            "the_heap_outlives_a_kernel_and_has_its_limit",
            "two_full_grids_each_meet_at_their_barrier",
            "streams_events_and_tails_order_children",
            "more_children_than_the_distributor_has_slots",
            "children_that_must_wait_keep_their_order",
            "a_kernel_queues_copies_and_fills",
        ):
            with self.subTest(case=case):
                self.outcomes(case)

    def test_fast_forward_changes_no_result(self) -> None:
        for settings in (
            ["--set", "limits.max_completed_ctas=1", "--set", "limits.action=extrapolate"],
            ["--kernel-name", "regex:append|check_and_free"],
            ["--launch-skip", "1"],
        ):
            for case in (
                "two_full_grids_each_meet_at_their_barrier",
                "the_heap_outlives_a_kernel_and_has_its_limit",
                "streams_events_and_tails_order_children",
                "print_from_many",
            ):
                with self.subTest(case=case, settings=settings):
                    self.assert_passes(run("services", case, options=TINY + settings))

    def test_printf_agrees_with_the_c_library_for_text_in_any_space(self) -> None:
        for outcome in self.outcomes("print_formats"):
            lines = outcome.out.splitlines()
            self.assertEqual(lines[:-1], 4 * lines[:4])

    def test_printf_leaves_alone_what_is_no_conversion_or_past_the_32nd(self) -> None:
        for outcome in self.outcomes("print_what_c_leaves_open"):
            self.assertEqual(outcome.out, f"1 (null)\nnone\n%n %y 5 %\n{'1' * 32}%d\nPASS\n")

    def test_a_warp_prints_in_the_order_of_its_lanes(self) -> None:
        warps = [[f"{b}.{w + i}" for i in range(32)] for b in range(5) for w in (0, 32, 64)]
        for outcome in self.outcomes("print_from_many"):
            lines = outcome.out.splitlines()[:-1]
            self.assertCountEqual([lines[i : i + 32] for i in range(0, len(lines), 32)], warps)

    def test_lockstep_and_observers_change_neither_order_nor_cycles(self) -> None:
        def behaviour(case: str, *options: str) -> tuple[str, object, object]:
            outcome = run("services", case, options=[*TINY, *options])
            return outcome.out, outcome.report["kernels"], outcome.report["counters"]

        watched = ("--profile", "--stats", "s.h5", "--timeline", "t.json", "--waves", "w.fst")
        for case in ("print_from_many", "streams_events_and_tails_order_children"):
            self.assertEqual(behaviour(case), behaviour(case, "--lockstep"))
            self.assertEqual(behaviour(case), behaviour(case, *watched))

    def test_a_failed_assertion_is_reported_as_by_hardware_for_each_thread(self) -> None:
        line = r"services.cu:\d+: void insist\(int\): block: \[0,0,0\], thread: \[{},0,0\] "
        for outcome in self.outcomes("fail_an_assertion", status=1):
            self.assertEqual(outcome.err.count("Assertion `threadIdx.x < limit` failed.\n"), 2)
            for thread in (30, 31):
                self.assertRegex(outcome.err, line.format(thread))

    def test_misuse_is_explained(self) -> None:
        for case, text in (
            ("print_a_host_pointer", r"\.ptx:\d+: kernel _Z10print_text.* reads 0x1230"),
            ("free_a_pointer_twice", r"\.ptx:\d+: kernel _Z10free_twice.* was freed before"),
            ("launch_too_large_a_cooperative_grid", "has 17 blocks and the GPU holds 16"),
        ):
            for outcome in self.outcomes(case, status=1):
                self.assertRegex(outcome.err, text)

    def test_each_thread_has_its_last_error(self) -> None:
        for outcome in self.outcomes("a_kernel_is_told_what_the_host_is"):
            self.assertEqual(
                outcome.out,
                "cudaSuccess: no error\n"
                "cudaErrorInvalidConfiguration: invalid configuration argument\nPASS\n",
            )
            self.assertRegex(outcome.err, r"warning: .* thread \(1, 0, 0\): .*\(2048, 1, 1\)")

    def test_children_are_in_the_kernel_list_and_the_timeline(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "timeline.json")
            options = [*TINY, "--timeline", str(path)]
            kernels = run("child_grids", options=options).report["kernels"]
            events = json.loads(path.read_text())
        self.assertEqual([kernel.get("parent") for kernel in kernels], [None, 0, 0, 0, 0])
        self.assertEqual([kernel["ctas_completed"] for kernel in kernels], [1, 1, 2, 4, 1])
        slices = [event["args"] for event in events if event.get("cat") == "kernel"]
        self.assertCountEqual([each.get("parent") for each in slices], [None, 0, 0, 0, 0])

    def test_the_case_of_a_callee_prints_its_line(self) -> None:
        for mode in MODES:
            self.assertIn(
                "lane 5: -35 -21474836480 2.500 0x00ff 1.25e-01 [   odd] f 4294967291 100%\n",
                run("printf_callee", options=mode).out,
            )


if __name__ == "__main__":
    main()
