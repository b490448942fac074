"""Reports of real runs of PTX kernels that each have one planted fault, and of unfinished runs."""

import json
import os
import subprocess
import time
import unittest

from reporting import ReportTest

KERNEL = """.version 7.0
.target sm_70
.address_size 64
.entry kernel(.param .u64 data)
{{
    .shared .align 4 .b32 tile[1024];
    .reg .b32 %lane, %turn, %value, %sum, %cell;
    .reg .b64 %base, %p;
    .reg .pred %more;
    ld.param.u64 %base, [data];
    mov.u32 %lane, %laneid;
    mov.u32 %cell, tile;
    mad.lo.u32 %cell, %lane, 128, %cell;
    mad.wide.u32 %p, %lane, 128, %base;
    mov.u32 %turn, {turns};
    mov.u32 %sum, 0;
AGAIN:
    {access}
    add.u32 %sum, %sum, %value;
    sub.u32 %turn, %turn, 1;
    setp.ne.u32 %more, %turn, 0;
    @%more bra AGAIN;
    st.global.u32 [%base], %sum;
    ret;
}}
"""
ACCESS_LINE = KERNEL.splitlines().index("    {access}") + 1
ONE_BANK = "ld.volatile.shared.u32 %value, [%cell];"
A_LINE_EACH = "ld.global.u32 %value, [%p];"
ONE_WORD = "ld.volatile.global.u32 %value, [%base];"


class RunTest(ReportTest):
    def command(self, access: str, threads: int, *options: str, turns: int = 100) -> list[str]:
        (self.folder / "k.ptx").write_text(KERNEL.format(access=access, turns=turns))
        launch = {"kernel": "kernel", "grid": 1, "block": threads, "args": ["data"]}
        buffers = {"data": {"type": "u32", "count": 1024}}
        plan = {"version": 1, "ptx": "k.ptx", "buffers": buffers, "launches": [launch]}
        (self.folder / "k.yaml").write_text(json.dumps(plan))
        return ["run", "--gpu", "tiny", "--stats", "run.h5", *options, "k.yaml"]

    def check_finding(self, access: str, threads: int, limit: str, cause: str) -> None:
        self.heddle(*self.command(access, threads, "--profile"))
        summary = self.heddle("report", "run.h5")
        self.assertIn(f"Limited by {limit}:", summary)
        self.assertRegex(summary, rf"slow line +k.ptx:{ACCESS_LINE}: .*; {cause}")
        self.assertIn(access, summary)

    def test_lanes_on_one_bank(self) -> None:
        self.check_finding(ONE_BANK, 256, "bank conflicts", "bank conflicts, which add 31.0 ")

    def test_lanes_on_a_line_each(self) -> None:
        cause = "uncoalesced accesses, of 32.0 sectors each where 4.0 would do"
        self.check_finding(A_LINE_EACH, 256, "uncoalesced accesses", cause)

    def test_a_lone_warp_that_waits_for_each_load(self) -> None:
        self.check_finding(ONE_WORD, 32, "memory latency", "waiting for its loads")

    def test_the_table_agrees_with_the_runs_json(self) -> None:
        self.heddle(*self.command(ONE_BANK, 64, "--json", "run.json"))
        run, [row] = json.loads((self.folder / "run.json").read_text()), self.rows("run.h5")
        self.assertEqual(int(row["cycles"]), run["kernels"][0]["cycles"])
        self.assertEqual(int(row["instructions"]), run["warp_instructions"])
        self.assertEqual(int(row["sm.bank_conflicts"]), 2 * 100 * 31)

    def test_a_functional_run_has_no_verdict(self) -> None:
        self.heddle(*self.command(ONE_BANK, 64, "--functional"))
        summary = self.heddle("report", "run.h5")
        self.assertIn("without --functional", summary)
        self.assertNotIn("Limited by", summary)

    def test_a_run_that_met_a_limit(self) -> None:
        self.heddle(*self.command(ONE_BANK, 256, "--set", "limits.max_cycles=15000"))
        summary = self.heddle("report", "run.h5")
        self.assertIn("stopped early (max_cycles)", summary)
        self.assertIn("cut short, after 0 of 1 blocks", summary)

    def await_report(self, *wanted: str) -> None:
        summary = ""
        for _ in range(600):
            if (self.folder / "run.h5").exists():
                summary = self.heddle("report", "run.h5")
            if all(part in summary for part in wanted):
                return
            time.sleep(0.1)
        self.fail(summary)

    def test_a_run_that_is_going_and_then_killed(self) -> None:
        command = [os.environ["HEDDLE"], *self.command(ONE_BANK, 256, "--profile", turns=2**31)]
        findings = "kernel (unfinished)", "Limited by bank conflicts", f"k.ptx:{ACCESS_LINE}"
        with subprocess.Popen(command, cwd=self.folder, stderr=subprocess.DEVNULL) as run:
            try:
                self.await_report("still going", *findings)
            finally:
                run.kill()
        self.await_report("was killed", *findings)


if __name__ == "__main__":
    unittest.main()
