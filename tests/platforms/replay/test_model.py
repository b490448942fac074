"""What recorded instructions cost and touch. A cost is what one more repeat adds to a kernel."""

import unittest

from traces import ALL, EXIT, GLOBAL, LOCAL, SHARED, TraceTest, kernel, one_block, strided

TIMES = {
    "int_latency": 4,
    "int_mul_latency": 5,
    "fp32_latency": 7,
    "fp32_interval": 2,
    "fp16_latency": 6,
    "fp64_latency": 8,
    "sfu_latency": 21,
    "convert_latency": 14,
    "popc_latency": 11,
    "shuffle_latency": 23,
    "tensor_latency": 18,
    "tensor_interval": 2,
    "branch_latency": 15,
    "control_latency": 9,
    "barrier_latency": 22,
    "shared_latency": 19,
}
SETTINGS = [f"sm.{name}={cycles}" for name, cycles in TIMES.items()]
BARRIER = f"{ALL} 0 BAR.SYNC 0 0"
CHAIN = f"{ALL} 1 R1 MUFU.RCP 1 R1 0"


class Timing(TraceTest):
    def cycles(self, trace: str, *options: str) -> int:
        return int(self.replay(trace, *SETTINGS, *options)["kernels"][0]["cycles"])

    def cost(self, *lines: str) -> float:
        few, more = (self.cycles(one_block([*lines * n, EXIT])) for n in (10, 20))
        return (more - few) / 10

    def test_dependent_instructions_issue_a_latency_apart(self) -> None:
        for opcode, latency in [
            ("IADD3.X", 4),
            ("IMAD", 5),
            ("XMAD.PSL.CBCC", 5),
            ("FFMA.FTZ", 7),
            ("HFMA2", 6),
            ("DFMA", 8),
            ("MUFU.RSQ", 21),
            ("I2F", 14),
            ("POPC", 11),
            ("SHFL.BFLY", 23),
            ("HMMA.884.F32.F32.STEP0", 18),
            ("HMMA.16816.F32", 18 + (16 * 8 * 16 // 256 - 1) * 2),
            ("HMMA.1688.F32.TF32", 18 + (2 * 16 * 8 * 8 // 256 - 1) * 2),
            ("IMMA.8816.S8.S8", 18 + (8 * 8 * 16 // 512 - 1) * 2),
            ("DMMA.884", 18 + (8 * 8 * 4 // 16 - 1) * 2),
        ]:
            self.assertEqual(self.cost(f"{ALL} 1 R4 {opcode} 1 R4 0"), latency, opcode)

    def test_the_zero_register_links_nothing(self) -> None:
        self.assertEqual(self.cost(f"{ALL} 1 R255 FADD 1 R255 0"), 2)

    def test_a_fifth_source_counts(self) -> None:
        self.assertEqual(self.cost(f"{ALL} 1 R9 FADD 5 R1 R2 R3 R4 R9 0"), 7)

    def test_wide_results_cover_the_next_registers(self) -> None:
        self.assertEqual(self.cost(f"{ALL} 1 R4 IMAD.WIDE 1 R5 0"), 5)
        self.assertEqual(self.cost(f"{ALL} 1 R4 IMAD.WIDE 1 R6 0"), 2)
        # 512 bytes take four passes.
        self.assertEqual(self.cost(f"{ALL} 1 R4 LDS.128 1 R7 {strided(0, 16)}"), 19 + 2 * 3)
        self.assertEqual(self.cost(f"{ALL} 1 R4 LDSM.16.M88.4 1 R7 {strided(0, 16)}"), 19 + 2 * 3)
        self.assertEqual(self.cost(f"{ALL} 1 R4 LDSM.16.M88.2 1 R5 {strided(0, 16)}"), 19 + 2)

    def test_shared_memory_has_banks(self) -> None:
        self.assertEqual(self.cost(f"{ALL} 1 R4 LDS 1 R4 {strided(0)}"), 19)
        self.assertEqual(self.cost(f"{ALL} 1 R4 LDS 1 R4 {strided(0, 128)}"), 19 + 2 * 31)
        self.assertEqual(self.cost(f"{ALL} 1 R4 LD.E 1 R4 {strided(SHARED, 8)}"), 19 + 2)

    def test_a_branch_is_taken_if_the_next_pc_says_so(self) -> None:
        def cost(target: int, *pcs: int) -> int:
            def branches(count: int) -> int:
                warp = [f"{pc:04x} {ALL} 0 BRA 0 0" for pc in pcs[:count]]
                return self.cycles(kernel([[warp]], binary_version=target))

            return branches(len(pcs)) - branches(1)

        self.assertEqual(cost(70, 0x00, 0x10, 0x20), 2 * 9)
        self.assertEqual(cost(70, 0x00, 0x20, 0x00), 2 * 15)
        self.assertEqual(cost(61, 0x08, 0x10, 0x18, 0x28), 3 * 9)
        self.assertEqual(cost(61, 0x08, 0x18), 15)

    def test_a_barrier_waits_for_the_slowest_warp(self) -> None:
        self.assertEqual(self.cost(BARRIER), 22)

        def added(barrier: str) -> int:
            few, more = (
                self.cycles(one_block([*[CHAIN] * n, barrier, EXIT], [barrier, *[CHAIN] * 30]))
                for n in (10, 20)
            )
            return more - few

        self.assertEqual(added(BARRIER), 10 * 21)
        self.assertEqual(added("00000000 0 BAR.SYNC 0 0"), 0)
        self.assertEqual(added(f"{ALL} 0 BAR.ARV 0 0"), 0)

    def test_a_warp_that_ends_releases_the_barrier(self) -> None:
        trace = one_block([BARRIER, BARRIER, EXIT], [CHAIN, CHAIN, EXIT], [BARRIER], [])
        for mode in ([], ["--functional"]):
            self.assertEqual(self.replay(trace, *mode)["warp_instructions"], 7)

    def round_trips(self, *lines: str) -> int:
        """How many times the warp waits for L2, found by making that 800 cycles slower."""
        trace = one_block(lines)
        near, far = (self.cycles(trace, f"l2.latency={cycles}") for cycles in (200, 1000))
        return round((far - near) / 800)

    def test_a_fence_waits_for_stores_beyond_the_block_only(self) -> None:
        store = f"{ALL} 0 STG.E 2 R2 R4 {strided(GLOBAL)}"
        self.assertEqual(self.round_trips(store, f"{ALL} 0 MEMBAR.SC.CTA 0 0", store), 1)
        self.assertEqual(self.round_trips(store, f"{ALL} 0 MEMBAR.SC.GPU 0 0", store), 2)

    def test_asynchronous_copies_overlap_until_they_are_awaited(self) -> None:
        def group(i: int, copies: int = 1) -> list[str]:
            start = f"{ALL} 0 LDGSTS.E.BYPASS.128 2 R1 R2"
            lines = [f"{start} {strided(GLOBAL + 4096 * i + 32 * n, 0)}" for n in range(copies)]
            return [*lines, f"{ALL} 0 LDGDEPBAR 0 0"]

        def pipeline(groups_left_open: int) -> list[str]:
            wait = f"{ALL} 0 DEPBAR.LE 0 0 {groups_left_open}"
            return [line for i in range(6) for line in [*group(i, 2), wait]]

        self.assertEqual(self.round_trips(*pipeline(0)), 6)
        self.assertEqual(self.round_trips(*pipeline(1)), 6 / 2)
        self.assertEqual(self.round_trips(*pipeline(2)), 6 / 3)
        self.assertEqual(self.round_trips(*pipeline(6)), 1)
        self.assertEqual(self.round_trips(*group(0, 40)), 2)  # 32 may be in flight


class Memory(TraceTest):
    def counts(self, *lines: str) -> dict[str, int]:
        trace = one_block([f"{ALL} {line}" for line in lines])
        self.replay(trace, "--functional")
        return dict(self.replay(trace)["counters"])

    def test_the_opcode_gives_the_size(self) -> None:
        for modifier, size in [(".S8", 1), (".U16", 2), ("", 4), (".64", 8), (".LTC128B.128", 16)]:
            counts = self.counts(f"1 R4 LDG.E{modifier} 1 R2 {strided(GLOBAL, size)}")
            self.assertEqual(counts["sm.sectors"], size, modifier)

    def test_local_memory_is_interleaved_by_words(self) -> None:
        for opcode, address in [("STL.64", 0xFFFC70), ("ST.E.64", LOCAL + 0xFFFC70)]:
            counts = self.counts(f"0 {opcode} 2 R1 R4 {strided(address, 0)}")
            self.assertEqual((counts["sm.requests"], counts["sm.sectors"]), (2, 8))

    def test_each_lane_of_a_generic_access_finds_its_space(self) -> None:
        addresses = [SHARED, SHARED + 128] + [LOCAL + 64] * 14 + [GLOBAL] * 16
        counts = self.counts("1 R4 LD.E 1 R2 4 0 " + " ".join(map(hex, addresses)))
        self.assertEqual((counts["sm.shared_accesses"], counts["sm.bank_conflicts"]), (1, 1))
        self.assertEqual((counts["sm.requests"], counts["sm.sectors"]), (2, 2 + 1))

    def test_atomics(self) -> None:
        counts = self.counts(
            f"1 R4 ATOMG.E.CAS.64.STRONG.GPU 3 R2 R4 R6 {strided(GLOBAL, 8)}",
            f"0 RED.E.ADD.F32.FTZ.RN 2 R2 R4 {strided(GLOBAL)}",
            f"1 R4 ATOM.E.ADD 2 R2 R4 {strided(SHARED)}",
            f"1 R4 ATOMS.ADD 2 R2 R4 {strided(0)}",
        )
        self.assertEqual((counts["sm.atomics"], counts["sm.shared_accesses"]), (2, 2))

    def test_what_l1_may_serve(self) -> None:
        def hits(opcode: str, *between: str) -> int:
            load = f"1 R4 {opcode} 1 R4 {strided(GLOBAL, 0)}"
            return self.counts(load, "1 R4 MOV 1 R4 0", *between, load)["l1.hits"]

        self.assertEqual(hits("LDG.E.SYS"), 1)
        self.assertEqual(hits("LDG.E.STRONG.GPU"), 0)
        self.assertEqual(hits("LDG.E.CG"), 0)
        self.assertEqual(hits("LDG.E.SYS", "0 CCTL.IVALL 0 0"), 0)

    def test_constants_and_textures_without_addresses(self) -> None:
        counts = self.counts("1 R4 LDC.64 0 0", "1 R8 TEX.SCR.LL 2 R4 R6 0")
        self.assertEqual((counts["sm.loads"], counts["l1.accesses"]), (2, 1))

    def test_any_address_is_usable(self) -> None:
        addresses = [0, 3, (1 << 39) - 64, (1 << 64) - 64]
        counts = self.counts(*(f"0 STG.E 2 R2 R4 {strided(address)}" for address in addresses))
        self.assertEqual(counts["sm.sectors"], 4 * 4)


if __name__ == "__main__":
    unittest.main()
