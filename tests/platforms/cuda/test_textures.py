"""The cases of programs/textures.cu, and what an H200's texture unit gave."""

from support import MODES, TESTS, CudaTest, main, run


class TexturesTest(CudaTest):
    def test_cases(self) -> None:
        cases = run("textures", "--list").out.split()
        self.assertGreater(len(cases), 10)
        for case in cases:
            for mode in MODES:
                with self.subTest(case=case, mode=mode):
                    outcome = run("textures", case, options=["--gpu", "tiny", *mode])
                    self.assert_passes(outcome, status=int(case.startswith("faults_")))

    def test_filtering_is_that_of_an_h200_to_the_bit(self) -> None:
        recording = str(TESTS / "silicon/data/h200/instructions_extended.txt")
        for mode in MODES:
            outcome = run("instructions_extended", recording, "tex.", options=mode)
            self.assertEqual(outcome.out.count(": PASS\n"), 22 + 1, outcome.out + outcome.err)


if __name__ == "__main__":
    main()
