"""libcuda.so.1 can stand in for NVIDIA's, for programs that find it and compile at run time."""

import ctypes
import os
import re
import sys
import tempfile
from pathlib import Path

from support import BUILD, CudaTest, Outcome, main, run
from test_libraries import INCLUDE, exports

LIBRARY = BUILD / "lib/heddle/libcuda.so.1"
FOUND, NOT_FOUND, TOO_OLD = range(3)


def look_up(name: str, version: int, flags: int = 0) -> tuple[int | None, int]:
    address, outcome = ctypes.c_void_p(), ctypes.c_int()
    ctypes.CDLL(str(LIBRARY)).cuGetProcAddress_v2(
        name.encode(), ctypes.byref(address), version, ctypes.c_uint64(flags), ctypes.byref(outcome)
    )
    return address.value, outcome.value


def address_of(symbol: str) -> int | None:
    return ctypes.cast(ctypes.CDLL(str(LIBRARY))[symbol], ctypes.c_void_p).value


def python(*arguments: str, **environment: str) -> Outcome:
    return run(sys.executable, *arguments, options=["--gpu", "tiny"], environment=environment)


class LibraryTest(CudaTest):
    def test_the_symbols_are_those_of_the_toolkits_stub(self) -> None:
        found = [*INCLUDE.parent.glob("lib*/stubs/libcuda.so")]
        if not found:
            self.skipTest("NVIDIA's stub of libcuda is not beside its headers")
        self.assertEqual(exports(found[0]) - exports(LIBRARY), set())
        self.assertEqual([name for name in exports(LIBRARY) if not name.startswith("cu")], [])

    def test_cugetprocaddress_gives_what_the_header_would_link(self) -> None:
        header = (INCLUDE / "cuda.h").read_text()
        version = min(13000, int(re.findall(r"#define CUDA_VERSION (\d+)", header)[0]))
        renamed = re.findall(r"^#define (cu\w+) +(?:__CUDA_API_(PT..)\()?(cu\w+)", header, re.M)
        self.assertGreater(len(renamed), 60)
        for name, variant, symbol in renamed:
            if symbol.startswith(f"{name}_v") and not symbol.endswith("ptsz"):
                own = f"{symbol}_{variant.lower()}" if variant else symbol
                with self.subTest(name=name):
                    self.assertEqual(look_up(name, version), (address_of(symbol), FOUND))
                    self.assertEqual(look_up(name, version, 2), (address_of(own), FOUND))

    def test_cugetprocaddress_gives_the_revision_of_an_older_release(self) -> None:
        self.assertEqual(look_up("cuCtxCreate", 11030), (address_of("cuCtxCreate_v2"), FOUND))
        self.assertEqual(look_up("cuCtxCreate", 11040), (address_of("cuCtxCreate_v3"), FOUND))
        self.assertEqual(look_up("cuLibraryLoadData", 11080), (None, TOO_OLD))
        self.assertEqual(look_up("cuMem", 13000), (None, NOT_FOUND))


class ProgramTest(CudaTest):
    def test_every_result_has_the_name_that_the_header_gives_it(self) -> None:
        header = (INCLUDE / "cuda.h").read_text()
        codes = re.findall(r"^\s+(CUDA_ERROR_\w+)\s+=\s+(\d+)", header, re.MULTILINE)
        self.assertGreater(len(codes), 80)
        names = python(CLIENT, "print_names").out.splitlines()
        self.assertEqual({f"{code} {name}" for name, code in codes} - set(names), set())

    def test_a_missing_call_fails_the_run_by_name(self) -> None:
        outcome = python(CLIENT, "call_missing")
        self.assertEqual((outcome.out, outcome.status), ("801\n", 1))
        self.assertIn("uses cuTensorMapEncodeTiled", outcome.err)

    def test_the_driver_and_the_runtime_follow_each_others_device(self) -> None:
        options = ["--gpu", "tiny", "--set", "host.devices=2"]
        outcome = run(sys.executable, CLIENT, "use_two_devices", options=options)
        self.assertEqual((outcome.out, outcome.status), ("1\n0\n11\n", 0), outcome.err)

    def test_cubins_from_nvrtc_and_nvjitlink_keep_their_ptx(self) -> None:
        compilers = [
            str(path)
            for name in ("libnvrtc.so", "libnvJitLink.so")
            for path in [*INCLUDE.parent.glob(f"lib*/{name}")][:1]
        ]
        if len(compilers) < 2:
            self.skipTest("NVRTC and nvJitLink are not beside the toolkit's headers")
        outcome = python(CLIENT, "compile_and_run", *compilers)
        self.assertEqual((outcome.out, outcome.status), ("42\n42\n", 0), outcome.err)

    def test_the_installations_own_sitecustomize_still_runs(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "sitecustomize.py").write_text("word = 'theirs'")
            script = (
                "import os, sitecustomize as s; print(s.word, os.environ['TRITON_LIBCUDA_PATH'])"
            )
            outcome = python("-B", "-c", script, PYTHONPATH=folder)
        self.assertEqual(outcome.out, f"theirs {os.path.realpath(LIBRARY.parent)}\n")


CLIENT = str(Path(__file__).parent / "driver/client.py")

if __name__ == "__main__":
    main()
