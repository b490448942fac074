"""`heddle run --threads` writes the same files as one thread, and as --lockstep."""

import json
import re
import unittest
from typing import Any

import h5py
import traces
from plugging import PluginTest, plugin

MACHINE = {"gpu.clusters": 8, "dram.channels": 4, "distributor.kernel_launch_latency": 0}
OBSERVERS = ["--stats=run.h5", "--profile", "--timeline=timeline.json", "--waves=waves.vcd"]
SIGNALS = "--waves-signals=sm[12].warp0,sm1.l1,cluster2.crossbar*,slice1,memory0.dram"


class Threads(PluginTest):
    def outputs(self, way: str, *words: str) -> dict[str, Any]:
        report = self.simulate(way, *OBSERVERS, *words)
        host = json.loads((self.folder / "run.json").read_text())["host"]
        self.assertEqual(f"--threads={host['threads']}", way.replace("lockstep", "threads=1"))
        self.assertEqual(host["parallel_seconds"] > 0, host["threads"] > 1)
        outputs = {
            "report": report,
            "timeline": (self.folder / "timeline.json").read_text(),
            "waves": re.sub(r"(?s)\$date.*?\$end", "", (self.folder / "waves.vcd").read_text()),
        }

        def keep(name: str, item: Any) -> None:
            if isinstance(item, h5py.Dataset):
                value = item[()]
                outputs[name] = value if isinstance(value, bytes) else value.tolist()

        with h5py.File(self.folder / "run.h5") as stats:
            stats.visititems(keep)
        return outputs

    def assert_alike(self, threads: list[int], *words: str) -> None:
        reference = self.outputs("--lockstep", *words)
        self.assertGreater(len(reference["profile/lines"]), 2)
        self.assertGreater(reference["waves"].count("\n#"), 500)
        for count in threads:
            outputs = self.outputs(f"--threads={count}", *words)
            names = {*reference, *outputs}
            self.assertEqual([n for n in names if outputs.get(n) != reference.get(n)], [], count)

    def test_every_observer_sees_the_same(self) -> None:
        self.assert_alike([1, 2, 3, 8], *self.gpu({}, MACHINE), SIGNALS, self.everything(96))

    def test_plugins_run_on_workers(self) -> None:
        plugins = {
            "slow": plugin("delay", insert="l1.miss"),
            "l3": plugin("cache", insert="l2.miss"),
            "ideal": plugin("ideal", replace="dram"),
            "turns": plugin("round_robin", replace="sm.scheduler"),
            "victims": plugin("victims", replace="l2.replacement"),
        }
        self.assert_alike([3], *self.gpu(plugins, MACHINE), self.everything(64))

    def test_a_trace_is_read_by_whichever_thread_needs_it(self) -> None:
        def warp(block: int) -> list[str]:
            """Later blocks bring new instructions, and all write lines 64 KiB apart."""
            lines = [traces.strided(traces.GLOBAL + (block + 64 * i << 16), 128) for i in range(4)]
            return traces.numbered(
                [f"{traces.ALL} 1 R{4 + block // 8} LDG.E 1 R2 {line}" for line in lines]
                + [f"{traces.ALL} 0 STG.E 2 R2 R4 {line}" for line in lines]
                + [traces.EXIT]
            )

        (self.folder / "k.traceg").write_text(traces.kernel([[warp(i)] for i in range(64)]))
        (self.folder / "kernelslist.g").write_text("k.traceg\n")
        for plugins in {}, {"ideal": plugin("ideal", replace="dram")}:
            gpu = self.gpu(plugins, {**MACHINE, "l2.size": "32KiB"})
            self.assert_alike([3], *gpu, "kernelslist.g")

    def test_a_sweep_gives_each_run_one_thread_unless_its_options_say_more(self) -> None:
        launch = self.write_launches(("increment", 1, 32, 0))
        workloads = {"one": launch, "two": {"command": launch, "options": ["--threads=2"]}}
        spec = self.write("s.yaml", gpu="tiny", workloads=workloads, axes={"gpu.clusters": [2]})
        self.heddle("sweep", spec, "-o", "out")
        runs = self.folder.glob("out/runs/*/run.json")
        self.assertEqual(sorted(json.loads(r.read_text())["host"]["threads"] for r in runs), [1, 2])


if __name__ == "__main__":
    unittest.main()
