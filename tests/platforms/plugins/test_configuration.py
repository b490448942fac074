"""Plugins in configuration files, `heddle params`, statistics, reports and waveforms."""

import os
import shutil
import unittest

import h5py
import vcd
from plugging import PluginTest, plugin

BOTH = {
    "slow": plugin("delay", insert="l2.miss"),
    "first": plugin("memory_first", replace="sm.scheduler"),
}


class Files(PluginTest):
    def test_params_lists_parameters_counters_and_probes(self) -> None:
        gpu = self.gpu(BOTH, {"slow": {"cycles": "2k"}})
        listed = self.heddle("params", *gpu, "--set", "FIRST.max_loads=9").stdout
        self.assertRegex(listed, r"slow\.cycles +2000 +cycle +1\.\.100000 +For which each request")
        self.assertRegex(listed, r"first\.max_loads +9 ")
        self.assertIn("slow.requests", self.heddle("params", *gpu, "--counters").stdout)
        self.assertIn("first.ready", self.heddle("params", *gpu, "--probes").stdout)
        for setting, text in ("cycles=0", "outside 1..100000"), ("cycle=1", "mean slow.cycles?"):
            self.assertIn(
                text, self.heddle("params", *gpu, f"--set=slow.{setting}", status=1).stderr
            )

    def test_statistics_hold_the_counters_and_repeat_the_run(self) -> None:
        folder = self.folder / 'it\'s "mine": a\\b'
        folder.mkdir()
        shutil.copy(os.environ["PLUGINS"], folder / "my.so")
        (folder / "base.yaml").write_bytes(
            b"\xef\xbb\xbfversion: 1\r\nbase: tiny\r\nPlugins:\r\n"
            b"\tDelay: {Library: my.so, INSERT: L2.Miss}\r\n"
        )
        self.write("gpu.yaml", base=str(folder / "base.yaml"), delay={"cycles": 9})
        launch = self.everything(2)
        report = self.simulate("--gpu", "gpu.yaml", "--stats", "run.h5", launch)
        requests = report["counters"]["delay.requests"]
        with h5py.File(self.folder / "run.h5") as stats:
            samples = stats["samples/delay/requests"]
            self.assertEqual((samples.shape[1], samples[:].sum()), (4, requests))
            self.assertEqual(samples.attrs["unit"], "packet")
            (self.folder / "again.yaml").write_bytes(stats["config"][()])
        again = self.simulate("--gpu", "again.yaml", launch)
        self.assertEqual(
            (again["cycles"], again["counters"]), (report["cycles"], report["counters"])
        )

        shutil.rmtree(folder)  # a report loads no plugin
        self.heddle("report", "run.h5", "-o", "run.html")
        for name in "delay.requests", "delay.cycles", "plugins.delay.insert":
            self.assertIn(name, (self.folder / "run.html").read_text())

    def test_a_report_copes_without_the_components_that_were_replaced(self) -> None:
        places = {"l1": "uncached", "l2": "cache", "dram": "ideal"}
        gpu = self.gpu({model: plugin(model, replace=place) for place, model in places.items()})
        self.simulate(
            *gpu, "--profile", "--stats", "run.h5", "--waves", "run.vcd", self.everything(1)
        )
        self.assertNotIn("nan", self.heddle("report", "run.h5").stdout.split())
        self.assertIn(
            "memory0.ideal.request.valid", vcd.read((self.folder / "run.vcd").read_text())
        )

    def test_probes_and_ports_show_at_their_cycles(self) -> None:
        one_slice = {"dram.channels": 1, "l2.slices_per_channel": 1, "slow.cycles": 30}
        words = [*self.gpu(BOTH, one_slice), "--waves", "run.vcd", self.loads([0, 1])]
        self.simulate(*words)
        text = (self.folder / "run.vcd").read_text()
        signals = vcd.read(text)
        asked = vcd.times_of(signals["memory0.slice0.l2.miss.valid"], 1)
        waiting = signals["memory0.slice0.slow.waiting"]
        self.assertEqual(len(asked), 2)
        self.assertEqual(vcd.times_of(waiting, 1), [time + 1000 for time in asked])
        self.assertEqual([span for value, span in vcd.spans(waiting) if value], [30000] * 2)
        self.assertEqual(
            vcd.times_of(signals["cluster0.sm0.first.ready"], 1)[0],
            vcd.times_of(signals["cluster0.sm0.warp0.state"], "issue")[0],
        )
        self.simulate("--lockstep", *words)
        self.assertEqual((self.folder / "run.vcd").read_text(), text)

    def test_a_program_gets_the_plugins_of_the_command(self) -> None:
        counters = self.simulate(*self.gpu(BOTH), os.environ["GUEST"], "nothing")["counters"]
        self.assertGreater(counters["first.picks"], 0)

    def test_a_wrong_plugin_is_refused_with_line_cause_and_remedy(self) -> None:
        library = f"library: {os.environ['PLUGINS']}"
        at_miss = f"{library}, insert: l2.miss"
        entries = {
            "x: {library: none.so, insert: l2.miss}": "cannot open none.so",
            "x: {library: gpu.yaml, insert: l2.miss}": "it must be a shared library",
            "x: {insert: l2.miss}": "library",
            f"x: {{{at_miss}}}": "has no symbol heddle_plugin_x; define it with HD_PLUGIN(x)",
            f"future: {{{at_miss}}}": "is for version 2 of the plugin API",
            f"empty: {{{at_miss}}}": "exactly one of .tick, .pick_warp",
            f"both: {{{at_miss}}}": "exactly one of",
            f"range: {{{at_miss}}}": "the initial value of depth is outside its range",
            f"spelling: {{{at_miss}}}": '"a/b" cannot be a name',
            f"repeats: {{{at_miss}}}": "two counters called hits",
            f"wide: {{{at_miss}}}": "the probe data has 128 bits",
            f"l2: {{{at_miss}}}": "the name l2 is in use",
            f"a.b: {{{at_miss}}}": '"a.b" cannot be a name',
            f"delay: {{{library}}}": "needs either `insert:` or `replace:`",
            f"delay: {{{library}, insert: l2.mis}}": 'at the port "l2.mis"; a plugin with .tick',
            f"delay: {{{library}, replace: sm.scheduler}}": "can replace l1, constant, l2, dram",
            f"victims: {{{at_miss}}}": "can replace l1.replacement",
            f"delay: {{{at_miss}, latency: 5}}": "only for an sc_module",
            f"delay: {{{at_miss}, libary: x}}": "did you mean library?",
            f"{{ideal: {{{library}, replace: dram}}, requests: {{{library}, "
            "replace: dram.scheduler}}": "since ideal replaces dram",
            f"sram: {{library: {os.environ['SC_PLUGINS']}, replace: l1}}": "cannot go at l1",
            "{"
            + ", ".join(f"d{n}: {{{at_miss}, model: delay}}" for n in range(17))
            + "}": "most 16",
        }
        for entry, text in entries.items():
            with self.subTest(text):
                (self.folder / "gpu.yaml").write_text(f"version: 1\nplugins:\n  {entry}\n")
                message = self.heddle("params", "--gpu", "gpu.yaml", status=1).stderr
                self.assertIn("gpu.yaml:3: ", message)
                self.assertIn(text, message)


if __name__ == "__main__":
    unittest.main()
