"""tidy.py BUILD FILE...: runs clang-tidy, in parallel, on those files that the build compiles.

Every check walks all of SystemC's and the C++ library's headers, which takes over 10 s however
short the file is. So C++ files that the build compiles as one unit are checked as one too.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CONFIG = Path(__file__).resolve().parents[1] / ".clang-tidy"
GCC_ONLY = re.compile(r" -mstringop-strategy=\w+")


def tidy(database: str, file: Path) -> bool:
    command = ["clang-tidy", "--quiet", f"--config-file={CONFIG}", "-p", database, str(file)]
    # The flags are GCC's, and GCC is the judge of its own warnings.
    command += ["--extra-arg=-w", "--extra-arg=-Wno-unknown-warning-option"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        print(result.stdout or result.stderr, end="", flush=True)
    return result.returncode == 0


def sources_of(unit: Path) -> list[Path]:
    if unit.parent.name != "Unity":
        return [unit]
    return [Path(name).resolve() for name in re.findall(r'#include "(.*)"', unit.read_text())]


def unify(entry: dict[str, str], sources: list[Path], folder: Path) -> dict[str, str]:
    """The analyzer follows paths through included sources only from a file with such a name."""
    unit = folder / f"UnifiedSource-{sources[0].stem}.cpp"
    line = '#include "{}" // NOLINT(bugprone-suspicious-include)\n'
    unit.write_text("".join(map(line.format, sources)))
    command = entry["command"].replace(entry["file"], str(unit))
    return entry | {"file": str(unit), "command": command}


def main(build: Path, wanted: set[Path]) -> bool:
    # An instruction family is compiled once for each vector level; checking one is enough.
    entries = json.loads((build / "compile_commands.json").read_text())
    units = {Path(entry["file"]).resolve(): entry for entry in reversed(entries)}
    with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor(os.cpu_count()) as pool:
        chosen = []
        for unit in sorted(units, key=lambda path: path.suffix == ".c"):  # the slow ones first
            entry, sources = units[unit], sources_of(unit)
            if wanted.intersection(sources):
                chosen.append(entry if sources == [unit] else unify(entry, sources, Path(database)))
        Path(database, "compile_commands.json").write_text(GCC_ONLY.sub("", json.dumps(chosen)))
        results = list(pool.map(lambda entry: tidy(database, Path(entry["file"])), chosen))
    return all(results)


if __name__ == "__main__":
    sys.exit(not main(Path(sys.argv[1]), {Path(name).resolve() for name in sys.argv[2:]}))
