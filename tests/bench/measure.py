"""Running one program under a simulator, and what that cost."""

import contextlib
import os
import re
import signal
import statistics
import subprocess
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path


class BenchError(Exception):
    """Something that the user can put right."""


@dataclass(frozen=True)
class Result:
    failure: str | None
    cpu_seconds: float
    rss_mib: float
    cycles: int | None = None  # less each kernel's launch latency
    thread_instructions: int | None = None
    warp_instructions: int | None = None
    ticks: int | None = None  # of components: the simulator's effort
    digest: str = ""  # of all that was simulated
    wall_seconds: float = 0
    serial_seconds: float = 0  # of the whole run, outside the windows that threads shared
    program_seconds: float = 0  # of those, in the program's own host code

    def checked(self, name: str) -> "Result":
        if self.failure:
            raise BenchError(f"{name} failed: {self.failure}")
        return self

    def rate(self) -> float:
        """Warp instructions for each second of CPU; 0 for a run that failed."""
        return 0 if self.failure else (self.warp_instructions or 0) / self.cpu_seconds


def run_once(command: list[str], folder: Path, timeout: float) -> tuple[Result, str]:
    """CPU time covers the whole process tree, and RSS its largest process."""
    log, peak = folder / "output.txt", folder / "peak.txt"
    # A child's peak starts at its parent's, so the parent must be smaller than Python.
    command = ["time", "--quiet", "--format=%M", f"--output={peak}", *command]
    started = time.monotonic()
    with log.open("wb") as output:
        try:
            process = subprocess.Popen(
                command, cwd=folder, stdout=output, stderr=output, start_new_session=True
            )
        except OSError as error:
            raise BenchError(f"cannot run {command[0]}: {error.strerror}") from error

    def kill() -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    timer = threading.Timer(timeout, kill)
    timer.start()
    try:
        _, status, usage = os.wait4(process.pid, 0)
    except KeyboardInterrupt:
        kill()
        raise
    finally:
        timer.cancel()
    wall_seconds = time.monotonic() - started
    process.returncode = os.waitstatus_to_exitcode(status)

    text = log.read_text(errors="replace")
    failure = None
    if process.returncode or not re.search(r": PASS$", text, re.MULTILINE):
        ending = "killed, or out of time" if process.returncode == -signal.SIGKILL else "no PASS"
        failure = f"{ending} (status {process.returncode})\n" + "\n".join(text.splitlines()[-8:])
    cpu_seconds = usage.ru_utime + usage.ru_stime
    rss_mib = 0 if failure else int(peak.read_text()) / 1024
    return Result(failure, cpu_seconds, rss_mib, wall_seconds=wall_seconds), text


def repeat(measure: Callable[[], Result], runs: int) -> Result:
    """The median times and the largest RSS. Runs that disagree in what they simulated fail."""
    results = []
    for _ in range(runs):
        results.append(measure())
        if results[-1].failure:
            return results[-1]
    outcomes = {(result.cycles, result.digest) for result in results}
    return replace(
        results[0],
        failure="equal runs gave different results" if len(outcomes) > 1 else None,
        cpu_seconds=statistics.median(result.cpu_seconds for result in results),
        wall_seconds=statistics.median(result.wall_seconds for result in results),
        serial_seconds=statistics.median(result.serial_seconds for result in results),
        program_seconds=statistics.median(result.program_seconds for result in results),
        rss_mib=max(result.rss_mib for result in results),
    )
