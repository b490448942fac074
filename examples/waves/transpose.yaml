# heddle run --waves transpose.fst examples/waves/transpose.yaml && gtkwave transpose.gtkw
#
# The first launch has 32-way bank conflicts, and the second, whose tile is padded, has none.
version: 1
ptx: transpose.ptx
buffers:
  in: {type: u32, count: 16384, init: iota}
  out: {type: u32, count: 16384}
launches:
  - {kernel: transpose, grid: [4, 4], block: [32, 32], args: [in, out, 128, 128]}
  - {kernel: transpose, grid: [4, 4], block: [32, 32], args: [in, out, 128, 132]}
expect:
  out: {from: 0, values: [0, 128, 256, 384]}
