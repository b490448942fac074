"""Reads a Value Change Dump, whether Heddle or GTKWave's fst2vcd wrote it."""

from collections.abc import Iterator
from itertools import pairwise

Value = int | str  # a number, a text, or x or z
Changes = list[tuple[int, Value]]  # times are in picoseconds


def declarations(words: Iterator[str]) -> dict[str, str]:
    """Each code's dotted name, without the top scope."""
    scopes: list[str] = []
    names = {}
    for word in words:
        body = list(iter(words.__next__, "$end"))
        if word == "$scope":
            scopes.append(body[1])
        elif word == "$upscope":
            scopes.pop()
        elif word == "$var":
            names[body[2]] = ".".join([*scopes[1:], body[3]])
        elif word == "$timescale":
            assert body == ["1ps"]
        elif word == "$enddefinitions":
            break
    assert not scopes
    return names


def number(digits: str) -> Value:
    return digits[0] if digits[0] in "xz" else int(digits, 2)


def read(text: str) -> dict[str, Changes]:
    """Every signal's changes, from its first known value."""
    words = iter(text.split())
    names = declarations(words)
    signals: dict[str, Changes] = {name: [] for name in names.values()}
    time = -1
    for word in words:
        if word[0] == "#":
            assert int(word[1:]) >= time
            time = int(word[1:])
        elif word[0] != "$":
            is_scalar = word[0] not in "bs"
            changes = signals[names[word[1:] if is_scalar else next(words)]]
            value = word[1:] if word[0] == "s" else number(word[0] if is_scalar else word[1:])
            if changes or value != "x":
                changes.append((time, value))
    return signals


def times_of(changes: Changes, value: Value) -> list[int]:
    return [time for time, new in changes if new == value]


def at(changes: Changes, time: int) -> Value:
    return next((value for when, value in reversed(changes) if when <= time), "x")


def spans(changes: Changes) -> Iterator[tuple[Value, int]]:
    """Each value but the last, with how long it held."""
    for (start, value), (end, _) in pairwise(changes):
        yield value, end - start
