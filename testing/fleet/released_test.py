#!/usr/bin/env python3
"""What profrt 0.1 wrote still opens, and its servers can go on beside this release.

The archive holds a file in its third generation, an export of it, and the state of a push that was
stopped in an outage, some time before the server was. The figures are that release's own.
"""
import fcntl
import mmap
import os
import pathlib
import subprocess
import tarfile
import time
import unittest

from fleet import CHURN, LIBRARY, PROFRT, Case, Profile, generation, report, shown, until, varint
from pyroscope import Store

ARCHIVE = os.path.abspath("testing/store/released/version_1_pushed.tar.gz")
TOTAL, COLLECTED, PUSHED = 772_000_000, 420_000_000, 524_000_000


class Version1(Case):
    def setUp(self):
        super().setUp()
        with tarfile.open(ARCHIVE) as archive:
            for member in archive:
                member.uid, member.gid = os.geteuid(), os.getegid()
                archive.extract(member)
        self.store = Store()
        self.addCleanup(self.store.close)
        self.store.fault = self.keep_whatever_its_age

    def keep_whatever_its_age(self, request):
        self.store.profiles.append(Profile(request.body))
        request.answer(200)

    def hold_as_a_server_does(self):
        file = open("p", "r+b")
        self.addCleanup(file.close)
        fcntl.flock(file, fcntl.LOCK_SH)
        mapping = mmap.mmap(file.fileno(), 0)
        self.addCleanup(mapping.close)
        return mapping

    def test_the_file_and_its_export_open_whole_and_export_again(self):
        for path in ("p", "export.pb.gz"):
            subprocess.run([PROFRT, "export", path, "-o", "again.pb.gz"], check=True)
            for found in (report(path), report("again.pb.gz")):
                coverage = found["coverage"]
                self.assertEqual((found["total"], coverage["whole_stacks"]),
                                 (TOTAL, TOTAL - COLLECTED))
                self.assertEqual(
                    (coverage["real_cpu_ns"], coverage["processes"], coverage["period_ns"]),
                    (910_927_610, 110, 4_000_000))
        times = {function["name"]: function["self"] for function in found["functions"]}
        self.assertEqual(times["Work"], 316_000_000)

    def test_push_goes_on_from_its_state(self):
        for _ in range(2):
            self.push(self.store, "--once").finish()
            self.assertEqual(self.store.total(), TOTAL - PUSHED)
        self.assertNotIn(("[collected]",), [sample.stack for sample in self.store.samples()])

    def test_collectors_start_generations_in_a_live_file(self):
        file = self.hold_as_a_server_does()
        server, push = self.serve(), self.push(self.store)
        until(lambda: self.store.total() == TOTAL - PUSHED, "the backlog")
        until(lambda: server.metrics()["file_writable"], "serve to open it")
        # A writer has met a full disk, for which a generation is due: Header::losses[4].count.
        # It has also lost a sample's ids, by which collectors know that it lives.
        for wanted in (4, 5):
            def ask():
                for at in (264, 136):
                    file[at] = (file[at] + 1) % 256
                time.sleep(0.1)
                return generation("p") >= wanted
            until(ask, "a generation")
        push.stop()
        server.process.stop()
        self.assertEqual((shown("p").total, report("p")["total"]), (TOTAL, TOTAL))
        self.assertEqual(self.store.total(), TOTAL - PUSHED)
        # Its writers take what follows a bank's header of 64 bytes for the roots of an empty trie.
        for bank in (8 + varint(file, 3)[0] + 512, len(file) // 4 * 3):
            self.assertEqual(file[bank + 64:bank + 256], bytes(192))

    def test_a_new_library_leaves_a_live_file_alone(self):
        def run(*command, **env):
            env = {"LD_PRELOAD": LIBRARY, "PROFRT_OUT": os.path.abspath("p"), **env}
            return subprocess.run(command, env=env, capture_output=True, text=True, check=True)

        # This release's value differs from that one's only in the token.
        os.rename("p", "old")
        entry = run("/usr/bin/printenv", "PROFRT_RUN").stdout.strip()
        os.rename("old", "p")
        file = self.hold_as_a_server_does()
        before = bytes(file)
        tree = int.from_bytes(file[32:40], "little") & ~0xffff
        for env in ({}, {"PROFRT_RUN": f"{tree:x}:{entry.split(':', 1)[1]}"}):
            done = run("/bin/sh", "-c", f"'{CHURN}' 5 4000; '{CHURN}' 5 4000", **env)
            self.assertEqual(done.stdout.count("ready"), 2)
            self.assertRegex(done.stderr, r"\Aprofrt: [^\n]*another version of profrt[^\n]*\n\Z")
            self.assertEqual(pathlib.Path("p").read_bytes(), before)

    def test_a_new_library_keeps_a_finished_file_as_the_earlier_one(self):
        self.churn(5).finish()
        self.assertEqual(report("p.old")["total"], TOTAL)


if __name__ == "__main__":
    unittest.main()
