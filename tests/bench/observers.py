"""./dev bench --observers: the CPU time that each way of watching a run adds to it."""

import argparse
import statistics
from collections.abc import Callable, Mapping, Sequence

from measure import BenchError, Result

OPTIONS = {
    "timeline": ["--timeline", "timeline.json"],
    "profile": ["--profile"],
    "waves": ["--waves", "waves.fst", "--waves-signals", "sm0"],
}

Run = Callable[[Sequence[str]], Result]  # one workload, with more options for `heddle run`


def choose(options: argparse.Namespace) -> list[str]:
    if options.observers is None:
        return []
    if options.functional or options.peer:
        raise BenchError("--observers compares timed runs of Heddle; drop --functional and --peer")
    names: list[str] = options.observers.split(",")
    for name in names:
        if name not in OPTIONS:
            raise BenchError(f"there is no observer '{name}'; there are {', '.join(OPTIONS)}")
    return names


def costs(run: Run, names: Sequence[str], runs: int) -> tuple[float, list[float]]:
    """The plain run's seconds, and each observer's as a multiple of those.

    They take turns and the least time counts, since other work on the host only ever adds time.
    """
    variants = [("the plain run", []), *((name, OPTIONS[name]) for name in names)]
    least = [float("inf")] * len(variants)
    outcomes = set()
    for _ in range(runs):
        for i, (name, more) in enumerate(variants):
            result = run(more).checked(name)
            outcomes.add((result.cycles, result.thread_instructions))
            if len(outcomes) > 1:
                raise BenchError(f"{name} changed the results")
            least[i] = min(least[i], result.cpu_seconds)
    return least[0], [seconds / least[0] for seconds in least[1:]]


def line(name: str, plain: str, ratios: Sequence[float]) -> str:
    return f"{name:16}{plain:>8}" + "".join(f"{ratio - 1:>+10.1%}" for ratio in ratios)


def compare(workloads: Mapping[str, Run], names: Sequence[str], runs: int) -> None:
    print(f"\n{'workload':16}{'CPU s':>8}" + "".join(f"{name:>10}" for name in names))
    rows = []
    for workload, run in workloads.items():
        plain, ratios = costs(run, names, runs)
        rows.append(ratios)
        print(line(workload, f"{plain:.3f}", ratios), flush=True)
    means = [statistics.geometric_mean(column) for column in zip(*rows, strict=True)]
    print(line("geometric mean", "", means))
