"""Statistics by kernel and stream, and those that are printed as the run goes."""

import os
import pty
import re
import subprocess
import sys
import unittest

from command import ROOT, CommandTest

ONE_SM = ("--gpu", "tiny", "--set", "gpu.clusters=1", "--set", "gpgpu_concurrent_kernel_sm=1")
RUNTIME_LINE = r"heddle: cycle ([\d,]+): IPC (\S+), occupancy (\S+), DRAM utilisation (\S+)%"


class ReportsTest(CommandTest):
    def test_kernels_on_one_sm_keep_their_own_figures(self) -> None:
        launches = self.write_launches(
            ("wait", 1, 32, 1), ("increment", 1, 32, 3), ("increment", 1, 96, 3)
        )
        report = self.simulate(*ONE_SM, launches)
        wait, first, second = report["kernels"]
        self.assertLess(second["end_cycle"], wait["end_cycle"])
        # A warp reads 4 sectors and writes them. The last kernel finds a third of its in L2.
        expected = {
            "warp_instructions": (1502, 7, 21),
            "thread_instructions": (1501 * 32, 7 * 32, 7 * 96),  # the last branch is not taken
            "l1_accesses": (0, 4, 12),
            "l1_hits": (0, 0, 0),
            "l2_accesses": (0, 8, 24),
            "l2_hits": (0, 4, 4 + 12),
            "dram_reads": (0, 4, 8),
            "dram_writes": (0, 0, 0),
        }
        self.assertEqual(
            [(s["stream"], s["launches"]) for s in report["streams"]], [(1, 1), (3, 2)]
        )
        for key, (a, b, c) in expected.items():
            self.assertEqual([kernel[key] for kernel in report["kernels"]], [a, b, c], key)
            self.assertEqual([stream[key] for stream in report["streams"]], [a, b + c], key)
        self.assertEqual(wait["achieved_occupancy"], 1 / 64)
        self.assertEqual(first["achieved_occupancy"], 1 / 64)
        self.assertAlmostEqual(second["ipc"], 21 / second["cycles"], places=5)
        cycles, stream = first["cycles"] + second["cycles"], report["streams"][1]
        self.assertEqual(stream["cycles"], cycles)
        self.assertAlmostEqual(stream["partition_parallelism"], 32 / cycles, places=5)
        self.assertRegex(self.err, r"\n  1 +1 +1 +1,502 .* 1.6% +- +- +0.00 +0 B\n")
        self.assertRegex(self.err, r"\n  3 +2 +2 +28 .* 0.0% +62.5% +\S+ +384 B\n")

    def test_the_manuals_script_derives_them_from_hdf5(self) -> None:
        launches = self.write_launches(("wait", 3, 64, 1), ("increment", 5, 96, 2))
        report = self.simulate(*ONE_SM, "--stats", "run.h5", launches)
        manual = (ROOT / "docs/distributor.md").read_text()
        [script] = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
        printed = subprocess.check_output(
            [sys.executable, "-c", script], cwd=self.folder, text=True
        )
        keys = ("stream", "ipc", "achieved_occupancy", "partition_parallelism")
        for line, stream in zip(printed.splitlines(), report["streams"], strict=True):
            for word, key in zip(line.split(), keys, strict=True):
                self.assertAlmostEqual(float(word), stream[key], places=5)

    def test_runtime_lines_come_on_their_own_interval_and_change_nothing(self) -> None:
        launches = self.write_launches(("wait", 1, 32, 1), ("increment", 1, 1024, 2))
        options = (*ONE_SM, "--set", "clock.dram=500MHz", "--stats", "run.h5")
        plain = self.simulate(*options, launches)
        self.assertNotRegex(self.err, RUNTIME_LINE)
        (self.folder / "run.h5").rename(self.folder / "plain.h5")
        self.assertEqual(
            self.simulate(*options, "--set", "stats.print_interval=1100", launches), plain
        )
        subprocess.run(["h5diff", "run.h5", "plain.h5", "/samples"], cwd=self.folder, check=True)
        lines = re.findall(RUNTIME_LINE, self.err)
        self.assertEqual(
            [line[0] for line in lines], [f"{n:,}" for n in range(1100, plain["cycles"] + 1, 1100)]
        )
        # 128 sectors take a cycle each, of the 550 that each of two channels has.
        self.assertEqual(lines[0][3], f"{100 * 128 / (2 * 550):.1f}")
        # Then one warp of 64 is left, with three instructions in each turn of its loop.
        turn = round(plain["kernels"][0]["cycles"] / 500)
        self.assertEqual(lines[2][1:], (f"{3 / turn:.2f}", "1.6%", "0.0"))

    def test_a_dry_run_checks_a_launch_file_and_reports_nothing(self) -> None:
        dry = ("run", "--dry-run", "--gpu", "tiny", "--json", "run.json", "--stats", "run.h5")
        done = self.heddle(*dry, self.write_launches(("wait", 2**31 - 1, 1024, 0)))
        self.assertEqual(done.stdout + done.stderr, "")
        self.assertEqual(list(self.folder.glob("run.*")), [])
        done = self.heddle(*dry, self.write_launches(("wait", 1, 2048, 0)), status=1)
        self.assertRegex(done.stderr, r"launch.yaml:1: .*2048")
        self.assertIn("checks launch files", self.heddle(*dry, "true", status=1).stderr)

    def test_a_dry_run_refuses_the_outputs_that_a_run_refuses(self) -> None:
        launches = self.write_launches(("wait", 1, 32, 0))
        for options, cause in (
            (["--waves=run.vcd", "--waves-signals=sm0,sm7"], "sm7"),
            (["--stats=/dev/null"], "not a regular file"),
        ):
            words = ("--gpu=tiny", *options, launches)
            message = self.heddle("run", *words, status=1).stderr
            self.assertIn(cause, message)
            self.assertEqual(self.heddle("run", "--dry-run", *words, status=1).stderr, message)
        self.heddle("run", "--dry-run", "--waves=run.vcd", "--waves-signals=sm7", launches)
        self.assertEqual(list(self.folder.glob("run.*")), [])

    def test_a_terminal_shows_progress_in_both_modes(self) -> None:
        launches = self.write_launches(("wait", 2**31 - 1, 1024, 0))
        for mode, unit in (("--lockstep", b"cycles"), ("--functional", b"warp instructions")):
            ours, theirs = pty.openpty()
            command = [os.environ["HEDDLE"], "run", "--gpu", "tiny", mode, launches]
            with subprocess.Popen(command, cwd=self.folder, stderr=theirs) as run:
                os.close(theirs)
                shown = os.read(ours, 200)
                run.kill()
            os.close(ours)
            self.assertRegex(shown, rb"^\rheddle: [1-9][\d,]* " + unit + b", kernels done: 0")


if __name__ == "__main__":
    unittest.main()
