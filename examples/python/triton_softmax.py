"""Triton: a fused softmax, which reads and writes each row once.

heddle run --gpu a100 python triton_softmax.py
"""

import numpy as np
import triton
import triton.language as tl
from device_array import DeviceArray

ROWS, COLUMNS = 216, 781


@triton.jit
def softmax(source: tl.tensor, result: tl.tensor, columns: int, width: tl.constexpr) -> None:
    """Each program holds one row in registers, padded to a power of two."""
    column = tl.arange(0, width)
    present = column < columns
    at = tl.program_id(0) * columns + column
    row = tl.load(source + at, mask=present, other=-float("inf"))
    weights = tl.exp(row - tl.max(row))
    tl.store(result + at, weights / tl.sum(weights), mask=present)


def main() -> None:
    x = np.random.default_rng(1).standard_normal((ROWS, COLUMNS), dtype=np.float32)
    y = DeviceArray(np.zeros_like(x))
    softmax[(ROWS,)](DeviceArray(x), y, COLUMNS, triton.next_power_of_2(COLUMNS))
    weights = np.exp(x.astype(float))
    np.testing.assert_allclose(y.to_host(), weights / weights.sum(axis=1, keepdims=True), rtol=1e-5)
    print("PASS")


if __name__ == "__main__":
    main()
