"""Plain h5py reads the statistics file: after a run, during one, and after any end."""

import contextlib
import os
import random
import resource
import signal
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import h5py
import numpy as np

FOREVER = 10**9
PATIENCE_SECONDS = 60  # only so that a failure is not a hang
GROUPS = {"sm": (0, 37), "l2": (2, 1)}  # position, instances


def expected_increments(group: str, samples: int) -> dict[str, Any]:
    position, instances = GROUPS[group]
    sample = np.arange(samples, dtype=np.uint64)[:, None]
    seed = sample * 1000 + position * 100 + np.arange(instances, dtype=np.uint64)
    mixed = seed * np.uint64(0x9E3779B97F4A7C15) * (sample // 280 % 3 != 2)
    return {"dead": mixed * 0, "small": mixed >> 54, "wide": mixed >> (24 + mixed % 40)}


class Driver(subprocess.Popen[str]):
    def __init__(self, path: Path, samples: int, pause_us: int = 0) -> None:
        self.path = path
        command = [os.environ["STATS_DRIVER"], str(path), str(samples), str(pause_us)]
        pipe = subprocess.PIPE
        super().__init__(
            command, stdin=pipe, stdout=pipe, stderr=pipe, text=True, start_new_session=True
        )

    def __exit__(self, *details: Any) -> None:
        self.kill()
        self.communicate()

    def read_until(self, word: str) -> None:
        assert self.stdout and f"{word}\n" in self.stdout

    def writer_pid(self) -> int:
        return int(Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text())

    def wait_for_file(self, ready: Callable[[Any], bool]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            with h5py.File(self.path) as file:
                if ready(file):
                    return
            time.sleep(0.05)
        raise AssertionError("the file never caught up")


class StatsTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.path = self.folder / "run.h5"

    def run_to_end(self, samples: int) -> None:
        with Driver(self.path, samples) as driver:
            self.assertEqual((driver.communicate()[1], driver.returncode), ("", 0))

    def check_samples(self, path: Path) -> tuple[int, str]:
        """Every dataset holds the same, correct, first samples. Gives their number."""
        with h5py.File(path) as file:
            count = len(file["samples/cycle"])
            np.testing.assert_array_equal(file["samples/cycle"], 1000 * np.arange(1, count + 1))
            for group in GROUPS if count else ():
                for name, want in expected_increments(group, count).items():
                    np.testing.assert_array_equal(file[f"samples/{group}/{name}"], want)
                    np.testing.assert_array_equal(file[f"totals/{group}/{name}"], want.sum(axis=0))
            self.assertIn(len(file["kernels"][:]), (0, 70))
            return count, file.attrs["stop_reason"]

    def test_samples_are_exact_at_every_chunk_boundary(self) -> None:
        for samples in (0, 1, 127, 128, 129, 256, 600, 840, 841, 1025):
            with self.subTest(samples=samples):
                self.run_to_end(samples)
                self.assertEqual(self.check_samples(self.path), (samples, "finished"))
                self.assertEqual(list(self.folder.iterdir()), [self.path])

    def test_the_file_describes_itself(self) -> None:
        self.run_to_end(40)
        with h5py.File(self.path) as file:
            self.assertEqual(
                dict(file.attrs),
                {"format_version": 1, "heddle_version": "9.8.7", "stop_reason": "finished"},
            )
            self.assertEqual(file["config"].asstr()[()], "l2:\n  size: 6MiB\n")
            self.assertEqual(dict(file["config"].attrs), {"gpu": "toy", "mode": "timing"})
            self.assertEqual(sorted(file["samples"]), ["cycle", "l2", "sm"])
            small = file["samples/sm/small"]
            self.assertEqual(dict(small.attrs), {"unit": "µs", "help": "Fits in two bytes"})
            self.assertEqual((small.shape, small.compression), ((40, 37), "gzip"))
            self.assertLess(small.id.get_storage_size(), small.nbytes / 3)
            self.assertEqual(file["samples/sm/dead"].id.get_storage_size(), 0)

    def test_kernels_are_in_launch_order_however_they_ended(self) -> None:
        self.run_to_end(1)
        launch = np.arange(70)
        with h5py.File(self.path) as file:
            kernels, shares = file["kernels"][:], file["kernel_counters"][:]
            units = dict(zip(kernels.dtype.names, file["kernels"].attrs["unit"], strict=True))
        names = [b"x" * 100000 if i == 5 else b"kernel_%d" % i for i in launch]
        self.assertEqual(list(kernels["name"]), names)
        np.testing.assert_array_equal(kernels["cycles"], 7 * launch)
        np.testing.assert_array_equal(kernels["thread_instructions"], launch << 40)
        np.testing.assert_array_equal(shares["sm.small"], 100 * launch + 1)
        np.testing.assert_array_equal(shares["l2.wide"], 100 * launch + 8)
        self.assertEqual(units["shared_bytes"], "byte")

    def test_the_file_catches_up_while_the_host_is_elsewhere(self) -> None:
        with Driver(self.path, 45) as driver:
            driver.read_until("idle")
            driver.wait_for_file(lambda file: len(file["samples/cycle"]) == 45)
            self.assertEqual(self.check_samples(self.path), (45, "running"))

    def test_a_reader_neither_stops_the_run_nor_is_disturbed_by_it(self) -> None:
        with Driver(self.path, FOREVER, pause_us=1000) as driver:
            driver.read_until("open")
            driver.wait_for_file(lambda file: len(file["samples/cycle"]) > 0)
            with h5py.File(self.path) as held:
                count = len(held["samples/cycle"])
                driver.wait_for_file(lambda _: self.samples_seen_by_h5ls() > count)
                want = expected_increments("sm", count)["wide"]
                np.testing.assert_array_equal(held["samples/sm/wide"], want)
            self.assertGreater(self.check_samples(self.path)[0], count)

    def samples_seen_by_h5ls(self) -> int:
        listing = subprocess.check_output(["h5ls", f"{self.path}/samples/cycle"], text=True)
        return int(listing.split("{")[1].split("/")[0])

    def test_nothing_is_lost_when_the_simulator_is_killed(self) -> None:
        for number in (signal.SIGKILL, signal.SIGINT):
            with self.subTest(signal=number), Driver(self.path, 333) as driver:
                driver.read_until("idle")
                os.killpg(driver.pid, number)
                driver.communicate()  # the writer holds standard error until it ends
                self.assertEqual(self.check_samples(self.path), (333, "killed"))

    def test_the_file_is_whole_whenever_either_process_is_killed(self) -> None:
        def kill_at_some_moment(seed: int) -> None:
            rng = random.Random(seed)
            path = self.folder / f"{seed}.h5"
            with Driver(path, FOREVER, pause_us=rng.choice((300, 2000))) as driver:
                driver.read_until("open")
                writer = os.pidfd_open(driver.writer_pid())
                time.sleep(rng.uniform(0, rng.choice((0.02, 1.2))))
                driver.kill()
                if seed % 4:  # the writer too, while it is making its last snapshot
                    time.sleep(rng.uniform(0, rng.choice((0.0005, 0.005))))
                    with contextlib.suppress(ProcessLookupError):
                        signal.pidfd_send_signal(writer, signal.SIGKILL)
                os.close(writer)
                self.check_samples(path)
            self.assertIn(self.check_samples(path)[1], ("running", "killed"))

        with ThreadPoolExecutor(10) as pool:
            list(pool.map(kill_at_some_moment, range(60)))

    def test_the_working_file_is_private(self) -> None:
        with Driver(self.path, 1) as driver:
            driver.read_until("idle")
            driver.wait_for_file(lambda file: len(file["samples/cycle"]) == 1)
            files = Path(f"/proc/{driver.writer_pid()}/fd").iterdir()
            modes = [f.stat().st_mode & 0o777 for f in files if ".heddle-" in str(f.readlink())]
        self.assertEqual(modes, [0o600])

    def test_a_killed_writer_is_an_error(self) -> None:
        with Driver(self.path, FOREVER, pause_us=100) as driver:
            driver.read_until("open")
            os.kill(driver.writer_pid(), signal.SIGKILL)
            self.assertIn("writes the file was killed", driver.communicate()[1])
            self.assertEqual(driver.returncode, 1)

    def test_a_full_disk_is_one_clear_line_and_leaves_a_valid_file(self) -> None:
        for limit in (20_000, 150_000, 400_000, 2_000_000):
            with self.subTest(limit=limit), Driver(self.path, FOREVER) as driver:
                driver.read_until("open")
                resource.prlimit(driver.writer_pid(), resource.RLIMIT_FSIZE, (limit, limit))
                self.assertEqual(
                    driver.communicate()[1],
                    f"{self.path}: cannot write statistics: File too large; "
                    "make room, or raise stats.interval for fewer samples\n",
                )
                self.assertEqual(driver.returncode, 1)
                self.check_samples(self.path)
                self.assertEqual(list(self.folder.iterdir()), [self.path])

    def test_memory_does_not_grow_with_the_run(self) -> None:
        def peak_kib(samples: int) -> int:
            with Driver(self.path, samples) as driver:
                driver.read_until("idle")
                driver.wait_for_file(lambda file: len(file["samples/cycle"]) == samples)
                pids = (driver.pid, driver.writer_pid())
                statuses = [Path(f"/proc/{pid}/status").read_text() for pid in pids]
                if "libasan" in Path(f"/proc/{driver.pid}/maps").read_text():
                    self.skipTest("AddressSanitizer holds on to freed memory")
            return sum(int(status.split("VmHWM:")[1].split()[0]) for status in statuses)

        # The longer run has 160 MiB more of samples.
        self.assertLess(peak_kib(200_000), peak_kib(20_000) + 4096)


if __name__ == "__main__":
    unittest.main()
