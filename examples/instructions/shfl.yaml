# heddle run examples/instructions/shfl.yaml
#
# Running sums within segments of 8 lanes, by shfl.up and its predicate.
version: 1
ptx: shfl.ptx
buffers:
  data: {type: u32, count: 32, init: iota}
launches:
  - {kernel: scan, grid: [1], block: [32], args: [data, 8]}
expect:
  data:
    values: [ 0,  1,  3,   6,  10,  15,  21,  28,
              8, 17, 27,  38,  50,  63,  77,  92,
             16, 33, 51,  70,  90, 111, 133, 156,
             24, 49, 75, 102, 130, 159, 189, 220]
