# heddle run examples/distributor/deadlock.yaml
#
# Two warps wait for each other at different barriers. Heddle names both, with their PTX lines,
# and the exit status is 1.
version: 1
ptx: kernels.ptx
launches:
  - {kernel: wrong_barrier, grid: 1, block: 64}
