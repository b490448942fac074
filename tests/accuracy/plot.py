"""Simulated against measured cycles, a panel for each GPU."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from errors import HEDDLE, by_gpu, error, simulators, summarise
from matplotlib.figure import Figure
from simulate import Outcome

BAND = 0.2


def draw_panel(axes: Any, gpu: str, outcomes: Sequence[Outcome]) -> None:
    measured = [outcome.silicon.cycles for outcome in outcomes]
    ends = [min(measured) / 2, max(measured) * 2]
    low, high = ([end * (1 + side * BAND) for end in ends] for side in (-1, 1))
    axes.fill_between(ends, low, high, color="0.88", label=f"Within {BAND:.0%}")
    axes.plot(ends, ends, color="0.5", linewidth=0.6)
    for simulator in simulators(outcomes):
        errors = [(o.silicon.cycles, error(o, simulator)) for o in outcomes]
        summary = summarise(outcomes, simulator)
        failed = f", {summary.failed} failed" if summary.failed else ""
        axes.plot(
            [cycles for cycles, signed in errors if signed is not None],
            [cycles * (1 + signed) for cycles, signed in errors if signed is not None],
            "o" if simulator == HEDDLE else "x",
            markersize=4,
            label=f"{simulator}: mean error {summary.mean:.1%}{failed}".replace("$", r"\$"),
        )
    axes.set(xscale="log", yscale="log", xlabel="Cycles on silicon", ylabel="Simulated cycles")
    axes.set_title(gpu, parse_math=False)
    axes.legend(loc="upper left")


def draw(outcomes: Sequence[Outcome], path: Path) -> None:
    groups = by_gpu(outcomes)
    figure = Figure(figsize=(4.8 * len(groups), 4.6), layout="constrained")
    panels = figure.subplots(1, len(groups), squeeze=False)[0]
    for axes, (gpu, group) in zip(panels, groups.items(), strict=True):
        draw_panel(axes, gpu, group)
    figure.savefig(path)
