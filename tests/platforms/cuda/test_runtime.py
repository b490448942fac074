"""The cases of programs/runtime/: shared memory, pools, threads, graphs and several devices."""

import json
import tempfile
from pathlib import Path

from support import MODES, CudaTest, main, run

TINY = ["--gpu", "tiny"]
THREE = [*TINY, "--set", "host.devices=3"]
FAILURES = {
    "devices_fault_without_peer_access": "cudaDeviceEnablePeerAccess",
    "a_loop_without_a_kernel_fails": "the loop cannot end",
    "a_condition_that_does_not_exist_fails": "cudaGraphSetConditional is given 0x0",
}
COHERENCE = "every_kind_of_memory_stays_coherent"


class RuntimeTest(CudaTest):
    def test_cases(self) -> None:
        cases = run("runtime", "--list").out.split()
        self.assertLess(set(FAILURES), set(cases))
        for case in cases:
            for mode in MODES:
                with self.subTest(case=case, mode=mode):
                    gpu = THREE if case.startswith("devices_") else TINY
                    outcome = run("runtime", case, options=gpu + mode)
                    self.assert_passes(outcome, status=int(case in FAILURES))
                    self.assertIn(FAILURES.get(case, "finished"), outcome.err)

    def test_shared_memory_is_coherent_whatever_the_caches_keep(self) -> None:
        for setting in (
            "l2.size=0",
            "l2.size=4MiB",
            "l1.invalidate_between_kernels=false",
            "filter.launch_skip=9",
            "filter.launch_count=9",
        ):
            with self.subTest(setting=setting):
                self.assert_passes(run("runtime", COHERENCE, options=[*TINY, "--set", setting]))

    def test_no_result_needs_timing_on_a_timed_gpu(self) -> None:
        for case in run("runtime", "--list").out.split():
            if case.startswith("graph"):
                with self.subTest(case=case):
                    self.assert_passes(run("runtime", case, options=[*TINY, "--kernel-name=none"]))

    def test_lockstep_changes_no_count(self) -> None:
        for case, gpu in (
            ("a_running_kernel_sees_what_the_host_writes_between_queries", TINY),
            ("a_queued_loop_outlives_an_update_and_its_graph", TINY),
            ("devices_with_peer_access_run_side_by_side", THREE),
        ):
            fast, slow = (run("runtime", case, options=gpu + way) for way in ([], ["--lockstep"]))
            self.assertTrue(fast.report["kernels"])
            self.assertEqual(fast.report | {"host": 0}, slow.report | {"host": 0})

    def test_each_device_has_a_summary_and_a_file(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            outcome = run(
                "runtime",
                "devices_pass_a_value_round_by_events_and_peer_copies",
                options=[*THREE, "--json", f"{folder}/out.json"],
            )
            names = ("out.json", "out.2.json", "out.3.json")
            reports = [json.loads(Path(folder, name).read_text()) for name in names]
        self.assertEqual([len(report["kernels"]) for report in reports], [2, 3, 3])
        self.assertRegex(outcome.err, "(?s)device 0: finished.*device 1: finished.*device 2: fin")


if __name__ == "__main__":
    main()
