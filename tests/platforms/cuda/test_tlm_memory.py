"""Unmodified CUDA programs whose device memory is examples/tlm_memory."""

import tempfile
from pathlib import Path
from typing import Any

from support import BUILD, CudaTest, main, run


class TlmMemoryTest(CudaTest):
    def run_on_model(self, program: str, *settings: str) -> dict[str, Any]:
        library = BUILD.resolve() / "tests/platforms/tlm/tlm_memory/libtlm_memory.so"
        plugin = f"tlm_memory: {{library: {library}, replace: memory}}"
        with tempfile.TemporaryDirectory() as folder:
            gpu = Path(folder, "gpu.yaml")
            gpu.write_text(f"version: 1\nbase: tiny\nplugins:\n  {plugin}\n")
            options = [word for setting in settings for word in ("--set", setting)]
            outcome = run(program, options=["--gpu", str(gpu), *options])
        self.assert_passes(outcome)
        return outcome.report

    def test_doubling_the_latency_slows_pointer_chase_by_that_for_each_hop(self) -> None:
        hops, nanoseconds = 600, 200  # the clock is 1 GHz
        near, far = (
            self.run_on_model(
                "pointer_chase", "l2.flush_between_kernels=true", f"tlm_memory.latency={latency}"
            )["kernels"][0]["cycles"]
            for latency in (nanoseconds, 2 * nanoseconds)
        )
        self.assertEqual(far - near, hops * nanoseconds)

    def test_services_that_use_the_back_door_work_with_and_without_debug_transport(self) -> None:
        for program in ("printf_callee", "child_grids", "managed_memory"):
            for debug in ("true", "false"):
                with self.subTest(program=program, debug=debug):
                    self.run_on_model(program, f"bus.debug={debug}", "l2.size=8KiB")


if __name__ == "__main__":
    main()
