"""Each library can stand in for NVIDIA's: its name, its symbols, their version, its error names."""

import os
import re
import subprocess
from pathlib import Path

from support import BUILD, CudaTest, main, run

INCLUDE = Path(os.environ.get("TOOLKIT_INCLUDE", ""))


def ours(major: int) -> Path:
    return BUILD / f"lib/heddle/libcudart.so.{major}"


def exports(library: Path) -> set[str]:
    listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return {line.split()[2] for line in listing.splitlines() if line.split()[1] != "A"}


class LibrariesTest(CudaTest):
    def test_only_the_versioned_api_is_exported(self) -> None:
        for major in (12, 13):
            dynamic = subprocess.check_output(["readelf", "-d", ours(major)], text=True)
            self.assertIn(f"soname: [libcudart.so.{major}]", dynamic)
            self.assertIn(f"cudaMalloc@@libcudart.so.{major}", exports(ours(major)))
            for symbol in exports(ours(major)):
                self.assertRegex(symbol, rf"^((__)?cuda\w+|sc_main)@@libcudart\.so\.{major}$")

    def test_every_symbol_of_the_toolkits_library_is_exported(self) -> None:
        found = [*INCLUDE.parent.glob("lib*/libcudart.so.1[23]")]
        if not found:
            self.skipTest("NVIDIA's libcudart is not beside its headers")
        self.assertEqual(exports(found[0]) - exports(ours(int(found[0].suffix[1:]))), set())

    def test_every_error_has_the_name_that_the_header_gives_it(self) -> None:
        header = (INCLUDE / "driver_types.h").read_text()
        codes = re.findall(r"^\s+(cudaError\w+)\s+=\s+(\d+)", header, re.MULTILINE)
        self.assertGreater(len(codes), 100)
        names = run("trouble", "print_error_names").out.splitlines()
        self.assertEqual({f"{code} {name}" for name, code in codes} - set(names), set())


if __name__ == "__main__":
    main()
