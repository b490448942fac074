# Four steps between two grids of 2 MiB: 512 rows of 1,024 cells, and a fixed row at either end.
version: 1
ptx: kernels.ptx
buffers:
  a: {type: f32, count: 526336, init: 1}
  b: {type: f32, count: 526336, init: 1}
launches:
  - {kernel: stencil, grid: 512, block: 256, args: [a, b]}
  - {kernel: stencil, grid: 512, block: 256, args: [b, a]}
  - {kernel: stencil, grid: 512, block: 256, args: [a, b]}
  - {kernel: stencil, grid: 512, block: 256, args: [b, a]}
expect:
  a: {from: 262144, values: [16, 16, 16, 16]} # each step adds up two equal neighbours
