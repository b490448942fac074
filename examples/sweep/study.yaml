# heddle sweep examples/sweep/study.yaml -o study && heddle report study -o study.html
#
# How should a V100-like die be divided among SMs, L2 and DRAM channels? docs/design-study.md
# reads the results.
version: 1
gpu: v100
set:
  distributor.kernel_launch_latency: 0 # the kernels are short, and stand for long ones
workloads:
  stream: stream.yaml
  stencil: stencil.yaml
  orbit: orbit.yaml
axes:
  gpu.clusters: [20, 40, 60, 80, 120]
  l2.size: {from: 1.5MiB, to: 12MiB, times: 2}
  dram.channels: [8, 16, 32]
timeout: 5min
memory: 2GiB
