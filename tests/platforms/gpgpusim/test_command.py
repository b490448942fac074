"""GPGPU-Sim's options and statistics, through the `heddle` command."""

import re
import sys
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "cli"))
from command import EXAMPLES, ROOT, CommandTest

SMALL = str(Path(__file__).with_name("small.config"))
END = "GPGPU-Sim: *** exit detected ***\n"
BREAK = "GPGPU-Sim: ** break due to reaching the maximum cycles (or instructions) **\n"


def blocks_of(out: str) -> list[dict[str, str]]:
    """The lines `NAME = VALUE` after each kernel."""
    return [
        dict(re.findall(r"^\s*(\S.*?) += +(\S+)", "kernel_name" + block, re.MULTILINE))
        for block in out.split("\nkernel_name")[1:]
    ]


class OptionsTest(CommandTest):
    def test_the_manual_has_the_current_table(self) -> None:
        page = (ROOT / "docs/gpgpusim-options.md").read_text()
        self.assertEqual(self.heddle("params", "--gpgpusim").stdout, page)

    def test_what_has_no_effect_is_named(self) -> None:
        self.simulate("--gpu", SMALL, "--set", "l2_ideal=1", EXAMPLES / "launch-latency.yaml")
        for name in ("-gpgpu_num_reg_banks", "-visualizer_enabled", "-l2_ideal is not modelled"):
            self.assertIn(name, self.err)
        self.assertNotIn("-gpgpu_n_mem", self.err)
        alone = self.heddle("params", "--set", "gpgpu_num_sp_units=2").stderr
        self.assertIn("-gpgpu_num_sp_units has no effect", alone)
        table = self.heddle("params", "--gpgpusim", "--gpu", SMALL).stdout
        self.assertIn("| `-gpgpu_n_clusters` | `gpu.clusters` |", table)
        self.assertNotIn("-gpgpu_max_cta", table)

    def test_the_yaml_of_a_file_runs_alike(self) -> None:
        yaml = self.heddle("params", "--yaml", "--gpu", SMALL).stdout
        (self.folder / "same.yaml").write_text(yaml)
        launches = self.write_launches(("increment", 100, 32, 0))
        report = self.simulate("--gpu", SMALL, launches)
        [kernel] = report["kernels"]
        self.assertEqual(kernel["start_cycle"] - kernel["queued_cycle"], 700 + 100 * 9)
        self.assertEqual(self.simulate("--gpu", "same.yaml", launches), report)

    def test_functional_mode_can_be_asked_for(self) -> None:
        options = ("--set", "gpgpu_ptx_sim_mode=1", "--gpgpusim-stats")
        self.assertEqual(self.simulate(*options, EXAMPLES / "concurrent.yaml")["cycles"], 0)
        self.assertEqual(blocks_of(self.out)[1]["gpgpu_n_tot_w_icount"], str(4 * 3002))
        self.assertNotIn("cycle", self.out)


class StatisticsTest(CommandTest):
    def test_totals_add_up_and_the_rest_is_each_kernels_own(self) -> None:
        launches = self.write_launches(("increment", 1, 32, 0), ("increment", 1, 64, 0))
        report = self.simulate("--gpu", "tiny", "--gpgpusim-stats", launches)
        first, second = blocks_of(self.out)
        cycles = [kernel["cycles"] for kernel in report["kernels"]]
        # A warp reads 4 sectors and writes them. The second kernel finds half of its in L2.
        expected = {
            "kernel_name": ("increment", "increment"),
            "kernel_launch_uid": (1, 2),
            "gpu_sim_cycle": cycles,
            "gpu_tot_sim_cycle": (cycles[0], sum(cycles)),
            "gpu_sim_insn": (7 * 32, 7 * 64),
            "gpu_tot_sim_insn": (7 * 32, 7 * 96),
            "gpgpu_n_tot_w_icount": (7, 21),
            "gpu_tot_issued_cta": (1, 2),
            "gpu_ipc": (f"{7 * 32 / cycles[0]:.4f}", f"{7 * 64 / cycles[1]:.4f}"),
            "L2_BW": (f"{8 * 32 / cycles[0]:.4f}", f"{16 * 32 / cycles[1]:.4f}"),
            "Total_core_cache_stats_breakdown[GLOBAL_ACC_R][HIT]": (0, 0),
            "Total_core_cache_stats_breakdown[GLOBAL_ACC_R][TOTAL_ACCESS]": (4, 12),
            "Total_core_cache_stats_breakdown[GLOBAL_ACC_W][HIT]": (4, 12),
            "Total_core_cache_stats_breakdown[GLOBAL_ACC_W][TOTAL_ACCESS]": (4, 12),
            "L2_cache_stats_breakdown[GLOBAL_ACC_R][HIT]": (0, 4),
            "L2_cache_stats_breakdown[GLOBAL_ACC_R][MISS]": (4, 8),
            "L2_cache_stats_breakdown[GLOBAL_ACC_R][TOTAL_ACCESS]": (4, 12),
            "L2_cache_stats_breakdown[GLOBAL_ACC_W][HIT]": (4, 12),
            "L2_total_cache_accesses": (8, 24),
            "total dram reads": (4, 8),
            "total dram writes": (0, 0),
        }
        for name, values in expected.items():
            self.assertEqual([first[name], second[name]], [str(value) for value in values], name)
        self.assertEqual(first["gpu_occupancy"], "1.5625%")  # one warp of 64
        self.assertTrue(self.out.endswith("x\n" + END))

    def test_a_sector_on_its_way_is_neither_hit_nor_miss(self) -> None:
        launches = self.write_launches(("increment", 4, 32, 0))  # two blocks on each SM
        self.simulate("--gpu", "tiny", "--gpgpusim-stats", launches)
        [block] = blocks_of(self.out)
        for table, pending, missed in (("Total_core", 8, 8), ("L2", 4, 4)):
            reads = table + "_cache_stats_breakdown[GLOBAL_ACC_R]"
            self.assertEqual(block[reads + "[MSHR_HIT]"], str(pending))
            self.assertEqual(block[reads + "[MISS]"], str(missed))

    def test_cycles_that_kernels_share_count_once(self) -> None:
        launches = self.write_launches(
            ("wait", 1, 32, 1), ("increment", 1, 32, 2), ("increment", 1, 32, 2)
        )
        long, *short = self.simulate("--gpu", "tiny", "--gpgpusim-stats", launches)["kernels"]
        both = short[0]["cycles"] + short[1]["cycles"]
        totals = [int(block["gpu_tot_sim_cycle"]) for block in blocks_of(self.out)]
        self.assertEqual(totals, [short[0]["cycles"], both, long["cycles"]])

    def test_the_last_line_says_how_the_run_ended(self) -> None:
        limited = EXAMPLES / "limits.yaml"
        self.simulate("--gpgpusim-stats", "--set", "gpgpu_max_cycle=6000", limited)
        self.assertTrue(self.out.endswith(BREAK + END))
        self.simulate("--gpgpusim-stats", "--set", "limits.max_kernels=1", limited)
        self.assertTrue(self.out.endswith("x\n" + END))
        self.simulate("--gpgpusim-stats", EXAMPLES / "deadlock.yaml", status=1)
        self.assertTrue(self.out.endswith("deadlock detected\n"))


if __name__ == "__main__":
    unittest.main()
