"""./dev bench --against: how fast another configuration simulates, such as one with a plugin."""

import statistics
from collections.abc import Callable, Mapping

from measure import Result

Run = Callable[[], Result]


def least_seconds(pair: tuple[Run, Run], runs: int) -> list[float]:
    """They take turns and the least time counts, since other work on the host only adds time."""
    least = [float("inf")] * len(pair)
    for _ in range(runs):
        for i, run in enumerate(pair):
            least[i] = min(least[i], run().checked("a run").cpu_seconds)
    return least


def compare(workloads: Mapping[str, tuple[Run, Run]], runs: int) -> None:
    print(f"\n{'workload':16}{'CPU s':>8}{'other':>8}{'its speed':>11}")
    speeds = []
    for name, pair in workloads.items():
        usual, other = least_seconds(pair, runs)
        speeds.append(usual / other)
        print(f"{name:16}{usual:>8.3f}{other:>8.3f}{speeds[-1]:>11.2f}", flush=True)
    print(f"{'geometric mean':32}{statistics.geometric_mean(speeds):>11.2f}")
    print(f"{'least':32}{min(speeds):>11.2f}")
