# A100 SXM4 40 GB at its boost clock. What is not named here is as on the V100.
# Sources: [W] NVIDIA's A100 whitepaper, [G] the CUDA programming guide, [S] Sun et al.,
# arXiv:2206.02874, [R] RRZE-HPC/gpu-benches, [H] our recording of an H200, [M] caps-tum/mt4g,
# [L] Luo et al., arXiv:2501.12084, [B] burtscher/SyncPerformance,
# [Z] Zhang et al., SC23 poster, [C] Chips and Cheese.
version: 1
gpu: {clusters: 108, compute_capability: 80} # [W]
clock: {core: 1410MHz, dram: 1215MHz} # [W]
distributor:
  kernel_launch_latency: 1800 # fitted to [Z]: kernels follow each other every 1.5 us
  child_launch_latency: 1800 # assumed to be the same
  cta_rate: 840 # [H]
sm:
  shared_memory: 164KiB # [W]
  max_shared_per_cta: 163KiB # [G]
  reserved_shared: 1KiB # [G]
  fp16_interval: 1 # [G] 256 results a cycle
  int_mul_latency: 4 # [H]
  sfu_latency: 17 # [H]
  convert_latency: 17 # [H]
  popc_latency: 17 # [H]
  tensor_interval: 1 # [S] 1,024 FMA a cycle
  tensor_latency: 11 # fitted to [S]: m16n8k8 takes 17.7 cycles
  tensor_steps: 8 # m16n8k16 is one machine instruction
  shared_latency: 23 # [S]
  shuffle_latency: 25 # [H]
  shared_atomic_latency: 26 # [H]
  barrier_latency: 23 # [B]
  fence_latency: 210 # an L2 hit, as in [H]
  flush_latency: 200 # fitted to [B]: a fence between two updates adds 773 cycles
  system_fence_latency: 2800 # fitted to [B], on a PCIe card: such a fence adds 3,149 cycles
  atomic_issue: 6 # [B]
  atomic_interval: 112 # [B] 36 cycles for 32 lines
  atomic_turn: 2 # [B]
  fetch_latency: 600 # a miss in L2; the shortest kernels then take the profiler's 2.6 us
l1:
  size: 192KiB # [W]
  latency: 33 # [R]
  write_hold: 48 # an estimate: the stores of a structure's fields reach L2 as one
constant: {latency: 28, far_latency: 70} # [H]
crossbar:
  slice_response_width: 50 # [W] 64 at the peak; fitted to [R]: hits give 5,404 GB/s
  slice_request_width: 50 # assumed; the link between partitions is what limits writes
l2:
  size: 40MiB # [W]
  partitions: 2 # [W]
  latency: 42 # fitted to [R]: a near hit takes 206 cycles
  far_latency: 148 # [L] a far hit takes 357 cycles, a near one 208
  far_width: 11 # fitted to [M]: writes give 2,248 GB/s
  miss_latency: 182 # fitted to [L]: a near miss takes 475 cycles. It follows the core's clock
  miss_queue: 256 # assumed, like the next two: deep enough for the latencies above
  mshrs: 256
  response_queue: 192
  interleave: 512 # fitted: atomics on 2 KiB go four times as fast as on one line
  max_dirty: 43 # fitted: under the profiler, 17 MB of what a kernel writes never reach DRAM
  fetch_size: 64 # under the profiler, sparse reads take twice their sectors from DRAM
  atomic_latency: 78 # fitted to [C]: a hand-off by compare-and-swap takes 166 ns
  atomic_turn: 130 # [B]
  float_atomic_turn: 313 # [B]
dram:
  size: 40GiB # [W]
  channels: 40 # [W] 5,120 bits
  latency: 40 # assumed; l2.miss_latency has the rest
  # The V100's times, in cycles of this clock.
  t_cl: 17
  t_wl: 6
  t_rcd: 17
  t_rp: 17
  t_ras: 39
  t_rtp: 4
  t_wr: 14
  t_wtr: 4
  t_refi: 4740
  t_rfc: 194
copy: {host_bandwidth: 25GB/s, device_bandwidth: 1555GB/s} # PCIe 4 x16; [W]
# The sources of these are in energy.md.
energy:
  nominal_clock: 1410MHz
  leakage: 17000 # [Antepara] 54 W when idle, 40 W of it in DRAM
area:
  sram: 854 # [Jouppi] 128 MiB in 112 mm2
  lane: 1370 # [Jouppi] 65,536 16-bit multiply-adds in 44 mm2, each half a lane
  subcore: 747000 # fitted: the whole GA100 has 826 mm2
