"""The page in headless Chromium: it shows and does what it should, and logs nothing."""

import html
import json
import os
import re
import shutil
import subprocess
import sys
import unittest
from typing import Any

import h5py
from reporting import AWAITED_LOAD, CONFIG, ROOT, Launch, ReportTest

HAS_CHARTS = os.environ.get("HAS_CHARTS") != "0"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or ""
# No sandbox, since CI runs as root; and no network, for the page or for the browser.
FLAGS = (
    "--headless --no-sandbox --disable-gpu --disable-background-networking --no-proxy-server "
    "--disable-component-update --enable-logging=stderr --window-size=1300,900 --dump-dom"
)
NO_BUS = {"DBUS_SESSION_BUS_ADDRESS": "disabled:", "DBUS_SYSTEM_BUS_ADDRESS": "disabled:"}
PROBE = """<script>{
const all = selector => [...document.querySelectorAll(selector)];
const texts = selector => all(selector).map(node => node.textContent);
const press = (where, text) => all(where).find(node => node.textContent.includes(text)).click();
const seen = {};
STEPS
document.body.dataset.seen = JSON.stringify(seen);
}</script>"""


class PageTest(ReportTest):
    def browse(self, steps: str, *runs: str) -> Any:
        """Opens the report, runs the steps in it, and gives what they put in `seen`."""
        page = self.heddle("report", *runs, "-o", "-")
        self.assertNotRegex(page, r"""<[^>]*\b(src|href)=["']?(?!["']|data:)""")
        (self.folder / "page.html").write_text(page + PROBE.replace("STEPS", steps))
        command = [CHROMIUM, *FLAGS.split(), "--host-resolver-rules=MAP * ~NOTFOUND"]
        command += [f"--user-data-dir={self.folder}/profile", (self.folder / "page.html").as_uri()]
        done = subprocess.run(
            command, capture_output=True, text=True, check=True, env=os.environ | NO_BUS
        )
        self.assertEqual([line for line in done.stderr.splitlines() if "CONSOLE" in line], [])
        [seen] = re.findall(r'<body [^>]*data-seen="([^"]*)"', done.stdout)
        return json.loads(html.unescape(seen))


class ProfiledPage(PageTest):
    STEPS = """
        seen.finding = texts(".finding")[0];
        seen.slow = texts(".code .slow");
        seen.details = texts("#listing > div:last-child")[0];
        seen.maps = all("canvas.heat").map(map => map.height);
        seen.scales = texts(".caption .faint").filter(text => text);
        const windows = () => shownView.charts.map(chart => chart.xAxisRange());
        seen.zoomed = windows();
        shownView.charts[1]?.updateOptions({dateWindow: [300, 400]});
        seen.dragged = windows();
        press("#time button", "Whole run");
        seen.whole = windows();
        seen.ipc = shownView.charts[0]?.getValue(0, 1);
        seen.roofline = rooflineChart?.rawData_;
        press(".code tr", "source 5;");
        seen.followed = texts(".code .chosen .text");
        press("#kernels tr", "other");
        seen.other = [texts("#kernel h2"), texts("#listing")];
    """

    def test_it_shows_the_slow_line_and_follows_clicks(self) -> None:
        counters = {"sm.fp32_issues": 1000, "l2.accesses": 125}
        slow = Launch("slow", counters, AWAITED_LOAD, wait=1000)
        seen = self.browse(self.STEPS, self.write_run(slow, Launch("other")))
        self.assertIn("The slow line is k.cu:3, with 75.0% of the time", seen["finding"])
        self.assertEqual(seen["slow"], ["    source 3;", "    ptx 10;"])
        self.assertRegex(seen["details"], "Mean latency in cycles300.*256.319100.0%")
        self.assertEqual(seen["maps"], [2, 4, 2])
        self.assertEqual(seen["scales"], ["darkest: 0.01 per cycle"] * 3)
        self.assertEqual(seen["followed"], ["    source 5;", "    ptx 12;"])
        self.assertEqual(seen["other"], [["other"], [""]])
        if HAS_CHARTS:
            self.assertEqual(seen["zoomed"], [[750, 2250]] * 5)  # a quarter more on each side
            self.assertEqual(seen["dragged"], [[300, 400]] * 5)
            self.assertEqual(seen["whole"], [[0, 3000]] * 5)
            self.assertEqual(seen["ipc"], 2 / 100)
            # 1,000 instructions for 4,000 bytes: under roofs of 8, and of 32 bytes for DRAM.
            self.assertIn([0.25, 8, 8, 8, None, 1, None], seen["roofline"])


class HostilePage(PageTest):
    def test_markup_stays_text(self) -> None:
        text = "</script><!--<script><img src=x onerror=console.log(1)>&amp; REPORT_DATA \u2028"
        launch = Launch(text, lines=[{"ptx_line": 1, "source_line": 1, "issued": 1}])
        run = self.write_run(launch, path="<i>.h5", ptx=text.encode(), source=text.encode())
        steps = "seen.texts = texts('h1, #kernel h2, .code .slow'); seen.tags = texts('img, i');"
        seen = self.browse(steps, run)
        self.assertEqual(seen, {"texts": ["<i>.h5", text, text, text], "tags": []})


class ComparisonPage(PageTest):
    def test_it_shows_what_changed_and_either_run(self) -> None:
        before = self.write_run(Launch(counters={"dram.busy": 900}), Launch("gone"), path="a.h5")
        smaller = CONFIG.replace("6MiB", "3MiB")
        after = self.write_run(Launch(running=2500, lines=AWAITED_LOAD), config=smaller)
        steps = """
            seen.rows = all("#changes tr").map(row => [...row.cells].map(cell => cell.textContent));
            press("#heading button", "before");
            seen.verdict = texts(".verdict")[0];
            press("#changes tr", "gone");
            seen.gone = texts("#changes p").at(-1);
        """
        seen = self.browse(steps, before, after)
        self.assertIn(["l2.size", "6MiB", "3MiB"], seen["rows"])
        self.assertIn(["kernel", "1,000", "2,500", "+150.0%"], seen["rows"])
        self.assertIn(["dram.busy", "900", "0", "-100.0%"], seen["rows"])
        self.assertIn("DRAM bandwidth", seen["verdict"])
        self.assertEqual(seen["gone"], "gone is in only one of the runs.")


class LargePage(PageTest):
    def test_a_thousand_kernels_are_drawn_as_they_are_asked_for(self) -> None:
        launches = (Launch(f"k{n}", lines=AWAITED_LOAD) for n in range(1000))
        steps = """
            seen.nodes = all("*").length;
            seen.steps = shownView.series.cycle.length;
            seen.total = sum(shownView.series.totals["l2.accesses"]);
            press("#kernels button", "Show more");
            press("#kernels button", "Show more");
            seen.rows = all("#kernels tr.picks").length;
            Object.assign(all("#kernels input")[0], {value: "K777"}).oninput();
            seen.found = texts("#kernels tr.picks td:first-child");
        """
        seen = self.browse(steps, self.write_run(*launches))
        self.assertLess(seen["nodes"], 2000)
        self.assertLessEqual(seen["steps"], 4096)
        self.assertEqual(seen["total"], 10000 * 4)  # merging samples loses nothing
        self.assertEqual((seen["rows"], seen["found"]), (1000, ["k777"]))


class OddPages(PageTest):
    STEPS = """
        seen.after = texts("header, section").join();
        press("#heading button", "before");
        seen.before = texts("header, section").join();
    """

    def test_real_runs_without_timing_and_without_a_profile(self) -> None:
        demo = ROOT / "examples/instructions/shfl.yaml"
        self.heddle("run", "--gpu", "tiny", "--functional", "--stats", "a.h5", demo)
        self.heddle("run", "--gpu", "tiny", "--stats", "b.h5", demo)
        seen = self.browse(self.STEPS, "a.h5", "b.h5")
        self.assertIn("without --functional", seen["before"])
        self.assertIn("heddle run --profile", seen["after"])
        self.assertNotRegex(seen["before"] + seen["after"], "undefined|NaN|Infinity")

    def test_runs_that_have_just_begun(self) -> None:
        with h5py.File(self.folder / self.write_run(Launch()), "r+") as run:
            run.attrs["stop_reason"] = "running"
            run["kernels"][0] = ("", *[0] * (len(run["kernels"].dtype) - 1))
        seen = self.browse(self.STEPS, self.write_run(path="empty.h5"), "run.h5")
        self.assertIn("No kernel has run.", seen["before"])
        self.assertIn("a kernel (unfinished)", seen["after"])
        self.assertNotRegex(seen["before"] + seen["after"], "undefined|NaN|Infinity")


if __name__ == "__main__":
    if not CHROMIUM:
        print("skipped: there is no chromium")
        sys.exit(77)
    unittest.main(defaultTest=os.environ.get("PAGE"))
