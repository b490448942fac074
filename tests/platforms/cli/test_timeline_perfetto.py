"""Perfetto's own trace processor reads the timeline. docs/development.md says how to supply it."""

import json
import os
import subprocess
import sys
import unittest
from pathlib import Path
from typing import Any

from test_timeline import TimelineTest, span

APPEND, FINALIZE, QUERY = 1, 2, 3  # methods in Perfetto's trace_processor.proto


def varint(n: int) -> bytes:
    return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)


def field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def ask(trace: bytes, *queries: tuple[str, str]) -> Any:
    """Each query is columns, and where from. All rows come back in one cell, as JSON in hex."""
    lists = ", ".join(
        f"json((select json_group_array(json_array({columns})) from {source}))"
        for columns, source in queries
    )
    sql = f"select '<<<' || hex(json_array({lists})) || '>>>' as answer"
    calls = [
        field(2, APPEND) + field(101, trace),
        field(2, FINALIZE),
        field(2, QUERY) + field(103, field(1, sql.encode())),
    ]
    stream = b"".join(field(1, field(1, seq) + call) for seq, call in enumerate(calls))
    engine = ["node", str(Path(__file__).with_name("perfetto_engine.js"))]
    command = [*engine, os.environ["HEDDLE_PERFETTO"]]
    reply = subprocess.run(command, input=stream, stdout=subprocess.PIPE, check=True).stdout
    answers = [part.split(b">>>")[0] for part in reply.split(b"<<<")[1:]]
    return json.loads(bytes.fromhex(next(a for a in answers if a.isalnum()).decode()))


class PerfettoTest(TimelineTest):
    def assert_read(self, text: str) -> None:
        complaints, slices, counters = ask(
            text.encode(),
            ("name", "stats where value > 0 and severity != 'info'"),
            (
                "t.name, s.name, ts, ts + dur",
                "slice s join thread_track k on k.id = track_id join thread t using (utid)",
            ),
            ("ts, value", "counter"),
        )
        self.assertEqual(complaints, [])
        written = [[track, *one] for track, spans in self.tracks.items() for one in spans]
        self.assertCountEqual(slices, written)
        samples = [[span(e)[1], *e["args"].values()] for e in self.events if e["ph"] == "C"]
        self.assertCountEqual(counters, samples)

    def test_every_event_arrives_at_its_time(self) -> None:
        launches = self.write_launches(*(("increment", 40, 256, n % 3) for n in range(6)))
        clocks = ["clock.core=3.7GHz", "clock.interconnect=877MHz", "stats.interval=100"]
        self.record(*clocks, "l2.flush_between_kernels=true", "limits.max_ctas=190", launches)
        self.assertEqual(len(self.details("block")), 190)
        self.assert_read(self.text)

    def test_an_odd_name_in_a_file_that_was_cut_off(self) -> None:
        self.record(self.traces(b'a"},{\\<b>\xc3\xa9]'))
        self.assert_read(self.text.removesuffix("\n]\n") + ',\n{"ph":"X","pi')


if __name__ == "__main__":
    if "HEDDLE_PERFETTO" not in os.environ:
        print("skipped: HEDDLE_PERFETTO does not name the folder of Perfetto's engine_bundle.js")
        sys.exit(77)
    unittest.main()
