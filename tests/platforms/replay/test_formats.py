"""Every way of writing a trace gives one result, and what is no trace is refused by its line."""

import lzma
import random
import unittest

from traces import ALL, EXIT, GLOBAL, TraceTest, kernel, numbered, one_block, strided

WARP = [f"{ALL} 1 R4 LDG.E 1 R2 {strided(GLOBAL, 8)}", "0000ffff 1 R5 FADD 2 R4 R4 0", EXIT]
PLAIN = one_block(WARP)


class Formats(TraceTest):
    def test_versions_and_line_numbers_agree(self) -> None:
        expected = self.replay(PLAIN)
        self.assertEqual(expected["warp_instructions"], 3)
        self.assertEqual(expected["thread_instructions"], 32 + 16 + 32)
        self.assertEqual(expected["counters"]["sm.sectors"], 32 * 8 // 32)
        for version, line, immediate in [
            (3, "", " "),
            (4, "17 ", ""),
            (4, "", " 3"),
            (5, "", " -1 "),
            (5, "1234 ", " 0"),
        ]:
            warp = [line + text + immediate for text in numbered(WARP)]
            trace = kernel([[warp]], accelsim_tracer_version=version, enable_lineinfo=len(line[:1]))
            self.assertEqual(self.replay(trace), expected, trace)

    def test_address_formats_agree_with_a_count_of_sectors(self) -> None:
        rng = random.Random(1)
        forms: list[list[str]] = [[], [], []]
        sectors = lines = 0
        for _ in range(300):
            mask = rng.choice([0xFFFFFFFF, 0, 1 << rng.randrange(32), rng.getrandbits(32)])
            first, stride = GLOBAL + 4 * rng.randrange(1 << 16), 4 * rng.randint(-40, 40)
            addresses = [first + i * stride for i in range(mask.bit_count())]
            sectors += len({address // 32 for address in addresses})
            lines += len({address // 128 for address in addresses})
            start = f"{mask:08x} 1 R4 LDG.E 1 R2 4"
            forms[0].append(f"{start} 0" + "".join(f" {address:#018x}" for address in addresses))
            forms[1].append(f"{start} 1 {first:#x} {stride}")
            forms[2].append(f"{start} 2 {first:#x}" + f" {stride}" * (len(addresses) - 1))
        listed, *others = (self.replay(one_block(form)) for form in forms)
        self.assertEqual(listed["counters"]["sm.sectors"], sectors)
        self.assertEqual(listed["counters"]["sm.requests"], lines)
        self.assertEqual(others, [listed, listed])

    def test_files_as_people_save_them(self) -> None:
        expected = self.replay(PLAIN)
        half = len(PLAIN) // 2
        variants: list[str | bytes] = [
            "\ufeff" + PLAIN.replace("\n", "\r\n"),
            PLAIN.replace(" ", "\t"),
            PLAIN.replace(" ", "  ").replace("\n", " \n\n# a comment\n  "),
            PLAIN.lower().rstrip(),
            PLAIN.upper().replace("= K", "= k"),
            lzma.compress(PLAIN.encode()),
            lzma.compress(PLAIN[:half].encode()) + lzma.compress(PLAIN[half:].encode()),
        ]
        for variant in variants:
            self.assertEqual(self.replay(variant), expected, variant)
        (self.folder / "kernel-1.traceg").rename(self.folder / "kernel-1.traceg.xz")
        self.assertEqual(self.again(), expected)
        self.list.write_text("\ufeff\r\n kernel-1.traceg.xz \r\n")
        self.assertEqual(self.again(), expected)

    def test_functions_may_share_a_pc(self) -> None:
        warp = [f"0000 {ALL} 1 R1 {opcode} 0 0" for opcode in ["FADD", "DADD", "FADD", "DADD"]]
        counters = self.replay(kernel([[warp]]))["counters"]
        self.assertEqual((counters["sm.fp32_issues"], counters["sm.fp64_issues"]), (2, 2))

    def test_blocks_go_x_first_and_a_warp_may_be_empty(self) -> None:
        trace = kernel([[[], numbered([EXIT])]] * 8, grid_dim="(2,2,2)")
        for i in range(8):
            trace = trace.replace(f"= {i},0,0", f"= {i % 2},{i // 2 % 2},{i // 4}")
        results = self.replay(trace)
        self.assertEqual(results["warp_instructions"], 8)
        self.assertEqual(results["kernels"][0]["ctas_completed"], 8)


class BadInput(TraceTest):
    def test_errors_name_the_line_and_the_cause(self) -> None:
        for old, new, message in [
            ("FADD", "FROB.X", "16: expected an opcode of Pascal, Volta, Turing or Ampere, but"),
            ("R5", "R256", "16: expected a register from R0 to R255, but found `R256"),
            ("2 R4 R4 0", "2 R4", "16: expected a register from R0 to R255, but the line ends"),
            ("R4 R4 0", "R4 R4 0 1 2", "16: expected the end of the line, but found `2`"),
            ("0000ffff", "10000ffff", "16: expected a mask of lanes"),
            ("0 8\n", "0\n", "15: expected a stride"),
            ("4 1 0x", "4 3 0x", "15: expected an address format"),
            ("4 1 0x", "4 2 0x", "15: expected a distance for each further active lane"),
            ("4 1 0x", "4 0 0x", "15: expected an address for each active lane"),
            (strided(GLOBAL, 8), "0", "15: a memory instruction with a width of 0"),
            ("insts = 3", "insts = 4", "18: expected an instruction's PC, but found `#END_TB`"),
            ("insts = 3", "insts = 2", "17: expected #END_TB"),
            ("warp = 0", "warp = 1", "13: expected `warp = 0`"),
            ("= 0,0,0", "= 1,0,0", "12: expected `thread block = 0,0,0`"),
            ("(1,1,1)", "(2,1,1)", "18: expected #BEGIN_TB, but the file ends"),
            ("#END_TB", "#END_TB\n#BEGIN_TB", "19: expected the file to end"),
            ("(1,1,1)", "(0,1,1)", "2: expected three sizes"),
            ("version = 4", "version = 5", "15: expected an immediate"),
            ("version = 4", "version = 6", "8: accelsim tracer version is 6, but Heddle replays"),
            ("version = 80", "version = 90", "6: binary version is 90"),
            ("-nregs = 32\n", "", "10: the header has no `-nregs`"),
            ("-nregs", "-shmem", "5: a second `-shmem`"),
            ("-nregs", "-colour", "5: expected a known header line"),
            ("#BEGIN_TB\nthread block = ", "", "11: expected a known header line or #BEGIN_TB"),
            ("\n", "\r", "1: lines end in CR alone"),
            ("FADD", "F" * 200_000, "16: a line of over 65536 bytes"),
        ]:
            with self.subTest(new[:40]):
                self.assertIn(old, PLAIN)
                self.write(PLAIN.replace(old, new))
                self.assert_fails(f"kernel-1.traceg:{message}")

    def test_a_bad_list_runs_nothing(self) -> None:
        for line, message in [
            ("kernel-9.traceg", "kernelslist.g:2: cannot read"),
            ("Launch,1", "kernelslist.g:2: expected `MemcpyHtoD,ADDRESS,BYTES`"),
            ("MemcpyHtoD,0x100", "kernelslist.g:2: expected `MemcpyHtoD,ADDRESS,BYTES`"),
            (f"MemcpyHtoD,0x100,{1 << 50}", "raise dram.size"),
        ]:
            self.write(PLAIN)
            self.list.write_text(f"kernel-1.traceg\n{line}\n")
            self.assert_fails(message)
            self.assertFalse(self.json.exists())
        self.list.write_text("\n")
        self.assert_fails("lists no kernel")

    def test_a_block_that_cannot_fit_is_refused(self) -> None:
        self.write(PLAIN.replace("(32,1,1)", "(1024,1024,1)"))
        self.assert_fails("kernelslist.g:1: kernel k cannot be launched")
        self.write(*[PLAIN] * 300, one_block(WARP, shmem=1 << 20))
        self.assert_fails("raise sm.shared_memory")
        self.assertFalse(self.json.exists())

    def test_no_output_replaces_a_trace(self) -> None:
        self.write(PLAIN)
        trace = self.folder / "kernel-1.traceg"
        self.assert_fails("kernel-1.traceg", f"--stats={trace}")
        self.assertEqual(trace.read_text(), PLAIN)

    def test_damage_in_the_middle_of_a_run_is_a_fault(self) -> None:
        trace = kernel([[numbered(WARP)]] * 200)
        self.write(PLAIN, trace[: trace.index("thread block = 150")])
        message = f"kernel-2.traceg:{10 + 150 * 8 + 1}: expected `thread block = 150,0,0`"
        self.assert_fails(message, "--functional")
        self.assert_fails(message)
        results = self.results()
        self.assertEqual(results["stop_reason"], "fault")
        self.assertEqual(results["kernels"][0]["ctas_completed"], 1)
        self.assertIn(results["kernels"][1]["ctas_completed"], range(1, 151))
        self.assert_fails(message, "--lockstep")
        self.assertEqual(self.results(), results)

    def test_damaged_xz(self) -> None:
        packed = lzma.compress(kernel([[numbered(WARP)]] * 200).encode())
        self.write(packed[:-40])
        self.assert_fails("the xz data is cut short")
        self.write(packed[:-1] + b"?")
        self.assert_fails("the xz data is damaged")

    def test_any_cut_fails_and_no_change_crashes(self) -> None:
        rng = random.Random(2)
        for _ in range(30):
            self.write(PLAIN[: rng.randrange(len(PLAIN) - 1)])
            self.assert_fails("kernel-1.traceg:")
            data = bytearray(PLAIN.encode())
            data[rng.randrange(len(data))] = rng.choice(b"\0\n -.0129fR#\xff")
            self.write(bytes(data))
            self.assertIn(self.run_heddle().returncode, (0, 1), data)


if __name__ == "__main__":
    unittest.main()
