"""--timeline. On the preset tiny a cycle is a nanosecond, and a control message takes 8."""

import itertools
import json
import os
import random
import signal
import subprocess
import sys
import time
import unittest
from collections import defaultdict
from pathlib import Path
from typing import Any

from command import EXAMPLES, CommandTest

KERNELS = Path(__file__).with_name("kernels.ptx")
Event = dict[str, Any]
Span = tuple[str, int, int]

TRACE = b"""-kernel name = %s
-grid dim = (1,1,1)
-block dim = (32,1,1)
-shmem = 0
-nregs = 32
-binary version = 80
-cuda stream id = 0
-accelsim tracer version = 4
#BEGIN_TB
thread block = 0,0,0
warp = 0
insts = 1
0000 ffffffff 0 EXIT 0 0
#END_TB
"""

# A child's peak starts from its parent's, so a fresh, small parent measures it.
PEAK_KIB = """
import os, sys
print(os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)[2].ru_maxrss)
"""


def span(event: Event) -> Span:
    begin = round(event["ts"] * 1000)
    return event["name"], begin, begin + round(event.get("dur", 0) * 1000)


def arguments(*words: str | Path) -> list[str | Path]:
    """A word of the form K=V sets a parameter."""
    spelt = [f"--set={w}" if isinstance(w, str) and "=" in w else w for w in words]
    return ["--gpu=tiny", "--timeline=t.json", *spelt]


class TimelineTest(CommandTest):
    def plan(self, *launches: dict[str, Any]) -> str:
        full = [{"kernel": "nothing", "grid": 1, "block": 32, **launch} for launch in launches]
        plan = {"version": 1, "ptx": str(KERNELS), "launches": full}
        (self.folder / "launch.yaml").write_text(json.dumps(plan))
        return "launch.yaml"

    def traces(self, name: bytes, *before: str) -> str:
        (self.folder / "k.traceg").write_bytes(TRACE % name)
        (self.folder / "kernelslist.g").write_text("\n".join([*before, "k.traceg\n"]))
        return "kernelslist.g"

    def record(self, *words: str | Path, status: int = 0) -> Any:
        report = self.simulate(*arguments(*words), status=status)
        self.read()
        return report

    def read(self, name: str = "t.json", ending: str = "") -> None:
        self.text = (self.folder / name).read_text(encoding="utf-8")
        self.events: list[Event] = json.loads(self.text + ending)
        names = {(e["pid"], e["tid"]): e["args"]["name"] for e in self.named("thread_name")}
        self.tracks: dict[str, list[Span]] = defaultdict(list)
        for event in self.events:
            if event["ph"] in "Xi":
                self.tracks[names[event["pid"], event["tid"]]].append(span(event))
        for spans in self.tracks.values():
            for before, after in itertools.pairwise(spans):
                self.assertLessEqual(before[2], after[1])

    def named(self, name: str) -> list[Event]:
        return [event for event in self.events if event["name"] == name]

    def details(self, category: str) -> list[Event]:
        return [event["args"] for event in self.events if event.get("cat") == category]

    def counter(self, name: str) -> list[tuple[int, float]]:
        return [(span(e)[1], value) for e in self.named(name) for value in e["args"].values()]


class Times(TimelineTest):
    def test_two_kernels_in_one_stream(self) -> None:
        # A block goes out each cycle, reaches its SM 8 later, and ends with its `ret` 1 after that.
        self.record("distributor.kernel_launch_latency=100", self.plan({"grid": [1, 2]}, {}))
        self.assertEqual(
            self.tracks,
            {
                "Stream 0": [
                    ("launch latency", 8, 108),
                    ("nothing", 108, 109 + 8 + 1 + 8),
                    ("launch latency", 126 + 8 + 8, 242),
                    ("nothing", 242, 242 + 8 + 1 + 8),
                ],
                "SM 0 slot 00": [("nothing", 116, 117), ("nothing", 250, 251)],
                "SM 1 slot 00": [("nothing", 117, 118)],
                "End of run": [("finished", 259 + 8, 259 + 8)],
            },
        )
        self.assertEqual(self.counter("SM 0"), [(116, 1), (117, 0), (250, 1), (251, 0)])
        blocks = [(block["launch"], block["block"]) for block in self.details("block")]
        self.assertEqual(blocks, [(0, "0, 0, 0"), (0, "0, 1, 0"), (1, "0, 0, 0")])
        self.assertEqual(self.events[0]["format_version"], 1)
        self.assertIn("t.json", self.err)

    def test_waits_for_a_slot_and_for_an_sm(self) -> None:
        plan = self.plan({"stream": 1}, {"stream": 2})
        for limit, wait in (
            ("distributor.max_concurrent_kernels=1", "wait for a kernel slot"),
            ("gpu.clusters=1", "wait for an SM"),
        ):
            self.record(limit, plan)
            self.assertEqual(self.tracks["Stream 1"], [("nothing", 8, 25)])
            self.assertEqual(self.tracks["Stream 2"], [(wait, 8, 25), ("nothing", 25, 42)])

    def test_times_follow_the_clock_and_cycles_stay_exact(self) -> None:
        self.record("clock.core=1.53GHz", "distributor.kernel_launch_latency=1522", self.plan({}))
        # Cycles 8, 1530 and 1547 are at 5.2, 1000 and 1011.1 ns.
        expected = [("launch latency", 5, 1000), ("nothing", 1000, 1011)]
        self.assertEqual(self.tracks["Stream 0"], expected)
        [kernel] = self.details("kernel")
        self.assertEqual((kernel["start_cycle"], kernel["end_cycle"]), (1530, 1547))

    def test_a_copy_of_a_trace(self) -> None:
        self.record("copy.host_bandwidth=16GB/s", self.traces(b"k", "MemcpyHtoD,0x7f4000000,4096"))
        # copy.latency; every line but the last at 16 bytes a cycle; that line's way to L2 and back.
        end = 8 + 100 + (4096 - 128) // 16 + (8 + 3 + 1 + 10 + 8)
        expected = [("copy to device", 8, end), ("k", end + 16, end + 16 + 17)]
        self.assertEqual(self.tracks["Stream 0"], expected)
        self.assertEqual(self.details("copy")[0]["bytes"], 4096)

    def test_a_rate_covers_its_interval(self) -> None:
        self.record("distributor.kernel_launch_latency=250", "stats.interval=100", self.plan({}))
        # The one instruction issues at 267, and the run ends at 283.
        self.assertEqual(self.counter("IPC"), [(0, 0), (200, round(1 / 83, 7)), (283, 0)])


class Properties(TimelineTest):
    def test_random_runs(self) -> None:
        rng = random.Random(4)
        for _ in range(6):
            launches = [
                ("increment", rng.randint(1, 40), rng.choice([32, 256]), rng.randrange(3))
                for _ in range(5)
            ]
            words = [
                f"clock.core={rng.choice(['1GHz', '1.53GHz', '3.7GHz'])}",
                f"clock.interconnect={rng.choice(['1GHz', '877MHz'])}",
                f"distributor.concurrent_kernels_per_sm={rng.choice(['true', 'false'])}",
                f"distributor.max_concurrent_kernels={rng.randint(1, 3)}",
                f"l2.flush_between_kernels={rng.choice(['true', 'false'])}",
                f"limits.max_cycles={rng.choice([0, rng.randint(200, 1500)])}",
                "stats.interval=300",
                self.write_launches(*launches),
            ]
            report = self.record(*words)
            self.assertEqual(self.simulate("--gpu=tiny", *arguments(*words)[2:]), report)
            self.assertEqual(len(self.details("block")), report["counters"]["sm.ctas"])
            shown = [(k["start_cycle"], k["end_cycle"]) for k in self.details("kernel")]
            reported = [(k["start_cycle"], k["end_cycle"]) for k in report["kernels"]]
            self.assertCountEqual(shown, [(start, end) for start, end in reported if start < end])
            text = self.text
            self.record("--lockstep", *words)
            self.assertEqual(self.text, text)

    def test_rates_add_up_to_the_counters(self) -> None:
        report = self.record("stats.interval=50", self.write_launches(("increment", 8, 1024, 0)))
        for track, total in (
            ("IPC", 8 * 32 * 7),
            ("DRAM reads", 1024 * 4),
            ("L2 traffic", 32 * report["counters"]["l2.accesses"]),
        ):
            steps = itertools.pairwise(self.counter(track))
            area = sum(value * (end - begin) for (begin, value), (end, _) in steps)
            self.assertAlmostEqual(area / total, 1, places=4, msg=track)

    def test_memory_stays_flat(self) -> None:
        def peak(blocks: int) -> int:
            command = [sys.executable, "-Ic", PEAK_KIB, os.environ["HEDDLE"], "run", "--gpu=tiny"]
            command += ["--timeline=/dev/null", self.plan({"grid": blocks})]
            unhoarding = {**os.environ, "ASAN_OPTIONS": "quarantine_size_mb=0"}
            done = subprocess.run(
                command, cwd=self.folder, env=unhoarding, capture_output=True, text=True, check=True
            )
            self.assertIn("finished", done.stderr)
            return int(done.stdout)

        # Were even the journals kept, 64 bytes for each block would come to 5,600 KiB more.
        self.assertLess(peak(100_000), peak(10_000) + 2000)

    def test_names_stay_text(self) -> None:
        for name, shown in (
            (b'a"},{\\<b>%s\xc3\xa9', 'a"},{\\<b>%s\u00e9'),
            (b"bad\xff", "bad?"),
            (b"_Z3addILi4EEvPj", "add<4>"),
        ):
            self.heddle("run", *arguments(self.traces(name)))
            self.read()
            self.assertEqual(self.tracks["Stream 0"], [(shown, 8, 25)])

    def test_json_results_take_a_name_that_is_not_utf8(self) -> None:
        path = self.folder / "results.json"
        self.heddle("run", "--json", str(path), *arguments(self.traces(b"bad\xff")))
        self.assertEqual(json.loads(path.read_text())["kernels"][0]["name"], "bad?")


class Endings(TimelineTest):
    def test_a_limit_cuts_short_what_is_under_way(self) -> None:
        plan = self.plan(*({"kernel": "forever", "stream": n} for n in (1, 2, 3)))
        limits = ["gpu.clusters=1", "distributor.max_concurrent_kernels=2", "limits.max_cycles=500"]
        self.record(*limits, plan)
        self.assertEqual(
            self.tracks,
            {
                "Stream 1": [("forever", 8, 500)],
                "Stream 2": [("wait for an SM", 8, 500)],
                "Stream 3": [("wait for a kernel slot", 8, 500)],
                "SM 0 slot 00": [("forever", 16, 500)],
                "End of run": [("max_cycles", 500, 500)],
            },
        )
        cuts = [event["args"]["cut_short"] for event in self.events if event["ph"] == "X"]
        self.assertEqual(cuts, ["max_cycles"] * 4)

    def test_a_deadlock(self) -> None:
        report = self.record(EXAMPLES / "deadlock.yaml", status=1)
        self.assertEqual(self.tracks["SM 0 slot 00"][0][1:], (16, report["cycles"]))
        self.assertIn("barrier", self.details("stop")[0]["message"])

    def test_a_program_that_faults(self) -> None:
        self.record(os.environ["GUEST"], "nothing", "fault", status=1)
        self.assertEqual([name for name, _, _ in self.tracks["Stream 0"]], ["nothing", "fault"])
        self.assertEqual([k.get("cut_short") for k in self.details("kernel")], [None, "fault"])

    def test_a_program_that_is_killed_leaves_all_but_the_bracket(self) -> None:
        self.heddle("run", *arguments(os.environ["GUEST"], "nothing", "crash"), status=128 + 9)
        self.read(ending="]")
        self.assertEqual(self.tracks["Stream 0"], [("nothing", 8, 25)])

    def test_each_program_of_a_script_has_a_file(self) -> None:
        script = '"$GUEST" nothing; cd /; "$GUEST" nothing nothing'
        self.heddle("run", *arguments("sh", "-c", script))
        for name, kernels in (("t.json", 1), ("t.2.json", 2)):
            self.read(name)
            self.assertEqual(len(self.details("kernel")), kernels)

    def test_ctrl_c(self) -> None:
        command = [os.environ["HEDDLE"], "run", *arguments(self.plan({"grid": 2**31 - 1}))]
        path = self.folder / "t.json"
        with subprocess.Popen(command, cwd=self.folder, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None and not (path.exists() and path.stat().st_size > 4000):
                time.sleep(0.01)
            process.send_signal(signal.SIGINT)
        self.assertIn(process.returncode, (-signal.SIGINT, 128 + signal.SIGINT))
        self.read()
        self.assertEqual(self.details("kernel")[0]["cut_short"], "interrupted")


class Refusals(TimelineTest):
    def test_bad_paths_and_options(self) -> None:
        plan = self.plan({"kernel": "forever"})
        for words, message in (
            (["--timeline=no/t.json"], "--timeline: .* its folder does not exist"),
            (["--timeline=."], "--timeline: .* Is a directory"),
            (["--timeline=/dev/full"], "cannot write the timeline /dev/full: No space left"),
            ([f"--timeline={plan}"], "--timeline would overwrite"),
            (["--timeline=t.json", "--json=./t.json"], "--json and --timeline both name"),
            (["--timeline=t.json", "--functional"], "--timeline needs timing"),
        ):
            self.assertRegex(self.heddle("run", *words, plan, status=1).stderr, message)
        self.assertEqual([path.name for path in self.folder.iterdir()], [plan])

    def test_bad_input_spares_the_last_timeline(self) -> None:
        (self.folder / "t.json").write_text("precious")
        self.heddle("run", *arguments(self.plan({"kernel": "missing"})), status=1)
        self.assertEqual((self.folder / "t.json").read_text(), "precious")


if __name__ == "__main__":
    unittest.main()
