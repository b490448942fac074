"""examples/distributor: each file's command, and what its comment promises."""

import unittest
from typing import Any

from command import EXAMPLES, ROOT, CommandTest


class ExamplesTest(CommandTest):
    def run_example(self, name: str, *more: str, status: int = 0) -> Any:
        """Runs the command of its first line, with `more` options at the end."""
        path = EXAMPLES / f"{name}.yaml"
        words = path.read_text().splitlines()[0].split()
        self.assertEqual((words[:3], ROOT / words[-1]), (["#", "heddle", "run"], path))
        return self.simulate(*words[3:-1], *more, path, status=status)

    def test_limits(self) -> None:
        report = self.run_example("limits")
        self.assertEqual(report["stop_reason"], "max_completed_ctas")
        self.assertEqual([kernel["ctas_completed"] for kernel in report["kernels"]], [20])
        self.assertIn("stopped early: max_completed_ctas", self.err)
        report = self.simulate("--set", "gpgpu_max_cta=6000", EXAMPLES / "limits.yaml")
        self.assertEqual([kernel["ctas_completed"] for kernel in report["kernels"]], [5000, 1000])

    def test_launch_latency(self) -> None:
        [slow] = self.run_example("launch-latency")["kernels"]
        [plain] = self.run_example("launch-latency", "--set", "gpgpu_TB_launch_latency=0")[
            "kernels"
        ]
        self.assertEqual(slow["start_cycle"], plain["start_cycle"] + 1000)
        self.assertEqual(slow["cycles"], plain["cycles"] + 1000)

    def test_concurrent(self) -> None:
        first, second = self.run_example("concurrent")["kernels"]
        self.assertEqual(second["start_cycle"], first["start_cycle"] + 2)
        apart = self.run_example("concurrent", "--set", "gpgpu_concurrent_kernel_sm=0")
        first, second = apart["kernels"]
        self.assertEqual(second["start_cycle"], first["end_cycle"])

    def test_priorities(self) -> None:
        first, urgent = self.run_example("priorities")["kernels"]
        self.assertLess(urgent["start_cycle"], first["start_cycle"])
        self.assertLess(urgent["end_cycle"], first["end_cycle"])

    def test_deadlock(self) -> None:
        self.assertEqual(self.run_example("deadlock", status=1)["stop_reason"], "deadlock")
        ptx = (EXAMPLES / "kernels.ptx").read_text().splitlines()
        for n in (0, 1):
            line = ptx.index(f"    bar.sync {n};") + 1
            self.assertRegex(self.err, rf"block 0, warp {n}: \S+kernels.ptx:{line}, at barrier {n}")

    def test_a_large_deadlock_is_listed_in_whole_lines(self) -> None:
        text = (EXAMPLES / "deadlock.yaml").read_text().replace("grid: 1,", "grid: 300,")
        (self.folder / "many.yaml").write_text(text.replace("ptx: ", f"ptx: {EXAMPLES}/"))
        self.simulate("many.yaml", status=1)
        self.assertIn("warps have reached\n  and more,", self.err)

    def test_a_cycle_limit_without_timing_is_not_dropped_silently(self) -> None:
        options = ("--set", "gpgpu_max_cycle=5", EXAMPLES / "launch-latency.yaml")
        self.assertEqual(self.simulate("--functional", *options)["stop_reason"], "finished")
        self.assertIn("warning: limits.max_cycles has no effect", self.err)
        self.assertEqual(self.simulate(*options)["stop_reason"], "max_cycles")
        self.assertNotIn("warning", self.err)

    def test_hundreds_of_tiny_kernels_all_run(self) -> None:
        launches = self.write_launches(*(("increment", 1, 32, 1 + i % 6) for i in range(300)))
        streams = self.simulate(launches)["streams"]
        self.assertEqual([stream["warp_instructions"] for stream in streams], [50 * 7] * 6)

    def test_bad_priorities_are_refused(self) -> None:
        for streams, message in (
            ("{0: {priority: 1}}", "0 is outside 1..1023"),
            ("{1: {priority: high}}", "high"),
            ("{1: {priority: 1}, 1: {priority: 2}}", "stream 1 is already given on line 3"),
        ):
            text = f"version: 1\nptx: {EXAMPLES}/kernels.ptx\nstreams: {streams}\n"
            (self.folder / "bad.yaml").write_text(text)
            self.assertRegex(
                self.heddle("run", "bad.yaml", status=1).stderr, f"yaml:3: .*{message}"
            )


if __name__ == "__main__":
    unittest.main()
