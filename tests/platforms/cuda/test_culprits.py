"""The profile of real programs points at what is known to be slow in them."""

import tempfile
from pathlib import Path
from typing import Any

import h5py
from support import TESTS, CudaTest, main, run


class CulpritsTest(CudaTest):
    def culprit(self, name: str) -> tuple[dict[str, int], str, str]:
        """The line that caused the most waiting: its row, its PTX and its CUDA source."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "run.h5")
            self.assert_passes(run(name, options=["--stats", str(path), "--profile"]))
            with h5py.File(path) as file:
                lines, files = file["profile/lines"][:], file["profile/files"][:]
                kernels = file["profile/kernels"][:]
                active = file["totals/sm/active_cycles"][:].sum()
        self.assertEqual((kernels["scheduler_cycles"] - kernels["idle"]).sum(), 4 * active)
        worst: Any = lines[lines["caused"].argmax()]
        row = dict(zip(lines.dtype.names, worst.tolist(), strict=True))
        ptx, source = (files[row[column]]["text"] for column in ("ptx_file", "source_file"))
        self.assertEqual(source, (TESTS / f"workloads/{name}.cu").read_bytes())
        return (
            row,
            ptx.decode().split("\n")[row["ptx_line"] - 1],
            source.decode().split("\n")[row["source_line"] - 1],
        )

    def test_the_bank_conflicts_of_transpose(self) -> None:
        row, ptx, source = self.culprit("transpose")
        self.assertIn("ld.shared", ptx)
        self.assertIn("= tile[x][y]", source)
        self.assertEqual((row["launch"], row["bank_conflicts"]), (0, 31 * row["executions"]))

    def test_the_dependent_load_of_pointer_chase(self) -> None:
        row, ptx, source = self.culprit("pointer_chase")
        self.assertIn("ld.global", ptx)
        self.assertIn("next[", source)
        self.assertGreater(row["caused"], 0.9 * row["load_cycles"])  # nothing hides it

    def test_the_uncoalesced_loads_of_spmv(self) -> None:
        row, ptx, source = self.culprit("spmv_csr")
        self.assertIn("ld.global", ptx)
        self.assertIn("value[i] * x[column[i]]", source)
        self.assertGreater(row["sectors"], 4 * row["ideal_sectors"])


if __name__ == "__main__":
    main()
