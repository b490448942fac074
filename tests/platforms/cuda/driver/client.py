"""A program that finds the driver at run time, as Python's CUDA packages do: `client.py CASE`."""

import sys
from ctypes import CDLL, addressof, byref, c_char_p, c_int, c_size_t, c_void_p, create_string_buffer
from typing import Any

driver = CDLL("libcuda.so.1")
SOURCE = b'extern "C" __global__ void answer(int *out) { *out = 6 * 7; }'
TARGET = (c_char_p * 1)(b"-arch=sm_75")
INPUT_PTX = 2


def check(status: int) -> None:
    assert status == 0, status


def print_names() -> None:
    name = c_char_p()
    for code in range(1000):
        if driver.cuGetErrorName(code, byref(name)) == 0 and name.value:
            print(code, name.value.decode())


def call_missing() -> None:
    print(driver.cuTensorMapEncodeTiled())


def output(library: CDLL, getter: str, handle: c_void_p) -> Any:
    size = c_size_t()
    check(library[f"{getter}Size"](handle, byref(size)))
    buffer = create_string_buffer(size.value)
    check(library[getter](handle, buffer))
    return buffer


def run_cubin(cubin: Any) -> None:
    module, kernel, memory, value = c_void_p(), c_void_p(), c_void_p(), c_int()
    check(driver.cuModuleLoadData(byref(module), cubin))
    check(driver.cuModuleGetFunction(byref(kernel), module, b"answer"))
    check(driver.cuMemAlloc_v2(byref(memory), c_size_t(4)))
    arguments = (c_void_p * 1)(addressof(memory))
    check(driver.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, arguments, None))
    check(driver.cuMemcpyDtoH_v2(byref(value), memory, c_size_t(4)))
    print(value.value)


def compile_and_run(nvrtc_path: str, linker_path: str) -> None:
    nvrtc, linker = CDLL(nvrtc_path), CDLL(linker_path)
    context, program, link = c_void_p(), c_void_p(), c_void_p()
    check(driver.cuInit(0))
    check(driver.cuCtxCreate_v2(byref(context), 0, 0))
    check(nvrtc.nvrtcCreateProgram(byref(program), SOURCE, b"answer.cu", 0, None, None))
    check(nvrtc.nvrtcCompileProgram(program, 1, TARGET))
    run_cubin(output(nvrtc, "nvrtcGetCUBIN", program))

    ptx = output(nvrtc, "nvrtcGetPTX", program)
    check(linker.nvJitLinkCreate(byref(link), 1, TARGET))
    check(linker.nvJitLinkAddData(link, INPUT_PTX, ptx, c_size_t(len(ptx)), b"answer"))
    check(linker.nvJitLinkComplete(link))
    run_cubin(output(linker, "nvJitLinkGetLinkedCubin", link))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
