#!/usr/bin/env python3
"""record, top and --seconds, with the real runtime."""
import os
import pathlib
import pty
import select
import shutil
import signal
import subprocess
import time
import unittest

from support import MS, PROFRT, Case, pprof_times, profrt, report, run, times

LIBRARY = os.path.abspath("libprofrt.so")
# Burns CPU in `before`, prints a line, and burns it in `after` until its input ends.
BURNER = r"""
#include <poll.h>
#include <stdio.h>
#include <time.h>
#define BURN(name) __attribute__((noipa)) void name(void) { \
  for (volatile int i = 0; i < 1000000; ++i) {} }
BURN(before) BURN(after)
int main(void) {
  while (clock() < CLOCKS_PER_SEC / 5) before();
  puts("ready");
  fflush(stdout);
  struct pollfd input = {0, POLLIN, 0};
  while (poll(&input, 1, 0) == 0) after();
}
"""


class LiveCase(Case):
    def build(self, *flags):
        run("gcc", "-O1", "-g", *flags, "-xc", "-", "-o", "burner", input=BURNER.encode())

    def start(self, *command, **options):
        """Records `command`, and returns when it has printed a line."""
        process = subprocess.Popen([PROFRT, "record", "-o", "p", "--", *command], text=True,
                                   stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                   stderr=subprocess.PIPE, **options)
        self.addCleanup(lambda: process.returncode is None and process.communicate(timeout=30))
        self.assertEqual(process.stdout.readline(), "ready\n")
        return process

    def record(self, *command, **options):
        return run(PROFRT, "record", "-o", "p", "--", *command, stdin=subprocess.DEVNULL, **options)


class Record(LiveCase):
    def test_profile_agrees_with_pprof(self):
        self.build()
        done = self.record("sh", "-c", "./burner; ./burner")
        self.assertEqual(done.stdout, b"ready\nready\n")
        self.assertRegex(done.stderr.decode(), r"profrt: sampled .* of CPU.* processes, .* whole "
                         r"stacks\nprofrt: next: profrt report p\n\Z")
        ours, theirs = times("p"), pprof_times("p", "-unit=ns")
        self.assertGreater(ours["before"][0], 300 * MS)
        self.assertEqual((ours["before"], ours["main"]), (theirs["before"], theirs["main"]))
        self.assertEqual(sum(own for own, _ in theirs.values()), report("p")["total"])
        profrt("export", "p", "-o", "out")
        os.remove("burner")
        self.assertEqual(pprof_times("out", "-unit=ns"), ours)
        self.assertEqual(report("out")["coverage"], report("p")["coverage"])

    def test_passes_on_the_ending(self):
        self.record("sh", "-c", "exit 7", status=7)
        self.record("sh", "-c", "kill -USR2 $$", status=-signal.SIGUSR2)
        self.record("sh", "-c", "exit 7", status=7,
                    preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))
        self.assertIn(b"cannot run no-such", self.record("no-such", status=127).stderr)
        self.record("/", status=126)
        done = run(PROFRT, "record", "echo", "-o", "x", "--help", "report", "", "[a,b]")
        self.assertEqual(done.stdout, b"-o x --help report  [a,b]\n")

    def test_passes_on_signals(self):
        process = self.start("sh", "-c", "trap 'echo hup' HUP; trap 'exit 3' TERM; echo ready;"
                             "for i in $(seq 600); do sleep 0.05; done")
        process.send_signal(signal.SIGHUP)
        self.assertEqual(process.stdout.readline(), "hup\n")
        process.terminate()
        self.assertIn("profrt: sampled", process.communicate(timeout=30)[1])
        self.assertEqual(process.returncode, 3)

    def test_a_nested_record_is_a_new_run(self):
        self.build()
        self.record(PROFRT, "record", "-o", "inner", "./burner")
        self.assertIn("before", times("inner"))
        self.assertNotIn("before", times("p"))

    def test_says_why_nothing_was_sampled(self):
        self.build()
        self.record("./burner")
        self.build("-static")
        self.assertRegex(self.record("./burner").stderr.decode(),
                         r"\Aprofrt: nothing was sampled: ./burner is statically linked.*\n\Z")
        self.assert_refused("No such file", "record", "-o", "no/p", "echo", "ran")

    @unittest.skipUnless(os.geteuid() == 0, "only root can make a program that is another's")
    def test_says_that_a_program_is_setuid(self):
        shutil.copy(shutil.which("true"), "true")
        os.chown("true", 65534, 65534)
        os.chmod("true", 0o4755)
        self.assertIn(b"nothing was sampled: ./true is setuid", self.record("./true").stderr)

    def test_finds_the_installed_library(self):
        for prefix, lib in [("plain", "lib"), ("with space", "lib/x86_64-linux-gnu")]:
            os.makedirs(f"{prefix}/bin")
            os.makedirs(f"{prefix}/{lib}")
            tool = shutil.copy(PROFRT, f"{prefix}/bin")
            self.assertIn(b"cannot find libprofrt", run(tool, "record", "true", status=1).stderr)
            shutil.copy(LIBRARY, f"{prefix}/{lib}/libprofrt.so.0")
            self.assertIn(b"profrt: sampled", run(tool, "record", "true").stderr)

    def test_names_javascript(self):
        script = ("function spin() { for (let i = 0; i < 3e6; i++) globalThis.x = i * i; }"
                  "while (process.cpuUsage().user < 6e5) spin(); console.log(process.pid)")
        pid = int(self.record("node", "--perf-basic-prof", "-e", script).stdout)
        self.addCleanup(pathlib.Path(f"/tmp/perf-{pid}.map").unlink)
        self.assertRegex(" ".join(times("p")), r"[*^~+]spin ")


class Windows(LiveCase):
    def setUp(self):
        super().setUp()
        self.build()
        self.start("./burner")

    def test_seconds_holds_only_the_window(self):
        earlier = report("p")["total"]
        window = report("p", "--seconds", "500 ms")
        self.assertLessEqual(window["total"], report("p")["total"] - earlier)
        self.assertGreaterEqual(window["coverage"]["duration_ns"], 500 * MS)
        self.assertEqual(window["functions"][0]["name"], "after")
        self.assertNotIn("before", [function["name"] for function in window["functions"]])

    def test_top_as_lines(self):
        text = profrt("top", "p", "--interval", "0.3", "--count", "2")
        self.assertEqual(text.count("sampled "), 2)
        self.assertRegex(text, r"% +- +\d+ +burner +after\n")
        self.assertNotRegex(text, "before|\x1b")

    def test_top_on_a_terminal(self):
        leader, follower = pty.openpty()
        top = subprocess.Popen([PROFRT, "top", "p", "--interval", "0.1"], stdin=follower,
                               stdout=follower, env={"TERM": "xterm"})
        self.addCleanup(top.kill)
        screen, deadline = b"", time.monotonic() + 30
        while b"after" not in screen and time.monotonic() < deadline:
            if select.select([leader], [], [], 1)[0]:
                screen += os.read(leader, 4096)
        self.assertIn(b"after", screen)
        self.assertIn(b"q quit", screen)
        os.write(leader, b"q")
        self.assertEqual(top.wait(timeout=30), 0)


if __name__ == "__main__":
    unittest.main()
