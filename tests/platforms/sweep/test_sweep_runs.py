"""Sweeps on this machine: the table, failures, and what is repeated after a change or a kill."""

import json
import os
import re
import shutil
import signal
import subprocess
import unittest

import h5py
import pandas
from sweeping import GATE, QUICK, ROOT, SweepTest

ONE = "axes: {gpu.clusters: [1]}\n"
GATED = f"workloads: {{quick: quick.yaml, gate: {GATE}}}\naxes: {{gpu.clusters: [1, 2, 3]}}\n"


class Table(SweepTest):
    def test_rows_hold_what_heddle_run_gives_in_both_files(self) -> None:
        self.spec("""set: {distributor.kernel_launch_latency: 70}
workloads: {'=a,"b"': quick.yaml, cut: {command: quick.yaml, set: {limits.max_ctas: 1}}}
axes: {clock.core: [1GHz, 2GHz], copy.fill_l2: [false], sm.scheduler: [lrr]}""")
        self.sweep("-o", "out/of/the way")
        table = pandas.read_csv(self.folder / "out/of/the way/results.csv")
        self.assertEqual(list(table["workload"]), ['\'=a,"b"', "cut"] * 2)
        self.assertEqual(list(table["clock.core"]), [10**9] * 2 + [2 * 10**9] * 2)
        self.assertEqual(list(table["stop_reason"]), ["finished", "max_ctas"] * 2)
        self.assertEqual(list(table["warp_instructions"]), [16 * 62, 2 * 62] * 2)
        self.assertEqual(list(table["estimated"]), [False] * 4)

        settings = ["distributor.kernel_launch_latency=70", "clock.core=2GHz", "sm.scheduler=lrr"]
        command = [os.environ["HEDDLE"], "run", "--gpu=tiny", "--json=-"]
        command += [*(f"--set={setting}" for setting in settings), f"{self.inputs}/quick.yaml"]
        alone = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        for name in "cycles", "seconds", "energy_joules", "power_watts", "area_mm2":
            self.assertAlmostEqual(table[name][2] / alone[name], 1, 4, name)

        with h5py.File(self.folder / "out/of/the way/results.h5") as results:
            rows = results["results"][:]
        self.assertEqual(list(rows.dtype.names), list(table))
        self.assertEqual(rows["workload"][0], b'=a,"b"')
        self.assertEqual(rows["copy.fill_l2"].dtype, bool)
        for name in "clock.core", "cycles", "area_mm2", "estimated":
            self.assertEqual(list(rows[name]), list(table[name]))
        with h5py.File(self.folder / "out/of/the way" / table["run"][2] / "stats.h5") as own:
            self.assertEqual(own["kernels"]["cycles"][0], table["kernel_cycles"][2])

    def test_estimates_are_marked(self) -> None:
        limits = "set: {sm.max_ctas: 1, limits.max_completed_ctas: 1}\n"
        self.write_launch("quick.yaml", "count_down", [20], blocks=100)
        self.spec(QUICK + limits + "axes: {limits.action: [stop, extrapolate]}")
        self.sweep("-o", "out")
        self.assertEqual(self.column("estimated"), ["false", "true"])
        report = subprocess.check_output([os.environ["HEDDLE"], "report", self.folder / "out"])
        self.assertRegex(report, rb"a limit ended a run.*: 1\.\n.*by extrapolation: 1\.")

    def test_skipped_launches_are_not_in_ipc_and_one_must_be_timed(self) -> None:
        launch = self.inputs / "quick.yaml"
        launch.write_text(re.sub(r"\[(\{.*\})\]", r"[\1, \1]", launch.read_text()))
        self.spec(QUICK + "axes: {filter.launch_skip: [1, 2]}")
        self.sweep("-o", "out", status=1)
        one, none = self.table()
        self.assertAlmostEqual(float(one["ipc"]) * int(one["cycles"]), 16 * 62, delta=0.1)
        self.assertIn("the filter chose none of its 2 launches", none["cause"])

    def test_a_list_of_traces_counts_with_its_traces(self) -> None:
        shutil.copytree(ROOT / "examples/trace", self.inputs / "trace")
        trace = self.inputs / "trace/kernel-1.traceg"
        self.spec(ONE + "workloads: {replay: trace/kernelslist.g}")
        self.sweep("-o", "out")
        counts = re.findall(r"insts = (\d+)", trace.read_text())
        self.assertEqual(self.column("warp_instructions"), [str(sum(map(int, counts)))])

        edit = "[sh, -c, 'echo >> trace/kernel-1.traceg']"
        trace.write_text(trace.read_text() + "\n")
        self.spec(ONE + f"workloads: {{edit: {edit}, replay: trace/kernelslist.g}}")
        messages = self.sweep("-o", "out", "--jobs", "1", status=1)
        self.assertRegex(messages, r"(?s)2 runs to do.*kernel-1.traceg changed during the sweep")

    def test_the_bottleneck_follows_the_point(self) -> None:
        self.spec(QUICK + "axes: {distributor.kernel_launch_latency: [0, 50000]}")
        self.sweep("-o", "out")
        self.assertEqual([b == "launch latency" for b in self.column("bottleneck")], [False, True])


class Plugins(SweepTest):
    def use(self, model: str, axes: str) -> None:
        shutil.copy(os.environ["PLUGINS"], self.inputs / "mine.so")
        plugin = f"{{library: mine.so, model: {model}, insert: l2.miss}}"
        (self.inputs / "gpu.yaml").write_text(
            f"version: 1\nbase: tiny\nplugins: {{mine: {plugin}}}"
        )
        self.spec(f"{QUICK}axes: {axes}", header="version: 1\ngpu: gpu.yaml\n")

    def test_their_parameters_are_axes_and_their_code_is_in_the_key(self) -> None:
        self.use("delay", "{mine.cycles: [10, 20]}")
        self.sweep("-o", "out")
        self.assertEqual(self.column("mine.cycles"), ["10", "20"])
        with (self.inputs / "mine.so").open("ab") as library:
            library.write(b"rebuilt")
        self.assertIn("2 runs to do", self.sweep("-o", "out", "--dry-run"))

    def test_a_gpu_that_one_refuses_is_found_before_any_run(self) -> None:
        self.use("wrong", "{mine.mistake: [refuses], dram.channels: [4, 2]}")
        message = self.sweep("-o", "out", status=1)
        self.assertRegex(message, "two channels are too few.*\n.*s.yaml:4: .*dram.channels=2")
        self.assertFalse((self.folder / "out").exists())


class Failures(SweepTest):
    def test_each_has_its_cause_and_the_rest_go_on(self) -> None:
        self.write_launch("stuck.yaml", "wrong_barrier", [])
        self.spec(f"""{ONE}workloads:
  stuck: stuck.yaml
  refuses: [sh, -c, 'echo "$1" >&2; exit 3', sh, '$(touch x) *; a b']
  crashes: [sh, -c, kill -KILL $$]
  quick: quick.yaml""")
        self.assertIn("refuses failed at gpu.clusters=1: exit", self.sweep("-o", "out", status=1))
        self.assertEqual(self.column("status"), ["failed"] * 3 + ["ok"])
        stuck, refuses, crashes, quick = self.column("cause")
        self.assertIn("deadlock", stuck)
        self.assertIn('exit status 3, after "$(touch x) *; a b"', refuses)
        self.assertIn("signal 9", crashes)
        self.assertEqual((quick, self.column("cycles")[0]), ("", ""))
        self.assertIn("0 runs to do", self.sweep("-o", "out", status=1))
        self.assertIn("3 runs to do", self.sweep("-o", "out", "--retry", "--dry-run"))

    def test_a_run_out_of_time_is_stopped_and_repeated_only_with_more(self) -> None:
        text = f"{ONE}workloads: {{gate: {GATE}}}\ntimeout: "
        for limit, runs in ("0.2s", 1), ("0.2", 0), ("0.005 min", 1):
            self.spec(text + limit)
            self.assertRegex(self.sweep("-o", "out", status=1), f"{runs} runs? to do")
            self.assertEqual(self.column("status"), ["timeout"])
        self.assertEqual(self.column("cause"), ["it took more than 0.3 s"])
        self.wait_for_gated_to_end()

    def test_memory_counts_what_a_run_s_children_touch(self) -> None:
        hog = "[sh, -c, 'dd if=/dev/zero bs=350M count=1 | sleep 200']"
        self.spec(f"{ONE}memory: 300MiB\nworkloads: {{hog: {hog}, quick: quick.yaml}}")
        self.sweep("-o", "out", status=1)
        self.assertEqual(self.column("status"), ["out_of_memory", "ok"])

    def test_a_result_is_not_kept_if_its_input_changed_meanwhile(self) -> None:
        (self.inputs / "data").write_text("1")
        self.spec(ONE + "workloads: {edits: [sh, -c, 'echo 2 >> $0', data]}")
        self.assertIn("data changed during the sweep", self.sweep("-o", "out", status=1))
        self.assertEqual(self.column("status"), ["pending"])


class Resuming(SweepTest):
    def test_only_what_is_new_or_changed_runs(self) -> None:
        self.spec(QUICK + "axes: {gpu.clusters: [1, 2]}")
        self.sweep("-o", "out")
        before = self.finished()
        # The base has 128 KiB, so two of these four are the same GPUs under other names.
        self.spec(
            "workloads: {new: quick.yaml}\naxes: {l2.size: [0, 131072], gpu.clusters: [2, 1]}"
        )
        self.assertIn("2 runs to do, 2 done before", self.sweep("-o", "out"))
        self.assertEqual(len(self.finished().items() - before.items()), 2)
        (self.inputs / "kernels.ptx").touch()
        self.assertIn("0 runs to do", self.sweep("-o", "out", "--dry-run"))
        with (self.inputs / "kernels.ptx").open("a") as ptx:
            ptx.write("// another program\n")
        self.assertIn("4 runs to do", self.sweep("-o", "out", "--dry-run"))

    def unbroken(self) -> list[dict[str, str]]:
        self.sweep("-o", "unbroken", status=1)
        return self.table("unbroken")

    def test_after_kill_9_no_finished_run_is_repeated(self) -> None:
        self.spec(GATED)
        sweep = self.start("-o", "out", "--jobs", "2")
        self.wait_at_gate(2)
        sweep.kill()
        self.finish(sweep, -signal.SIGKILL)
        self.wait_for_gated_to_end()
        before = self.finished()
        self.assertEqual(len(before), 2)
        (self.inputs / "open").touch()
        self.assertIn("4 runs to do, 2 done before", self.sweep("-o", "out", status=1))
        self.assertLess(before.items(), self.finished().items())
        self.assertEqual(self.table(), self.unbroken())
        files = [(self.folder / name / "results.h5").read_bytes() for name in ("out", "unbroken")]
        self.assertEqual(files[0], files[1])

    def test_an_interruption_stops_the_runs_and_writes_the_table_so_far(self) -> None:
        self.spec(GATED)
        sweep = self.start("-o", "out", "--jobs", "1")
        self.wait_at_gate(1)
        sweep.terminate()
        self.assertIn("5 left", self.finish(sweep, 128 + signal.SIGTERM))
        self.wait_for_gated_to_end()
        self.assertEqual(self.column("status"), ["ok"] + ["pending"] * 5)
        self.assertFalse((self.folder / "out/partial").exists())

    def test_two_sweeps_on_one_folder_take_turns(self) -> None:
        self.spec(GATED)
        first = self.start("-o", "out", "--jobs", "1")
        self.wait_at_gate(1)
        second = self.start("-o", "out")
        assert second.stderr
        self.assertIn("waiting for another sweep", second.stderr.readline())
        (self.inputs / "open").touch()
        self.finish(first, 1)
        self.assertIn("0 runs to do, 6 done before", self.finish(second, 1))
        self.assertEqual(len(self.gated()), 3)
        self.assertEqual(self.table(), self.unbroken())


if __name__ == "__main__":
    unittest.main()
