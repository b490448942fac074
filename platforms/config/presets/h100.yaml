# H100 SXM5 80 GB at its highest clock. What is not named here is as on the V100.
# Sources: [W] NVIDIA's Hopper whitepaper, [G] the CUDA programming guide, [M] caps-tum/mt4g,
# [R] RRZE-HPC/gpu-benches, [H] our recording of an H200, which has the same SMs,
# [C] Chips and Cheese.
version: 1
gpu: {clusters: 132, compute_capability: 90} # [W]
clock:
  core: 1980MHz # [M]
  l2: 1704MHz # fitted: under the profiler, atomics on one line take 4 cycles of this
  dram: 2619MHz # [M]
distributor:
  kernel_launch_latency: 2300 # fitted to [H]: a kernel adds 1.3 to 1.4 us to a stream
  child_launch_latency: 2300 # assumed to be the same
  cta_rate: 840 # [H]
sm:
  shared_memory: 228KiB # [W]
  max_shared_per_cta: 227KiB # [G]
  reserved_shared: 1KiB # [G]
  fp16_latency: 8 # [H]
  fp16_interval: 1 # [G] 256 results a cycle
  fp32_interval: 1 # [W] 128 lanes
  fp64_interval: 2 # [W] 64 lanes
  int_mul_latency: 4 # [H]
  sfu_latency: 17 # [H]
  convert_latency: 17 # [H]
  popc_latency: 17 # [H]
  tensor_interval: 1 # as on the A100: only wgmma reaches twice that rate
  tensor_latency: 11 # fitted to [H]: m16n8k8 takes 17 cycles
  tensor_steps: 8 # m16n8k16 is one machine instruction
  shared_latency: 23 # [H]
  shuffle_latency: 26 # [H]
  shared_atomic_latency: 26 # [H]
  shared_atomic_interval: 1 # [H]
  barrier_latency: 14 # [H]
  fence_latency: 265 # [H]
  flush_latency: 132 # [H] 397 cycles after a store
  fetch_latency: 750 # a miss in L2; the shortest kernels then take the profiler's 2.2 us
l1:
  size: 256KiB # [W]
  latency: 32 # [H]
  write_hold: 48 # an estimate: the stores of a structure's fields reach L2 as one
constant: {latency: 28, far_latency: 70} # [H]
crossbar:
  response_width: 50 # fitted to [H]: one SM reads 97 GB/s
  slice_response_width: 62 # fitted to [H]: hits give 8,300 GB/s
  slice_request_width: 62 # assumed; the link between partitions is what limits writes
l2:
  size: 50MiB # [W]
  partitions: 2 # [W]
  latency: 101 # fitted to [H]: a near hit takes 281 cycles
  far_latency: 146 # fitted to [H]: with 40 MiB in use a load takes 523 cycles
  far_width: 15 # fitted to [H]: writes give 4,100 GB/s
  atomic_latency: 104 # fitted to [C]: at 1,755 MHz a hand-off by compare-and-swap takes 161 ns
  request_queue: 256 # assumed, like the next two: deep enough for the latencies here
  response_queue: 192
  mshrs: 384
  interleave: 512 # as on the A100
  max_dirty: 43 # as on the A100
  fetch_size: 64 # as on the A100
dram:
  size: 80GiB # [W]
  channels: 40 # [M] 5,120 bits
  bank_groups: 8 # four pseudo-channels of 16 banks
  queue: 256 # assumed: 64 for each pseudo-channel
  write_batch: 32 # fitted to [H]: a copy reaches 82% of the peak
  max_overtakes: 2048 # assumed: it grows with the queue
  latency: 340 # fitted to [H]: a miss takes 680 cycles
  return_queue: 1024 # assumed: deep enough for that latency
  # The V100's times, in cycles of this clock.
  t_cl: 36
  t_wl: 12
  t_rcd: 36
  t_rp: 36
  t_ras: 84
  t_rtp: 9
  t_wr: 30
  t_wtr: 9
  t_refi: 10200
  t_rfc: 418
copy: {host_bandwidth: 55GB/s, device_bandwidth: 3352GB/s} # [H]; [M]
# The sources of these are in energy.md.
energy:
  process: 70 # [TSMC] N5 against N7
  nominal_clock: 1980MHz
  leakage: 17000 # as on the A100
area:
  sram: 664 # the A100's, by [TSMC] cells of 0.021 against 0.027 um2
  lane: 914 # the A100's, by the transistors in a mm2
  subcore: 676000 # fitted: the whole GH100 has 814 mm2
