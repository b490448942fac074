# heddle run examples/instructions/printf.yaml
#
# A cooperative grid that prints "total: 4950" once all its blocks have added their number.
version: 1
ptx: printf.ptx
buffers:
  sum: {type: u32, count: 1}
launches:
  - {kernel: total, grid: [100], block: [1], args: [sum], cooperative: true}
expect:
  sum: {values: [4950]}
