# heddle run --set gpu.clusters=1 --set distributor.concurrent_kernels_per_sm=true examples/distributor/concurrent.yaml
#
# Two small kernels share the only SM, and end together. Without the second --set, the SM must
# drain before it takes the second kernel, and stream 2 takes that much longer.
version: 1
ptx: kernels.ptx
launches:
  - {kernel: count_down, grid: 2, block: 32, args: [1000], stream: 1}
  - {kernel: count_down, grid: 2, block: 32, args: [1000], stream: 2}
