version: 1
ptx: features.ptx
buffers:
  a: {file: words.npy}
  b: &halves {type: f16, count: 4, init: random, seed: 3}
  c: *halves
  d: {type: s8, values: [-1, 0x7f]}
variables:
  table: {type: f64, init: 1.5e3}
streams:
  2: {priority: -1}
launches:
  - {kernel: idle, grid: [1, 2], block: 3, shared: 1KiB, stream: 2, repeat: 2, args: [[a, {s32: 4}], 2.0]}
expect:
  a: {from: 1, values: [2, 3], tolerance: 0.5, relative_tolerance: 1e-3}
  table: {all: 1500}
save:
  c: saved.npy
