"""Plugins that are inserted on a link, or take the place of a cache or of DRAM."""

import random
import unittest

from plugging import PluginTest, plugin
from traces import ALL, EXIT, one_block, strided

LINKS = [
    "sm.l1_request",
    "l1.miss",
    "sm.constant_request",
    "constant.miss",
    "l2.request",
    "l2.miss",
]
STILL = {"dram.t_refi": 0}  # so that a later access takes as long as an earlier one


class Components(PluginTest):
    def test_a_delay_adds_its_cycles_and_one_each_way_to_every_load(self) -> None:
        launch = self.loads(range(10))
        plain = self.simulate(*self.gpu({}, STILL), launch)["cycles"]
        for link in "sm.l1_request", "l1.miss", "l2.request", "l2.miss":
            with self.subTest(link):
                gpu = self.gpu({"slow": plugin("delay", insert=link)}, STILL)
                report = self.both_ways(*gpu, "--set", "slow.cycles=30", launch)
                self.assertEqual(report["cycles"], plain + 10 * (30 + 2))

    def test_several_on_one_link_follow_each_other(self) -> None:
        launch = self.loads(range(10))
        plain = self.simulate(*self.gpu({}, STILL), launch)["cycles"]
        chain = {name: plugin("delay", insert="l2.miss") for name in ("near", "far")}
        report = self.simulate(*self.gpu(chain, {**STILL, "near.cycles": 7}), launch)
        self.assertEqual(report["cycles"], plain + 10 * (7 + 2 + 100 + 2))

    def test_results_are_right_with_each_component_replaced(self) -> None:
        replacements = {"l1": "uncached", "constant": "uncached", "l2": "cache", "dram": "ideal"}
        for place, model in replacements.items():
            with self.subTest(place):
                gpu = self.gpu({"mine": plugin(model, replace=place)})
                counters = self.both_ways(*gpu, self.everything(2))["counters"]
                self.assertFalse([name for name in counters if name.startswith(f"{place}.")])

    def test_a_cache_can_fill_the_line_at_address_0_of_a_trace(self) -> None:
        load = f"{ALL} 1 R4 LDG.E 1 R2 {strided(0)}"
        (self.folder / "kernel-1.traceg").write_text(one_block([load, EXIT]))
        (self.folder / "kernelslist.g").write_text("kernel-1.traceg\n")
        gpu = self.gpu({"mine": plugin("cache", replace="l2")})
        self.assertEqual(self.simulate(*gpu, "kernelslist.g")["counters"]["dram.reads"], 4)

    def test_results_are_right_on_random_machines(self) -> None:
        for seed in range(6):
            choose = random.Random(seed)
            plugins = {
                f"slow{n}": plugin("delay", insert=link)
                for n, link in enumerate(choose.choices(LINKS, k=4))
            }
            settings = {f"{name}.cycles": choose.randint(1, 20) for name in plugins} | {
                "cluster.sms": choose.randint(1, 2),
                "l2.size": choose.choice([0, 8192]),
                "l2.miss_queue": choose.choice([1, 32]),
                "l1.miss_queue": choose.choice([1, 16]),
                "l2.flush_between_kernels": choose.randint(0, 1),
                "clock.l2": choose.choice([10**9, 733 * 10**6]),
            }
            extras = [
                ("l3", plugin("cache", insert="l2.miss")),
                ("my_l1", plugin("uncached", replace="l1")),
                ("my_l2", plugin("cache", replace="l2")),
                ("my_dram", plugin("ideal", replace="dram")),
            ]
            plugins |= choose.sample(extras, 2)
            with self.subTest(seed=seed, plugins=plugins):
                self.both_ways(*self.gpu(plugins, settings), self.everything(2))

    def test_the_host_reads_writes_that_a_part_still_holds(self) -> None:
        settings = {"l2.size": 0, "slow.cycles": 50000}
        gpu = self.gpu({"slow": plugin("delay", insert="l2.miss")}, settings)
        self.write_launches(("increment", 1, 64, 0))
        launch = self.write(
            "held.yaml",
            ptx="kernels.ptx",
            buffers={"data": {"type": "u32", "count": 64, "init": 6}},
            launches=[{"kernel": "increment", "grid": 1, "block": 64, "args": ["data"]}],
            expect={"data": {"values": [7] * 64}},
        )
        counters = self.simulate(*gpu, launch)["counters"]
        self.assertEqual((counters["l2.writebacks"], counters["dram.writes"]), (8, 0))

    def test_fast_forwarding_waits_for_held_writes_and_refuses_a_cache(self) -> None:
        settings = {"l2.size": 0, "slow.cycles": 3000, "filter.launch_count": 1}
        gpu = self.gpu({"slow": plugin("delay", insert="l2.miss")}, settings)
        self.simulate(*gpu, self.everything(2))
        quick = {"sm.max_ctas": 1, "limits.action": "extrapolate", "limits.max_completed_ctas": 1}
        plugins = {link.replace(".", "_"): plugin("delay", insert=link) for link in LINKS[::2]}
        plugins |= {"l3": plugin("ideal", replace="dram"), "l0": plugin("uncached", replace="l1")}
        self.assertTrue(self.simulate(*self.gpu(plugins, quick), self.everything(14))["estimated"])
        gpu = self.gpu({"slow": plugin("cache", insert="l2.miss")}, {"filter.launch_count": 1})
        self.assertIn("plugin slow keeps data", self.heddle("params", *gpu, status=1).stderr)

    def test_an_sc_module_keeps_the_time_of_the_kernel(self) -> None:
        launch = self.loads(range(10))
        ideal = self.simulate(*self.gpu({"mine": plugin("ideal", replace="dram")}), launch)[
            "cycles"
        ]
        # It answers a cycle after its wait. The way back, of 20 cycles, is long enough already.
        for latency in 1, 8:
            gpu = self.gpu({"sram": plugin("sram", replace="dram", latency=latency)})
            report = self.both_ways(*gpu, "--set", "sram.cycles=25", launch)
            self.assertEqual(report["cycles"], ideal + 10 * (25 + 1 + latency - 1))
            self.assertEqual(report["counters"]["sram.requests"], 10)
        self.both_ways(*gpu, "--set", "l2.size=8KiB", self.everything(2))
        self.assertEqual(self.out, "")

    def test_mistakes_stop_the_run_and_are_named(self) -> None:
        line = "of 0x[0-9a-f]+, which it has had since cycle [0-9]+"
        mistakes = {
            "forgets": ("deadlock", f"lost a message: it went to sleep with a read {line}"),
            "keeps": ("deadlock", f"went to sleep with the response to a read {line}"),
            "hoards": ("deadlock", f"lost a message: it still has a read {line}"),
            "releases": ("fault", f"lost a message by releasing a read {line}"),
            "ignores": ("deadlock", "without taking a request"),
            "one_way": ("deadlock", "without taking a response"),
            "twice": ("fault", "gave hd_part_send a message that it does not hold"),
            "readdresses": ("fault", "changed the address"),
            "stands": ("fault", "tick returned 0"),
            "reaches": ("fault", "hd_part_memory is only for a part that replaces dram"),
        }
        gpu = self.gpu({"bad": plugin("wrong", insert="l2.miss")})
        for mistake, (reason, text) in mistakes.items():
            with self.subTest(mistake):
                words = [*gpu, "--set", f"bad.mistake={mistake}", self.loads([0])]
                self.assertEqual(self.simulate(*words, status=1)["stop_reason"], reason)
                self.assertRegex(self.err, f"plugin bad, part [0-3], cycle [0-9]+: .*{text}")

    def test_a_request_that_nothing_below_serves_is_named(self) -> None:
        for place, kind in ("l1", "a flush"), ("l2", "a flush"), ("dram", "a read"):
            with self.subTest(place):
                gpu = self.gpu({"bad": plugin("wrong", replace=place)}, {"bad.mistake": "one_way"})
                launch = self.everything(1)
                if place == "l2":  # a flush comes first
                    gpu += ["--set", "l2.flush_between_kernels=true"]
                self.simulate(*gpu, launch, status=1)
                self.assertRegex(self.err, f"it sent on {kind} .*use hd_part_answer")

    def test_a_part_can_refuse_to_start(self) -> None:
        gpu = self.gpu({"bad": plugin("wrong", insert="l2.miss")})
        for mistake, text in ("refuses", "two channels are too few"), ("asks", '"l2.colour"'):
            done = self.heddle(
                "run", *gpu, "--set", f"bad.mistake={mistake}", self.loads([0]), status=1
            )
            self.assertIn(text, done.stderr)


if __name__ == "__main__":
    unittest.main()
