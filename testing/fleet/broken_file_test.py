#!/usr/bin/env python3
"""The tool, when the file is cut, overwritten or loses its disk under it."""
import fcntl
import os
import pathlib
import shutil
import signal
import struct
import subprocess
import unittest

from fleet import Case, report, shown, until
from pyroscope import Store

SPOIL = os.path.abspath("testing/fleet/libspoil.so")
SHUT_DOWN = 0x8004587D  # FS_IOC_SHUTDOWN
PROFILE, SPOILT, DONE = map(pathlib.Path, ("p", "spoilt", "done"))


class BrokenFile(Case):
    def setUp(self):
        super().setUp()
        self.store = Store()
        self.addCleanup(self.store.close)

    def spoil(self, content, step):
        """The environment of a tool under which the file gets `content`."""
        DONE.unlink(missing_ok=True)
        SPOILT.write_bytes(content)
        return {"LD_PRELOAD": SPOIL, "SPOIL_AT": str(step)}

    def test_commands_say_that_it_was_cut(self):
        self.churn(20, PROFRT_SIZE="64K").finish()
        whole = PROFILE.read_bytes()
        for command in (["report"], ["report", "-s", "0.1"], ["top", "--count", "1"], ["export"],
                        ["serve", "--listen", "0"], ["push", "--url", self.store.url]):
            for size in (0, 4096, len(whole) - 8):
                with self.subTest(command=command, size=size):
                    PROFILE.write_bytes(whole)
                    self.assert_refused("p: cut short while it was read", *command, "p",
                                        **self.spoil(whole[:size], 1))

    def test_a_blocked_sigbus_is_no_obstacle(self):
        self.churn(1).finish()
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGBUS])
        self.addCleanup(signal.pthread_sigmask, signal.SIG_UNBLOCK, [signal.SIGBUS])
        self.assert_refused("cut short", "report", "p", **self.spoil(b"", 1))

    def test_collectors_go_on_to_the_next_run(self):
        # The first mapping is the check at the start; then come the reader's and the recycler's.
        for step, mode in [(2, "cpu"), (3, "cpu"), (3, "wall")]:
            with self.subTest(step=step, mode=mode):
                self.churn(1, PROFRT_SIZE="64K").finish()
                server = self.serve(**self.spoil(b"", step))
                server.process.says("p: (is empty|cut short)")
                self.assertEqual(server.get("/debug/pprof/profile?seconds=0.01")[0], 503)
                before = server.sum("sampled")
                self.churn(20, PROFRT_MODE=mode).finish()
                until(lambda: server.sum("sampled") - before > shown("p").total / 1e9 - 1e-6,
                      "the new run")
                until(lambda: server.metrics()["file_writable"], "the recycler")
                server.process.stop()

    def test_push_follows_a_copy_of_another_run(self):
        self.churn(20, path="other", PROFRT_MODE="wall", PROFRT_SIZE="128K").finish()
        self.churn(20, PROFRT_SIZE="64K").finish()
        total = shown("p").total + shown("other").total
        push = self.push(self.store)
        until(lambda: self.store.profiles, "a window")
        os.truncate("p", 0)
        push.says("p: (is empty|cut short)")
        shutil.copyfile("other", "p")
        push.says("can be read again")
        push.stop()
        self.assertEqual(self.store.total(), total)

    def test_a_collector_writes_nothing_into_what_took_the_profiles_place(self):
        # The test plays a writer, in a file that is due for a generation. That takes 11 writes.
        self.churn(200, PROFRT_SIZE="64K").finish()
        whole = PROFILE.read_bytes()
        step_samples = 592
        contents = [b"", b"notes\n" * 20000, bytes(len(whole)), whole[:8192]]
        for step in range(1, 12):
            content = contents[step % len(contents)]
            PROFILE.write_bytes(whole)
            server = self.serve(SPOIL_WRITES="1", **self.spoil(content, step))
            until(lambda: server.metrics()["file_writable"], "the recycler")
            with open("p", "r+b") as file:
                file.seek(step_samples)
                file.write(struct.pack("<Q", 10**9))
            until(DONE.exists, f"write {step}")
            server.process.stop()
            self.assertTrue(PROFILE.read_bytes() == content, f"changed after write {step}")

    @unittest.skipUnless(os.geteuid() == 0 and shutil.which("mkfs.xfs"), "needs root and XFS")
    def test_a_disk_that_fails(self):
        os.mkdir("disk")
        with open("image", "wb") as image:
            image.truncate(300 << 20)
        subprocess.check_call(["mkfs.xfs", "-q", "image"])
        holder = self.start("unshare", "-m", "sh", "-ec",
                            "mount -o loop image disk; echo; exec sleep 600")
        if not holder.stdout.readline():
            self.skipTest("cannot mount")
        os.symlink(f"/proc/{holder.pid}/root{self.dir}/disk", "folder")
        self.churn(20, path="folder/p").finish()
        total = report("folder/p")["total"]
        server, push = self.serve(path="folder/p"), self.push(self.store, path="folder/p")
        until(lambda: server.sum("sampled") and self.store.total() == total, "the first run")
        with open("folder/p") as file:
            fcntl.ioctl(file, SHUT_DOWN, struct.pack("I", 2))
        for process in (server.process, push):
            process.says("Input/output error")
        os.remove("folder")
        os.mkdir("folder")
        self.churn(20, path="folder/p").finish()
        total += report("folder/p")["total"]
        until(lambda: server.sum("sampled") > total / 1e9 - 1e-6, "the second run")
        push.stop()
        self.assertEqual(self.store.total(), total)


if __name__ == "__main__":
    unittest.main()
