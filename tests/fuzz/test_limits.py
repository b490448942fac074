"""The rows of docs/limits.md: input at a limit runs, and input past it is refused by name."""

import lzma
import os
import struct
import subprocess
import tempfile
import unittest
import zlib
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MIB = 1 << 20
HEAD = ".version 8.0\n.target sm_70\n.address_size 64\n"
LAUNCH = "version: 1\nptx: a.ptx\nlaunches: [{kernel: k, grid: 1, block: 1, %s}]\n"
TRACE = (ROOT / "examples/trace/kernel-1.traceg").read_text()

# Text, bytes, or the size of an empty file. `a.yaml` or `a.g` is run, on the GPU `gpu.*` if given.
Files = dict[str, str | bytes | int]


def kernel(body: str = "", before: str = "", parameters: str = "", keys: str = "") -> Files:
    text = f"{HEAD}{before}\n.entry k({parameters}) {{ {body} }}"
    return {"a.ptx": text, "a.yaml": LAUNCH % keys}


def launch(more: str) -> Files:
    return kernel() | {"a.yaml": LAUNCH % "" + more}


def each(pattern: str, count: int, separator: str = "\n") -> str:
    return separator.join(pattern.format(i, i + 1) for i in range(count))


def functions(count: int) -> Files:
    calls = each("call f{0};", count - 1)
    return kernel(calls, each(".func f{0}() {{}}", count - 1))


def live(count: int) -> Files:
    writes, reads = each("mov.u32 r{0}, %clock;", count), each("st.local.u32 [x], r{0};", count)
    return kernel(f".reg .b32 r<{count}>; .local .b32 x; {writes} {reads}")


def returns(count: int) -> Files:
    function = ".func (.param .b8 r[32000]) f() {" + "ret;" * count + "}"
    return kernel(".param .b8 r[32000]; call (r), f;", function)


def arguments(repeat: int) -> Files:
    fields = each("{{u64: 0}}", 128, ",")
    return kernel(parameters=".param .b8 p[1024]", keys=f"repeat: {repeat}, args: [[{fields}]]")


def npy(header: int) -> Files:
    text = "{'descr': '<u1', 'shape': (1,)}".ljust(header).encode()
    array = b"\x93NUMPY\1\0" + struct.pack("<H", header) + text + b"\0"
    return launch("buffers: {x: {file: x.npy}}") | {"x.npy": array}


def gpu(text: str | int, name: str = "gpu.yaml") -> Files:
    return kernel() | {name: text}


def chain(count: int) -> Files:
    bases: Files = {f"{i}.yaml": f"version: 1\nbase: {i + 1}.yaml" for i in range(2, count)}
    return gpu("version: 1\nbase: 2.yaml") | bases | {f"{count}.yaml": "version: 1\nbase: tiny"}


def trace(text: str | bytes) -> Files:
    return {"a.g": "a.traceg", "a.traceg": text}


def instructions(lines: str) -> Files:
    count = lines.count("\n") + 1
    return trace(TRACE.replace("insts = 9", f"insts = {9 + count}\n{lines}", 1))


def packed(dictionary_code: int) -> Files:
    """A dictionary's size is one byte of the first block's header: 2 << (code / 2 + 11)."""
    data = bytearray(lzma.compress(TRACE.encode(), preset=0))
    data[16] = dictionary_code
    data[20:24] = struct.pack("<I", zlib.crc32(data[12:20]))
    return trace(bytes(data))


# How to make an input of some size, the largest that is allowed, and the message beyond it.
EXACT: list[tuple[Callable[[int], Files], int, str]] = [
    (lambda n: kernel("{" * (n - 1) + "}" * (n - 1)), 100, "nested more than 100 deep"),
    (functions, 4096, "at most 4096 functions"),
    (
        lambda n: kernel(".reg .b32 r<9>; call f;", f".func f() {{ .reg .b32 r<{n - 9}>; }}"),
        4194304,
        "at most 4194304 registers",
    ),
    (live, 16000, "more than 16000 live registers"),
    (lambda n: kernel(before=f".entry j(.param .b8 p[{n}]) {{}}"), 32764, "limit of 32764 bytes"),
    (lambda n: kernel(before=f".func f() {{ .local .b8 x[{n}]; }}"), 512 << 10, "limit of 524288"),
    (lambda n: kernel(f".local .b8 x{'[1]' * n};"), 8, "at most 8 dimensions"),
    (lambda n: kernel(f".local .align {1 << n} .b8 x;"), 16, "65536"),
    (
        lambda n: launch(f"buffers: {{x: {{type: u8, values: [{each('&a{0} 1', n, ',')}]}}}}"),
        1024,
        "more than 1024 anchors",
    ),
    (npy, 4095, "header is cut short or too long"),
    (
        lambda n: launch("buffers:\n" + each(" x{0}: {{type: u8, count: 1}}", n)),
        4096,
        "more than 4096 buffers",
    ),
    (lambda n: kernel(keys=f"stream: {n}"), 1023, "1023"),
    (chain, 8, "more than 8 files"),
    (lambda n: gpu(f"version: 1\ngpu.clusters: {n}\ncluster.sms: 8"), 256, "at most 2048"),
    (
        lambda n: gpu(f"version: 1\ndram.channels: {n}\nl2.slices_per_channel: 4"),
        128,
        "at most 512",
    ),
    (lambda n: gpu("-trace_components " + "x" * n, "gpu.config"), 1022, "longer than 1022"),
    (lambda n: trace("#" * n + "\n" + TRACE), 64 << 10, "a line of over 65536 bytes"),
    (packed, 31, "more than 256 MiB to unpack"),
    (lambda n: instructions(each("{1:x}fff0 1 0 NOP 0 0", n)), 4096, "4096 at one PC"),
    (lambda n: instructions(f"1000 1 0 IADD3 {n} {'R1 ' * n}0"), 8, "the number of sources"),
]

# Limits at which a run would be slow or large.
PAST: list[tuple[Callable[[], Files], str]] = [
    (
        lambda: kernel(f"t: .branchtargets e{',e' * 9999}; {'brx.idx 0, t;' * 4000} e: ret;"),
        "more than 1073741824 steps",
    ),
    (lambda: returns(200), "at most 1048576 operations"),
    (lambda: kernel(f".shared .b8 x[{16 * MIB + 1}]; st.shared.u8 [x], 0;"), "more than 16 MiB"),
    (lambda: kernel(before=f".global .b8 x[{1 << 38}], y;"), "limit of 274877906944 bytes"),
    (lambda: {"a.yaml": 16 * MIB + 1}, "larger than the 16 MiB"),
    (lambda: launch("x: " + "[" * 16), "nested more than 16 deep"),
    (
        lambda: launch("x: &a0 1\n" + each("x: &a{1} [*a{0}, *a{0}]", 60)),
        "more than 16777216 values",
    ),
    (lambda: kernel() | {"a.ptx": 256 * MIB + 1}, "larger than the 256 MiB"),
    (lambda: npy(64) | {"x.npy": 4096 * MIB + 1}, "larger than the 4096 MiB"),
    (lambda: kernel(keys="repeat: 1000001"), "1000000"),
    (lambda: arguments(512 * 1024 + 1), "more than 512 MiB"),
    (lambda: gpu(MIB + 1, "gpu.config"), "larger than the 1 MiB"),
]


def simulate(files: Files) -> subprocess.CompletedProcess[str]:
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            with Path(folder, name).open("wb") as file:
                if isinstance(content, int):
                    file.truncate(content)
                else:
                    file.write(content.encode() if isinstance(content, str) else content)
        machine = next((name for name in files if name.startswith("gpu.")), "tiny")
        program = "a.g" if "a.g" in files else "a.yaml"
        command = [os.environ["HEDDLE"], "run", "--functional", "--gpu", machine, program]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


class LimitsTest(unittest.TestCase):
    def assert_refused(self, files: Files, message: str) -> None:
        done = simulate(files)
        self.assertIn(message, done.stderr)
        self.assertIn(done.returncode, (1, 2))

    def test_a_limit_is_allowed_and_one_more_is_not(self) -> None:
        for make, most, message in EXACT:
            with self.subTest(message):
                done = simulate(make(most))
                self.assertEqual(done.returncode, 0, done.stderr)
                self.assert_refused(make(most + 1), message)

    def test_what_is_far_too_large_is_refused(self) -> None:
        for make, message in PAST:
            with self.subTest(message):
                self.assert_refused(make(), message)


if __name__ == "__main__":
    unittest.main()
