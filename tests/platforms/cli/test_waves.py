"""--waves: edges on the cycles that the parameters give, and files that GTKWave reads."""

import os
import random
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

import vcd
from command import EXAMPLES, ROOT, CommandTest
from vcd import Changes, at, times_of

NS = 1000  # a cycle of every clock of the tiny GPU
ALL = ("--waves-signals", "*")
SM = "cluster0.sm0."
TRANSPOSE = ROOT / "examples/waves/transpose.yaml"
HAS_FST = os.environ["HEDDLE_FST"] == "1"

# A child's peak starts from its parent's, so a fresh, small parent measures it.
MEASURE = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss)
sys.exit(status != 0)
"""


class WavesTest(CommandTest):
    def record(self, *words: str | Path, status: int = 0) -> dict[str, Changes]:
        self.report = self.simulate("--gpu", "tiny", "--waves", "w.vcd", *words, status=status)
        return vcd.read((self.folder / "w.vcd").read_text())

    def one_thread(self) -> str:
        return self.write_launches(("increment", 1, 1, 0))


class Edges(WavesTest):
    def test_a_miss_is_followed_by_its_id_to_dram_and_back(self) -> None:
        waves = self.record(*ALL, self.one_thread())
        first = 0x00000001  # source 0, sequence 1
        (sent,) = times_of(waves[SM + "l1_request.id"], first)
        seen = {
            name.removesuffix(".id").split(".")[-2] + "." + name.split(".")[-2] + f"@{cycle}"
            for name, changes in waves.items()
            if name.endswith(".id")
            for cycle in ((time - sent) // NS for time in times_of(changes, first))
        }
        way_back = 28 // 4
        l1 = 28 - 1 - way_back
        l2 = l1 + 1 + 8 + 10
        read = l2 + 1 + 12  # t_rcd
        fill = read + 12 + 1 + 20  # t_cl, one burst, dram.latency
        back = fill + 1 + 8 + 1
        hops = [
            ("sm0.l1_request", 0, "l1.request", l1),
            ("l1.miss", l1, "crossbar_input.in", l1 + 1),
            ("crossbar_input.out", l1 + 1, "crossbar_output.in", l1 + 9),
            ("crossbar_output.out", l1 + 9, "l2.request", l2),
            ("l2.miss", l2, "dram.request", l2 + 1),
            ("dram.response", read, "l2.fill", fill),
            ("l2.response", fill, "crossbar_input.in", fill + 1),
            ("crossbar_input.out", fill + 1, "crossbar_output.in", fill + 9),
            ("crossbar_output.out", fill + 9, "l1.fill", back),
            ("l1.response", back, "sm0.l1_response", back + way_back),
        ]
        self.assertEqual(seen, {f"{h[i]}@{h[i + 1]}" for h in hops for i in (0, 2)})

        dram = next(n[:-6] for n, c in waves.items() if n[-6:] == "row_id" and times_of(c, first))
        activated = sent + (l2 + 1) * NS
        self.assertEqual(times_of(waves[dram + "row_command"], "activate"), [activated])
        self.assertEqual(times_of(waves[dram + "column_command"], "read"), [sent + read * NS])
        self.assertEqual(
            waves[f"{dram}bank{at(waves[dram + 'row_bank'], activated)}.state"][1:],
            [(activated, "activating"), (sent + read * NS, "active")],
        )
        self.assertEqual(waves[SM + "l1.mshrs"][1:], [(sent + l1 * NS, 1), (sent + back * NS, 0)])
        self.assertEqual(at(waves[SM + "warp0.state"], sent + back * NS), "load")
        self.assertEqual(at(waves[SM + "warp0.pc"], sent + back * NS), 12)  # the add
        self.assertEqual(at(waves[SM + "warp0.mask"], sent), 1)
        self.assertEqual(at(waves[SM + "subcore0.warp"], sent + (back + way_back) * NS), 0)
        self.assertEqual(
            at(waves[SM + "l1_response.address"], sent + (back + way_back) * NS),
            at(waves[SM + "l1_request.address"], sent),
        )

    def test_a_launch_counts_down_while_the_distributor_sleeps(self) -> None:
        waves = self.record("--set", "distributor.kernel_launch_latency=50", self.one_thread())
        queued = self.report["kernels"][0]["queued_cycle"]
        self.assertEqual(
            waves["distributor.slot0.countdown"][1:-1],
            [((queued + i) * NS, 50 - i) for i in range(51)],
        )
        self.assertEqual(at(waves["distributor.slot0.state"], queued * NS), "launching")
        self.assertEqual(at(waves["distributor.slot0.kernel"], queued * NS), "increment")
        self.assertEqual(times_of(waves["distributor.sm0.blocks"], 1), [(queued + 50) * NS])
        self.assertEqual(times_of(waves[SM + "blocks"], 1), [(queued + 50 + 8) * NS])

    def test_each_clock_has_its_own_edges(self) -> None:
        waves = self.record(
            *("--set", "clock.dram=877MHz", "--set", "dram.t_refi=400", "--waves-cycles", "0:1000"),
            *(
                "--waves-signals",
                "clock,memory0.dram.bank0",
                self.write_launches(("wait", 1, 1, 0)),
            ),
        )
        edges = [k * 10**6 // 877 for k in range(877)]
        self.assertEqual(times_of(waves["clock.dram"], 1), edges)
        self.assertEqual(times_of(waves["clock.core"], 0), list(range(NS // 2, 1000 * NS, NS)))
        # The channel is never ticked for a refresh, since it has no work.
        self.assertEqual(
            [time for time, _ in waves["memory0.dram.bank0.state"]],
            [*(edges[k] for k in (0, 400, 400 + 140, 800)), 1000 * NS],
        )

    def test_signals_add_up_to_the_counters(self) -> None:
        waves = self.record(*ALL, TRANSPOSE)

        def total(ending: str) -> int:
            chosen = [changes for name, changes in waves.items() if name.endswith(ending)]
            return sum(v * t // NS for c in chosen for v, t in vcd.spans(c) if isinstance(v, int))

        for ending, counter in [
            (".bank_conflicts", "sm.bank_conflicts"),
            (".l1.misses", "l1.misses"),
            (".l2.hits", "l2.hits"),
            (".l2.request.ready", "l2.requests"),
            (".l1.miss.valid", "l1.requests"),
        ]:
            self.assertEqual(total(ending), self.report["counters"][counter], ending)
        # 16 blocks of 32 warps each read a column, 32 words of one bank.
        self.assertEqual(total(".bank_conflicts"), 16 * 32 * 31)
        self.assertIn("pipe_full", {value for _, value in waves[SM + "warp0.state"]})

    def test_a_warp_that_waits_for_its_code_is_not_ready(self) -> None:
        cold = ("--set", "l2.flush_between_kernels=true", "--set", "sm.fetch_latency=700")
        states = self.record(*cold, self.one_thread())[SM + "warp0.state"]
        self.assertNotIn("ready", {value for _, value in states})  # it has no rival
        self.assertIn(("unit", (1 + 700) * NS), list(vcd.spans(states)))

    def test_a_full_port_shows_back_pressure(self) -> None:
        launch = self.write_launches(("increment", 1, 1024, 0))
        waves = self.record("--set", "l1.request_queue=1", launch)
        ready = waves[SM + "l1_request.ready"]
        # The one credit is gone for 20 cycles there and 20 back, less that of the send.
        self.assertEqual({time for v, time in vcd.spans(ready) if v == 0}, {(2 * 20 - 1) * NS})
        self.assertEqual({v for _, v in waves[SM + "l1_request.occupancy"]}, {0, 1})


class Invariance(WavesTest):
    def check(self, *words: str | Path, status: int = 0) -> None:
        plain = self.simulate("--gpu", "tiny", *words, status=status)
        dumps = []
        for mode in ([], ["--lockstep"], ["--set", "stats.interval=7"]):
            report = self.simulate(
                "--gpu", "tiny", "--waves", "w.vcd", *ALL, *mode, *words, status=status
            )
            dumps.append((self.folder / "w.vcd").read_bytes())
            self.assertEqual(report, plain)
        self.assertTrue(dumps[0] == dumps[1] == dumps[2], words)

    def test_random_machines_give_one_dump_and_one_result(self) -> None:
        rng = random.Random(4)
        choices: dict[str, list[int | str]] = {
            "clock.interconnect": ["1GHz", "700MHz", "1.9GHz"],
            "clock.l2": ["1GHz", "1.3GHz"],
            "clock.dram": ["877MHz", "300MHz"],
            "crossbar.input_queue": [2, 160],
            "l1.mshrs": [2, 512],
            "l2.size": [0, "128KiB"],
            "l2.miss_queue": [1, 32],
            "dram.t_refi": [500, 3420],
            "sm.memory_queue": [1, 8],
            "distributor.kernel_launch_latency": [0, 70],
        }
        launches = self.write_launches(("increment", 5, 256, 1), ("increment", 3, 33, 2))
        for program in (launches, launches, launches, TRANSPOSE):
            self.check(*(f"--set={k}={rng.choice(v)}" for k, v in choices.items()), program)

    def test_a_trace_does_too(self) -> None:
        self.check(ROOT / "examples/trace/kernelslist.g")
        waves = vcd.read((self.folder / "w.vcd").read_text())
        self.assertTrue(times_of(waves[SM + "warp0.pc"], 0x10))

    def test_a_deadlock_is_still_found_and_recorded(self) -> None:
        self.check(EXAMPLES / "deadlock.yaml", status=1)
        waves = vcd.read((self.folder / "w.vcd").read_text())
        self.assertEqual(waves[SM + "warp0.state"][-1][1], "barrier")


class Selection(WavesTest):
    def test_globs_match_whole_names_anywhere(self) -> None:
        waves = self.record(
            *("--waves-signals", "sm1.warp[12].state, l2.mshrs", "--set", "dram.channels=1"),
            *("--waves-signals", "gpu.cycle.core", self.one_thread()),
        )
        warps = [f"cluster1.sm1.warp{n}.state" for n in (1, 2)]
        slices = [f"memory0.slice{n}.l2.mshrs" for n in (0, 1)]
        self.assertEqual(list(waves), ["cycle.core", *warps, *slices])

    def test_the_default_is_one_sm_of_eighty(self) -> None:
        waves = self.record("--gpu", "v100", self.one_thread())
        scopes = {name.split(".")[0] for name in waves}
        self.assertEqual(scopes, {"clock", "cycle", "distributor", "cluster0", "memory0"})

    def test_ranges_and_kernels_cut_the_whole_dump(self) -> None:
        small = ("increment", 2, 64, 0)
        launches = self.write_launches(small, ("wait", 1, 32, 0), small)
        whole = self.record(launches)
        # The host sends a kernel, and hears of its end, distributor.latency away.
        runs = [(k["queued_cycle"] - 8, k["end_cycle"] + 8) for k in self.report["kernels"]]
        for words, stretches in [
            (["--waves-cycles", "90:130"], [(90, 130)]),
            (["--waves-kernel", "incr"], [runs[0], runs[2]]),
            (["--waves-kernel", "1", "--waves-cycles", ":900"], [(runs[1][0], 900)]),
        ]:
            for name, changes in self.record(*words, launches).items():
                expected: Changes = []
                for start, end in stretches:
                    expected.append((start * NS, at(whole[name], start * NS)))
                    expected += [c for c in whole[name] if start * NS < c[0] < end * NS]
                    expected += [(end * NS, "x")] * (end != runs[2][1])
                self.assertEqual(changes, expected, (words, name))

    def test_the_choice_reaches_each_program_of_a_script(self) -> None:
        script = ("sh", "-c", '"$0" cd=/ nothing && "$0" nothing', os.environ["GUEST"])
        waves = self.record("--waves-signals", "slot0.kernel", *script)
        self.assertEqual([v for _, v in waves["distributor.slot0.kernel"]], ["-", "nothing", "-"])
        self.assertEqual(vcd.read((self.folder / "w.2.vcd").read_text()), waves)

    def test_mistakes_are_refused_and_cost_no_file(self) -> None:
        (self.folder / "w.vcd").write_text("earlier")
        waves = ("--waves", "w.vcd")
        for words, status, message in [
            ([*waves, "--waves-signals", "sm0,sm80"], 1, 'no signal of this GPU matches "sm80"'),
            ([*waves, "--waves-signals", ","], 2, "needs a value"),
            ([*waves, "--waves-kernel", "k" * 3000], 2, "more than 2047 characters"),
            ([*waves, "--waves-cycles", "5"], 2, "expected one range"),
            ([*waves, "--waves-cycles", "9:9"], 2, "is empty"),
            ([*waves, "--waves-cycles", "soon:"], 2, "--waves-cycles: "),
            ([*waves, "--functional"], 1, "functional mode has none"),
            ([*waves, "--json", "w.vcd"], 1, "both name"),
            (["--waves", "w.txt"], 1, "end it in .fst or .vcd"),
            (["--waves", "missing/w.vcd"], 1, "folder does not exist"),
            (["--waves-kernel", "0"], 1, "add --waves"),
        ]:
            for program in ([self.one_thread()], [os.environ["GUEST"], "nothing"]):
                self.assertIn(message, self.heddle("run", *words, *program, status=status).stderr)
                self.assertEqual((self.folder / "w.vcd").read_text(), "earlier")

    def test_an_empty_dump_is_explained(self) -> None:
        for path in ("w.vcd", "w.fst") if HAS_FST else ("w.vcd",):
            run = ("run", "--gpu", "tiny", "--waves", path)
            done = self.heddle(*run, "--waves-kernel", "sgemm", self.one_thread(), status=1)
            self.assertIn('none of the 1 launches matches "sgemm"', done.stderr)
            self.assertRegex(done.stderr, '^heddle: warning: .* so far matches "sgemm"')
            done = self.heddle(*run, "--waves-cycles", "1000000:", self.one_thread())
            self.assertIn("nothing ran in the chosen cycles", done.stderr)
            self.assertNotIn("so far", done.stderr)


class Files(WavesTest):
    def test_a_full_disk_is_an_error(self) -> None:
        (self.folder / "full.vcd").symlink_to("/dev/full")
        done = self.heddle("run", "--waves", self.folder / "full.vcd", self.one_thread(), status=1)
        self.assertIn("No space left", done.stderr)

    def test_the_layout_names_signals_of_the_dump_and_spares_the_users_own(self) -> None:
        waves = self.record(self.one_thread())
        layout = self.folder / "w.gtkw"
        rows = [line.split()[1] for line in layout.read_text().splitlines() if line[0] == "+"]
        self.assertIn("gpu." + SM + "warp0.state", rows)
        self.assertLessEqual({row.split("[")[0].removeprefix("gpu.") for row in rows}, set(waves))
        layout.write_text("[*] GTKWave Analyzer\n")
        self.record(self.one_thread())
        self.assertEqual(layout.read_text(), "[*] GTKWave Analyzer\n")

    @unittest.skipUnless(HAS_FST and shutil.which("fst2vcd"), "needs fstapi and GTKWave")
    def test_gtkwave_reads_the_same_changes_from_both_formats(self) -> None:
        words = (*ALL, "--set", "clock.dram=877MHz", "--waves-cycles", "20:3000", TRANSPOSE)
        waves = self.record(*words)
        self.simulate("--gpu", "tiny", "--waves", "w.fst", *words)
        self.simulate("--gpu", "tiny", "--waves", "lockstep.fst", "--lockstep", *words)
        fst, lockstep = ((self.folder / name).read_bytes() for name in ("w.fst", "lockstep.fst"))
        self.assertTrue(fst == lockstep)
        subprocess.run(["vcd2fst", "w.vcd", "converted.fst"], cwd=self.folder, check=True)
        for name in ("w.fst", "converted.fst"):
            text = subprocess.check_output(["fst2vcd", name], cwd=self.folder, text=True)
            self.assertTrue(vcd.read(text) == waves, name)

    @unittest.skipIf(HAS_FST, "this build has fstapi")
    def test_fst_fails_by_name_without_its_library(self) -> None:
        done = self.heddle("run", "--waves", "w.fst", self.one_thread(), status=1)
        self.assertIn("install the verilator package", done.stderr)

    @unittest.skipIf(os.environ["HEDDLE_SANITIZE"] == "1", "ASan holds on to freed memory")
    def test_memory_stays_flat_on_a_run_ten_times_as_long(self) -> None:
        def peak(name: str, cycles: int) -> int:
            command = [sys.executable, "-c", MEASURE, os.environ["HEDDLE"], "run", "--gpu=tiny"]
            command += ["--waves", name, f"--set=limits.max_cycles={cycles}"]
            command += [os.environ["GUEST"], "forever"]
            done = subprocess.run(command, cwd=self.folder, capture_output=True, check=True)
            return int(done.stdout)

        for name in ["w.vcd"] + ["w.fst"] * HAS_FST:
            self.assertLess(peak(name, 500_000) - peak(name, 50_000), 4096, name)  # KiB


if __name__ == "__main__":
    unittest.main()
