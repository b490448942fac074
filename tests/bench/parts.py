"""The parts of the benchmark. Each prints a table and what follows from it."""

import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass

import table
from measure import BenchError, Result
from peer import Peer
from programs import Programs
from simulator import LARGE, WAVES, Heddle

COMPUTE_BOUND = ("mandelbrot", "nbody", "sgemm_tiled")
ONE_WARP = "pointer_chase"
MANY_SMS, MANY_CORES = 1024, 16
FUNCTIONAL = ["--functional"]
OTHER_WAYS = [["--threads", "2"], ["--threads", "3"], ["--threads", "8"], ["--lockstep"]]


@dataclass(frozen=True)
class Bench:
    heddle: Heddle
    peer: Peer
    programs: Programs


def line(name: str, *cells: str) -> None:
    print(f"{name:16}" + "".join(f"{cell:>13}" for cell in cells), flush=True)


def speed(bench: Bench) -> None:
    """CPU time and cycles, against the peer's. Cycles leave out each kernel's launch latency."""
    print(table.HEADER)
    rows = []
    for program in bench.programs.workloads:
        ours = bench.heddle.measure(program)
        rows.append(table.Row(program.name, ours, bench.peer.measure(program)))
        print(rows[-1], flush=True)
    beside = [table.Row(p.name, bench.heddle.measure(p), None) for p in bench.programs.extras]
    if beside:
        print("", *beside, sep="\n")
    print("", *table.summary(rows, beside), sep="\n")
    results = {row.name: row.ours for row in rows + beside}
    results |= {f"the peer on {row.name}": row.peer for row in rows if row.peer}
    failures = {name: result.failure for name, result in results.items() if result.failure}
    for name, failure in failures.items():
        print(f"\n{name}: {failure}", file=sys.stderr)
    if failures:
        raise BenchError(f"failed: {', '.join(failures)}")
    empty = bench.heddle.sound(bench.programs.named("empty"))
    print(f"Empty kernel: {empty.cpu_seconds * 1000:.1f} ms of CPU, {empty.rss_mib:.0f} MiB")


def rate(bench: Bench) -> None:
    """Warp instructions for each second of CPU at scale 10, against the peer's at scale 1."""
    line("workload", "CPU s", "M warp i/s", "over peer", "functional s", "speed-up")
    gains, over_peer = [], {}
    for program in bench.programs.workloads:
        timed = bench.heddle.sound(program, scale=LARGE)
        untimed = bench.heddle.sound(program, FUNCTIONAL, LARGE)
        peer = bench.peer.measure(program)
        over_peer[program.name] = table.ratio(timed.rate(), peer.rate() if peer else None)
        gains.append(timed.cpu_seconds / untimed.cpu_seconds)
        line(
            program.name,
            *(f"{timed.cpu_seconds:.3f}", f"{timed.rate() / 1e6:.2f}"),
            table.cell(over_peer[program.name], ".0f", "x"),
            *(f"{untimed.cpu_seconds:.3f}", f"{gains[-1]:.1f}x"),
        )
    if bound := [f"{n} {x:.0f}x" for n in COMPUTE_BOUND if (x := over_peer.get(n))]:
        print(f"\nCompute-bound, over the peer's rate: {', '.join(bound)}")
    print(f"Functional mode: geometric mean {statistics.geometric_mean(gains):.1f}x timing mode")


def serial_share(one: Result, many: Result) -> float:
    """What many threads spent outside their shared windows, as a part of one thread's run."""
    return many.serial_seconds / one.wall_seconds


def own_serial_share(one: Result, many: Result) -> float:
    """The same without the program's host code, which no simulator could spread over threads."""
    return (many.serial_seconds - many.program_seconds) / (one.wall_seconds - one.program_seconds)


def amdahl(share: float, cores: int) -> float:
    return 1 / (share + (1 - share) / cores)


def threads(bench: Bench) -> None:
    """Wall time at scale 10 on one thread and on two. It needs two idle cores."""
    line("workload", "1 thread s", "2 threads s", "speed-up", "serial share", "Heddle's own")
    gains, shares, own = [], [], []
    for program in (p for p in bench.programs.workloads if p.name != ONE_WARP):
        one = bench.heddle.sound(program, scale=LARGE)
        two = bench.heddle.sound(program, ["--threads", "2"], LARGE)
        if one.digest != two.digest:
            raise BenchError(f"two threads changed the results of {program.name}")
        gains.append(one.wall_seconds / two.wall_seconds)
        shares.append(serial_share(one, two))
        own.append(own_serial_share(one, two))
        times = (f"{one.wall_seconds:.3f}", f"{two.wall_seconds:.3f}")
        line(program.name, *times, f"{gains[-1]:.2f}x", f"{shares[-1]:.1%}", f"{own[-1]:.1%}")
    if gains:
        share = statistics.geometric_mean(shares)
        print(f"\nTwo threads: geometric mean {statistics.geometric_mean(gains):.2f}x one")
        print(
            f"Serial share: geometric mean {share:.1%}, "
            f"which allows {amdahl(share, MANY_CORES):.1f}x on {MANY_CORES} cores"
        )
        print(f"Without the programs' own host code: {statistics.geometric_mean(own):.1%}")


def identity(bench: Bench) -> None:
    """Cycles, counters and waveforms against those of one thread. Programs check their memory."""
    ways = [" ".join(way) for way in OTHER_WAYS]
    line("workload", *ways)
    changed = []
    for program in bench.programs.workloads:
        first, *others = (
            bench.heddle.run(program, ["--waves", WAVES, *way]).checked(program.name).digest
            for way in [[], *OTHER_WAYS]
        )
        line(program.name, *("same" if other == first else "DIFFERENT" for other in others))
        changed += [program.name] * any(other != first for other in others)
    if changed:
        raise BenchError(f"the results of {', '.join(changed)} depend on how they are run")
    print("\nAll are bit-identical")


def time_for_tenfold_work(small: Result, large: Result) -> float:
    """A scale only roughly multiplies the instructions."""
    return LARGE * small.rate() / large.rate()


def growth(bench: Bench) -> None:
    """From scale 1 to 10. Data is what a functional run adds, since that holds nothing else."""
    line("workload", "work", "ticks", "time", "at 10x work", "RSS +MiB", "data +MiB")
    times, excesses = {}, {}
    for program in bench.programs.workloads:
        small, large = (bench.heddle.sound(program, scale=n) for n in (1, LARGE))
        least, most = (bench.heddle.sound(program, FUNCTIONAL, n) for n in (1, LARGE))
        memory, data = large.rss_mib - small.rss_mib, most.rss_mib - least.rss_mib
        times[program.name] = time_for_tenfold_work(small, large)
        excesses[program.name] = memory - data
        line(
            program.name,
            table.cell(table.ratio(large.warp_instructions, small.warp_instructions), ".1f", "x"),
            table.cell(table.ratio(large.ticks, small.ticks), ".1f", "x"),
            f"{large.cpu_seconds / small.cpu_seconds:.1f}x",
            *(f"{times[program.name]:.1f}x", f"{memory:+.0f}", f"{data:+.0f}"),
        )
    slowest, largest = max(times, key=times.__getitem__), max(excesses, key=excesses.__getitem__)
    print(f"\nTen times the work: at most {times[slowest]:.1f} times the time ({slowest})")
    print(f"Memory beyond the data: at most {excesses[largest]:+.0f} MiB ({largest})")


def limits(bench: Bench) -> None:
    """Many SMs, many launches, and what costs nothing if it is not used."""
    heddle, named = bench.heddle, bench.programs.named
    wide = ["--set", f"gpu.clusters={MANY_SMS // heddle.parameter('cluster.sms')}"]
    no_samples = ["--set", "stats.interval=1000000000"]
    long_wait = [*no_samples, "--set", "distributor.kernel_launch_latency=1000000"]
    cases = [
        (f"{MANY_SMS:,} SMs, all busy", "reduce_shfl", wide, LARGE),
        ("  the same work on the usual GPU", "reduce_shfl", [], LARGE),
        (f"{MANY_SMS:,} SMs, one busy", ONE_WARP, wide, LARGE),
        ("  the same work on the usual GPU", ONE_WARP, [], LARGE),
        ("1,000,000 idle cycles", "empty", long_wait, 1),
        ("  the usual launch latency", "empty", no_samples, 1),
        ("12 GiB allocated", "hoard", [], 256),
        ("  48 MiB", "hoard", [], 1),
        ("10,000 launches", "launches", [], 1),
        ("  100,000", "launches", [], 10),
    ]
    print(f"{'':34}{'CPU s':>8}{'RSS MiB':>9}")
    for title, name, more, scale in cases:
        result = heddle.run(named(name), more, scale).checked(title.strip())
        print(f"{title:34}{result.cpu_seconds:>8.3f}{result.rss_mib:>9.0f}", flush=True)


PARTS: dict[str, Callable[[Bench], None]] = {
    part.__name__: part for part in (speed, rate, threads, identity, growth, limits)
}
