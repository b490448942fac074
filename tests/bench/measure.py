"""Running one program under a simulator, and what that cost."""

import contextlib
import os
import re
import signal
import statistics
import subprocess
import threading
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


def run_once(command: list[str], folder: Path, timeout: float) -> tuple[Result, str]:
    """CPU time covers the whole process tree, and RSS its largest process."""
    log = folder / "output.txt"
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
    process.returncode = os.waitstatus_to_exitcode(status)

    text = log.read_text(errors="replace")
    failure = None
    if process.returncode or not re.search(r": PASS$", text, re.MULTILINE):
        ending = "killed, or out of time" if process.returncode == -signal.SIGKILL else "no PASS"
        failure = f"{ending} (status {process.returncode})\n" + "\n".join(text.splitlines()[-8:])
    return Result(failure, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024), text


def repeat(measure: Callable[[], Result], runs: int) -> Result:
    """The median time and the largest RSS. Runs that disagree in what they simulated fail."""
    results = []
    for _ in range(runs):
        results.append(measure())
        if results[-1].failure:
            return results[-1]
    outcomes = {(result.cycles, result.thread_instructions) for result in results}
    return replace(
        results[0],
        failure="equal runs gave different results" if len(outcomes) > 1 else None,
        cpu_seconds=statistics.median(result.cpu_seconds for result in results),
        rss_mib=max(result.rss_mib for result in results),
    )
