"""Bad arguments, files that are not Heddle's, and text that must stay text."""

import unittest

import h5py
from reporting import AWAITED_LOAD, Launch, ReportTest, numbered


class RefusalTest(ReportTest):
    def refusal(self, *words: str, status: int = 1) -> str:
        error = self.heddle("report", *words, status=status)
        self.assertRegex(error, r"\Aheddle: error: [^\n]*\n\Z")
        return error

    def test_usage(self) -> None:
        self.assertIn("--csv", self.heddle("report", "--help"))
        self.assertIn("report", self.heddle("--help"))
        for words, cause in [
            ([], "expected one statistics file"),
            (["a", "b", "c"], "or two to compare"),
            (["a", "--colour"], "unknown option --colour"),
            (["a", "-o"], "-o needs a value"),
            (["a", "--csv", "b", "--table", "warps"], "expected kernels, launches or lines"),
            (["a", "--table", "lines"], "--table needs --csv"),
        ]:
            self.assertIn(cause, self.refusal(*words, status=2))

    def test_files_that_are_not_heddles(self) -> None:
        (self.folder / "notes.txt").write_text("hello")
        with h5py.File(self.folder / "other.h5", "w") as other:
            other.attrs["format_version"] = 1
        self.assertIn("none.h5: No such file", self.refusal("none.h5"))
        self.assertIn("notes.txt: this is not an HDF5 file", self.refusal("notes.txt"))
        self.assertIn("not an HDF5 file", self.refusal("."))
        self.assertIn("other.h5: this is not a statistics file of H", self.refusal("other.h5"))

    def test_a_later_format_leaves_an_earlier_report_alone(self) -> None:
        with h5py.File(self.folder / self.write_run(Launch()), "r+") as run:
            run.attrs["format_version"] = 2
        (self.folder / "old.html").write_text("kept")
        self.assertIn("its format is version 2", self.refusal("run.h5", "-o", "old.html"))
        self.assertEqual((self.folder / "old.html").read_text(), "kept")

    def test_damaged_files(self) -> None:
        path = self.folder / self.write_run(Launch())
        path.write_bytes(path.read_bytes()[:3000])
        self.assertIn("cut short", self.refusal("run.h5"))
        for part in "/config", "/kernels", "/samples/cycle", "/samples/l2/hits", "/profile/lines":
            with h5py.File(self.folder / self.write_run(Launch(lines=AWAITED_LOAD)), "r+") as run:
                del run[part]
            self.assertIn(f"cannot read {part};", self.refusal("run.h5", "-o", "-"))

    def test_bad_outputs(self) -> None:
        run = self.write_run(Launch())
        (self.folder / "link").symlink_to(run)
        self.assertIn("would overwrite run.h5", self.refusal(run, "-o", "link"))
        self.assertIn("looks like a statistics file", self.refusal("--csv", "other.h5", run))
        self.assertIn("its folder does not exist", self.refusal(run, "-o", "no/report.html"))
        self.assertIn("both name", self.refusal(run, "-o", "out", "--csv", "./out"))
        self.assertIn("No space left", self.refusal(run, "--csv", "/dev/full"))
        self.assertIn("kernel", self.heddle("report", run))


class TextTest(ReportTest):
    def test_formulas_are_defused_and_the_rest_survives(self) -> None:
        formulas = ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1"]
        plain = ['a,"b"', "two\nlines", "größe", "%s%n"]
        rows = self.rows(self.write_run(*map(Launch, formulas + plain)))
        self.assertEqual([row["name"] for row in rows], [f"'{f}" for f in formulas] + plain)

    def test_a_guarded_instruction_is_not_a_formula(self) -> None:
        run = self.write_run(Launch(lines=[{"ptx_line": 1}]), ptx=b"\t@%p1 bra DONE;\n")
        self.assertEqual(self.rows(run, "--table", "lines")[0]["ptx"], "'@%p1 bra DONE;")

    def test_a_name_cannot_drive_the_terminal(self) -> None:
        self.assertIn("\n?[2Jname\n", self.heddle("report", self.write_run(Launch("\x1b[2Jname"))))

    def test_source_as_editors_save_it(self) -> None:
        launch = Launch(lines=[{"ptx_line": 1, "source_line": 1}, *AWAITED_LOAD])
        clean = self.rows(self.write_run(launch), "--table", "lines")
        saved = b"\xef\xbb\xbf" + numbered("source").replace(b"\n", b"\r\n")
        self.assertEqual(self.rows(self.write_run(launch, source=saved), "--table", "lines"), clean)
        rows = self.rows(self.write_run(launch, source=b"// caf\xe9\n"), "--table", "lines")
        self.assertEqual([row["source"] for row in rows], ["// caf?", "", "", ""])


if __name__ == "__main__":
    unittest.main()
