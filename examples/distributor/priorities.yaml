# heddle run --gpu tiny examples/distributor/priorities.yaml
#
# Each kernel fills the GPU five times over. Stream 2 is launched last and ends first; without
# `streams:` it ends last.
version: 1
ptx: kernels.ptx
streams:
  2: {priority: -1} # as in CUDA, the lower number goes first
launches:
  - {kernel: count_down, grid: 80, block: 256, args: [50], stream: 1}
  - {kernel: count_down, grid: 80, block: 256, args: [50], stream: 2}
