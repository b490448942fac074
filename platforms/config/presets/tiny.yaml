# Two V100 SMs with small caches and short waits: for tests, and for looking at every cycle.
version: 1
gpu: {clusters: 2}
clock: {core: 1GHz, interconnect: 1GHz, l2: 1GHz, dram: 1GHz}
distributor: {kernel_launch_latency: 0, child_launch_latency: 0, cta_setup_latency: 0, latency: 8}
l1: {size: 16KiB, unified: false}
crossbar: {latency: 8}
l2: {size: 128KiB, latency: 10}
dram: {size: 64GiB, channels: 2, latency: 20}
copy: {latency: 100, burst: 128}
