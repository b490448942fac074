"""The report's rules and arithmetic, on files whose every number is chosen by hand."""

import random
import unittest

from reporting import AWAITED_LOAD, CONFIG, Launch, ReportTest

# 2 SMs x 1,000 cycles, and so 8,000 issue slots.
VERDICTS = [
    (
        {"sm.shared_accesses": 100, "sm.bank_conflicts": 1500},
        "bank conflicts: the shared-memory pipes are 80% busy, and the mean access loses 15.0 ",
    ),
    ({"sm.shared_accesses": 1400}, "shared-memory bandwidth: the shared-memory pipes are 70% "),
    ({"sm.fp32_issues": 3600}, "instruction throughput: the FP32 units are 90% busy."),
    ({"dram.busy": 850}, "DRAM bandwidth: the DRAM buses are 85% busy."),
    ({"l2.accesses": 4000, "l2.writes": 1000}, "cache bandwidth: the L2 ports are 75% busy."),
    (
        {"sm.loads": 50, "sm.requests": 1600, "sm.l1_cycles": 1600},
        "uncoalesced accesses: the mean access splits into 32.0 requests, which keep the L1 ",
    ),
    (
        {"sm.loads": 30, "sm.requests": 300, "sm.load_cycles": 12000},
        "uncoalesced accesses: the mean access splits into 10.0 requests, and a load takes 400 ",
    ),
    (
        {"sm.loads": 30, "sm.requests": 30, "sm.load_cycles": 12000},
        "memory latency: a load takes 400 cycles, and an SM has 8.0 warps to hide that.",
    ),
    ({"sm.fp32_issues": 400}, "latency within the SM: nothing is more than 10% busy"),
]


class BottleneckTest(ReportTest):
    def test_each_rule_names_its_evidence(self) -> None:
        for counters, verdict in VERDICTS:
            with self.subTest(verdict):
                summary = self.heddle("report", self.write_run(Launch(counters=counters)))
                self.assertIn(f"Limited by {verdict}", summary)

    def test_launch_latency_is_the_verdict_only_when_it_is_most_of_the_time(self) -> None:
        busy = {"dram.busy": 850}
        summary = self.heddle("report", self.write_run(Launch(counters=busy, wait=9000)))
        self.assertIn("Limited by launch latency: 90% of its cycles", summary)
        summary = self.heddle("report", self.write_run(Launch(counters=busy, wait=1000)))
        self.assertIn("DRAM buses are 85% busy.\n  Launch latency is 50% of its cycles.", summary)

    def test_a_profile_tells_whether_loads_in_flight_held_anything_up(self) -> None:
        loading = {"sm.loads": 30, "sm.load_cycles": 12000}
        for waits, limit in (99, "latency within the SM"), (101, "memory latency"):
            line = {"ptx_line": 1, "issued": 500, "barrier": 100, "memory_dependency": waits}
            [row] = self.rows(self.write_run(Launch(counters=loading, lines=[line])))
            self.assertEqual(row["bottleneck"], limit)

    def test_launches_of_one_kernel_are_summed(self) -> None:
        first = Launch("_Z5scaleILi2EEvPf", {"l1.accesses": 10, "l1.hits": 10, "dram.reads": 3})
        second = Launch(first.name, {"l1.accesses": 30, "dram.writes": 1})
        scale, other = self.rows(self.write_run(first, Launch("f"), second))
        self.assertEqual((scale["kernel"], other["kernel"]), ("scale<2>", "f"))
        wanted = {"launches": "2", "cycles": "2000", "ipc": "0.5", "occupancy": "0.125"}
        wanted |= {"l1_hit_rate": "0.25", "l2_hit_rate": "", "dram_bytes": "128", "lanes": "32"}
        self.assertEqual({name: scale[name] for name in wanted}, wanted)
        launches = self.rows("run.h5", "--table", "launches")
        self.assertEqual([row["end_cycle"] for row in launches], ["1000", "2000", "3000"])

    def test_the_summary_has_the_longest_kernels_first(self) -> None:
        run = self.write_run(*(Launch(f"k{n}", running=100 * n) for n in range(1, 14)))
        summary = self.heddle("report", run)
        names = [line for line in summary.splitlines() if line.startswith("k")]
        self.assertEqual(names, [f"k{n}" for n in range(13, 3, -1)])
        self.assertIn("and 3 more", summary)


class SlowLineTest(ReportTest):
    def test_a_wait_counts_against_the_load_and_not_its_user(self) -> None:
        summary = self.heddle("report", self.write_run(Launch(lines=AWAITED_LOAD)))
        self.assertIn("k.cu:3: 75% of the time; waiting for its loads, which take 300 ", summary)
        self.assertRegex(summary, r"source 3;\n.*k.ptx:10: 75%.*\n +ptx 10;\n")
        self.assertIn("memory_dependency 70%, issued 15%, barrier 15%", summary)
        self.assertNotIn("--profile", summary)

    def test_an_unrolled_source_line_outweighs_a_costlier_instruction(self) -> None:
        access = {"source_line": 7, "caused": 100, "shared_accesses": 2, "bank_conflicts": 62}
        lines = [{"ptx_line": 20 + n, **access} for n in range(3)]
        lines.append({"ptx_line": 30, "source_line": 8, "barrier": 200, "shared_dependency": 300})
        summary = self.heddle("report", self.write_run(Launch(lines=lines)))
        self.assertIn("k.cu:7: 60% of the time; bank conflicts, which add 31.0 cycles", summary)
        self.assertIn("k.ptx:20: 20% of the time", summary)

    def test_without_lineinfo_it_names_the_ptx_and_the_flag(self) -> None:
        line = {"ptx_line": 9, "caused": 10, "accesses": 2, "sectors": 64, "ideal_sectors": 8}
        summary = self.heddle("report", self.write_run(Launch(lines=[line])))
        self.assertIn("k.ptx:9: 100% of the time; uncoalesced accesses, of 32.0 sectors", summary)
        self.assertIn("nvcc -lineinfo", summary)

    def test_without_a_profile_it_says_how_to_get_one(self) -> None:
        self.assertIn("--profile", self.heddle("report", self.write_run(Launch())))
        error = self.heddle("report", "run.h5", "--csv", "-", "--table", "lines", status=1)
        self.assertIn("run.h5 has no lines; run again with `heddle run --profile", error)

    def test_random_lines_add_up_over_launches(self) -> None:
        rng = random.Random(4)
        launches, costs = [], dict[tuple[str, str], int]()
        for _ in range(40):  # more rows than are read at once
            name, lines = rng.choice("abc"), []
            for number in rng.sample(range(1, 100), 50):
                issued, caused, waited = (rng.randrange(1000) for _ in range(3))
                cycles = {"issued": issued, "caused": caused, "memory_pipe_full": waited}
                lines.append({"ptx_line": number, **cycles})
                costs[name, str(number)] = costs.get((name, str(number)), 0) + issued + caused
            launches.append(Launch(name, lines=lines))
        rows = self.rows(self.write_run(*launches), "--table", "lines")
        self.assertEqual({(r["kernel"], r["ptx_line"]): int(r["cost"]) for r in rows}, costs)


class ComparisonTest(ReportTest):
    def test_it_shows_parameters_and_results_that_differ(self) -> None:
        before = self.write_run(Launch("gone"), Launch("kept"), path="a.h5")
        smaller = CONFIG.replace("6MiB", "3MiB")
        after = self.write_run(Launch("kept", running=1500), Launch("new"), config=smaller)
        summary = self.heddle("report", before, after)
        self.assertIn("Configuration\n  l2.size: 6MiB -> 3MiB\n\n", summary)
        self.assertRegex(summary, r"kept\n.*\n.*\n  Cycles +1,000 -> 1,500 +\+50.0%")
        self.assertRegex(summary, r"gone\n.*\n  after   Did not run")
        self.assertIn("new\n  before  Did not run", summary)
        self.assertEqual([row["run"] for row in self.rows(before, after)].count("a.h5"), 2)

    def test_a_lone_kernel_is_compared_under_a_new_name(self) -> None:
        before = self.write_run(Launch("naive"), path="a.h5")
        summary = self.heddle("report", before, self.write_run(Launch("tiled", running=500)))
        self.assertIn("The configurations are the same.", summary)
        self.assertIn("-50.0%", summary)

    def test_a_table_has_the_columns_of_both_runs(self) -> None:
        plain = self.write_run(Launch(), path="a.h5")
        rows = self.rows(plain, self.write_run(Launch(lines=AWAITED_LOAD)))
        self.assertEqual([row["barrier"] for row in rows], ["", "150"])


if __name__ == "__main__":
    unittest.main()
