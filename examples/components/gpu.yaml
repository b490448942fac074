version: 1
base: tiny
plugins:
  far_memory: {library: libcomponents.so, model: delay, insert: l2.miss}
  sram: {library: libcomponents.so, replace: dram, latency: 8}
far_memory:
  cycles: 50
