"""What the Triton examples use in place of PyTorch's tensors. Triton asks an argument only for its
`dtype` and `data_ptr()`."""

from typing import Any

import numpy as np
from cuda.bindings import runtime

DIRECTION = runtime.cudaMemcpyKind.cudaMemcpyDefault


def check(result: tuple[Any, ...]) -> Any:
    if result[0]:
        raise RuntimeError(result[0].name)
    return result[-1]


class DeviceArray:
    """A copy, on the GPU, of a contiguous NumPy array."""

    def __init__(self, array: Any) -> None:
        self.shape, self.dtype = array.shape, array.dtype
        self.pointer = int(check(runtime.cudaMalloc(array.nbytes)))
        check(runtime.cudaMemcpy(self.pointer, array.ctypes.data, array.nbytes, DIRECTION))

    def data_ptr(self) -> int:
        return self.pointer

    def to_host(self) -> Any:
        array = np.empty(self.shape, self.dtype)
        check(runtime.cudaMemcpy(array.ctypes.data, self.pointer, array.nbytes, DIRECTION))
        return array
