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


def use_two_devices() -> None:
    """Prints the device that is current after each step, and then a word that went between them."""
    contexts, words = (c_void_p(), c_void_p()), (c_void_p(), c_void_p())
    device, value = c_int(), c_int()
    check(driver.cuInit(0))
    for ordinal in (0, 1):
        check(driver.cuCtxCreate_v2(byref(contexts[ordinal]), 0, ordinal))
        check(driver.cuMemAlloc_v2(byref(words[ordinal]), c_size_t(4)))
        check(driver.cuMemsetD32_v2(words[ordinal], 10 + ordinal, c_size_t(1)))
        check(driver.cuCtxSynchronize())
    runtime = CDLL("libcudart.so.13")
    check(runtime.cudaGetDevice(byref(device)))
    print(device.value)
    check(runtime.cudaSetDevice(0))
    check(driver.cuCtxGetDevice(byref(device)))
    print(device.value)
    check(driver.cuMemcpyPeer(words[0], contexts[0], words[1], contexts[1], c_size_t(4)))
    check(driver.cuMemcpyDtoH_v2(byref(value), words[0], c_size_t(4)))
    print(value.value)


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
