# Tesla V100 SXM2 at its boost clock. The parameters' defaults are the V100's, but for these.
version: 1
sm:
  fence_latency: 620 # fitted to Zhang et al., arXiv:2004.05371: grid.sync, with two, takes 1.43 us
crossbar:
  slice_response_width: 29 # 32 at the peak; fitted to Accel-Sim's l2_bw on a TITAN V
  slice_request_width: 16 # assumed: writes reach half the rate of reads, as on the A100 and H100
dram:
  # The card has 32 GiB. Memory costs the host nothing until it is touched, so this leaves room for
  # programs sized for later cards; set 32GiB to see the V100's out-of-memory errors.
  size: 64GiB
