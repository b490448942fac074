"""Sweeps on a real Slurm, which these tests start."""

import os
import re
import signal
import sys
import unittest
from unittest import mock

from cluster import MAX_ARRAY_SIZE, ask, cluster, find, obstacle, queue
from sweeping import GATE, QUICK, SweepTest, wait_until

GATED = f"workloads: {{quick: quick.yaml, gate: {GATE}}}\naxes: {{gpu.clusters: [1, 2]}}\n"


def array_sizes(messages: str) -> list[int]:
    return [int(size) for size in re.findall(r"an array of (\d+)", messages)]


class Slurm(SweepTest):
    def assert_same_as_local(self, output: str, status: int) -> None:
        self.sweep("-o", "local", status=status)
        for name in "results.csv", "results.h5":
            files = [(self.folder / folder / name).read_bytes() for folder in (output, "local")]
            self.assertEqual(files[0], files[1])

    def test_arrays_keep_to_the_limit_and_give_the_local_table(self) -> None:
        self.spec(f"""{QUICK}axes: {{gpu.clusters: {{from: 1, to: 7}}}}
timeout: 10min\nmemory: 1GiB\nslurm: {{runs_per_task: 2, options: [--comment=a b]}}""")
        messages = self.sweep("-o", "o; $ut", "--slurm", "--jobs", "3")
        self.assertEqual(array_sizes(messages), [MAX_ARRAY_SIZE, 1])
        self.assert_same_as_local("o; $ut", 0)
        job = ask("scontrol", "show", "job", re.findall(r"job (\d+)", messages)[-1])
        for asked in "Comment=a b", "TimeLimit=00:22:00", "=1280M", "ArrayTaskThrottle=3":
            self.assertIn(asked, job)
        self.assertEqual(array_sizes(self.sweep("-o", "o; $ut", "--slurm")), [])

    def test_ctrl_c_cancels_and_a_killed_sweep_s_jobs_are_taken_over(self) -> None:
        self.spec(GATED)
        sweep = self.start("-o", "out", "--slurm")
        self.wait_at_gate(2)
        wait_until(lambda: len(self.finished()) == 2, "the quick runs are done")
        sweep.send_signal(signal.SIGINT)
        self.finish(sweep, 128 + signal.SIGINT)
        wait_until(lambda: not queue(), "the jobs are cancelled")
        self.wait_for_gated_to_end()
        self.assertEqual(self.column("status"), ["ok", "pending"] * 2)
        before = self.finished()
        self.assertEqual(len(before), 2)

        sweep = self.start("-o", "out", "--slurm")
        self.wait_at_gate(4)
        sweep.kill()
        self.finish(sweep, -signal.SIGKILL)

        sweep = self.start("-o", "out", "--slurm")
        assert sweep.stderr
        self.assertTrue(any("waiting for 2 tasks" in line for line in sweep.stderr))
        (self.inputs / "open").touch()
        self.assertEqual(array_sizes(self.finish(sweep, 1)), [])
        self.assertEqual(len(self.gated()), 4)
        self.assertLess(before.items(), self.finished().items())
        self.assert_same_as_local("out", 1)

    def test_an_array_that_finds_the_queue_full_is_submitted_later(self) -> None:
        # Limits on an account need a database, so this stands in for one.
        sbatch = self.folder / "sbatch"
        sbatch.write_text(f'#!/bin/sh\n[ -z "$(squeue -h)" ] && exec {find("sbatch")} "$@"\n')
        sbatch.chmod(0o755)
        self.spec(GATED + "slurm: {array_size: 2}")
        with mock.patch.dict(os.environ, PATH=f"{self.folder}:{os.environ['PATH']}"):
            sweep = self.start("-o", "out", "--slurm")
        assert sweep.stderr
        self.assertTrue(any("trying again" in line for line in sweep.stderr))
        (self.inputs / "open").touch()
        self.finish(sweep, 1)
        self.assertEqual(self.column("status"), ["ok", "failed"] * 2)

    def test_a_refused_array_is_explained(self) -> None:
        self.spec(GATED + "slurm: {options: [--partition=none]}")
        self.assertIn("invalid partition", self.sweep("-o", "out", "--slurm", status=1))
        self.assertEqual(self.column("status"), ["pending"] * 4)


if __name__ == "__main__":
    if reason := obstacle():
        print(reason)
        sys.exit(1 if os.environ.get("HEDDLE_REQUIRE_SLURM") else 77)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # so that no sweep inherits SIG_IGN
    with cluster():
        unittest.main()
