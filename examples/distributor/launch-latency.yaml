# heddle run --set distributor.cta_launch_latency=10 examples/distributor/launch-latency.yaml
#
# The first block goes out 5,000 + 100 x 10 cycles after the kernel takes its slot: without the
# --set, the kernel takes exactly 1,000 cycles less. Add --json - to see its start_cycle.
version: 1
ptx: kernels.ptx
launches:
  - {kernel: count_down, grid: 100, block: 32, args: [1]}
