# heddle run --set limits.max_completed_ctas=20 examples/distributor/limits.yaml
#
# The first of three kernels of 5,000 blocks stops when 20 have ended, and the exit status is 0.
# Try limits.max_ctas=6000, limits.max_kernels=2, limits.max_cycles=7000 or
# limits.max_instructions=1M instead.
version: 1
ptx: kernels.ptx
launches:
  - {kernel: count_down, grid: 5000, block: 64, args: [10], repeat: 3}
