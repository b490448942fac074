"""`heddle report` on tables that are written here, as docs/sweeps.md lays them out."""

import itertools
import random
import re
import unittest
from typing import Any

import h5py
import numpy as np
from test_page import CHROMIUM, PageTest

TEXT = h5py.string_dtype()
AXES = {"gpu.clusters": "cluster", "l2.size": "byte"}
COLUMNS = {
    "workload": TEXT,
    **dict.fromkeys(AXES, "i8"),
    **dict.fromkeys(["status", "bottleneck", "cause"], TEXT),
    **dict.fromkeys(["seconds", "energy_joules", "power_watts", "area_mm2"], "f8"),
    "estimated": "?",
}
MIB = 2**20
HOSTILE = "</script><img src=x onerror=alert(1)>"


def row(sms: int, mib: int, seconds: float, **others: Any) -> dict[str, Any]:
    gpu = {"gpu.clusters": sms, "l2.size": mib * MIB, "area_mm2": 10 * sms + mib}
    figures = {"seconds": seconds, "energy_joules": 1, "power_watts": 1 / seconds}
    words = {"workload": "a", "status": "ok", "bottleneck": "DRAM bandwidth", "cause": ""}
    return {**gpu, **figures, **words, "estimated": False, **others}


class Report(PageTest):
    def write_sweep(self, rows: list[dict[str, Any]], design: str = "grid") -> str:
        with h5py.File(self.folder / "results.h5", "w") as file:
            file.attrs.update(format_version=1, heddle_version="0.1.0", gpu="v100", design=design)
            cells = [tuple(row[name] for name in COLUMNS) for row in rows]
            table = file.create_dataset("results", data=np.array(cells, list(COLUMNS.items())))
            table.attrs["unit"] = [AXES.get(name, "") for name in COLUMNS]
            table.attrs["axis"] = [name if name in AXES else "" for name in COLUMNS]
        return "."

    def summary(self, rows: list[dict[str, Any]], design: str = "grid") -> list[list[list[str]]]:
        """Its paragraphs, lines and words."""
        text = self.heddle("report", self.write_sweep(rows, design))
        return [[line.split() for line in part.splitlines()] for part in text.split("\n\n")]

    def test_the_front_is_what_comparing_all_pairs_gives(self) -> None:
        for seed in range(5):
            draw = random.Random(seed).randint
            costs = [(draw(1, 6), draw(1, 6), draw(1, 6)) for _ in range(40)]
            rows = [row(i, 1, t, energy_joules=e, area_mm2=a) for i, (t, e, a) in enumerate(costs)]
            rows.append(row(40, 1, 0.1, status="failed"))
            expected = [
                i
                for i, cost in enumerate(costs)
                if not any(rival != cost and all(map(int.__le__, rival, cost)) for rival in costs)
            ]
            front = self.summary(rows)[1][2:]
            self.assertEqual(sorted(int(line[0]) for line in front), expected)

    def test_effects_are_not_misled_by_missing_points(self) -> None:
        by_size = {4: 0.4, 1: 1, 2: 0.8}
        grid = itertools.product([1, 2, 4], by_size)
        rows = [row(sms, mib, by_size[mib] / sms) for sms, mib in grid if sms * mib <= 4]
        effects = {line[0]: line[1] for line in self.summary(rows)[2][1:]}
        self.assertEqual([effects[level] for level in "124"], ["1.000", "0.500", "0.250"])
        self.assertEqual([effects[f"{mib}MiB"] for mib in "124"], ["1.000", "0.800", "0.400"])

    def test_workloads_combine_by_geometric_mean_and_highest_power(self) -> None:
        rows = [row(1, 1, 2), row(1, 1, 8, workload="b", estimated=True)]
        heading, front, _, bottlenecks = self.summary(rows)
        self.assertEqual(" ".join(front[2]), "1 1MiB 4.00 s 1.00 J 11.0 mm2 500 mW estimated")
        self.assertIn("extrapolation:", heading[-1])
        self.assertEqual(" ".join(bottlenecks[1]), "a: DRAM bandwidth at 1")

    def test_a_workload_that_always_fails_hides_no_other(self) -> None:
        front = self.summary([row(1, 1, 2), row(1, 1, 8, workload="b", status="failed")])[1]
        self.assertEqual(front[2][2:4], ["2.00", "s"])

    def test_a_hypercube_pools_its_levels(self) -> None:
        rows = [row(sms, 1, 1) for sms in range(1, 13)]
        levels = [line[:3] for line in self.summary(rows, "latin-hypercube")[2][2:6]]
        self.assertEqual(levels, [[str(low), "to", str(low + 2)] for low in (1, 4, 7, 10)])

    def test_what_makes_no_sense_for_a_sweep_is_refused(self) -> None:
        self.write_sweep([row(1, 1, 1)])
        self.assertIn("results.csv", self.heddle("report", ".", "--csv", "x", status=1))
        self.assertIn("one sweep", self.heddle("report", self.write_run(), ".", status=1))

    @unittest.skipUnless(CHROMIUM, "Chromium is not installed")
    def test_the_page(self) -> None:
        rows = []
        for sms, mib in itertools.product([1, 2, 4], [1, 2]):
            odd = {"workload": HOSTILE, "bottleneck": "launch latency", "estimated": sms == 2}
            if (sms, mib) == (4, 2):
                odd |= {"status": "timeout", "cause": HOSTILE}
            rows += [row(sms, mib, 4 / sms), row(sms, mib, 1 / sms, **odd)]
        steps = """
            const change = (node, value) =>
                ((node.value = value), node.dispatchEvent(new Event("change")));
            const dots = kind => all(`#fronts svg circle${kind}:not(.ring)`).length / 3;
            seen.dots = [dots(""), dots(".front"), dots(".estimated")];
            seen.best = [texts(".finding p")[0]];
            change(all(".budget")[0], 30);
            seen.best.push(texts(".finding p")[0]);
            change(all(".budget")[1], 1.5);
            seen.best.push(texts(".finding p")[0]);
            seen.effect = texts("#effects h3 + p")[0];
            seen.cells = [...all(".grid")[0].querySelectorAll("td")].map(cell => cell.textContent);
            press("#points tr", "timeout");
            seen.point = texts("#point")[0];
            change(all("#heading select")[0], 1);
            seen.alone = dots("");
            seen.images = all("img").length;
        """
        seen = self.browse(steps, self.write_sweep(rows))
        self.assertEqual((seen["dots"], seen["alone"], seen["images"]), ([5, 3, 2], 6, 0))
        winners = [re.findall(r"clusters=(\d).*— (\S+ m?s)", best)[0] for best in seen["best"]]
        self.assertEqual(winners, [("4", "500 ms"), ("2", "≈1 s"), ("1", "2 s")])
        self.assertEqual(seen["effect"], "1 → 4: time \u00d70.25")
        self.assertEqual(seen["cells"], ["2 s", "≈1 s", "", "2 s", "≈1 s", "500 ms"])
        self.assertIn(f"timeout: {HOSTILE}", seen["point"])


if __name__ == "__main__":
    unittest.main(defaultTest="Report")
