"""The benchmark's output."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from measure import Result

CYCLE_TOLERANCE = 1.5
LAYOUT = "{:<14} {:>6} {:>8} {:>7} {:>7} {:>8} {:>9} {:>9} {:>6} {:>12} {:>7}"
HEADER = LAYOUT.format(
    *("workload", "result", "CPU s", "RSS MiB", "peer s", "speed-up"),
    *("cycles", "peer", "ratio", "thread insts", "ratio"),
)


def ratio(top: float | None, bottom: float | None) -> float | None:
    return top / bottom if top and bottom else None


def cell(value: float | None, style: str, suffix: str = "") -> str:
    return "-" if value is None else format(value, style) + suffix


@dataclass(frozen=True)
class Row:
    name: str
    ours: Result
    peer: Result | None

    def peer_figure(self, field: str) -> float | None:
        """A run that failed, on either side, is compared with nothing."""
        if self.peer is None or self.peer.failure or self.ours.failure:
            return None
        figure: float | None = getattr(self.peer, field)
        return figure

    def speed_up(self) -> float | None:
        return ratio(self.peer_figure("cpu_seconds"), self.ours.cpu_seconds)

    def cycle_ratio(self) -> float | None:
        return ratio(self.ours.cycles, self.peer_figure("cycles"))

    def __str__(self) -> str:
        instructions = self.ours.thread_instructions
        return LAYOUT.format(
            self.name,
            "FAIL" if self.ours.failure else "PASS",
            cell(self.ours.cpu_seconds, ".3f"),
            cell(self.ours.rss_mib, ".0f"),
            cell(self.peer_figure("cpu_seconds"), ".1f"),
            cell(self.speed_up(), ".0f", "x"),
            cell(self.ours.cycles, ","),
            cell(self.peer_figure("cycles"), ","),
            cell(self.cycle_ratio(), ".2f"),
            cell(instructions, ","),
            cell(ratio(instructions, self.peer_figure("thread_instructions")), ".4f"),
        )


def speed(row: Row) -> str:
    ours = row.ours
    rate = ratio(ours.thread_instructions, ours.cpu_seconds * 1e6)
    line = f"{row.name}: {cell(rate, '.0f')} M thread instructions/s"
    if cycles := ratio(ours.cycles, ours.cpu_seconds * 1e3):
        line += f", {cycles:.0f} k kernel cycles/s"
    return line


def summary(rows: list[Row], beside: Sequence[Row] = ()) -> list[str]:
    """The rows `beside` the workloads are in none of the means."""
    passed = sum(not row.ours.failure for row in rows)
    lines = [f"Passed: {passed} of {len(rows)}"] if rows else []
    speed_ups = {row.name: value for row in rows if (value := row.speed_up())}
    if speed_ups:
        slowest = min(speed_ups, key=speed_ups.__getitem__)
        lines.append(
            f"Speed-up: geometric mean {statistics.geometric_mean(speed_ups.values()):.0f}x "
            f"over {len(speed_ups)}, minimum {speed_ups[slowest]:.0f}x ({slowest})"
        )
    ratios = [value for row in rows if (value := row.cycle_ratio())]
    if ratios:
        close = sum(max(value, 1 / value) <= CYCLE_TOLERANCE for value in ratios)
        lines.append(
            f"Cycles: geometric mean {statistics.geometric_mean(ratios):.2f} of the peer's, "
            f"{close} of {len(ratios)} within a factor of {CYCLE_TOLERANCE}"
        )
    return lines + [speed(row) for row in beside if not row.ours.failure]
