# Tesla V100 SXM2 at its boost clock. Every parameter's default is the V100's.
version: 1
dram:
  # The card has 32 GiB. Memory costs the host nothing until it is touched, so this leaves room for
  # programs sized for later cards; set 32GiB to see the V100's out-of-memory errors.
  size: 64GiB
