"""Tables of figures that were measured on real GPUs."""

import csv
import math
import shlex
from dataclasses import dataclass
from pathlib import Path

from tooling import preset_or_file, without_comments

PEER_SUFFIX = "_cycles"
# What `./dev silicon` calls these columns.
RECORDED_NAMES = {"workload": "program", "scale": "arguments", "cycles": "silicon_cycles"}
NOT_PEERS = {"silicon_cycles", "active_cycles"}


class AccuracyError(Exception):
    """Something that the user can put right."""


@dataclass(frozen=True)
class Measurement:
    program: str
    arguments: tuple[str, ...]
    cycles: float
    gpu: str = ""
    suite: str = ""
    clock_mhz: float | None = None
    kernel: str = ""
    launch: int | None = None  # None for the sum over all launches
    peers: tuple[tuple[str, float], ...] = ()  # what other simulators gave


def number(cells: dict[str, str], column: str) -> float:
    try:
        value = float(cells.get(column, ""))
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise ValueError(f"{column} is '{cells.get(column, '')}'; it must be a number above 0")
    return value


def chosen_launch(cells: dict[str, str]) -> int | None:
    if not (launch := cells.get("launch")):
        return 0 if cells.get("kernel") else None
    if not launch.isdecimal():
        raise ValueError(f"launch is '{launch}'; it must count from 0")
    return int(launch)


def measurement(cells: dict[str, str]) -> Measurement:
    if not cells.get("program"):
        raise ValueError("there is no program; name one in a column 'program'")
    clock = number(cells, "clock_mhz") if cells.get("clock_mhz") else None
    if "silicon_cycles" in cells:
        cycles = number(cells, "silicon_cycles")
    elif clock:
        cycles = number(cells, "duration_ns") * clock / 1000
    else:
        raise ValueError("there is no time; give silicon_cycles, or duration_ns and clock_mhz")
    peers = [name for name in cells if name.endswith(PEER_SUFFIX) and name not in NOT_PEERS]
    return Measurement(
        program=cells["program"],
        arguments=tuple(shlex.split(cells.get("arguments", ""))),
        cycles=cycles,
        gpu=preset_or_file(cells.get("gpu", "")),
        suite=cells.get("suite", ""),
        clock_mhz=clock,
        kernel=cells.get("kernel", ""),
        launch=chosen_launch(cells),
        peers=tuple((n.removesuffix(PEER_SUFFIX), number(cells, n)) for n in peers if cells[n]),
    )


def read_table(path: Path) -> list[Measurement]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise AccuracyError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeError as error:
        raise AccuracyError(f"{path} is not UTF-8 text; save it as that") from error
    reader = csv.reader(without_comments(text), strict=True)
    rows = ([cell.strip() for cell in row] for row in reader if "".join(row).strip())
    found = []
    try:
        header = [RECORDED_NAMES.get(name.lower(), name.lower()) for name in next(rows, [])]
        if "program" not in header or len(set(header)) < len(header):
            raise ValueError("the header must name each column once, with commas; one is 'program'")
        for row in rows:
            if len(row) != len(header):
                raise ValueError(f"there are {len(row)} cells, where the header has {len(header)}")
            found.append(measurement(dict(zip(header, row, strict=True))))
    except (ValueError, csv.Error) as error:
        raise AccuracyError(f"{path}:{reader.line_num}: {error}") from error
    if not found:
        raise AccuracyError(f"{path} has no rows")
    return found
