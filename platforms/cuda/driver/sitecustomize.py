"""Points Python's CUDA packages at Heddle's libraries. `heddle run` puts this on PYTHONPATH.

The loader does that for most. But cuda.bindings carries a stripped copy of NVIDIA's runtime, so
the table of C functions that it exports to its other modules is filled with Heddle's instead.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ExtensionFileLoader, ModuleSpec, PathFinder

TYPE_CHECKING = False  # every Python under `heddle run` starts here, so it imports little
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType

FOLDER = os.path.dirname(os.path.abspath(__file__))
LIBRARIES = os.path.dirname(FOLDER)

# What CUDA 12's header renames.
CUDA_12_SYMBOLS = {
    "cudaGetDeviceProperties": "cudaGetDeviceProperties_v2",
    "cudaStreamGetCaptureInfo": "cudaStreamGetCaptureInfo_v2",
}


def replace_runtime(functions: dict[str, object]) -> None:
    """Each value is a capsule: a C function's address, named by its signature."""
    import ctypes

    signature_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object)(
        ("PyCapsule_GetName", ctypes.pythonapi)
    )
    make_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)(
        ("PyCapsule_New", ctypes.pythonapi)
    )
    major = int(sys.modules["cuda.bindings"].__version__.split(".")[0])
    runtime = ctypes.CDLL(os.path.join(LIBRARIES, f"libcudart.so.{major}"))
    per_thread = os.getenv("CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM", "0") not in ("", "0")
    for name, capsule in functions.items():
        symbol = CUDA_12_SYMBOLS.get(name, name) if major == 12 else name
        for suffix in ("_ptsz", "_ptds", "") if per_thread else ("",):
            if name.startswith("cuda") and hasattr(runtime, symbol + suffix):
                functions[name] = make_capsule(
                    runtime[symbol + suffix], signature_of(capsule), None
                )
                break


class RuntimeLoader(ExtensionFileLoader):
    """Loads the module with the table, and changes that before any other module reads it."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "cuda.bindings.cyruntime" else None
        if spec and spec.origin:
            spec.loader = RuntimeLoader(name, spec.origin)
        return spec

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        replace_runtime(module.__pyx_capi__)


def run_hidden_sitecustomize() -> None:
    """The installation may have a module of this name too."""
    spec = PathFinder.find_spec(__name__, [each for each in sys.path if each != FOLDER])
    if spec and spec.loader:
        from importlib.util import module_from_spec

        module = sys.modules[__name__] = module_from_spec(spec)
        spec.loader.exec_module(module)


os.environ.setdefault("TRITON_LIBCUDA_PATH", LIBRARIES)  # it looks for the file before it loads it
sys.meta_path.insert(0, RuntimeLoader)
run_hidden_sitecustomize()
