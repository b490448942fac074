"""How far the outcomes are from silicon, as tables."""

import csv
import math
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from simulate import Outcome

FORMAT_VERSION = 1
FAILURE = 1.0  # the error of a program that gave no figure: as if it had given 0 cycles
HEDDLE = "Heddle"


def error(outcome: Outcome, simulator: str = HEDDLE) -> float | None:
    """Signed, and relative to silicon. None if that simulator has no figure."""
    cycles = outcome.cycles if simulator == HEDDLE else dict(outcome.silicon.peers).get(simulator)
    return None if cycles is None else cycles / outcome.silicon.cycles - 1


def size(outcome: Outcome, simulator: str = HEDDLE) -> float:
    signed = error(outcome, simulator)
    return FAILURE if signed is None else abs(signed)


def simulators(outcomes: Sequence[Outcome]) -> list[str]:
    return [HEDDLE, *dict.fromkeys(name for o in outcomes for name, _ in o.silicon.peers)]


def by_gpu(outcomes: Sequence[Outcome]) -> dict[str, list[Outcome]]:
    groups: dict[str, list[Outcome]] = {}
    for outcome in outcomes:
        groups.setdefault(Path(outcome.silicon.gpu).stem, []).append(outcome)
    return groups


@dataclass(frozen=True)
class Summary:
    rows: int
    failed: int
    mean: float
    median: float
    ninetieth: float  # by nearest rank
    worst: float


def summarise(outcomes: Sequence[Outcome], simulator: str = HEDDLE) -> Summary:
    sizes = sorted(size(outcome, simulator) for outcome in outcomes)
    return Summary(
        rows=len(sizes),
        failed=sum(error(outcome, simulator) is None for outcome in outcomes),
        mean=statistics.fmean(sizes),
        median=statistics.median(sizes),
        ninetieth=sizes[math.ceil(len(sizes) * 9 / 10) - 1],
        worst=sizes[-1],
    )


def label(outcome: Outcome) -> str:
    row = outcome.silicon
    launch = [f"(launch {row.launch})"] if row.launch else []
    return " ".join([row.program, *row.arguments, *launch])


def percent(signed: float | None) -> str:
    return "failed" if signed is None else f"{signed:+.1%}"


def markdown(header: Sequence[str], words: int, rows: Sequence[Sequence[str]]) -> str:
    """The first `words` columns are text, and the others figures."""

    def line(cells: Sequence[str]) -> str:
        plain = (re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", cell) for cell in cells)
        return f"| {' | '.join(plain)} |\n"

    rule = "|" + "---|" * words + "--:|" * (len(header) - words) + "\n"
    return line(header) + rule + "".join(map(line, rows))


def summary_table(outcomes: Sequence[Outcome]) -> str:
    rows = []
    for gpu, group in by_gpu(outcomes).items():
        for simulator in simulators(group):
            s = summarise(group, simulator)
            shares = (f"{share:.1%}" for share in (s.mean, s.median, s.ninetieth, s.worst))
            rows.append([gpu, simulator, str(s.rows), str(s.failed), *shares])
    header = ["GPU", "Simulator", "Rows", "Failed", "Mean", "Median", "90th percentile", "Worst"]
    return markdown(header, 2, rows)


def rows_table(outcomes: Sequence[Outcome]) -> str:
    """The worst come first."""
    names = simulators(outcomes)
    rows = [
        [
            Path(o.silicon.gpu).stem,
            label(o) + (f": {o.failure}" if o.failure else ""),
            f"{o.silicon.cycles:,.0f}",
            *(percent(error(o, name)) for name in names),
        ]
        for o in sorted(outcomes, key=size, reverse=True)
    ]
    return markdown(["GPU", "Program", "Cycles on silicon", *names], 2, rows)


def write_csv(outcomes: Sequence[Outcome], path: Path) -> None:
    def text(cell: str) -> str:
        """A spreadsheet would run what starts like a formula."""
        return "'" + cell if cell.lstrip().startswith(tuple("=+-@")) else cell

    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        words = ["gpu", "program", "arguments", "failure"]
        writer.writerow([*words, "launch", "silicon_cycles", "cycles", "error", "format_version"])
        for o in outcomes:
            row = o.silicon
            words = [row.gpu, row.program, " ".join(row.arguments), o.failure]
            figures = [row.launch, round(row.cycles), o.cycles, error(o), FORMAT_VERSION]
            writer.writerow([*map(text, words), *figures])
