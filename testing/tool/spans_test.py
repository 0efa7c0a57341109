#!/usr/bin/env python3
"""--from, --to, --last, pause and resume, with the real runtime."""
import datetime
import json
import os
import pathlib
import subprocess
import time
import unittest

from support import (MS, PROFRT, Case, firefox_tracks, folded, profrt, report, run, server_profile,
                     store, times)

LIBRARY = os.path.abspath("libprofrt.so")
# For each byte of its input, burns 300 ms of CPU in First or Second, and prints when it began and
# ended. Another thread only waits.
PHASES = r"""
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>
#define BURN(name) __attribute__((noipa)) void name(void) { \
  for (clock_t end = clock() + CLOCKS_PER_SEC * 3 / 10; clock() < end;) \
    for (volatile int i = 0; i < 300000; ++i) {} }
BURN(First) BURN(Second)
void* Wait(void* unused) { for (;;) pause(); }
double Now(void) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}
int main(void) {
  pthread_t thread;
  pthread_create(&thread, 0, Wait, 0);
  for (int c; (c = getchar()) != EOF; fflush(stdout)) {
    const double begin = Now();
    c == '1' ? First() : Second();
    printf("%f %f\n", begin, Now());
  }
}
"""
# A sample that stands for many periods reaches back in time, so the gaps are long.
GAP = 0.3


class PhasesCase(Case):
    def start(self, **settings):
        run("gcc", "-O1", "-g", "-xc", "-", "-o", "phases", input=PHASES.encode())
        self.process = subprocess.Popen(
            ["./phases"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
            env={"LD_PRELOAD": LIBRARY, "PROFRT_OUT": "p", **settings})
        self.addCleanup(lambda: self.process.returncode is None and self.finish())

    def finish(self):
        self.process.communicate(timeout=30)

    def burn(self, phase):
        """Returns times that lie in the gaps before and after it, in seconds since 1970."""
        time.sleep(GAP)
        self.process.stdin.write(phase)
        begin, end = map(float, self.process.stdout.readline().split())
        return begin - GAP + 0.06, end + 0.04


class Spans(PhasesCase):
    def setUp(self):
        super().setUp()
        self.start()
        self.burn(b"1")
        self.second = self.burn(b"2")
        self.burn(b"1")
        self.began = report("p")["span"]["run_start_ns"] / 1e9
        begin, end = (f"{time - self.began:.3f}s" for time in self.second)
        self.span = ["--from", begin, "--to", end]

    def assert_is_second(self, *arguments, **options):
        """All of that function's samples are in the span, and none of the other's."""
        found = times(*arguments, **options)
        self.assertNotIn("First", found)
        self.assertAlmostEqual(found["Second"][1], times("p")["Second"][1], delta=MS)

    def test_every_spelling_live_killed_and_exported(self):
        self.assert_is_second("p", *self.span)
        self.assertIn("running since", profrt("report", "p"))
        self.process.kill()
        self.finish()
        profrt("export", "p", "-o", "whole")
        profrt("export", "p", "-o", "part", *self.span)
        self.assert_is_second("whole", *self.span)
        self.assert_is_second("part")
        self.assertEqual(report("part")["span"], report("p", *self.span)["span"])
        zone = datetime.timezone(datetime.timedelta(hours=9))
        begin, end = (datetime.datetime.fromtimestamp(time, zone) for time in self.second)
        for spell in (lambda t: t.isoformat(), lambda t: t.strftime("%H:%M:%S.%f")):
            self.assert_is_second("p", "--from", spell(begin), "--to", spell(end),
                                  env={"TZ": "JST-9"})
        length = f"{self.second[1] - self.second[0]:.3f}"
        self.assert_is_second("p", *self.span[2:], "--last", length)
        start = datetime.datetime.fromtimestamp(self.began, zone).strftime("%F %T")
        self.assertRegex(profrt("report", "p", *self.span, env={"TZ": "JST-9"}),
                         rf"\nrun began {start}; showing .* \(.*{begin:%T} to .*{end:%T}\)\n")

    def test_push(self):
        self.finish()
        with store() as (url, uploads):
            profrt("push", "p", "--url", url, "--once", *self.span)
        [upload] = uploads
        pathlib.Path("sent").write_bytes(upload)
        self.assert_is_second("sent")

    def test_every_command(self):
        self.finish()
        for command in (["report", "p"], ["top", "p"], ["flamegraph", "p", "-o", "-"],
                        ["diff", "p", "p", "--json"], ["merge", "p", "p", "--format", "folded"],
                        ["export", "p", "--format", "speedscope"]):
            text = profrt(*command, *self.span)
            self.assertIn("Second", text, command)
            self.assertNotRegex(text, r"\bFirst\b", command)
        changes = json.loads(profrt("diff", "p", *self.span, "--json"))
        self.assertTrue(changes["per_second"])
        second = next(f for f in changes["functions"] if f["name"] == "Second")
        self.assertEqual((second["total"]["before"], second["is_noise"]), (0, False))
        self.assertAlmostEqual(second["total"]["after"] * (self.second[1] - self.second[0]),
                               times("p")["Second"][1], delta=3 * MS)
        run(PROFRT, "diff", "p", *self.span, "--fail-above", "5%", status=3)

        track = firefox_tracks(profrt("export", "p", "--format", "firefox"))[self.process.pid]
        self.assertEqual(track, sorted(track, key=lambda sample: sample[0]))
        inside = [(at, weight) for at, stack, weight in track if "Second" in stack]
        self.assertAlmostEqual(sum(w for _, w in inside) * MS, times("p")["Second"][1], delta=MS)
        for at, _ in inside:
            self.assertTrue(self.second[0] < self.began + at / 1000 < self.second[1])

        covers = r".*covers \d{4}-.* into the run\)"
        for cause, *arguments in [
                ("'noon' is not a time", "report", "p", "--from", "noon"),
                ("ends before it begins", "export", "p", "-o", "x", "--from", "0.2", "--to", "0.1"),
                ("begins after the profile ends", "top", "p", "--from", "1h"),
                ("begins after the profile ends", "serve", "p", "--from", "1h",
                 "--listen", "127.0.0.1:0"),
                ("not a duration", "diff", "p", "--last", "soon"),
                ("nothing writes to it", "top", "p"),
                ("nothing writes to it", "report", "p", "-s", "9"),
                ("has finished", "pause", "p"), ("has finished", "resume", "p")]:
            self.assert_refused(cause + covers, *arguments)
        self.assert_refused("nothing was sampled outside the span", "diff", "p", "--last", "1h")


class Live(PhasesCase):
    def test_top_says_when(self):
        self.start()
        self.burn(b"1")
        for options in ([], ["--last", "1m"]):
            text = profrt("top", "p", "--count", "2", "--interval", "0.1", *options)
            self.assertRegex(text, r"(?s)(showing [^\n]*\d\d:\d\d:\d\d to .*){2}")
            self.assertEqual("First" in text, bool(options))

    def test_pause_and_resume(self):
        self.start()
        self.burn(b"1")
        self.assertEqual(run(PROFRT, "pause", "p").stderr, b"")
        self.assertIn(b"paused already", run(PROFRT, "pause", "p").stderr)
        begin, end = self.burn(b"2")
        self.assertRegex(profrt("report", "p"), "paused for .*; not resumed since")
        self.assertTrue(report("p")["coverage"]["is_paused"])
        profrt("resume", "p")
        self.assertIn(b"was not paused", run(PROFRT, "resume", "p").stderr)
        self.finish()
        coverage = report("p")["coverage"]
        self.assertFalse(coverage["is_paused"])
        self.assertGreater(coverage["paused_ns"], (end - begin - 0.04) * 1e9)

    def test_wall_mode_folds_the_thread_that_waits(self):
        self.start(PROFRT_MODE="wall")
        self.burn(b"1")
        self.burn(b"2")
        self.finish()
        self.assertRegex(profrt("report", "p", "-n", "3"),
                         r"(?s)in 1 idle thread.*waiting in\n.*Wait")
        self.assertNotIn("idle", profrt("report", "p", "--idle"))
        self.assertIn("Wait", times("p"))


class NoTimes(Case):
    def test_gives_what_can_be_had(self):
        server_profile().save("p")
        self.assertIn("out of reach, so this is the whole", profrt("report", "p", "--last", "1s"))
        done = run(PROFRT, "export", "p", "--last", "1s", "-o", "out")
        self.assertIn(b"out of reach", done.stderr)
        self.assertEqual(folded("out"), folded("p"))
        self.assert_refused("out of reach", "diff", "p", "--last", "1s")


if __name__ == "__main__":
    unittest.main()
