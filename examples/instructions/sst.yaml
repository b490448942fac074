# heddle run examples/instructions/sst.yaml
#
# A sparse store by 8 threads: their values that are not zero, zeros up to element 8, and then the
# slots that the values came from. The rest of `packed` keeps its -1.
version: 1
ptx: sst.ptx
buffers:
  dense: {type: f32, values: [0, 1.5, 0, 0, 2.5, 0, 0, 4]}
  packed: {type: f32, count: 16, init: -1}
  last: {type: s32, count: 1}
launches:
  - {kernel: compress, grid: [1], block: [8], args: [dense, packed, last]}
expect:
  packed: {values: [1.5, 2.5, 4, 0, 0, 0, 0, 0, 1, 4, 7, -1, -1, -1, -1, -1]}
  last: {values: [2]}
