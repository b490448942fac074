# Every key of a sweep but `slurm`. The constraint leaves 3 of its 4 points.
version: 1
gpu: gpu.yaml
set: {l1.size: 16KiB}
options: [--profile]
workloads:
  scale:
    command: [launch.yaml]
    inputs: [kernels.ptx]
    options: [--lockstep]
    set: {limits.max_kernels: 2}
axes:
  gpu.clusters: {from: 1, to: 2, step: 1}
points:
  - {}
  - {l2.size: 128KiB}
design: latin-hypercube
budget: 4
seed: 1
constraints:
  - l2.size >= gpu.clusters * 64KiB
timeout: 10min
memory: 4GiB
