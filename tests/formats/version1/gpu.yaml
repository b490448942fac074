version: 1
base: tiny
l2:
  size: 64KiB
clock.core: 1.2GHz
