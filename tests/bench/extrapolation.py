"""./dev bench --extrapolate: estimated cycles and CPU time, against those of full runs."""

import statistics
from collections.abc import Callable, Mapping, Sequence

from measure import BenchError, Result

# These give each kernel 10 to 15 waves on v100. The other workloads' grids do not grow.
SCALES = {
    "bfs": 84,
    "bitonic_sort": 48,
    "mandelbrot": 40,
    "nbody": 84,
    "reduce_shfl": 8,
    "saxpy": 10,
    "sgemm_tiled": 24,
    "spmv_csr": 56,
    "stencil2d": 27,
    "transpose": 24,
}

Run = Callable[[Sequence[str]], Result]  # one workload, with more options for `heddle run`


def cycles_and_seconds(name: str, result: Result) -> tuple[int, float]:
    if result.failure or result.cycles is None:
        raise BenchError(f"{name} failed: {result.failure or 'it has no cycles'}")
    return result.cycles, result.cpu_seconds


def compare(workloads: Mapping[str, Run], blocks: int) -> None:
    if not workloads:
        raise BenchError(f"--extrapolate needs one of {', '.join(SCALES)}")
    options = ["--set", "limits.action=extrapolate", "--set", f"limits.max_completed_ctas={blocks}"]
    print(f"\n{'workload':16}{'cycles':>12}{'estimated':>12}{'error':>9}{'speed-up':>10}")
    errors, gains = [], []
    for name, run in workloads.items():
        cycles, seconds = cycles_and_seconds(name, run([]))
        estimate, estimate_seconds = cycles_and_seconds(name, run(options))
        errors.append(estimate / cycles - 1)
        gains.append(seconds / estimate_seconds)
        print(
            f"{name:16}{cycles:>12,}{estimate:>12,}{errors[-1]:>+9.1%}{gains[-1]:>10.2f}",
            flush=True,
        )
    mean = statistics.mean(map(abs, errors))
    print(f"{'mean':40}{mean:>9.1%}{statistics.geometric_mean(gains):>10.2f}")
