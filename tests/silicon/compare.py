"""Runs the timing probes on Heddle, and prints each beside a recording from ./dev silicon."""

import argparse
import csv
import shutil
import subprocess
import sys
from pathlib import Path

from tooling import without_comments

HERE = Path(__file__).resolve().parent
PROGRAMS = ("probes_pipeline", "probes_memory", "probes_system")
TOLERANCE = 0.1
# A card is made to forget these by a sweep that would take too long here.
COLD_PROBES = "dram."
OLDEST_TARGET = 75  # of nvcc 13; PTX of any target runs on any GPU here

Rows = dict[tuple[str, str], tuple[float, str]]


class CompareError(Exception):
    pass


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev fit", description=__doc__)
    add = parser.add_argument
    add("recording", type=Path, help="a folder from ./dev silicon, such as tests/silicon/data/h200")
    add("probe", nargs="?", default="", help="only the probes whose names start like this")
    add("--gpu", required=True, help="preset or file")
    add("--set", action="append", default=[], metavar="K=V", help="set a parameter; repeatable")
    add("--build", type=Path, required=True, help=argparse.SUPPRESS)
    return parser.parse_intermixed_args()


def parse(text: str, origin: object) -> Rows:
    try:
        return {
            (row["probe"], row["parameter"]): (float(row["value"]), row["unit"])
            for row in csv.DictReader(filter(str.strip, without_comments(text)))
        }
    except (KeyError, TypeError, ValueError):
        raise CompareError(f"{origin}: rows must be probe,parameter,value,unit") from None


def architecture(text: str, origin: Path) -> str:
    for line in text.splitlines():
        key, _, value = line.partition(":")
        if key == "# compute_capability" and (digits := value.strip().replace(".", "")).isdecimal():
            return f"sm_{max(int(digits), OLDEST_TARGET)}"
    raise CompareError(f"{origin} has no compute_capability line; record it with ./dev silicon")


def run(command: list[str | Path]) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise CompareError(f"{Path(command[0]).name} failed:\n{done.stderr.rstrip()}")
    return done.stdout


def compiled(name: str, arch: str, build: Path) -> Path:
    source, program = HERE / f"{name}.cu", build / "probes" / arch / name
    newest = max(path.stat().st_mtime for path in [source, *HERE.glob("*.h")])
    if not program.exists() or program.stat().st_mtime < newest:
        if not shutil.which("nvcc"):
            raise CompareError("nvcc is not on the PATH; install the CUDA toolkit")
        program.parent.mkdir(parents=True, exist_ok=True)
        run(["nvcc", "-std=c++17", f"-arch={arch}", "-cudart", "shared", source, "-o", program])
    return program


def simulate(program: Path, recorded: Rows, options: argparse.Namespace) -> Rows:
    def probes(start: str, *settings: str) -> Rows:
        sets = [f"--set={setting}" for setting in (*options.set, *settings)]
        heddle = options.build / "bin" / "heddle"
        return parse(run([heddle, "run", "--gpu", options.gpu, *sets, program, start]), program)

    rows = probes(options.probe)
    if any(probe.startswith(COLD_PROBES) for probe, _ in recorded):
        rows |= probes(max(options.probe, COLD_PROBES, key=len), "l2.flush_between_kernels=true")
    return rows


def print_rows(recorded: Rows, simulated: Rows) -> list[float]:
    errors = []
    for (probe, parameter), (card, unit) in recorded.items():
        if (probe, parameter) in simulated:
            ours = simulated[probe, parameter][0]
            errors.append(ours / card - 1 if card else float(ours != 0))
            mark = " <" if abs(errors[-1]) > TOLERANCE else ""
            figures = f"{card:10.2f} {ours:10.2f} {unit:10} {errors[-1]:+6.0%}"
            print(f"{probe:40} {parameter:>9} {figures}{mark}", flush=True)
    return errors


def compare(options: argparse.Namespace) -> None:
    paths = [options.recording / f"{name}.csv" for name in PROGRAMS]
    if not any(path.is_file() for path in paths):
        raise CompareError(f"{options.recording} has no probes_*.csv; ./dev silicon records them")
    print(f"{'probe':40} {'parameter':>9} {'card':>10} {'Heddle':>10} {'unit':10} {'error':>6}")
    errors, asked = [], 0
    for path in filter(Path.is_file, paths):
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        recorded = {k: v for k, v in parse(text, path).items() if k[0].startswith(options.probe)}
        asked += len(recorded)
        if recorded:
            program = compiled(path.stem, architecture(text, path), options.build)
            errors += print_rows(recorded, simulate(program, recorded, options))
    if not asked:
        raise CompareError(f"no probe of the recording starts with '{options.probe}'")
    close = sum(abs(error) <= TOLERANCE for error in errors)
    print(f"{close} of {len(errors)} are within {TOLERANCE:.0%}")
    if asked > len(errors):
        print(f"{asked - len(errors)} more were not run: Heddle leaves out the largest sizes")


if __name__ == "__main__":
    try:
        compare(parse_options())
    except (CompareError, OSError) as error:
        sys.exit(f"fit: {error}")
