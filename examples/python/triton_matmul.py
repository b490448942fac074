"""Triton: a half-precision matrix product on the tensor cores, its loads pipelined by cp.async.

heddle run --gpu a100 python triton_matmul.py
"""

import numpy as np
import triton
import triton.language as tl
from device_array import DeviceArray

SIZE, TILE, TILE_DEPTH = 256, 64, 32


@triton.jit
def matmul(
    a: tl.tensor, b: tl.tensor, c: tl.tensor, n: int, tile: tl.constexpr, depth: tl.constexpr
) -> None:
    """Each program sums one tile of c = a @ b. All are n x n, and n is a multiple of the tile."""
    rows = tl.program_id(0) * tile + tl.arange(0, tile)[:, None]
    columns = tl.program_id(1) * tile + tl.arange(0, tile)[None, :]
    total = tl.zeros((tile, tile), tl.float32)
    for start in range(0, n, depth):
        inner = start + tl.arange(0, depth)
        left = tl.load(a + rows * n + inner[None, :])
        right = tl.load(b + inner[:, None] * n + columns)
        total = tl.dot(left, right, total)
    tl.store(c + rows * n + columns, total)


def main() -> None:
    a, b = np.random.default_rng(1).standard_normal((2, SIZE, SIZE)).astype(np.float16)
    c = DeviceArray(np.zeros((SIZE, SIZE), np.float32))
    grid = (SIZE // TILE, SIZE // TILE)
    kernel = matmul[grid](DeviceArray(a), DeviceArray(b), c, SIZE, TILE, TILE_DEPTH, num_stages=3)
    assert "mma.sync" in kernel.asm["ptx"]
    np.testing.assert_allclose(c.to_host(), a.astype(float) @ b.astype(float), atol=1e-3)
    print("PASS")


if __name__ == "__main__":
    main()
