"""NVIDIA's cuda.bindings: NVRTC compiles a kernel, the driver launches it, and the runtime copies.

heddle run --gpu a100 python bindings_saxpy.py
"""

import ctypes
from typing import Any

import numpy as np
from cuda.bindings import driver, nvrtc, runtime

SOURCE = b"""
extern "C" __global__ void saxpy(int n, float a, const float *x, float *y)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] += a * x[i];
}
"""
COUNT, BLOCK = 10_000, 256
KIND = runtime.cudaMemcpyKind


def check(result: tuple[Any, ...]) -> Any:
    """Every call gives its status, and then its answer if it has one."""
    if result[0]:
        raise RuntimeError(result[0].name)
    return result[-1]


def compile_to_cubin(source: bytes) -> bytes:
    device = check(runtime.cudaGetDeviceProperties(0))
    target = max(75, device.major * 10 + device.minor)  # the oldest that NVRTC 13 knows
    program = check(nvrtc.nvrtcCreateProgram(source, b"saxpy.cu", 0, [], []))
    check(nvrtc.nvrtcCompileProgram(program, 1, [f"-arch=sm_{target}".encode()]))
    cubin = b" " * int(check(nvrtc.nvrtcGetCUBINSize(program)))
    check(nvrtc.nvrtcGetCUBIN(program, cubin))
    return cubin


def to_device(array: Any) -> Any:
    pointer = check(runtime.cudaMalloc(array.nbytes))
    check(runtime.cudaMemcpy(pointer, array, array.nbytes, KIND.cudaMemcpyHostToDevice))
    return pointer


def main() -> None:
    x, y = np.arange(COUNT, dtype=np.float32), np.ones(COUNT, dtype=np.float32)
    device_x, device_y = to_device(x), to_device(y)
    module = check(driver.cuModuleLoadData(compile_to_cubin(SOURCE)))
    saxpy = check(driver.cuModuleGetFunction(module, b"saxpy"))
    values = (COUNT, 2.0, device_x, device_y)
    types = (ctypes.c_int, ctypes.c_float, ctypes.c_void_p, ctypes.c_void_p)
    blocks = (COUNT + BLOCK - 1) // BLOCK
    check(driver.cuLaunchKernel(saxpy, blocks, 1, 1, BLOCK, 1, 1, 0, 0, (values, types), 0))
    check(runtime.cudaMemcpy(y, device_y, y.nbytes, KIND.cudaMemcpyDeviceToHost))
    np.testing.assert_array_equal(y, 2 * x + 1)
    print("PASS")


if __name__ == "__main__":
    main()
