#!/usr/bin/env python3
"""Collectors that keep a file from filling. SOAK_CHILDREN sets the length of the soak."""
import contextlib
import fcntl
import itertools
import os
import pathlib
import shutil
import signal
import subprocess
import unittest

from fleet import PROFRT, Case, generation, report, shown, until
from pyroscope import Store

DIE = os.path.abspath("testing/fleet/libdie.so")
CHILDREN = int(os.environ.get("SOAK_CHILDREN", 3000))


class Generations(Case):
    def setUp(self):
        super().setUp()
        self.store = Store()
        self.addCleanup(self.store.close)

    def test_soak_with_two_collectors(self):
        server, push = self.serve(), self.push(self.store)
        push.says("waiting")
        host = self.churn(CHILDREN, 1000, PROFRT_SIZE="256K")
        cpu_seconds = float(host.finish(60 + CHILDREN / 20))
        total = report("p")["total"]
        until(lambda: shown("p").total == total, "late writers to be credited")
        push.stop()
        self.assertEqual(self.store.total(), total)
        self.assertAlmostEqual(server.sum("sampled"), total / 1e9, 6)
        self.assertEqual(server.sum("degraded"), 0)
        self.assertGreaterEqual(generation("p"), 4)

        samples = self.store.samples()
        self.assertAlmostEqual(total / 1e9 / cpu_seconds, 1, delta=0.1 + 4 / len(samples)**0.5)
        self.assertEqual([s for s in samples if "[collected]" in s.stack], [])
        tenth = len(samples) // 10
        for part in (samples[:tenth], samples[-tenth:]):
            stacks = {sample.stack for sample in part if {"Work", "main"} <= set(sample.stack)}
            print(f"{len(stacks)} different whole stacks in {tenth} samples")
            self.assertGreater(len(stacks), tenth / 3)
        print(f"{generation('p')} generations, {total / 1e9} s of {cpu_seconds}")

    def test_two_collectors_where_writers_lock_every_byte_as_on_nfs(self):
        host = self.churn(PROFRT_SIZE="128K")
        with open("p") as file:
            fcntl.lockf(file, fcntl.LOCK_SH)
            server, push = self.serve(), self.push(self.store)
            # Closing any descriptor of the file here would release the lock.
            until(lambda: server.metrics()["file_generation"] >= 5, "generations")
            host.stop()
            push.stop()
        self.assertEqual(self.store.total(), report("p")["total"])

    def test_a_collector_may_die_before_any_write(self):
        host = self.churn(PROFRT_SIZE="64K")
        server = self.serve()
        until(lambda: generation("p") >= 3, "both banks to be used")
        server.process.stop()
        total, first = 0, generation("p")
        for step in itertools.count(1):
            collector = self.start(PROFRT, "serve", "p", "--listen", "0", LD_PRELOAD=DIE,
                                   DIE_AT=str(step))
            self.assertEqual(collector.wait(60), -signal.SIGKILL)
            os.killpg(host.pid, signal.SIGSTOP)
            os.waitid(os.P_PID, host.pid, os.WSTOPPED)
            before, total, plain = total, report("p")["total"], shown("p").total
            self.assertGreaterEqual(min(total, plain), before)
            # Past the selector, the late writers are left to the next collector. The first server
            # may have left some too.
            if generation("p") > first and plain < total and report("p")["total"] == total:
                break
            self.assertLess(step, 40)
            os.killpg(host.pid, signal.SIGCONT)
        self.assertGreater(step, 10)
        self.serve()
        until(lambda: shown("p").total == total, "late writers to be credited")
        os.killpg(host.pid, signal.SIGCONT)
        cpu_seconds = float(host.stop())
        self.assertAlmostEqual(report("p")["total"] / 1e9 / cpu_seconds, 1,
                               delta=0.1 + 4 / (250 * cpu_seconds)**0.5)

    def test_a_file_that_can_only_be_read_fills_and_is_still_pushed(self):
        os.mkdir("closed")
        host = self.churn(path="closed/p", PROFRT_SIZE="64K")
        os.chmod("closed/p", 0o400)
        os.chmod("closed", 0o500)
        self.addCleanup(os.chmod, "closed", 0o700)
        prefix = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
        server = self.serve(path="closed/p", prefix=prefix)
        push = self.push(self.store, path="closed/p", prefix=prefix)
        until(lambda: server.sum("degraded"), "a loss of detail")
        host.stop()
        push.stop()
        self.assertEqual(self.store.total(), shown("closed/p").total)
        self.assertEqual(push.log().count("cannot open it for writing"), 1)
        self.assertEqual((generation("closed/p"), server.metrics()["file_writable"]), (1, 0))
        self.assertEqual(len(os.listdir("home/profrt")), 1)

    def test_a_finished_file_is_left_alone(self):
        self.churn(200, PROFRT_SIZE="64K").finish()
        before = pathlib.Path("p").read_bytes()
        server = self.serve()
        server.get("/debug/pprof/profile?seconds=0.3")
        self.assertGreater(server.metrics()['file_used_ratio{region="samples"}'], 0.2)
        self.assertEqual(pathlib.Path("p").read_bytes(), before)
        # On overlayfs, this would make the next run join the file.
        self.assertNotIn(" rw-s ", pathlib.Path(f"/proc/{server.process.pid}/maps").read_text())

    def test_a_full_tmpfs_kills_nobody(self):
        mount = ["unshare", "-Urm", "sh", "-ec", "mount -t tmpfs -o size=1m t tmp; echo; $0"]
        os.mkdir("tmp")
        if subprocess.run([*mount, "true"], capture_output=True).returncode != 0:
            self.skipTest("no mount namespaces")
        holder = self.start(*mount, "sleep 600")
        holder.stdout.readline()
        folder = f"/proc/{holder.pid}/root{self.dir}/tmp"
        host = self.churn(path=f"{folder}/p", PROFRT_SIZE="256K")
        until(lambda: report(f"{folder}/p")["total"] > 10**8, "samples")
        with contextlib.suppress(OSError), open("/dev/zero", "rb") as zeros:
            with open(f"{folder}/filler", "wb") as filler:
                shutil.copyfileobj(zeros, filler)
        server = self.serve(path=f"{folder}/p")
        server.process.says("cannot write: No space left")
        self.assertEqual(server.metrics()["file_generation"], 1)
        os.remove(f"{folder}/filler")
        server.process.says("can be written again")
        host.stop()
        self.assertGreater(server.metrics()["file_generation"], 1)
        self.assertAlmostEqual(server.sum("sampled"), report(f"{folder}/p")["total"] / 1e9, 6)


if __name__ == "__main__":
    unittest.main()
