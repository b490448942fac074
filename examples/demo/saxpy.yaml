# heddle run examples/demo/saxpy.yaml
#
# x and y take 4 MiB each, so a V100's 6 MiB of L2 holds only part of them when `sum` starts.
# Try --set l2.size=12MiB, or --set dram.channels=8.
version: 1
ptx: saxpy.ptx
buffers:
  x: {type: f32, count: 1048576, init: iota}
  y: {type: f32, count: 1048576, init: 1}
  total: {type: u64, count: 1}
launches:
  - {kernel: saxpy, grid: [4096], block: [256], args: [1048576, 2.0, x, y]}
  - {kernel: sum, grid: [640], block: [256], args: [1048576, y, total]}
expect:
  y: {from: 0, values: [1, 3, 5, 7]}
  total: {values: [1099511627776]} # the first n odd numbers add up to n squared: 2^40
