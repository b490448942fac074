"""The benchmark's arithmetic, and that it never reports a failed run as a fast one."""

import argparse
import contextlib
import io
import sys
import tempfile
import unittest
from collections.abc import Sequence
from pathlib import Path
from unittest.mock import Mock

from bench import choose_parts
from measure import BenchError, Result, repeat, run_once
from observers import choose, costs
from parts import (
    PARTS,
    Bench,
    amdahl,
    identity,
    own_serial_share,
    serial_share,
    time_for_tenfold_work,
)
from peer import recorded_peer, run_peer
from programs import choose_sources
from table import Row, summary


def run_script(script: str, timeout: float = 60) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        return run_once(["sh", "-c", script], Path(folder), timeout)[0]


class BenchTest(unittest.TestCase):
    def test_a_run_passes_only_with_the_verdict_and_status_0(self) -> None:
        self.assertIsNone(run_script("echo x: PASS").failure)
        self.assertIn("status 3", run_script("echo x: PASS; exit 3").failure or "")
        self.assertIn("y is 2", run_script("echo x: FAIL y is 2").failure or "")
        self.assertIn("out of time", run_script("sleep 600", timeout=0.01).failure or "")

    def test_a_peak_is_the_programs_own(self) -> None:
        ballast = b"x" * (200 << 20)
        self.assertLess(run_script("echo x: PASS").rss_mib, len(ballast) / 2**20 / 2)
        large = f"{sys.executable} -c 'b\"x\" * (50 << 20)'; echo x: PASS"
        self.assertGreater(run_script(large).rss_mib, 50)

    def test_repeats_give_the_median_time_and_must_agree(self) -> None:
        runs = [Result(None, 9, 10, 5), Result(None, 1, 30, 5), Result(None, 2, 20, 5)]
        self.assertEqual(repeat(runs.copy().pop, 3), Result(None, 2, 30, 5))
        self.assertIsNotNone(repeat([*runs, Result(None, 2, 20, 6)].pop, 4).failure)

    def test_the_summary_leaves_out_failures(self) -> None:
        peer = Result(None, 100, 1, cycles=1000)
        rows = [
            Row("a", Result(None, 1, 1, cycles=500), peer),
            Row("b", Result(None, 0.25, 1, cycles=1280), peer),
            Row("crashed", Result("no PASS", 0.001, 1), peer),
        ]
        self.assertEqual(
            summary(rows),
            [
                "Passed: 2 of 3",
                "Speed-up: geometric mean 200x over 2, minimum 100x (a)",
                "Cycles: geometric mean 0.80 of the peer's, 1 of 2 within a factor of 1.5",
            ],
        )

    def test_rows_beside_the_workloads_give_only_their_own_speed(self) -> None:
        gemm = Row("gemm", Result(None, 2, 1, 8000, 50_000_000), None)
        self.assertEqual(
            summary([], [gemm, Row("crashed", Result("no PASS", 1, 1), None)]),
            ["gemm: 25 M thread instructions/s, 4 k kernel cycles/s"],
        )

    def test_recorded_cycles_lose_each_launch_latency(self) -> None:
        recorded = Result(None, 101.6, 385, 81550, 9519808, 662600)
        self.assertEqual(recorded_peer("bfs", 1), recorded)
        self.assertIsNone(recorded_peer("bfs", 2))

    def test_a_live_peer_is_read_as_gpgpu_sim_prints(self) -> None:
        kernel = r"kernel_launch_uid = 1\ngpu_tot_sim_cycle = %s\ngpu_tot_sim_insn = %s\n"
        peer = f"""sh -c 'printf "{kernel}" 6000 10 13000 $1; echo $0: PASS'"""
        result = run_peer(argparse.Namespace(peer=peer, scale=25, timeout=60), Path("x"))
        self.assertEqual(
            (result.failure, result.cycles, result.thread_instructions), (None, 3000, 25)
        )

    def test_an_observer_costs_its_least_time_over_the_plain_least(self) -> None:
        seconds = iter([4, 9, 2, 3, 5, 2.5])  # plain and observed take turns
        found = costs(lambda _: Result(None, next(seconds), 1, cycles=7), ["timeline"], 3)
        self.assertEqual(found, (2, [1.25]))

    def test_an_observer_must_change_no_result(self) -> None:
        def run(more: Sequence[str]) -> Result:
            return Result(None, 1, 1, cycles=7 + len(more))

        with self.assertRaisesRegex(BenchError, "timeline changed the results"):
            costs(run, ["timeline"], 1)
        with self.assertRaisesRegex(BenchError, "no observer 'time'"):
            choose(argparse.Namespace(observers="time", functional=False, peer=None))

    def test_time_is_compared_at_ten_times_the_work(self) -> None:
        small = Result(None, 0.5, 1, warp_instructions=100)
        large = Result(None, 4.4, 1, warp_instructions=800)
        self.assertAlmostEqual(time_for_tenfold_work(small, large), 11)

    def test_a_serial_share_of_5_percent_allows_9_times_on_16_cores(self) -> None:
        one, two = Result(None, 1, 1, wall_seconds=8), Result(None, 1, 1, serial_seconds=0.4)
        self.assertAlmostEqual(amdahl(serial_share(one, two), 16), 16 / 1.75)

    def test_the_programs_own_time_leaves_both_sides_of_heddles_share(self) -> None:
        one = Result(None, 1, 1, wall_seconds=11, program_seconds=1)
        two = Result(None, 1, 1, serial_seconds=1.5, program_seconds=1.25)
        self.assertAlmostEqual(own_serial_share(one, two), 0.025)

    def test_a_result_that_depends_on_threads_fails_the_benchmark(self) -> None:
        heddle = Mock(run=lambda _, more: Result(None, 1, 1, digest=str("8" in more)))
        bench = Bench(heddle, Mock(), Mock(workloads=[Path("racy")]))
        with contextlib.redirect_stdout(io.StringIO()) as out:
            self.assertRaisesRegex(BenchError, "results of racy depend", identity, bench)
        self.assertRegex(out.getvalue(), "racy +same +same +DIFFERENT +same")

    def test_all_parts_run_unless_something_narrower_is_asked_for(self) -> None:
        def chosen(**given: object) -> list[str]:
            usual = argparse.Namespace(parts=None, workloads=[], scale=1, functional=False)
            return choose_parts(argparse.Namespace(**vars(usual) | given))

        self.assertEqual(chosen(), list(PARTS))
        self.assertEqual(chosen(workloads=["bfs"]), ["speed"])
        self.assertEqual(chosen(workloads=["bfs"], parts="rate,growth"), ["rate", "growth"])
        self.assertRaisesRegex(BenchError, "no part 'sped'", chosen, parts="sped")
        self.assertRaisesRegex(BenchError, "drop --scale", chosen, parts="rate", scale=4)

    def test_a_filter_must_match(self) -> None:
        self.assertEqual([path.stem for path in choose_sources(["sgemm"])], ["sgemm_tiled"])
        with self.assertRaisesRegex(BenchError, "no workload matches 'sgem_'"):
            choose_sources(["sgem_"])


if __name__ == "__main__":
    unittest.main()
