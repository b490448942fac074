# Reads 12 MiB once, so no cache helps.
version: 1
ptx: kernels.ptx
buffers:
  x: {type: u32, count: 3145728, init: 1}
  sums: {type: u32, count: 196608}
launches:
  - {kernel: stream, grid: 768, block: 256, args: [x, sums]}
expect:
  sums: {from: 196606, values: [16, 16]}
