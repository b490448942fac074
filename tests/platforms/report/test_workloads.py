"""The report points at the line that each of three reference workloads was written to show."""

import os
import sys
import unittest
from pathlib import Path

from reporting import ROOT, ReportTest

# Of the longest kernel: its limit, and a piece, the fault and the instruction of its slow line.
FINDINGS = {
    "transpose": ("bank conflicts", "= tile[x][y];", "bank conflicts", "ld.shared"),
    "pointer_chase": ("memory latency", "at = next[at];", "waiting for its loads", "ld.global"),
    "spmv_csr": ("uncoalesced accesses", "value[i] * x[column[i]]", "uncoalesced", "ld.global"),
}


class WorkloadTest(ReportTest):
    def test_the_slow_line(self) -> None:
        workload = os.environ["WORKLOAD"]
        limit, code, cause, instruction = FINDINGS[workload]
        source = ROOT / f"tests/workloads/{workload}.cu"
        lines = source.read_text().splitlines()
        number = next(n for n, line in enumerate(lines, 1) if code in line)
        self.heddle("run", "--profile", "--stats", "run.h5", source)
        longest = self.heddle("report", "run.h5").split("\n\n")[1]
        self.assertIn(f"Limited by {limit}:", longest)
        self.assertRegex(longest, rf"slow line +{workload}.cu:{number}: .*; {cause}")
        self.assertIn(code, longest)
        self.assertRegex(longest, rf"within it .*\n +{instruction}")


if __name__ == "__main__":
    if not os.environ.get("NVCC"):
        print("skipped: needs nvcc, and a build without sanitizers")
        sys.exit(77)
    os.environ["PATH"] = f"{Path(os.environ['NVCC']).parent}:{os.environ['PATH']}"
    unittest.main()
