"""tidy.py BUILD FILE...: runs clang-tidy, in parallel, on those files that the build compiles."""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def tidy(database: str, file: Path) -> bool:
    command = ["clang-tidy", "--quiet", "-p", database, str(file)]
    # The flags are GCC's, and GCC is the judge of its own warnings.
    command += ["--extra-arg=-w", "--extra-arg=-Wno-unknown-warning-option"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        print(result.stdout or result.stderr, end="", flush=True)
    return result.returncode == 0


def main(build: Path, wanted: set[Path]) -> bool:
    # An instruction family is compiled once for each vector level; checking one is enough.
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): entry for entry in reversed(entries)}
    files = sorted(wanted & commands.keys())
    with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor(os.cpu_count()) as pool:
        Path(database, "compile_commands.json").write_text(json.dumps([*commands.values()]))
        results = list(pool.map(lambda file: tidy(database, file), files))
    return all(results)


if __name__ == "__main__":
    sys.exit(not main(Path(sys.argv[1]), {Path(name).resolve() for name in sys.argv[2:]}))
