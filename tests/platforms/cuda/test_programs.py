"""The reference workloads and the fault cases pass, unmodified, with and without timing."""

import csv
import os

from support import MODES, TESTS, CudaTest, main, run


class ProgramsTest(CudaTest):
    def test_workloads(self) -> None:
        names = sorted(source.stem for source in (TESTS / "workloads").glob("*.cu"))
        self.assertEqual(len(names), 12)
        for name in names:
            for mode in MODES:
                with self.subTest(name=name, mode=mode):
                    outcome = run(name, options=mode)
                    self.assert_passes(outcome)
                    self.assertEqual(outcome.out, f"{name}: PASS\n")
                    self.assertEqual(outcome.report["stop_reason"], "finished")
                    host = outcome.report["host"]
                    self.assertLess(0, host["program_seconds"])
                    self.assertLess(host["program_seconds"], host["seconds"])

    def test_workloads_count_as_on_gpgpusim(self) -> None:
        config = TESTS.resolve().parents[1] / "shared/reference/gpgpusim-configs/SM7_QV100"
        if not config.exists():
            self.skipTest("needs GPGPU-Sim's SM7_QV100 beside the checkout")
        options = ["--gpu", str(config / "gpgpusim.config"), "--gpgpusim-stats"]
        for peer in csv.DictReader((TESTS / "workloads/peer.csv").read_text().splitlines()):
            with self.subTest(name=peer["workload"]):
                outcome = run(peer["workload"], options=options)
                self.assert_passes(outcome)
                # With a fused fma its pixels take 6 turns fewer, of 14 instructions each.
                fewer = 6 * 14 if peer["workload"] == "mandelbrot" else 0
                count = int(peer["thread_instructions"]) - fewer
                self.assertIn(f"gpu_tot_sim_insn = {count}\n", outcome.out)
                self.assertTrue(outcome.out.endswith("GPGPU-Sim: *** exit detected ***\n"))

    def test_cases(self) -> None:
        for name in os.environ["CASES"].split(","):
            for mode in MODES:
                with self.subTest(name=name, mode=mode):
                    # A fault fails the run even when the program expects it.
                    self.assert_passes(run(name, options=mode), status=int(name == "wild_store"))


if __name__ == "__main__":
    main()
