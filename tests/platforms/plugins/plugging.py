"""Configurations with plugins, and kernels to run on them."""

import json
import os
from collections.abc import Sequence
from typing import Any

from command import ROOT, CommandTest

INPUTS, THREADS = 16384, 64


def plugin(model: str, **keys: Any) -> dict[str, Any]:
    library = os.environ["SC_PLUGINS" if model == "sram" else "PLUGINS"]
    return {"library": library, "model": model, **keys}


def value_of(thread: int) -> int:
    """What the header of everything.ptx calls v, for the input 0, 1, 2..."""
    t = thread % THREADS
    return thread * 37 % INPUTS + (0 if t % 2 else 5) + t + t % 3 * (t % 3 + 1) // 2


class PluginTest(CommandTest):
    def write(self, name: str, **contents: Any) -> str:
        (self.folder / name).write_text(json.dumps({"version": 1, **contents}))
        return name

    def gpu(self, plugins: dict[str, Any], settings: dict[str, Any] | None = None) -> list[str]:
        return ["--gpu", self.write("gpu.yaml", base="tiny", plugins=plugins, **(settings or {}))]

    def everything(self, blocks: int = 6) -> str:
        """Two launches that use every path to memory. Wrong results fail the run."""
        threads = range(blocks * THREADS)
        results = [value_of(g ^ 1) + value_of(g ^ 32) for g in threads]
        total = INPUTS + len(threads) + 2 * sum(map(value_of, threads))
        launch = {"kernel": "everything", "grid": blocks, "block": THREADS, "args": ["data"]}
        return self.write(
            "everything.yaml",
            ptx=str(ROOT / "tests/platforms/gpu/everything.ptx"),
            buffers={"data": {"type": "u32", "count": INPUTS + len(threads) + 1, "init": "iota"}},
            launches=[launch, launch],
            expect={"data": {"from": INPUTS, "values": [*results, total]}},
        )

    def loads(self, lines: Sequence[int]) -> str:
        """One thread loads from these lines, each load after the last has come back."""
        steps = "".join(f"ld.global.u64 %z, [%p+{128 * n}]; add.u64 %p, %p, %z;\n" for n in lines)
        (self.folder / "loads.ptx").write_text(
            ".version 7.0\n.target sm_70\n.address_size 64\n"
            ".entry loads(.param .u64 data) {\n.shared .u64 sink;\n.reg .u64 %p, %z;\n"
            f"ld.param.u64 %p, [data];\n{steps}st.shared.u64 [sink], %p;\n}}\n"
        )
        return self.write(
            "loads.yaml",
            ptx="loads.ptx",
            buffers={"data": {"type": "u8", "count": 128 * (max(lines) + 1)}},
            launches=[{"kernel": "loads", "grid": 1, "block": 1, "args": ["data"]}],
        )

    def both_ways(self, *words: str, status: int = 0) -> Any:
        """Simulates, and holds the result against that of ticking everything on every cycle."""
        reference = self.simulate("--lockstep", *words, status=status)
        self.assertEqual(self.simulate(*words, status=status), reference)
        return reference
