"""The include check lets the design's arrows through, and no others."""

import unittest

from layers import findings


class LayersTest(unittest.TestCase):
    def test_includes_along_the_arrows_pass(self) -> None:
        for file, header in [
            ("platforms/gpu/a.c", '"waveforms/stats.h"'),
            ("components/memory/a.c", '"isa/warp.h"'),
            ("waveforms/hdf5/a.c", '"../stats.h"'),
            ("base/a.c", "<heddle/error.h>"),
            ("isa/a.c", "<sys/mman.h>"),
            ("isa/warp.h", "<heddle/dim.h>"),
            ("ports/systemc/a.cpp", "<systemc>"),
            ("tests/isa/a.c", '"platforms/gpu/gpu.h"'),
        ]:
            with self.subTest(file=file):
                self.assertEqual(list(findings(file, f"#include {header}")), [])

    def test_includes_against_them_are_named_by_line(self) -> None:
        for file, header in [
            ("isa/a.c", '"ports/port.h"'),
            ("isa/a.c", '"../ports/port.h"'),
            ("isa/a.c", "<heddle/heddle.h>"),
            ("ports/a.c", "<isa/warp.h>"),
            ("waveforms/a.c", '"components/messages.h"'),
            ("components/a.c", "<heddle/heddle.h>"),
            ("components/a.cpp", "<systemc>"),
            ("include/heddle/a.h", '"base/error.h"'),
            ("platforms/a.c", '"tests/testing.h"'),
        ]:
            with self.subTest(file=file, header=header):
                [finding] = findings(file, f"\n #  include {header}")
                self.assertTrue(finding.startswith(f"{file}:2: "))


if __name__ == "__main__":
    unittest.main()
