# 10,000 points of one warp's work, for the figures in docs/sweeps.md. It writes 1.2 GB.
version: 1
gpu: tiny
workloads: {shfl: ../../examples/instructions/shfl.yaml}
axes:
  gpu.clusters: {from: 1, to: 4}
  l2.size: {from: 32KiB, to: 512KiB, times: 2}
  clock.core: {from: 100MHz, to: 2GHz, step: 100MHz}
  dram.latency: {from: 10, to: 250, step: 10}
