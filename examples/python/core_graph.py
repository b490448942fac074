"""NVIDIA's cuda.core: two modules are linked, and their kernel is replayed from a graph.

heddle run --gpu a100 python core_graph.py
"""

import numpy as np
from cuda.core import (
    Device,
    LaunchConfig,
    LegacyPinnedMemoryResource,
    Linker,
    LinkerOptions,
    Program,
    ProgramOptions,
    launch,
)

STEP = "__device__ int step(int x) { return 3 * x + 1; }"
KERNEL = """
extern __device__ int step(int x);
extern "C" __global__ void advance(int *values) { values[threadIdx.x] = step(values[threadIdx.x]); }
"""
COUNT = 256


def main() -> None:
    device = Device()
    device.set_current()
    stream = device.create_stream()
    arch = f"sm_{device.arch}"
    options = ProgramOptions(arch=arch, relocatable_device_code=True)
    parts = [Program(source, "c++", options).compile("cubin") for source in (STEP, KERNEL)]
    advance = Linker(*parts, options=LinkerOptions(arch=arch)).link("cubin").get_kernel("advance")

    on_host = LegacyPinnedMemoryResource().allocate(4 * COUNT)
    values = np.from_dlpack(on_host).view(np.int32)
    values[:] = np.arange(COUNT)
    on_device = device.allocate(on_host.size, stream=stream)
    on_device.copy_from(on_host, stream=stream)

    builder = device.create_graph_builder().begin_building()
    launch(builder, LaunchConfig(grid=1, block=COUNT), advance, on_device)
    graph = builder.end_building().complete()
    graph.launch(stream)
    graph.launch(stream)

    on_device.copy_to(on_host, stream=stream)
    stream.sync()
    np.testing.assert_array_equal(values, 9 * np.arange(COUNT) + 4)
    print("PASS")


if __name__ == "__main__":
    main()
