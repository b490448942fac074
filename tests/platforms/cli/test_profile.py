"""--profile: waits that were worked out by hand, sums that must hold, and the file's life.

The SM's parameters are those of docs/parameters.md. An instruction that depends on one with a
latency of N, and follows it directly, waits N - 1 cycles: the first cycle is the issue itself.
"""

import json
import os
import random
import subprocess
import time
import unittest
from pathlib import Path
from typing import Any

import h5py
from command import ROOT, CommandTest

Row = dict[str, Any]
TABLES = ("kernels", "lines", "latencies", "files")
CAUSED = ("memory_dependency", "shared_dependency", "shared_pipe_full", "memory_pipe_full")
EVERYTHING = ROOT / "tests/platforms/gpu/everything.ptx"

# Leaves each lane's word in %word, a line of its own in %line, and its row of `tile` in %row.
HEAD = """.version 7.0
.target sm_70
.address_size 64
.entry k(.param .u64 data)
{
.reg .b32 %t, %a, %b, %c, %row;
.reg .f32 %f, %g, %h;
.reg .b64 %p, %word, %line;
.reg .pred %q;
.shared .b32 tile[1024];
ld.param.u64 %p, [data];
mov.u32 %t, %tid.x;
mad.wide.u32 %word, %t, 4, %p;
mad.wide.u32 %line, %t, 128, %p;
mov.u32 %row, tile;
mad.lo.u32 %row, %t, 128, %row;
cvt.rn.f32.u32 %f, %t;
bar.sync 0; // outlasts all of the above
"""


class Profile:
    def __init__(self, path: Path) -> None:
        with h5py.File(path) as run:
            self.stop_reason = run.attrs["stop_reason"]
            self.reasons = list(run["profile"].attrs["reasons"])
            self.schedulers = int(run["profile"].attrs["schedulers"])
            self.tables = {name: rows(run["profile"][name]) for name in TABLES}
            self.launches = rows(run["kernels"])
            self.counters = rows(run["kernel_counters"])
        self.kernels, self.lines, self.latencies, self.files = self.tables.values()

    def waits(self, line: Row) -> dict[str, int]:
        return {reason: line[reason] for reason in self.reasons[1:] if line[reason]}


def rows(table: Any) -> list[Row]:
    return [dict(zip(table.dtype.names, row, strict=True)) for row in table[:].tolist()]


def total(table: list[Row], *columns: str) -> int:
    return sum(row[column] for row in table for column in columns)


class ProfileTest(CommandTest):
    def write(self, ptx: str, *launches: Row) -> str:
        (self.folder / "k.ptx").write_text(ptx)
        plan = {
            "version": 1,
            "ptx": "k.ptx",
            "buffers": {"data": {"type": "u32", "count": 20000}},
            "launches": [
                {"kernel": "k", "grid": 1, "block": 32, "args": ["data"], **launch}
                for launch in launches or [{}]
            ],
        }
        (self.folder / "launch.yaml").write_text(json.dumps(plan))
        return "launch.yaml"

    def profile(self, *words: str | Path, status: int = 0) -> Profile:
        self.report = self.simulate(
            "--gpu=tiny", "--stats=run.h5", "--profile", *words, status=status
        )
        return Profile(self.folder / "run.h5")

    def probe(self, *body: str, settings: str = "") -> list[Row]:
        """Runs one warp, and gives the row of each line of `body`."""
        launch = self.write(HEAD + "\n".join(body) + "\nret;\n}\n")
        self.last = self.profile(*(f"--set={word}" for word in settings.split()), launch)
        self.assert_sums(self.last)
        by_number = {line["ptx_line"]: line for line in self.last.lines}
        return [by_number[HEAD.count("\n") + 1 + i] for i in range(len(body))]

    def assert_waits(self, line: Row, **expected: int) -> None:
        self.assertEqual(self.last.waits(line), expected)

    def assert_has(self, line: Row, **expected: int) -> None:
        self.assertEqual({column: line[column] for column in expected}, expected)

    def assert_sums(self, profile: Profile, subcores: int = 4) -> None:
        """The SMs count their active cycles, and all else here, apart from the profile."""
        busy = [reason for reason in profile.reasons if reason != "idle"]
        self.assertEqual(
            total(profile.kernels, *busy), subcores * total(profile.counters, "sm.active_cycles")
        )
        self.assertEqual(total(profile.lines, "caused"), total(profile.lines, *CAUSED))
        for kernel, launch, counters in zip(
            profile.kernels, profile.launches, profile.counters, strict=True
        ):
            cycles = profile.schedulers * (launch["end_cycle"] - launch["start_cycle"])
            self.assert_has(kernel, name=launch["name"], ended=1, scheduler_cycles=cycles)
            self.assertEqual(total([kernel], *profile.reasons), cycles)
            lines = [line for line in profile.lines if line["launch"] == launch["launch"]]
            for reason in set(busy) - {"no_warp"}:
                self.assertEqual(total(lines, reason), kernel[reason], reason)
            self.assert_counters(lines, counters)
        self.assertEqual(total(profile.latencies, "loads"), total(profile.lines, "loads"))

    def assert_counters(self, lines: list[Row], counters: Row) -> None:
        same = "warp_instructions thread_instructions requests sectors shared_accesses"
        expected = {column: [f"sm.{column}"] for column in [*same.split(), "bank_conflicts"]}
        expected["issued"] = [name for name in counters if name.endswith("_issues")]
        expected["accesses"] = ["sm.loads", "sm.stores", "sm.atomics"]
        for outcome in "hits", "misses":
            expected[f"l1_{outcome}"] = [f"l1.{outcome}", f"constant.{outcome}"]
            expected[f"l2_{outcome}"] = [f"l2.{outcome}"]
        for column, names in expected.items():
            self.assertEqual(total(lines, column), total([counters], *names), column)


class ByHandTest(ProfileTest):
    def test_a_dependent_instruction_waits_out_the_latency(self) -> None:
        _, second = self.probe("add.u32 %a, %t, %t;", "add.u32 %b, %a, %a;")
        self.assert_waits(second, execution_dependency=4 - 1)
        self.assert_has(second, issued=1, executions=1, thread_instructions=32, caused=0)

    def test_an_independent_one_waits_for_its_unit(self) -> None:
        _, second = self.probe("rsqrt.approx.ftz.f32 %g, %f;", "ex2.approx.ftz.f32 %h, %f;")
        self.assert_waits(second, unit_busy=8 - 1)

    def test_one_gap_is_split_between_its_reasons(self) -> None:
        _, second = self.probe(
            "add.u32 %a, %t, %t;", "add.u32 %b, %a, %a;", settings="sm.int_interval=10"
        )
        self.assert_waits(second, execution_dependency=4 - 1, unit_busy=10 - 4)

    def test_a_branch_pays_for_itself(self) -> None:
        *_, branch = self.probe(
            "and.b32 %a, %t, 0;",
            'AGAIN: .pragma "nounroll"; add.u32 %a, %a, 1;',
            "setp.lt.u32 %q, %a, 10;",
            "@%q bra AGAIN;",
        )
        self.assert_waits(branch, branch=9 * (10 - 1) + (5 - 1), execution_dependency=10 * (13 - 1))
        self.assert_has(branch, executions=10, thread_instructions=9 * 32)

    def test_a_barrier_pays_for_itself(self) -> None:
        (barrier,) = self.probe("bar.sync 0;")
        self.assert_waits(barrier, barrier=22 - 1)

    def test_a_fence_lasts_as_long_as_the_way_to_l2(self) -> None:
        body = "st.global.u32 [%word], %t;", "membar.gl;"
        near = self.probe(*body, settings="l2.latency=10 sm.fence_latency=0")[1]
        far = self.probe(*body, settings="l2.latency=17 sm.fence_latency=0")[1]
        self.assertEqual(far["fence"] - near["fence"], 7)

    def test_bank_conflicts_show_at_the_load_and_at_its_use(self) -> None:
        load, use = self.probe("ld.shared.u32 %a, [%row];", "add.u32 %b, %a, %a;")
        self.assert_waits(use, shared_dependency=62 + 19 - 1)
        self.assert_has(load, shared_accesses=1, bank_conflicts=31, caused=62 + 19 - 1, accesses=0)

    def test_a_shuffle_is_a_shared_dependency_until_its_result_is_overwritten(self) -> None:
        shuffle, use, again = self.probe(
            "shfl.sync.bfly.b32 %a, %t, 1, 31, -1;", "add.u32 %a, %a, %a;", "add.u32 %b, %a, %a;"
        )
        self.assert_waits(use, shared_dependency=22 - 1)
        self.assert_waits(again, execution_dependency=4 - 1)
        self.assert_has(shuffle, caused=22 - 1, shared_accesses=0)

    def test_a_full_shared_pipe_is_blamed_on_what_filled_it(self) -> None:
        # Issued at 0 and 4, they hold the pipe until 64; the third fits from 64 + 1 - 32 on.
        first, second, third = self.probe(*3 * ["st.shared.u32 [%row], %t;"])
        self.assert_waits(second, unit_busy=4 - 1)
        self.assert_waits(third, unit_busy=4 - 1, shared_pipe_full=33 - 8)
        self.assertEqual([line["caused"] for line in (first, second, third)], [0, 33 - 8, 0])

    def test_a_full_memory_queue_is_blamed_on_the_uncoalesced_access(self) -> None:
        # The first holds L1 from cycle 1 to 33, and until then the second holds the queue.
        scattered, dense, third = self.probe(
            "st.global.u32 [%line], %t;",
            *2 * ["st.global.u32 [%word], %t;"],
            settings="sm.memory_queue=1",
        )
        self.assert_waits(third, unit_busy=4 - 1, memory_pipe_full=33 - 8)
        self.assert_has(scattered, caused=33 - 8, requests=32, sectors=32, ideal_sectors=4)
        self.assert_has(dense, caused=0, requests=1, sectors=4, ideal_sectors=4)

    def test_a_load_shows_where_it_was_served_and_who_waited(self) -> None:
        miss, merged, use, hit, use_of_hit, past_l1 = self.probe(
            "ld.global.u32 %a, [%word];",
            "ld.global.u32 %c, [%p];",
            "add.u32 %b, %a, %a;",
            "ld.global.u32 %a, [%word];",
            "mad.lo.u32 %b, %a, %b, %c;",
            "ld.global.cg.u32 %a, [%word];",
        )
        self.assert_has(miss, l1_hits=0, l1_misses=4, l2_hits=0, l2_misses=4, loads=1)
        self.assert_has(merged, l1_hits=0, l1_misses=1, l2_hits=0, l2_misses=0, caused=0)
        self.assert_has(past_l1, l1_hits=0, l1_misses=0, l2_hits=4, l2_misses=0)
        # The second load issued 4 cycles after the first, with two moves for its address.
        waited = miss["load_cycles"] - 4 - 3
        self.assert_waits(use, memory_dependency=waited)
        self.assert_has(miss, caused=waited)

        self.assert_has(hit, l1_hits=4, l1_misses=0, l2_hits=0, load_cycles=28, caused=28 - 1)
        self.assert_waits(use_of_hit, memory_dependency=28 - 1)
        bins = {row["ptx_line"]: row for row in self.last.latencies}
        self.assert_has(bins[hit["ptx_line"]], low=28, high=32, loads=1)
        of_miss = bins[miss["ptx_line"]]
        self.assertIn(miss["load_cycles"], range(of_miss["low"], of_miss["high"]))

    def test_a_lone_warp_leaves_the_other_schedulers_empty(self) -> None:
        self.probe("add.u32 %a, %t, %t;")
        own = total(self.last.lines, *self.last.reasons)
        self.assert_has(self.last.kernels[0], no_warp=3 * own)

    def test_a_wait_that_other_warps_hide_costs_nothing(self) -> None:
        chain = 200 * ["max.u32 %t, %t, %t;"]
        launch = self.write(HEAD + "\n".join(chain) + "\nret;\n}\n", {"block": 128})
        settings = "sm.subcores=1", "sm.int_interval=1", "sm.scheduler=lrr"
        profile = self.profile(*(f"--set={word}" for word in settings), launch)
        for line in profile.lines[-190:-10]:
            self.assertEqual((line["issued"], profile.waits(line)), (4, {}))


class SumsTest(ProfileTest):
    def test_random_machines_lose_no_cycle_and_change_no_result(self) -> None:
        launches = [
            {"kernel": "everything", "grid": blocks, "block": 64, "stream": stream}
            for blocks, stream in ((7, 1), (11, 2), (3, 1))
        ]
        launch = self.write(EVERYTHING.read_text(), *launches)
        for seed in range(6):
            choose = random.Random(seed).choice
            subcores = choose([1, 2, 4])
            settings = {
                "sm.subcores": subcores,
                "sm.scheduler": choose(["lrr", "gto", "two_level"]),
                "sm.memory_queue": choose([1, 8]),
                "sm.shared_queue": choose([1, 32]),
                "sm.max_ctas": choose([2, 3, 8]),
                "l1.size": choose(["0", "2KiB"]),
                "gpgpu_concurrent_kernel_sm": seed % 2,
            }
            words = [*(f"--set={name}={value}" for name, value in settings.items()), launch]
            with self.subTest(settings=settings):
                profile = self.profile(*words)
                self.assert_sums(profile, subcores)
                self.assertEqual(self.report, self.simulate("--gpu=tiny", *words))
                self.assertEqual(profile.tables, self.profile("--lockstep", *words).tables)

    def test_a_run_that_is_cut_short_books_its_last_gap(self) -> None:
        body = "ld.global.u32 %a, [%word];\nadd.u32 %b, %a, %a;\nret;\n}\n"
        words = "--set=dram.latency=5000", self.write(HEAD + body)
        early, late = (self.profile(f"--set=limits.max_cycles={n}", *words) for n in (1000, 1300))
        self.assertEqual(late.stop_reason, "max_cycles")
        self.assert_has(late.lines[-1], ptx_line=HEAD.count("\n") + 2, executions=0)
        for reason, more in ("memory_dependency", 300), ("no_warp", 3 * 300), ("idle", 4 * 300):
            self.assertEqual(late.kernels[0][reason] - early.kernels[0][reason], more, reason)

    def test_a_fault_keeps_the_profile(self) -> None:
        launch = self.write(HEAD + "st.global.u32 [%word+400000], %t;\nret;\n}\n")
        profile = self.profile(launch, status=1)
        self.assertEqual(profile.stop_reason, "fault")
        self.assert_has(profile.kernels[0], ended=1, barrier=22 - 1)

    def test_a_trace_is_listed_in_place_of_ptx(self) -> None:
        profile = self.profile(ROOT / "examples/trace/kernelslist.g")
        self.assert_sums(profile)
        (listing,) = profile.files
        self.assertEqual(listing["kind"], b"sass")
        text = listing["text"].decode().splitlines()
        self.assertEqual([line["ptx_line"] for line in profile.lines], [*range(1, len(text) + 1)])
        culprit = max(profile.lines, key=lambda line: line["caused"])
        self.assertRegex(text[culprit["ptx_line"] - 1], r"^[0-9a-f]{4} .* LDG")


class FileTest(ProfileTest):
    def test_source_lines_and_texts_are_in_the_file_once(self) -> None:
        source = b"// caf\xe9\r\nx = y;\r\n"
        (self.folder / "a.cu").write_bytes(source)
        os.mkfifo(self.folder / "pipe.cu")
        names = ["a.cu", "missing.cu", "pipe.cu", "unused.cu"]
        body = "".join(f".loc {n} {10 * n} 1\nadd.u32 %t, %t, %t;\n" for n in (1, 2, 3))
        files = "".join(f'.file {n} "{name}"\n' for n, name in enumerate(names, 1))
        ptx = HEAD + body + "ret;\n}\n" + files
        profile = self.profile(self.write(ptx, {"repeat": 2}))
        self.assertEqual(
            [tuple(file.values()) for file in profile.files],
            [
                (b"k.ptx", b"ptx", ptx.encode()),
                (b"a.cu", b"cuda", source),
                (b"missing.cu", b"cuda", b""),
                (b"pipe.cu", b"cuda", b""),
            ],
        )
        places = [(line["source_file"], line["source_line"]) for line in profile.lines]
        self.assertEqual(places[-5:], [(0, 0), (1, 10), (2, 20), (3, 30), (3, 30)])
        self.assertEqual(places[: len(places) // 2], places[len(places) // 2 :])

    def test_every_column_is_described_and_documented(self) -> None:
        self.probe("add.u32 %a, %t, %t;")
        manual = (ROOT / "docs/statistics.md").read_text()
        with h5py.File(self.folder / "run.h5") as run:
            for table in run["profile"].values():
                self.assertEqual(len(table.attrs["unit"]), len(table.dtype.names))
                self.assertEqual(len(table.attrs["help"]), len(table.dtype.names))
                for column in table.dtype.names:
                    self.assertIn(f"`{column}`", manual)

    def wait_for(self, stop_reason: str, launches: int) -> Profile:
        for _ in range(1200):
            try:
                profile = Profile(self.folder / "run.h5")
                if (profile.stop_reason, len(profile.kernels)) == (stop_reason, launches):
                    return profile
            except (FileNotFoundError, KeyError):
                pass
            time.sleep(0.05)
        raise AssertionError(f"the file never showed a run that is {stop_reason}")

    def test_a_kernel_shows_while_it_runs_and_after_a_kill(self) -> None:
        spin = "setp.ge.u32 %q, %t, 32;\nAGAIN: @%q bra AGAIN;\nret;\n}\n"
        launch = self.write(HEAD + spin, {"block": 32}, {"block": 64})
        command = [os.environ["HEDDLE"], "run", "--gpu=tiny", "--stats=run.h5", "--profile", launch]
        with subprocess.Popen(command, cwd=self.folder) as process:
            try:
                running = self.wait_for("running", 2)
            finally:
                process.kill()
        for profile in running, self.wait_for("killed", 2):
            self.assertEqual([kernel["ended"] for kernel in profile.kernels], [1, 0])
            self.assertEqual(profile.kernels[1]["name"], b"k")
            self.assertEqual(total(profile.lines, "branch"), total(profile.kernels, "branch"))
            self.assertGreater(profile.kernels[1]["branch"], profile.kernels[0]["branch"])
            self.assertIn(b"bra AGAIN", profile.files[0]["text"])

    def test_it_is_off_unless_asked_for_and_needs_stats_and_timing(self) -> None:
        launch = self.write(HEAD + "ret;\n}\n")
        self.assertIn("add --stats FILE", self.heddle("run", "--profile", launch, status=1).stderr)
        refused = self.heddle("run", "--profile", "--functional", "--stats=x.h5", launch, status=1)
        self.assertIn("no cycles to profile", refused.stderr)
        self.assertFalse((self.folder / "x.h5").exists())
        self.heddle("run", "--gpu=tiny", "--stats=x.h5", launch)
        with h5py.File(self.folder / "x.h5") as run:
            self.assertNotIn("profile", run)


if __name__ == "__main__":
    unittest.main()
