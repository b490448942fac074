"""layers.py FILE...: rejects an include that points the wrong way between the source folders."""

import posixpath
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# What each folder may include, besides itself. Every layer reports failure as an hd_error.
ALLOWED = {
    "include": set[str](),
    "base": {"include/heddle/error.h"},
    "isa": {"include/heddle/error.h", "include/heddle/dim.h", "base"},
    "ports": {"include/heddle/error.h", "base"},
    "components": {"include/heddle/error.h", "include/heddle/plugin.h", "base", "isa", "ports"},
    "waveforms": {"include/heddle/error.h", "base", "ports"},
    "platforms": {"include", "base", "isa", "ports", "components", "waveforms"},
    "examples": {"include"},
}
FOLDERS = {*ALLOWED, "tests"}
SYSTEMC_USERS = ("ports/systemc/", "platforms/", "include/", "examples/")
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def resolve(file: str, header: str) -> str:
    """The header's path from the root of the checkout, if it is one of ours."""
    if header.startswith("."):
        return posixpath.normpath(posixpath.join(posixpath.dirname(file), header))
    return f"include/{header}" if header.startswith("heddle/") else header


def objection(file: str, header: str) -> str | None:
    path = resolve(file, header)
    source, target = file.split("/")[0], path.split("/")[0]
    if source not in ALLOWED:
        return None
    if re.match(r"systemc(\.h)?$|sysc/|tlm", header) and not file.startswith(SYSTEMC_USERS):
        return "models reach SystemC only through ports/systemc/"
    if target in FOLDERS - {source} and not {target, path} & ALLOWED[source]:
        return f"{source}/ may not include {path}"
    return None


def findings(file: str, text: str) -> Iterator[str]:
    for number, line in enumerate(text.splitlines(), 1):
        if (match := INCLUDE.match(line)) and (reason := objection(file, match[1])):
            yield f"{file}:{number}: {reason}"


if __name__ == "__main__":
    found = [line for file in sys.argv[1:] for line in findings(file, Path(file).read_text())]
    sys.exit("\n".join(found) or None)
