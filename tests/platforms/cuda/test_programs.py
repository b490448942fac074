"""The reference workloads and the fault cases pass, unmodified, with and without timing."""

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

    def test_cases(self) -> None:
        for name in os.environ["CASES"].split(","):
            for mode in MODES:
                with self.subTest(name=name, mode=mode):
                    # A fault fails the run even when the program expects it.
                    self.assert_passes(run(name, options=mode), status=int(name == "wild_store"))


if __name__ == "__main__":
    main()
