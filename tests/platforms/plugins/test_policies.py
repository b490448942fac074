"""Plugins that choose warps, blocks, victims and DRAM requests."""

import random
import unittest
from typing import Any

import h5py
from plugging import PluginTest, plugin


def without(report: Any, group: str) -> Any:
    counters = {k: v for k, v in report["counters"].items() if not k.startswith(f"{group}.")}
    return {**report, "counters": counters}


def hits_under(rule: str, lines: list[int], ways: int) -> int:
    held: list[int] = []  # least recently used first
    uses: dict[int, int] = {}
    filled: dict[int, int] = {}
    spared: dict[int, int] = {}

    def second_chance() -> int:
        for line in held:
            if spared[line] == uses[line]:
                return line
            spared[line] = uses[line]
        return held[0]

    victims = {
        "lru": lambda: held[0],
        "mru": lambda: held[-1],
        "fifo": lambda: min(held, key=filled.__getitem__),
        "lfu": lambda: min(held, key=uses.__getitem__),
        "second_chance": second_chance,
    }
    hits = 0
    for time, line in enumerate(lines):
        if line in held:
            hits += 1
            uses[line] += 1
            held.remove(line)
        else:
            if len(held) == ways:
                held.remove(victims[rule]())
            uses[line], spared[line], filled[line] = 0, 0, time
        held.append(line)
    return hits


class Policies(PluginTest):
    def assert_like_ours(self, model: str, place: str, settings: dict[str, Any]) -> None:
        launch = self.everything()
        ours = self.simulate(*self.gpu({}, settings), launch)
        theirs = self.both_ways(
            *self.gpu({"copy_of": plugin(model, replace=place)}, settings), launch
        )
        self.assertGreater(theirs["counters"]["copy_of.picks"], 0)
        self.assertEqual(without(theirs, "copy_of"), ours)

    def test_a_copy_of_round_robin_gives_the_same_run(self) -> None:
        settings = {"sm": {"scheduler": "lrr", "subcores": 1}}
        self.assert_like_ours("round_robin", "sm.scheduler", settings)

    def test_a_copy_of_lru_gives_the_same_run_in_each_cache(self) -> None:
        small = {"l1.size": "2KiB", "constant.size": "512", "l2.size": "8KiB", "l2.miss_queue": 1}
        for cache in "l1", "constant", "l2":
            with self.subTest(cache):
                self.assert_like_ours("victims", f"{cache}.replacement", small)

    def test_a_copy_of_fr_fcfs_gives_the_same_run(self) -> None:
        settings = {"l2.size": "8KiB", "dram": {"max_overtakes": "1M", "t_refi": 500}}
        self.assert_like_ours("requests", "dram.scheduler", settings)

    def test_serving_a_bank_in_order_opens_more_rows(self) -> None:
        gpu = self.gpu(
            {"order": plugin("requests", replace="dram.scheduler")},
            {"dram": {"bank_groups": 1, "banks_per_group": 1}},
        )
        first_ready, in_order = (
            self.simulate(*gpu, "--set", f"order.hits_first={value}", self.everything())["counters"]
            for value in ("yes", "no")
        )
        self.assertGreater(in_order["dram.row_misses"], 2 * first_ready["dram.row_misses"])

    def test_replacement_policies_hit_as_their_definitions_say(self) -> None:
        lines = random.Random(5).choices(range(7), weights=[5, 4, 3, 2, 2, 1, 1], k=150)
        rules = ["lru", "mru", "fifo", "lfu", "second_chance"]
        expected = {rule: hits_under(rule, lines, ways=4) for rule in rules}
        self.assertGreater(len(set(expected.values())), 3)
        one_set: dict[str, dict[str, Any]] = {
            "l1": {"l1": {"size": 512, "ways": 4}},
            "l2": {
                "l1.size": 0,
                "dram.channels": 1,
                "l2": {"size": 512, "ways": 4, "slices_per_channel": 1},
            },
        }
        for cache, settings in one_set.items():
            gpu = self.gpu({"evict": plugin("victims", replace=f"{cache}.replacement")}, settings)
            for rule in rules:
                with self.subTest(cache=cache, rule=rule):
                    report = self.simulate(*gpu, "--set", f"evict.rule={rule}", self.loads(lines))
                    self.assertEqual(report["counters"][f"{cache}.hits"], expected[rule])

    def test_blocks_go_where_and_when_the_policy_says(self) -> None:
        gpu = self.gpu({"only": plugin("one_sm", replace="distributor.policy")})
        launch = self.write_launches(("wait", 5, 32, 0))
        counters = self.both_ways(*gpu, "--stats", "run.h5", launch)["counters"]
        with h5py.File(self.folder / "run.h5") as stats:
            self.assertEqual(list(stats["totals/sm/ctas"]), [0, 5])
        self.assertEqual(counters["sm.warp_cycles"], counters["sm.active_cycles"])  # one at a time
        self.assertEqual(counters["only.picks"], 5 + 4)  # and a refusal after all but the last
        self.assertIn("only.picks", self.simulate(*gpu, "--functional", launch)["counters"])

    def test_declining_every_block_is_named(self) -> None:
        gpu = self.gpu({"only": plugin("one_sm", replace="distributor.policy")}, {"only.sm": 9})
        self.simulate(*gpu, self.write_launches(("wait", 1, 32, 0)), status=1)
        self.assertRegex(self.err, "plugin only, part 0, .*declined every block")

    def test_a_position_past_the_candidates_is_named(self) -> None:
        gpu = self.gpu({"far": plugin("too_far", replace="sm.scheduler")})
        report = self.both_ways(*gpu, self.write_launches(("increment", 1, 32, 0)), status=1)
        self.assertEqual(report["stop_reason"], "fault")
        self.assertIn("pick_warp returned 1, but the last position is 0", self.err)

    def test_every_pick_of_the_example_issues_and_the_profile_changes_nothing(self) -> None:
        gpu = self.gpu({"memory_first": plugin("memory_first", replace="sm.scheduler")})
        counters = self.both_ways(*gpu, self.write_launches(("wait", 1, 1024, 0)))["counters"]
        self.assertEqual(counters["memory_first.picks"], 32 * (2 + 3 * 500))
        plain = self.simulate(*gpu, self.everything(24))
        self.assertGreater(plain["counters"]["memory_first.overtakes"], 0)
        self.assertEqual(
            self.simulate(*gpu, "--profile", "--stats", "run.h5", self.everything(24)), plain
        )


if __name__ == "__main__":
    unittest.main()
