"""Heddle answers as a real H200 did; docs/silicon.md describes the recordings."""

from support import TESTS, CudaTest, main, run

DATA = TESTS / "silicon/data/h200"

# Numbers in cudaDeviceAttr: limits of launches, textures and surfaces, and SM capacities.
ALIKE_SINCE_VOLTA = [
    *range(1, 13),
    14,
    *range(21, 32),
    39,
    *range(41, 44),
    *range(45, 75),
    *range(77, 81),
    82,
    106,
    "cudaLimitMallocHeapSize",
    "leastStreamPriority",
    "greatestStreamPriority",
]

# The cases of tests/silicon/errors.cu where Heddle differs.
DIFFERENT = {
    # Bugs that hardware lets through, and Heddle reports.
    "global_load_1MiB_past_end",
    "local_just_past_end",
    "atomic_on_local",
}

# The forms in which the H200 contradicts the PTX manual, and Heddle does not: see docs/ptx.md.
AGAINST_THE_MANUAL = {
    "vadd.u32.u32.u32.sat",
    "vsub.u32.u32.u32.sat.max",
    "vmad.u32.u32.u32.po.shr7/parts",
    *(f"{op}.s32.u32.s32.sat/merge" for op in ("vadd", "vsub", "vabsdiff", "vmin", "vmax")),
}


def table(text: str, separator: str) -> dict[str, str]:
    rows = (line.partition(separator) for line in text.splitlines() if not line.startswith("#"))
    return {key: value for key, _, value in rows}


class SiliconTest(CudaTest):
    def test_attributes(self) -> None:
        recorded = table((DATA / "attributes.csv").read_text(), ",")
        ours = table(run("attributes").out, ",")
        for key in map(str, ALIKE_SINCE_VOLTA):
            self.assertEqual(ours[key], recorded[key], f"attribute {key}")

    def test_errors(self) -> None:
        recorded = table((DATA / "errors.txt").read_text(), ":")
        self.assertGreater(len(recorded), 20)
        for case, expected in recorded.items():
            with self.subTest(case=case):
                outcome = run("errors", case, options=["--gpu", "tiny"])
                same = outcome.out == f"{case}:{expected}\n"
                self.assertEqual(same, case not in DIFFERENT, f"\n{expected}\n{outcome.out}")

    def test_instructions(self) -> None:
        recording = str(DATA / "instructions_core.txt")
        outcome = run("instructions_core", recording, options=["--functional"])
        self.assertEqual([line for line in outcome.out.splitlines() if "FAIL" in line], [])
        self.assert_passes(outcome)

    def test_extended_instructions(self) -> None:
        recording = str(DATA / "instructions_extended.txt")
        outcome = run("instructions_extended", recording, "^tex", options=["--functional"])
        verdicts = table(outcome.out, ": ")
        failed = {form for form, verdict in verdicts.items() if verdict.startswith("FAIL")}
        self.assertEqual(failed, {*AGAINST_THE_MANUAL, "instructions_extended"})
        self.assertEqual(verdicts["instructions_extended"], "FAIL 8 of 448 forms")


if __name__ == "__main__":
    main()
