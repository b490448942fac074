# Every key of a launch file. y becomes 2x + 1 and then, twice, 3y + 1.
version: 1
ptx: kernels.ptx
buffers:
  x: {type: u32, count: 4, init: iota}
  y: {type: u32, values: [9, 9, 9, 9]}
  noise: {type: f32, count: 4, init: random, seed: 7}
  given: {file: given.npy}
variables:
  bias: {type: u32, values: [1]}
streams:
  1: {priority: -1}
launches:
  - {kernel: scale, grid: [1], block: [4], args: [x, y, 2], shared: 1KiB, cooperative: false}
  - {kernel: scale, grid: 1, block: [4, 1, 1], args: [y, y, {u32: 3}], stream: 1, repeat: 2}
expect:
  y: {file: given.npy}
  x: {from: 2, values: [2, 3]}
  noise: {all: random, seed: 7, tolerance: 0, relative_tolerance: 0}
save:
  y: y.npy
