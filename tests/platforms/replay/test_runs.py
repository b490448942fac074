"""Whole runs: copies, streams, occupancy, limits, the modes, and the host's memory."""

import os
import random
import subprocess
import sys
import unittest
from pathlib import Path
from unittest import mock

from traces import ALL, EXIT, GLOBAL, TraceTest, kernel, numbered, one_block, strided

SLOW = numbered([f"{ALL} 1 R1 MUFU.RCP 1 R1 0"] * 50)
SAMPLES = Path(os.environ.get("HEDDLE_SAMPLE_TRACES", "/nonexistent"))

# A child's peak starts from its parent's, so a fresh, small parent measures it.
MEASURE = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss)
sys.exit(status != 0)
"""


def random_warp(rng: random.Random, length: int) -> list[str]:
    program = [
        "1 R4 LDG.E.64 1 R2 {}",
        "0 STG.E 2 R2 R5 {}",
        "1 R6 ATOMG.E.ADD 2 R2 R4 {}",
        "1 R7 LDL 1 R1 {}",
        "1 R8 LDS 1 R6 {}",
        "0 LDGSTS.E 2 R1 R2 {}",
        "0 LDGDEPBAR 0 0",
        "0 DEPBAR.LE 0 0",
        "0 BAR.SYNC 0 0",
        "0 MEMBAR.SC.GPU 0 0",
        "0 BRA 0 0",
        "1 R2 FFMA 3 R4 R7 R8 0",
    ]
    return [
        f"{16 * pc:04x} {rng.choice([0, 0xFFFFFFFF, rng.getrandbits(32)]):08x} "
        + program[pc].format(strided(GLOBAL + 8 * rng.randrange(9999), rng.choice([0, 8, 40])))
        for pc in rng.choices(range(len(program)), k=length)
    ]


class Runs(TraceTest):
    def test_a_copy_takes_time_and_warms_l2(self) -> None:
        load = one_block([f"{ALL} 1 R4 LDG.E 1 R2 {strided(GLOBAL)}"])
        self.assertEqual(self.replay(load)["counters"]["dram.reads"], 4)
        self.write(f"MemcpyHtoD,{(1 << 39) - 1000:#x},3000", f"MemcpyHtoD,{GLOBAL:#x},128", load)
        results = self.again("copy.fill_l2=true", "copy.latency=1000")
        self.assertEqual(results["counters"]["copy.bytes_in"], 3000 + 128)
        self.assertEqual(results["counters"]["dram.reads"], 0)
        self.assertGreater(results["kernels"][0]["queued_cycle"], 2 * 1000)

    def test_launches_are_filtered_and_extrapolated(self) -> None:
        warp = numbered([f"{ALL} 1 R4 LDG.E 1 R2 {strided(GLOBAL)}"]) + SLOW[1:]
        trace = kernel([[warp]] * 60)
        self.write(trace, f"MemcpyHtoD,{GLOBAL:#x},128", trace)
        full = self.again("sm.max_ctas=1")["kernels"][1]
        quick = "limits.action=extrapolate", "limits.max_completed_ctas=1", "filter.launch_skip=1"
        first, second = self.again("sm.max_ctas=1", *quick)["kernels"]
        self.assertEqual((first["skipped"], second["estimated"]), (True, True))
        self.assertEqual([k["warp_instructions"] for k in (first, second)], [60 * 50] * 2)
        self.assertAlmostEqual(second["cycles"] / full["cycles"], 1, delta=0.02)
        self.write(trace.replace("thread block = 59", "thread block = 95"))
        self.assert_fails("expected `thread block = 59,0,0`", "sm.max_ctas=1", *quick[:2])

    def test_only_kernels_of_different_streams_overlap(self) -> None:
        a, b = 0x55AA00001000, 0x55AA00002000
        for streams, numbers, overlap in [
            ((a, b), [1, 2], True),
            ((a, a), [1, 1], False),
            ((a, 0), [1, 0], False),
        ]:
            self.write(*(kernel([[SLOW]], cuda_stream_id=stream) for stream in streams))
            first, second = self.again()["kernels"]
            self.assertEqual([first["stream"], second["stream"]], numbers)
            self.assertEqual(second["start_cycle"] < first["end_cycle"], overlap)

    def test_the_header_limits_occupancy(self) -> None:
        def waves(**header: object) -> int:
            sm = ["gpu.clusters=1", "sm.registers=4096", "sm.shared_memory=8KiB"]
            results = self.replay(kernel([[SLOW]] * 4, **header), *sm, "sm.sfu_latency=100")
            return round(int(results["cycles"]) / (49 * 100))

        self.assertEqual(waves(nregs=32), 1)
        self.assertEqual(waves(nregs=64), 2)
        self.assertEqual(waves(nregs=32, shmem=6000), 4)

    def test_many_kernels_all_run_and_keep_their_names(self) -> None:
        self.write(*(one_block([EXIT], kernel_name=f"k{i % 7}") for i in range(600)))
        names = [record["name"] for record in self.again()["kernels"]]
        self.assertEqual(names, [f"k{i % 7}" for i in range(600)])
        results = self.again("limits.max_cycles=500")
        self.assertEqual((results["stop_reason"], results["cycles"]), ("max_cycles", 500))

    def test_limits_end_the_run_cleanly(self) -> None:
        self.write(kernel([[SLOW]] * 300), "not read")
        results = self.again("limits.max_kernels=1")
        self.assertEqual(results["stop_reason"], "max_kernels")
        self.assertEqual(results["warp_instructions"], 300 * 50)
        self.write(kernel([[SLOW]] * 300))
        for limit in ("max_ctas", "max_completed_ctas", "max_instructions"):
            results = self.again(f"limits.{limit}=20")
            self.assertEqual(results["stop_reason"], limit)
            self.assertLess(results["warp_instructions"], 300 * 50)

    def test_random_traces_give_one_result_in_every_mode(self) -> None:
        for seed in range(3):
            rng = random.Random(seed)
            blocks = [
                [random_warp(rng, rng.choice([0, 5, 20, 20, 300])) for _ in range(3)]
                for _ in range(40)
            ]
            masks = [int(line.split()[1], 16) for b in blocks for warp in b for line in warp]
            gpu = ["gpu.clusters=3", "cluster.sms=2", "sm.max_ctas=2"]
            timed = self.replay(kernel(blocks), *gpu)
            for results in (timed, self.again(*gpu, "--functional")):
                self.assertEqual(results["warp_instructions"], len(masks))
                self.assertEqual(results["thread_instructions"], sum(map(int.bit_count, masks)))
            for option in ("--lockstep", "--threads=2", f"--stats={self.folder}/out.h5"):
                self.assertEqual(self.again(*gpu, option), timed, option)

    def test_only_long_warps_need_a_temporary_file(self) -> None:
        with mock.patch.dict(os.environ, TMPDIR=str(self.folder / "missing")):
            self.replay(kernel([[SLOW]]))
            self.write(kernel([[SLOW * 100]]))
            self.assert_fails("set TMPDIR")
        few, more = (self.replay(kernel([[SLOW * n]]), "sm.sfu_latency=21") for n in (1, 201))
        self.assertEqual(more["cycles"] - few["cycles"], 200 * 50 * 21)

    @unittest.skipIf(os.environ.get("HEDDLE_SANITIZE") == "1", "ASan holds on to freed memory")
    def test_memory_does_not_grow_with_the_trace(self) -> None:
        def peak_kib(trace: str) -> int:
            self.write(trace)
            command = [sys.executable, "-S", "-c", MEASURE, *self.command()]
            return int(subprocess.run(command, capture_output=True, check=True).stdout)

        # Each would take 15 MiB or more if it were kept.
        stores = [f"0000 {ALL} 0 STG.E 0 {strided(GLOBAL + (i << 17), 4096)}" for i in range(400)]
        allowed = peak_kib(kernel([[SLOW]])) + 4096
        self.assertLess(peak_kib(kernel([[SLOW * 20_000]])), allowed)
        self.assertLess(peak_kib(kernel([[SLOW]] * 20_000)), allowed)
        self.assertLess(peak_kib(kernel([[stores]])), allowed)

    @unittest.skipUnless(SAMPLES.is_dir(), "HEDDLE_SAMPLE_TRACES names no folder of real traces")
    def test_real_traces_replay_every_instruction(self) -> None:
        lists = sorted(SAMPLES.rglob("kernelslist.g"))
        self.assertTrue(lists)
        for self.list in lists:
            files = self.list.parent.glob("*.traceg")
            lines = [line for file in files for line in file.read_text().splitlines()]
            count = sum(int(line.split()[2]) for line in lines if line.startswith("insts"))
            results = self.again()
            self.assertEqual(results["warp_instructions"], count)
            self.assertEqual(self.again("--lockstep"), results)


if __name__ == "__main__":
    unittest.main()
