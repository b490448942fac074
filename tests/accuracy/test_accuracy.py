"""The accuracy table: its arithmetic, its input, and that no failure is dropped."""

import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from errors import Summary, rows_table, summarise, summary_table, write_csv
from silicon import AccuracyError, Measurement, read_table
from simulate import Outcome, RunError, run

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ["HEDDLE_BUILD"])
KERNELS = "gpu,program,arguments,kernel,clock_mhz,duration_ns\na100,fft,8 'a b',_Z1fv,1500,2000\n"


def outcome(silicon: int, cycles: int | None, name: str = "p") -> Outcome:
    row = Measurement(name, (), silicon, gpu="v100", peers=(("peer", 110),))
    return Outcome(row, cycles, "" if cycles else "status 1")


class AccuracyTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)
        self.table = self.folder / "table.csv"

    def read(self, text: str) -> list[Measurement]:
        self.table.write_bytes(text.encode())
        return read_table(self.table)

    def accuracy(self, programs: Path, *more: str) -> subprocess.CompletedProcess[str]:
        options = [f"--build={BUILD}", "--gpu=v100", f"--output={self.folder}", *more]
        command = [sys.executable, "-B", HERE / "accuracy.py", *options, self.table, programs]
        return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)

    def test_a_failure_counts_as_an_error_of_100_percent(self) -> None:
        outcomes = [outcome(8, cycles) for cycles in (8, 8, 7, 9, 6, 10, 4, 12, None, 28)]
        self.assertEqual(summarise(outcomes), Summary(10, 1, 5.25 / 10, 0.25, 1, 2.5))

    def test_a_peer_is_shown_beside_heddle_and_the_worst_row_first(self) -> None:
        outcomes = [outcome(100, 95, "near"), outcome(200, None, "broken")]
        self.assertIn("| v100 | peer | 2 | 0 | 27.5% |", summary_table(outcomes))
        self.assertEqual(
            rows_table(outcomes).splitlines()[2:],
            [
                "| v100 | broken: status 1 | 200 | failed | -45.0% |",
                "| v100 | near | 100 | -5.0% | +10.0% |",
            ],
        )

    def test_names_stay_text(self) -> None:
        outcomes = [outcome(1, 1, "=a|<b>")]
        self.assertIn(r"| =a\|\<b\> |", rows_table(outcomes))
        write_csv(outcomes, self.table)
        self.assertIn("v100,'=a|<b>,", self.table.read_text())

    def test_a_duration_becomes_cycles_however_the_file_was_saved(self) -> None:
        wanted = [Measurement("fft", ("8", "a b"), 3000, "a100", "", 1500, "_Z1fv", 0)]
        self.assertEqual(self.read(KERNELS), wanted)
        saved = "\ufeff\n" + KERNELS.replace("program", " Program\t").replace("\n", "\r\n,,\r\n")
        self.assertEqual(self.read(saved), wanted)
        self.assertEqual(self.read(KERNELS.replace("a100", "A100")), wanted)
        wrapped = KERNELS.replace("8 'a b'", "\"8\n'a b'\"")
        self.assertEqual(self.read(wrapped), wanted)

    def test_a_recording_is_a_table(self) -> None:
        second = read_table(HERE.parent / "silicon/data/h200/kernels.csv")[1]
        kernel = "_Z7advanceiPhPiiS0_"
        self.assertEqual(second, Measurement("bfs", ("1",), 4391, kernel=kernel, launch=1))

    def test_a_bad_table_is_refused_with_its_line(self) -> None:
        for text, message in {
            KERNELS.replace("2000", "nan"): "table.csv:2: duration_ns is 'nan'",
            KERNELS.replace(",1500", ""): "table.csv:2: there are 5 cells",
            KERNELS.replace("b'", "b"): "table.csv:2: No closing quotation",
            KERNELS.replace(",", ";"): "table.csv:1: the header must name each column once",
            "# note\nprogram\nx\n": "table.csv:3: there is no time",
            "program,silicon_cycles\n": "has no rows",
        }.items():
            with self.subTest(message), self.assertRaisesRegex(AccuracyError, message):
                self.read(text)

    def test_programs_are_run_as_they_were_measured(self) -> None:
        demo = HERE.parents[1] / "examples" / "demo"
        profiled = ["--set=l2.flush_between_kernels=true", "--set=copy.timed=false"]

        def cycles(*options: str) -> list[int]:
            command = [str(BUILD / "bin/heddle"), "run", "--json=-", *options, "saxpy.yaml"]
            done = subprocess.run(command, cwd=demo, capture_output=True, check=True)
            return [kernel["cycles"] for kernel in json.loads(done.stdout)["kernels"]]

        self.table.write_text(
            "program,launch,kernel,clock_mhz,silicon_cycles\n"
            "saxpy.yaml,,,,1\n"
            "saxpy.yaml,1,sum,700,1\n"
            "saxpy.yaml,0,sum,700,1\n"
            "saxpy.yaml,2,,700,1\n"
            "absent,,,,1\n"
        )
        done = self.accuracy(demo)
        self.assertEqual(done.returncode, 1, done.stderr)
        with (self.folder / "errors.csv").open() as file:
            found = [row["cycles"] or row["failure"] for row in csv.DictReader(file)]
        self.assertEqual(
            found,
            [
                str(sum(cycles())),
                str(cycles(*profiled, "--set=clock.core=700MHz")[1]),
                "the launch is of saxpy",
                "it launched 2 kernels",
                "not built: there is no absent in demo",
            ],
        )
        self.assertIn("| v100 | Heddle | 5 | 3 |", (self.folder / "errors.md").read_text())
        self.assertEqual((self.folder / "correlation.png").read_bytes()[1:4], b"PNG")

    def test_a_slip_in_the_options_leaves_earlier_results(self) -> None:
        self.table.write_text("program,silicon_cycles\nabsent,1\n")
        (self.folder / "errors.md").write_text("earlier")
        for slip, message in {"--set=l2.sise=1": "l2.size", "--gpu=v10": "presets are"}.items():
            self.assertIn(message, self.accuracy(self.folder, slip).stderr)
        self.assertEqual((self.folder / "errors.md").read_text(), "earlier")

    def test_a_program_finds_its_input_and_leaves_no_output(self) -> None:
        home = self.folder / "reader"
        home.mkdir()
        (home / "main").write_text('#!/bin/sh\nread -r status < "$1"; : > output; exit $status\n')
        (home / "main").chmod(0o755)
        (home / "input").write_text("7\n")
        with self.assertRaisesRegex(RunError, "status 7"):
            run((str(home / "main"), "input"), home)
        self.assertEqual(sorted(os.listdir(home)), ["input", "main"])


if __name__ == "__main__":
    unittest.main()
