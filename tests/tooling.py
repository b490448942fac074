"""What `./dev bench`, `./dev accuracy` and `./dev fit` share. Both `dev` and CTest put this folder
on PYTHONPATH."""

import os
from collections.abc import Iterator


def positive(text: str) -> int:
    """A type for argparse, which names it in its message."""
    if int(text) < 1:
        raise ValueError
    return int(text)


def preset_or_file(gpu: str) -> str:
    """As runs name it, which are in another folder."""
    return os.path.abspath(gpu) if os.path.isfile(gpu) else gpu.lower()


def without_comments(text: str) -> Iterator[str]:
    """A CSV file's lines. Those that start with # are left empty, so all keep their numbers."""
    return ("" if line.startswith("#") else line for line in text.splitlines(keepends=True))
