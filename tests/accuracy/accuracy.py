"""Runs built programs on Heddle, and compares their cycles with a table of figures from silicon."""

import argparse
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

import errors
import plot
from silicon import AccuracyError, Measurement, read_table
from simulate import Outcome, Simulator
from tooling import positive, preset_or_file


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev accuracy", description=__doc__)
    add = parser.add_argument
    add("table", type=Path, help="a CSV file; docs/accuracy.md lists its columns")
    add("programs", type=Path, help="holds each as NAME or NAME/main, or the same under GPU/")
    add("-o", "--output", type=Path, metavar="DIR", help="default: accuracy/ in the build folder")
    add("--gpu", help="preset or file; of a table that names GPUs, only this one's rows are run")
    add("--only", action="append", metavar="GLOB", help="a program or a suite; repeatable")
    add("--set", action="append", default=[], metavar="K=V", help="set a parameter; repeatable")
    add("--jobs", type=positive, default=len(os.sched_getaffinity(0)), help="default: every core")
    add("--timeout", type=positive, default=3600, help="seconds for one run (default: 3600)")
    add("--build", type=Path, required=True, help=argparse.SUPPRESS)
    return parser.parse_args()


def matches(row: Measurement, pattern: str) -> bool:
    return fnmatchcase(row.program, pattern) or fnmatchcase(row.suite, pattern)


def choose(rows: list[Measurement], gpu: str | None, patterns: list[str]) -> list[Measurement]:
    if gpu:
        name = Path(gpu).stem.lower()
        rows = [replace(row, gpu=preset_or_file(gpu)) for row in rows if row.gpu in ("", name)]
        if not rows:
            raise AccuracyError(f"the table has no row for '{name}'; name a GPU's file after it")
    elif not all(row.gpu for row in rows):
        raise AccuracyError("the table does not say which GPU was measured; name it with --gpu")
    for pattern in patterns:
        if not any(matches(row, pattern) for row in rows):
            raise AccuracyError(f"no program or suite of the table matches '{pattern}'")
    return [row for row in rows if any(matches(row, pattern) for pattern in patterns or ["*"])]


def measure(simulator: Simulator, rows: list[Measurement], jobs: int) -> list[Outcome]:
    runs: dict[object, list[Measurement]] = {}
    for row in rows:
        run = (row.gpu, row.program, row.arguments, row.clock_mhz, row.launch is None)
        runs.setdefault(run, []).append(row)
    outcomes = []
    pool = ThreadPoolExecutor(jobs)
    try:
        for finished in pool.map(simulator.measure, runs.values()):
            for outcome in finished:
                outcomes.append(outcome)
                result = outcome.failure or errors.percent(errors.error(outcome))
                where = f"{len(outcomes)}/{len(rows)} {Path(outcome.silicon.gpu).stem}"
                print(f"{where} {errors.label(outcome)}: {result}", file=sys.stderr, flush=True)
    finally:
        pool.shutdown(cancel_futures=True)
    return outcomes


def main(options: argparse.Namespace) -> bool:
    rows = choose(read_table(options.table), options.gpu, options.only or [])
    if not options.programs.is_dir():
        raise AccuracyError(f"{options.programs} is not a folder; name that of the built programs")
    output = options.output or options.build / "accuracy"
    output.mkdir(parents=True, exist_ok=True)
    executable = options.build.resolve() / "bin" / "heddle"
    simulator = Simulator(
        executable, options.programs.resolve(), tuple(options.set), options.timeout
    )
    for gpu in dict.fromkeys(row.gpu for row in rows):
        simulator.check(gpu)
    outcomes = measure(simulator, rows, options.jobs)

    summary = errors.summary_table(outcomes)
    print(f"\n{summary}")
    errors.write_csv(outcomes, output / "errors.csv")
    (output / "errors.md").write_text(f"{summary}\n{errors.rows_table(outcomes)}", encoding="utf-8")
    plot.draw(outcomes, output / "correlation.png")
    print(f"errors.md, errors.csv and correlation.png are in {output}")
    return not any(outcome.failure for outcome in outcomes)


if __name__ == "__main__":
    try:
        sys.exit(not main(parse_options()))
    except (AccuracyError, OSError) as error:
        sys.exit(f"accuracy: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
