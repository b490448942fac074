"""Launch filters and extrapolation, as each output of `heddle run` shows them."""

import json
import unittest

import h5py
from command import CommandTest

TINY = ["--gpu=tiny", "--set=sm.max_ctas=1"]  # a wave is 2 blocks
QUICK = [*TINY, "--set=limits.action=extrapolate", "--set=limits.max_completed_ctas=1"]
BLOCKS, SAMPLE, INSTRUCTIONS = 40, 10, 1502


def wait(stream: int = 0, blocks: int = BLOCKS) -> tuple[str, int, int, int]:
    return "wait", blocks, 32, stream


class FastForward(CommandTest):
    def assert_close(self, estimate: float, truth: float) -> None:
        self.assertAlmostEqual(estimate / truth, 1, delta=0.02)

    def test_every_output_marks_what_was_not_timed(self) -> None:
        files = ["--stats=s.h5", "--profile", "--timeline=t.json", "--waves=w.vcd"]
        launches = self.write_launches(wait(), wait())
        run = self.simulate(*QUICK, "--launch-skip=1", "--gpgpusim-stats", *files, launches)
        marks = [(k["skipped"], k["estimated"], k["cycles"] > 0) for k in run["kernels"]]
        self.assertEqual(marks, [(True, False, False), (False, True, True)])
        self.assertTrue(run["estimated"])
        self.assertEqual(run["warp_instructions"], 2 * BLOCKS * INSTRUCTIONS)
        self.assertRegex(self.err, r"wait +1 +40 +60,080 +~\d.*\n +wait +1 +40 +60,080 +not timed")
        self.assertEqual(self.out.count("kernel_name ="), 1)
        self.assertIn("kernel_estimated = 1", self.out)

        events = json.loads((self.folder / "t.json").read_text())
        [shown] = [event["args"] for event in events if event.get("cat") == "kernel"]
        self.assertEqual((shown["launch"], shown["duration"]), (1, "estimated"))

        with h5py.File(self.folder / "s.h5") as stats:
            self.assertEqual(list(stats["kernels"]["skipped"]), [1, 0])
            self.assertEqual(list(stats["kernels"]["estimated"]), [0, 1])
            self.assertEqual(stats["samples/sm/warp_instructions"][:].sum(), BLOCKS * INSTRUCTIONS)
            skipped, sample = stats["profile/kernels"][:]
        self.assertEqual(skipped["scheduler_cycles"], 0)
        self.simulate(*TINY, *files[:2], self.write_launches(wait(blocks=SAMPLE)))
        with h5py.File(self.folder / "s.h5") as stats:
            self.assertEqual(list(sample)[3:], list(stats["profile/kernels"][0])[3:])

    def test_the_report_has_the_timed_launches_alone(self) -> None:
        launches = self.write_launches(("increment", 1, 32, 0), wait())
        self.simulate(*QUICK, "--kernel-name=wait", "--stats=s.h5", "--profile", launches)
        _, kernel, *rest = self.heddle("report", "s.h5").stdout.split("\n\n")
        self.assertRegex(kernel, r"^wait \(estimated\)\n")
        self.assertNotRegex("".join(rest), "increment|unfinished")

    def test_other_streams_wait_for_the_blocks_that_are_left_out(self) -> None:
        for second in wait(2), wait(2, blocks=4):
            launches = self.write_launches(wait(1), second)
            latency = "--set=distributor.kernel_launch_latency=5000"
            full, quick = (self.simulate(*gpu, latency, launches) for gpu in (TINY, QUICK))
            self.assert_close(quick["cycles"], full["cycles"])
            self.assert_close(quick["kernels"][1]["cycles"], full["kernels"][1]["cycles"])
        self.assertEqual(self.simulate(*QUICK, latency, "--lockstep", launches), quick)

    def test_a_limit_may_fall_into_estimated_time(self) -> None:
        launches = self.write_launches(wait())
        half = self.simulate(*TINY, launches)["cycles"] // 2
        limit = [f"--set=limits.max_cycles={half}", "--set=stats.interval=30000"]
        [kernel] = self.simulate(*QUICK, *limit, launches)["kernels"]
        self.assertEqual((kernel["end_cycle"], kernel["estimated"]), (half, True))
        self.assertIn(kernel["ctas_completed"], (BLOCKS // 2 - 1, BLOCKS // 2))
        self.assert_close(kernel["warp_instructions"], BLOCKS // 2 * INSTRUCTIONS)

    def test_max_kernels_counts_skipped_launches_and_a_flush_follows_them(self) -> None:
        launches = self.write_launches(*[("increment", 1, 64, 0)] * 3)
        for flush, misses in ("false", 0), ("true", 8):
            settings = ["--set=limits.max_kernels=2", f"--set=l2.flush_between_kernels={flush}"]
            run = self.simulate(*TINY, *settings, "--launch-skip=1", launches)
            self.assertEqual([kernel["skipped"] for kernel in run["kernels"]], [True, False])
            self.assertEqual(run["counters"]["l2.misses"], misses)


if __name__ == "__main__":
    unittest.main()
