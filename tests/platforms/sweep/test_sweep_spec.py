"""Which points a spec means, and how a bad one is refused before anything runs."""

import itertools
import unittest

from sweeping import HEADER, QUICK, ROOT, SweepTest

AXIS = "axes: {gpu.clusters: [1, 2]}\n"


class Points(SweepTest):
    def points(self, text: str) -> list[tuple[str, ...]]:
        self.spec(QUICK + text)
        self.sweep("--dry-run", "-o", "out")
        self.assertFalse((self.folder / "out").exists())
        lines = [line.split()[1:] for line in self.out.splitlines()]
        return [tuple(word.split("=")[1] for word in line) for line in lines]

    def test_a_grid_has_every_combination_of_lists_and_ranges(self) -> None:
        points = self.points("""axes:
          gpu.clusters: {from: 2, to: 7, step: 2}
          L2.Size: {from: 64KiB, to: 256KiB, times: 2}
          copy.fill_l2: [yes, no]""")
        expected = itertools.product("246", ["64KiB", "128KiB", "256KiB"], ["true", "false"])
        self.assertEqual(points, list(expected))

    def test_linked_parameters_move_together(self) -> None:
        points = self.points("""axes:
          memory: {dram.channels: [1, 2], l2.size: [64KiB, 128KiB]}
          gpu.clusters: [3, 4]""")
        pairs = [("1", "64KiB"), ("2", "128KiB")]
        self.assertEqual(points, [(*pair, sms) for pair in pairs for sms in "34"])

    def test_a_listed_point_takes_what_it_leaves_out_from_the_base(self) -> None:
        points = self.points("points: [{gpu.clusters: 5}, {l2.size: 1MiB}, {}]")
        self.assertEqual(points, [("5", "128KiB"), ("2", "1MiB"), ("2", "128KiB")])

    def test_one_at_a_time_starts_from_the_base(self) -> None:
        points = self.points(
            "design: one-at-a-time\naxes: {gpu.clusters: [1, 2, 3], dram.channels: [4, 8]}"
        )
        self.assertEqual(points, [("2", "2"), ("1", "2"), ("3", "2"), ("2", "4"), ("2", "8")])

    def test_a_hypercube_has_one_point_in_each_stratum_of_each_axis(self) -> None:
        drawn = []
        for seed, budget in (1, 10), (1, 10), (2, 10), (3, 4), (4, 20):
            points = self.points(f"""design: latin-hypercube\nseed: {seed}\nbudget: {budget}
axes: {{gpu.clusters: {{from: 1, to: 100}}, l2.latency: {{from: 1, to: 20}}}}""")
            for axis, levels in enumerate([100, 20]):
                strata = [(int(point[axis]) - 1) * budget // levels for point in points]
                self.assertEqual(sorted(strata), list(range(budget)))
            drawn.append(points)
        self.assertEqual(drawn[0], drawn[1])
        self.assertNotEqual(drawn[0], drawn[2])

    def test_a_hypercube_spends_its_budget_on_distinct_allowed_points(self) -> None:
        text = """design: latin-hypercube\nconstraints: [gpu.clusters > dram.channels]
axes: {gpu.clusters: {from: 1, to: 6}, dram.channels: {from: 1, to: 6}}\nbudget: """
        for budget, count in (12, 12), (20, 15), (99, 15):
            points = self.points(f"{text}{budget}")
            self.assertEqual((len(points), len(set(points))), (count, count))
            self.assertTrue(all(sms > channels for sms, channels in points))

    def test_constraints_know_units_words_and_area(self) -> None:
        axes = "axes: {gpu.clusters: [1, 4, 400], copy.fill_l2: [true, false]}\nconstraints:\n- "
        for constraint, expected in {
            "gpu.clusters * 32KiB == l2.size": ["4 true", "4 false"],
            "clock.core / gpu.clusters > 0.5 * 1GHz && copy.fill_l2 != true": ["1 false"],
            "gpu.clusters * 3GB/s > copy.host_bandwidth && copy.fill_l2 == true": ["400 true"],
            "area_mm2 > 815\n- copy.fill_l2 == false": ["400 false"],  # a V100's, with 80 SMs
        }.items():
            self.assertEqual([" ".join(p) for p in self.points(axes + constraint)], expected)

    def test_a_constraint_takes_out_an_impossible_point(self) -> None:
        text = "axes: {l2.size: [1KiB], dram.channels: [2, 64]}\nconstraints: [dram.channels < 9]"
        self.assertEqual(self.points(text), [("1KiB", "2")])

    def test_a_file_from_windows_means_the_same(self) -> None:
        text = "\ufeff" + (HEADER + QUICK + "Axes:\n\tgpu.clusters: [1, 2]\n").replace("\n", "\r\n")
        self.spec(text, header="")
        self.sweep("--dry-run")
        self.assertEqual(self.out, "0 gpu.clusters=1\n1 gpu.clusters=2\n")

    def test_the_manual_s_study_is_valid(self) -> None:
        (self.inputs / "s.yaml").symlink_to(ROOT / "examples/sweep/study.yaml")
        (self.inputs / "kernels.ptx").unlink()
        for name in "stream.yaml", "stencil.yaml", "orbit.yaml", "kernels.ptx":
            (self.inputs / name).symlink_to(ROOT / "examples/sweep" / name)
        self.assertIn("60 points of 3 workloads: 180 runs", self.sweep("--dry-run"))


class Mistakes(SweepTest):
    def test_a_dry_run_finds_the_mistakes_in_a_launch_file(self) -> None:
        self.spec(QUICK + AXIS)
        for kernel, args, cause in ("cuont_down", [20], "cuont_down"), ("count_down", [], "args"):
            self.write_launch("quick.yaml", kernel, args)
            messages = self.sweep("--dry-run", status=1)
            self.assertRegex(messages, rf"(?s)quick.yaml:3.*{cause}.*s.yaml:3.*quick cannot run")
            self.assertEqual(self.out, "")

    def refuses(self, text: str, line: int, words: str) -> None:
        with self.subTest(text):
            self.spec(text)
            message = self.sweep("-o", "out", status=1)
            self.assertIn(f"heddle: error: my $pecs/s.yaml:{line}: ", message)
            self.assertIn(words, message)
            self.assertFalse((self.folder / "out").exists())

    def test_axes(self) -> None:
        for axis, line, words in [
            ("l2.sise: [1MiB]", 6, "did you mean l2.size?"),
            ("l2.size: []", 6, "the axis l2.size is empty"),
            ("l2.size:", 6, "is empty"),
            ("l2.size: {from: 2MiB, to: 1MiB}", 6, "is empty"),
            ("l2.size: 1MiB", 6, "needs a list"),
            ("l2.size:\n  - 1MiB\n  - big", 8, 'l2.size: cannot read "big"'),
            ("l2.size: [1MiB, 1024KiB]", 6, "entries 1 and 2 are the same"),
            ("l2.size: {from: 0, to: 1MiB, times: 2}", 6, "above 0"),
            ("l2.size: {from: 1MiB, to: 8MiB}", 6, "more than 1000000 values"),
            ("l2.size: {from: 1MiB, to: 1.5MiB}", 5, "the grid has 1048578 points"),
            ("GPU.clusters: [3]", 6, "also given on line 5"),
            ("filter.kernel_name: [a, b]", 6, "cannot be an axis"),
            ("gpgpu_n_mem: [3]", 6, "GPGPU-Sim's name"),
            ("both:\n    l1.size: [0]\n    l2.size: [0, 1MiB]", 8, "need as many each"),
            ("l2.size: [1MiB, 128]", 6, "with gpu.clusters=1, l2.size=128: l2.size: 128 bytes"),
            ("l2.interleave: [256, 384]", 6, "not a power of two"),
        ]:
            self.refuses(f"{QUICK}axes:\n  gpu.clusters: [1, 2]\n  {axis}\n", line, words)

    def test_the_last_of_ten_thousand_points_is_checked_too(self) -> None:
        axes = "axes:\n  gpu.clusters: {from: 1, to: 683}\n  l2.latency: {from: 1, to: 5}\n"
        self.refuses(QUICK + axes + "  cluster.sms: [1, 2, 3]", 5, "2049 SMs")

    def test_the_rest(self) -> None:
        for text, words in [
            ("constraint: []", "did you mean constraints?"),
            ("constraints: [gpu.cluster > 1]", "did you mean gpu.clusters?"),
            ("constraints: [gpu.clusters = 1]", "write == to compare"),
            ("constraints: [gpu.clusters > (1]", "cannot read"),
            ("constraints: [gpu.clusters > 1 and l2.size > 1]", "&& ||"),
            ("constraints: ['gpu.clusters < 1,000']", "without commas"),
            ("constraints: [gpu.clusters + 1]", "compares nothing"),
            ("constraints: [gpu.clusters > 2]", "no point meets"),
            ("design: latin-hypercube", "needs `budget:`"),
            ("design: random", "grid|one-at-a-time|latin-hypercube"),
            ("budget: 5", "no effect without"),
            ("points: []", "is empty"),
            ("timeout: soon", "90s, 10min or 1.5h"),
            ("memory: 4", "outside 1MiB"),
            ("set: {l2.size: 128}", "too small"),
            ("set: {l2.sise: 0}", "did you mean l2.size?"),
            ("options: [--profil3]", "did you mean --profile?"),
            ("options: [--se, l2.size=0]", "takes the GPU from"),
            ("options: [--waves=w.fst]", "names each run's files"),
            ("options: [--waves-kernel, k]", "names each run's files"),
            ("options: [--launch-skip=1]", "filter.launch_skip"),
            ("set: {filter.kernel_name: 'regex:('}", "regular expression"),
            ("slurm: {partition: a}", 'unknown key "partition"'),
        ]:
            self.refuses(QUICK + AXIS + text, 5, words)
        self.refuses(QUICK, 1, "nothing is varied")

    def test_workloads(self) -> None:
        for workload, words in [
            ("[./missing]", 'no executable "./missing"'),
            ("./app 2", "as a list"),
            ("missing.yaml", "cannot read missing.yaml"),
            ("[quick.yaml, --profile]", "takes no arguments"),
            ("[]", "has no command"),
            ("{command: quick.yaml, inputs: [data.bin]}", "cannot read data.bin"),
            ("{command: quick.yaml, set: {gpu.clusters: 1}}", "also given on line 3"),
        ]:
            self.refuses(f"{AXIS}workloads:\n  one: {workload}\n", 5, words)

    def test_the_command_line(self) -> None:
        self.spec(QUICK + AXIS)
        self.assertIn("one spec and a folder", self.sweep(status=2))
        self.assertIn("--jobs: 0 is outside", self.sweep("-o", "out", "--jobs", "0", status=2))
        self.assertIn("unknown option --fast; see `heddle sweep", self.sweep("--fast", status=2))

    def test_a_folder_of_other_results_is_left_alone(self) -> None:
        self.spec(QUICK + AXIS)
        (self.folder / "results.csv").write_text("mine")
        self.assertIn("is not from a sweep", self.sweep("-o", ".", status=1))
        self.assertEqual((self.folder / "results.csv").read_text(), "mine")


if __name__ == "__main__":
    unittest.main()
