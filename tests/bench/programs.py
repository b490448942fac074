"""The benchmark's programs, compiled once."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from measure import BenchError

HERE = Path(__file__).resolve().parent
WORKLOADS = HERE.parent / "workloads"
# Measured beside the workloads, with no peer and outside their means.
EXTRAS = [HERE / "tensor_gemm.cu", HERE / "thrust_sort.cu"]
NVCC_FLAGS = ["-O2", "-cudart", "shared"]


def choose_sources(patterns: Sequence[str]) -> list[Path]:
    sources = [*sorted(WORKLOADS.glob("*.cu")), *EXTRAS]
    for pattern in patterns:
        if not any(pattern in source.stem for source in sources):
            names = ", ".join(source.stem for source in sources)
            raise BenchError(f"no workload matches '{pattern}'; there are {names}")
    return [source for source in sources if any(p in source.stem for p in patterns or [""])]


def compile_program(folder: Path, source: Path) -> Path:
    program = folder / source.stem
    changed = max(path.stat().st_mtime for path in (source, *WORKLOADS.glob("*.h")))
    if program.exists() and program.stat().st_mtime >= changed:
        return program
    if not shutil.which("nvcc"):
        raise BenchError("the workloads need nvcc: install the CUDA toolkit and put it on PATH")
    print(f"compiling {source.name}", file=sys.stderr)
    folder.mkdir(parents=True, exist_ok=True)
    target = "-arch=compute_80" if source in EXTRAS else "-arch=compute_75"
    if subprocess.call(["nvcc", *NVCC_FLAGS, target, source, "-o", program]):
        raise BenchError(f"nvcc could not compile {source}")
    return program


class Programs:
    def __init__(self, folder: Path, patterns: Sequence[str]) -> None:
        self.compile = partial(compile_program, folder)
        sources = choose_sources(patterns)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            self.chosen = list(pool.map(self.compile, sources))
        self.extras = [p for p, s in zip(self.chosen, sources, strict=True) if s in EXTRAS]
        self.workloads = [program for program in self.chosen if program not in self.extras]

    def named(self, name: str) -> Path:
        """A program that measures one cost, whatever has been chosen."""
        own = HERE / f"{name}.cu"
        return self.compile(own if own.exists() else WORKLOADS / own.name)
