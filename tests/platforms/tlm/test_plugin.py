"""examples/tlm_memory as the device memory of `heddle run`, without CUDA."""

import json
import os
import re
import unittest
from typing import Any

from command import ROOT, CommandTest

SMALL = "version: 1\nbase: tiny\nl2: {size: 8KiB}\nplugins:\n"
MEMORY = f"  tlm_memory: {{library: {os.environ['MEMORY']}, replace: memory}}\n"
DELAY = f"  far: {{library: {os.environ['PLUGINS']}, model: delay, insert: l2.miss}}\n"
COUNT = 2048

LAUNCH = f"""version: 1
ptx: {ROOT}/tests/platforms/tlm/kernels.ptx
buffers:
  in: {{type: u32, count: {COUNT}, init: iota}}
  out: {{type: u32, count: {COUNT}}}
  bytes: {{type: u8, count: {3 * COUNT}, init: 9}}
  total: {{type: u32, count: 1}}
launches:
  - {{kernel: mix, grid: [16], block: [128], args: [in, out, bytes, total]}}
  - {{kernel: mix, grid: [16], block: [128], args: [out, in, bytes, total]}}
expect:
  in: {{values: {[9 * i + 28 for i in range(COUNT)]}}}
  bytes: {{values: {[b for i in range(COUNT) for b in ((9 * i + 28) % 256, 9, 9)]}}}
  total: {{values: [{sum(4 * i + 7 for i in range(COUNT))}]}}
"""


class PluginTest(CommandTest):
    def run_mix(self, *words: str, plugins: str = MEMORY, status: int = 0) -> Any:
        (self.folder / "gpu.yaml").write_text(SMALL + plugins)
        (self.folder / "mix.yaml").write_text(LAUNCH)
        if status:
            return self.heddle("run", "--gpu", "gpu.yaml", *words, "mix.yaml", status=status).stderr
        return self.simulate("--gpu", "gpu.yaml", *words, "mix.yaml")

    def test_the_model_serves_every_byte_that_the_gpu_counts(self) -> None:
        counters = self.run_mix()["counters"]
        read, written = counters["bus.bytes_read"], counters["bus.bytes_written"]
        self.assertGreater(min(read, written), 4 * COUNT)  # L2 holds no more
        self.assertIn(f"platform.memory: {read} bytes read, {written} written\n", self.err)
        self.assertRegex(self.err, r"TLM memory +\d.* read")
        self.assertEqual(self.out, "")

    def test_every_output_shows_its_traffic_in_place_of_drams(self) -> None:
        result = self.run_mix("--stats", "run.h5", "--timeline", "time.json", "--gpgpusim-stats")
        kernels = result["kernels"]
        self.assertGreaterEqual(kernels[0]["dram_reads"], 4 * COUNT // 32)  # its input
        totals = re.findall(r"total dram reads = (\d+)", self.out)
        self.assertGreaterEqual(int(totals[-1]), sum(kernel["dram_reads"] for kernel in kernels))
        events = json.loads((self.folder / "time.json").read_text())
        rates = [e["args"] for e in events if e["ph"] == "C" and "DRAM" in e["name"]]
        self.assertTrue(any(any(rate.values()) for rate in rates))
        self.assertIn("cycles in the TLM memory", self.heddle("report", "run.h5").stdout)

    def test_the_back_door_is_right_and_windows_exact_whatever_the_bus_offers(self) -> None:
        for settings in (
            ["l1.invalidate_between_kernels=false", "tlm_memory.latency=3000"],
            ["l1.invalidate_between_kernels=false", "bus.debug=false", "bus.outstanding=3"],
            ["bus.timing=loose", "bus.min_length=64", "tlm_memory.latency=5"],
            ["l2.partitions=2", "l2.fetch_size=64", "l2.max_dirty=43", "bus.debug=false"],
        ):
            with self.subTest(settings):
                words = [word for setting in settings for word in ("--set", setting)]
                self.assertEqual(self.run_mix(*words), self.run_mix(*words, "--lockstep"))

    def test_a_traces_addresses_wrap_into_the_window(self) -> None:
        (self.folder / "gpu.yaml").write_text(SMALL + MEMORY)
        options = ["--set", "l2.size=0", "--set", "dram.size=1MiB"]
        trace = ROOT / "examples/trace/kernelslist.g"
        inside = self.simulate("--gpu", "tiny", *options, trace)["counters"]
        outside = self.simulate("--gpu", "gpu.yaml", *options, trace)["counters"]
        self.assertGreater(inside["dram.reads"], 0)
        self.assertEqual(outside["bus.bytes_read"], 32 * inside["dram.reads"])

    def test_a_component_can_stand_before_it(self) -> None:
        near, far = self.run_mix(), self.run_mix(plugins=MEMORY + DELAY)
        self.assertGreater(far["cycles"], near["cycles"])

    def test_what_cannot_work_is_refused_by_name(self) -> None:
        for words, message in (
            (["--functional"], "cannot reach a TLM memory"),
            (["--set", "dram.size=2MiB"], "does not fit in the window of 2097152 bytes"),
            (["--set", "bus.byte_enables=true"], "gpu.memory: bus error: TLM_BYTE_ENABLE_ERROR"),
            (["--set", "bus.timeout=20"], "gpu.memory: no response to the"),
        ):
            with self.subTest(words):
                self.assertIn(message, self.run_mix(*words, status=1))


if __name__ == "__main__":
    unittest.main()
