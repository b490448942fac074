"""Numba: a histogram that each block first gathers in shared memory.

heddle run --gpu a100 python numba_histogram.py
"""

from typing import Any

import numpy as np
from numba import cuda

BINS = 256  # and threads in a block


@cuda.jit
def histogram(samples: Any, counts: Any) -> None:
    partial = cuda.shared.array(BINS, np.int32)
    partial[cuda.threadIdx.x] = 0
    cuda.syncthreads()
    for i in range(cuda.grid(1), samples.size, cuda.gridsize(1)):
        cuda.atomic.add(partial, samples[i], 1)
    cuda.syncthreads()
    cuda.atomic.add(counts, cuda.threadIdx.x, partial[cuda.threadIdx.x])


def main() -> None:
    samples = np.random.default_rng(1).integers(BINS, size=200_000, dtype=np.uint8)
    counts = cuda.to_device(np.zeros(BINS, dtype=np.int32))
    histogram[256, BINS](cuda.to_device(samples), counts)
    np.testing.assert_array_equal(counts.copy_to_host(), np.bincount(samples, minlength=BINS))
    print("PASS")


if __name__ == "__main__":
    main()
