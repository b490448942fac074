# Arithmetic alone: 256 steps of z = z * z - 1 in each thread.
version: 1
ptx: kernels.ptx
buffers:
  z: {type: f32, count: 245760}
launches:
  - {kernel: orbit, grid: 960, block: 256, args: [z]}
expect:
  z: {from: 245758, values: [-1, -1]} # from -1, the orbit is 0, -1, 0, -1 and so on
