"""What every release owes to the files and scripts of earlier ones.

version1/ holds inputs, and in recorded/ what version 1 of each format made of them. Those must stay
readable, and each name in them must still be written, with the same type. Names may be added, and
figures may change. `test_released.py --record` writes recorded/ anew, which is for a format that
has not been released: a released one gets a new version, and a folder beside this one.
"""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

import h5py
import numpy as np

INPUTS = Path(__file__).resolve().parent / "version1"
RECORDED = INPUTS / "recorded"
OUTPUTS = ["stats.h5", "run.json", "results.h5", "results.csv", "options.txt"]


def heddle(folder: Path, *words: str | Path) -> str:
    done = subprocess.run(
        [os.environ["HEDDLE"], *words], cwd=folder, capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise AssertionError(done.stderr)
    return done.stdout


def write_outputs(folder: Path) -> None:
    shutil.copytree(INPUTS, folder, dirs_exist_ok=True)
    np.save(folder / "given.npy", np.array([13, 31, 49, 67], np.uint32))  # 9 (2x + 1) + 4
    outputs = ["--stats", "stats.h5", "--profile", "--json", "run.json"]
    heddle(folder, "run", "--gpu", "gpu.yaml", *outputs, "launch.yaml")
    heddle(folder, "sweep", "sweep.yaml", "-o", "sweep")
    for table in folder.glob("sweep/results.*"):
        shutil.copy(table, folder)
    options = [
        f"{command} {option}\n"
        for command in ("run", "params", "report", "sweep")
        for option in sorted(set(re.findall(r"--[a-z-]+", heddle(folder, command, "--help"))))
    ]
    (folder / "options.txt").write_text("".join(options))


def hdf5_names(path: Path) -> set[str]:
    names: set[str] = set()

    def visit(name: str, node: Any) -> None:
        names.update(f"{name}@{attribute}" for attribute in node.attrs)
        if isinstance(node, h5py.Dataset):
            columns = node.dtype.fields or {"": (node.dtype,)}
            names.update(f"{name}[{c}] {node.ndim} {t[0].kind}" for c, t in columns.items())

    with h5py.File(path) as file:
        visit("", file)
        file.visititems(visit)
    return names


def json_names(value: Any, path: str = "") -> set[str]:
    if isinstance(value, dict):
        return {name for key, item in value.items() for name in json_names(item, f"{path}/{key}")}
    if isinstance(value, list):
        return {name for item in value for name in json_names(item, f"{path}[]")}
    return {f"{path} {type(value).__name__}"}


def names_in(path: Path) -> set[str]:
    if path.suffix == ".h5":
        return hdf5_names(path)
    if path.suffix == ".json":
        return json_names(json.loads(path.read_text()))
    lines = path.read_text().splitlines()
    return set(lines[0].split(",") if path.suffix == ".csv" else lines)


class FormatsTest(unittest.TestCase):
    folder: Path

    @classmethod
    def setUpClass(cls) -> None:
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)
        write_outputs(cls.folder)

    def test_the_inputs_mean_what_they_did(self) -> None:
        self.assertEqual(np.load(self.folder / "y.npy").tolist(), [13, 31, 49, 67])
        rows = csv.DictReader((self.folder / "results.csv").read_text().splitlines())
        self.assertEqual([row["status"] for row in rows], ["ok"] * 3)

    def test_no_name_has_gone_or_changed_its_type(self) -> None:
        for name in OUTPUTS:
            with self.subTest(name):
                self.assertEqual(names_in(RECORDED / name) - names_in(self.folder / name), set())

    def test_a_recorded_configuration_still_runs(self) -> None:
        with h5py.File(RECORDED / "stats.h5") as file:
            (self.folder / "recorded.yaml").write_bytes(file["config"][()])
        report = heddle(self.folder, "run", "--gpu", "recorded.yaml", "--json", "-", "launch.yaml")
        self.assertEqual(json.loads(report)["thread_instructions"], 3 * 4 * 11)

    def test_recorded_results_still_make_reports(self) -> None:
        self.assertIn("scale", heddle(self.folder, "report", RECORDED / "stats.h5"))
        self.assertIn("l2.size", heddle(self.folder, "report", RECORDED / "results.h5"))

    def test_a_later_version_is_refused_by_name(self) -> None:
        commands = {
            "launch.yaml": ["run"],
            "gpu.yaml": ["params", "--gpu"],
            "sweep.yaml": ["sweep", "--dry-run"],
        }
        for name, command in commands.items():
            later = self.folder / f"later-{name}"
            later.write_text((INPUTS / name).read_text().replace("version: 1", "version: 2"))
            with self.subTest(name), self.assertRaisesRegex(AssertionError, 'version "2"'):
                heddle(self.folder, *command, later)


def record() -> None:
    RECORDED.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        write_outputs(Path(folder))
        for name in OUTPUTS:
            shutil.copy(Path(folder, name), RECORDED)


if __name__ == "__main__":
    if sys.argv[1:] == ["--record"]:
        record()
    else:
        unittest.main()
