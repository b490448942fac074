version: 1
base: tiny
l2: {size: 96KiB, ways: 4}
clock.core: 1.2GHz
sm:
	scheduler: two_level
copy.fill_l2: off
copy.host_bandwidth: 12.5GB/s
