#!/usr/bin/env python3
"""The page's chart over time and its spans, in Chromium."""
import json
import os
import re
import subprocess
import time
import unittest

from page_case import PAUSED, PAUSES_GUESSED, SECOND, START, THINNED, UNTIMED, PageCase, Run
from support import PROFRT, profrt, report

LIBRARY = os.path.abspath("libprofrt.so")
CHART_FOOT, CHART_HEAD = 70, 20  # Pixels from the chart's top.


def spike_profile():
    """A minute, with a spike from 40 s to 42 s."""
    run = Run(60).steady("main serve parse", 0, 60, 50, process="web", pid=1)
    run.steady("main rare", 0, 30, 1, process="web", pid=1)
    return run.steady("main vacuum", 40, 42, 100, process="janitor", pid=2)


def aged_profile():
    """Has no times for its first 20 s and thinned ones for the next, and was paused for 10 s."""
    run = Run(60, [(0, 20, UNTIMED, 1), (20, 40, THINNED, 8), (50, 60, PAUSED, 1)])
    return run.sample("work", 1600).steady("work", 20, 40, 80, 8).steady("work", 40, 50, 80)


class Time(PageCase):
    def span(self):
        return self.address().get("from"), self.address().get("to")

    def test_says_when_in_the_readers_zone(self):
        self.browser.call("Emulation.setTimezoneOverride", timezoneId="Asia/Kolkata")
        self.show(spike_profile())
        self.assertEqual(self.browser.text("#when"),
                         "The run began at 2026-05-31 15:05:00 UTC+05:30.")
        self.assertEqual(self.browser.text("#span"),
                         "Shows 15:05:00 to 15:06:00 (0s to 1m into the run)")

    def test_a_page_of_a_span(self):
        self.show(spike_profile(), "--from", "30s", "--to", "50s", at="#from=40")
        self.assertEqual(self.browser.text("#selectors"), "Made with --from 30s --to 50s")
        self.assertEqual(self.browser.text("#span"),
                         "Shows 09:35:40 to 09:35:50 (40s to 50s into the run)")
        self.assertEqual(self.status(), "all: 7.00 s (100.0%)")
        self.browser.edit_address("from=1&to=2")
        self.assertIn("not in this profile", self.browser.text("#doubts"))
        self.assertEqual(self.status(), "all: 12.0 s (100.0%)")

    def test_a_profile_with_no_times_has_no_chart(self):
        self.show(Run().sample("work", 5), "--from", "1s")
        text = self.screen()["text"]
        self.assertNotIn("Drag", text)
        self.assertIn("out of reach", text)

    def test_chart_shows_a_spike_by_role(self):
        self.show(spike_profile())
        self.assertEqual(self.browser.each("#roles span"), ["web", "janitor"])
        self.assertEqual(self.pixel_of("chart", 0.2, CHART_HEAD)[3], 0)
        web, janitor = (self.pixel_of("chart", 41 / 60, y) for y in (CHART_FOOT, CHART_HEAD))
        self.assertEqual((web, janitor[3]), (self.pixel_of("chart", 0.2, CHART_FOOT), 255))
        self.assertNotEqual(web, janitor)
        self.browser.hover("#chart", 41.1 / 60, 40)
        self.assertRegex(self.browser.text("#tip"), ": 1.5 CPUs.*0.5 CPUs\njanitor: 1 CPU$")
        self.browser.choose("role", "janitor")
        self.assertEqual(self.pixel_of("chart", 0.2, CHART_FOOT)[3], 0)
        self.assertEqual(self.pixel_of("chart", 41 / 60, CHART_FOOT), janitor)

    def test_dragging_chooses_the_span_that_report_does(self):
        self.show(spike_profile())
        self.browser.drag("#chart", 41.9 / 60, 39.1 / 60)
        self.assertEqual(self.span(), ("39", "42"))
        self.assertEqual(self.status(), "all: 3.50 s (100.0%)")
        functions = report("p", "--from", "39s", "--to", "42s")["functions"]
        self.assertEqual([(row[2], row[0].split(" s")[0]) for row in self.table()[:2]],
                         [(f["name"], f"{f['self'] / SECOND:.2f}") for f in functions[:2]])
        self.assertEqual(self.options("role"), ["Any role", "janitor (57.1%)", "web (42.9%)"])
        self.browser.drag("#chart", 59.1 / 60, 1.005)
        self.assertEqual(self.span(), ("59", "60"))
        self.browser.click("#chart", 0.1, 40)
        self.assertEqual(self.address(), {})

    def test_keys_choose_a_span(self):
        self.show(spike_profile())
        self.browser.press("t", "ArrowRight")
        self.assertEqual(self.span(), ("40", "40.2"))
        self.browser.press(*["Shift+ArrowRight"] * 5, "Shift+ArrowLeft", "ArrowLeft")
        self.assertEqual(self.span(), ("39.8", "40.8"))
        self.browser.press("End")
        self.assertEqual(self.span(), ("59", "60"))
        self.browser.go(-1)
        self.assertEqual(self.address(), {})

    def test_a_key_that_is_held_down_still_reaches_the_address(self):
        self.show(spike_profile(), at="#from=0&to=1")
        # Chromium ignores changes of the address past 200 in ten seconds; Safari throws.
        self.browser.evaluate("history.replaceState = () => { throw new Error(); }")
        self.browser.press("t", *["ArrowRight"] * 3)
        self.assertEqual(self.span(), ("0.2", "1.2"))
        self.browser.evaluate("delete history.replaceState;"
                              "new Promise((done) => setTimeout(done, 600))")
        self.assertEqual(self.span(), ("0.6", "1.6"))

    def test_magnifying_reaches_a_short_span_of_a_long_run(self):
        self.show(Run(86400).steady("spike", 43210, 43212, 100))
        self.browser.press("t", "ArrowRight")
        self.assertEqual(self.span(), ("43200", "44100"))
        self.browser.press("m")
        self.browser.click("#chart", 0.9, 40)
        self.browser.press("ArrowRight", "m")
        self.browser.click("#chart", 0.9, 40)
        self.browser.press("ArrowRight")
        self.assertEqual(self.span(), ("43210", "43210.5"))
        self.browser.press("w")
        self.assertEqual(self.address(), {})

    def test_span_against_the_rest(self):
        self.show(spike_profile(), at="#from=40&to=42&group=none")
        self.browser.press("r")
        self.assertRegex(self.browser.text("#span"), "against an average 2s of the rest$")
        self.assertEqual(self.table()[0], ["0 s", "2.00 s", "+2.00 s", "+2.00 s", "vacuum"])
        # The rest has one sample of `rare` in that much time, so none is no surprise.
        self.assertEqual(self.table()[1], ["10.3 ms", "0 s", "noise", "noise", "rare"])
        colours = [self.pixel(2, across) for across in (0.25, 0.75)]
        self.assertEqual(sorted(red > blue for red, _, blue, _ in colours), [False, True])
        self.assertRegex(self.status(), r"^all: 1.01 s \u2192 3.00 s \(\+196.9%\)")

    def test_agrees_with_diff_on_a_thinned_spike(self):
        run = Run(60, [(0, 60, THINNED, 20)]).steady("serve", 0, 30, 100, 20)
        run.steady("spike", 30, 32, 100, 20).steady("serve", 32, 60, 100, 20)
        self.show(run.steady("rare", 31, 32, 20, 20), at="#from=30&to=32&compare=rest")
        text = profrt("diff", "p", "--from", "30s", "--to", "32s", "--json")
        rows = json.loads(text)["functions"]
        expected = {"serve": False, "spike": False, "rare": True}
        self.assertEqual({row["name"]: row["is_noise"] for row in rows}, expected)
        self.assertEqual({row[4]: row[2] == "noise" for row in self.table()}, expected)

    def test_the_diff_of_one_file_names_its_sides(self):
        profrt("diff", spike_profile().save("p"), "--from", "40s", "--to", "42s", "-o", "page.html")
        self.browser.open("page.html")
        self.assertEqual(self.browser.each("th")[:2], ["Rest", "Span"])
        self.assertEqual(self.table()[0], ["0 s", "1.00 s", "+1.00 s", "+1.00 s", "vacuum"])
        self.assertRegex(self.screen()["text"], "(?s)per second.*40s to 42s")

    def test_the_diff_of_one_file_has_a_chart_of_the_run(self):
        profrt("diff", spike_profile().save("p"), "--from", "40s", "--to", "42s", "-o", "page.html")
        self.browser.open("page.html", "#from=1&to=2")
        self.assertEqual(self.browser.text("#span"),
                         "Shows 09:35:40 to 09:35:42 (40s to 42s into the run), against the rest")
        for across, tip in [(0.52, r"^09:35:31.*: 0.5 CPUs$"), (0.68, r"^09:35:40.*: 1.5 CPUs$")]:
            self.browser.hover("#chart", across, 40)
            self.assertRegex(self.browser.text("#tip b"), tip)
        self.assertEqual(self.table()[0][-1], "vacuum")

    def test_the_diff_of_two_runs_has_one_after_the_other(self):
        self.show_diff(Run(10).steady("work", 0, 10, 50), Run(30).steady("work", 0, 30, 100))
        self.assertEqual(self.browser.text("#span"), "10s before, and then 30s after")
        for across, tip in [(0.13, "before, 5s to 5.2s: 0.5 CPUs"),
                            (0.63, "after, 15s to 15.2s: 1 CPU")]:
            self.browser.hover("#chart", across - 0.003, 40)
            self.assertEqual(self.browser.text("#tip b"), tip)
        self.browser.click("#chart", 0.5, 40)
        self.assertEqual(self.address(), {})

    def test_guessed_pauses_are_not_given_as_facts(self):
        run = Run(60, [(0, 30, PAUSES_GUESSED, 1), (10, 20, PAUSED, 1), (40, 50, PAUSED, 1)])
        for start, end in [(0, 10), (20, 40), (50, 60)]:
            run.steady("work", start, end, 80)
        self.show(run, at="#from=5&to=45")
        self.assertEqual(self.browser.text("#doubts"), "The times of the pauses in 5s to 30s are "
                         "unknown. Sampling was paused from 40s to 45s.")
        self.browser.edit_address("")
        guessed, beside, known = (self.pixel_of("chart", across, 1) for across in (0.25, 0.4, 0.8))
        self.assertEqual(guessed, beside)
        self.assertNotEqual(guessed, known)
        # Their length is known, so rates still leave it out.
        self.browser.edit_address("from=52&to=54&compare=rest")
        self.assertRegex(self.status(), "^all: 1.60 s \u2192 1.60 s")

    def test_says_what_is_thinned_paused_or_out_of_reach(self):
        self.show(aged_profile())
        self.assertEqual(self.status(), "all: 40.0 s (100.0%)")
        for span, status, doubts in [
                ("from=42&to=44", "all: 1.60 s", "^$"),
                ("from=22&to=32", "all: 8.00 s", "^22s to 32s is thinned to 1 sample in 8, "),
                ("from=15&to=25", "all: 4.00 s", "^15s to 20s is out of reach.*25s is thinned"),
                ("from=5&to=10", "No samples", "^5s to 10s is out of reach"),
                ("from=49", "all: 800 ms", "^Sampling was paused from 50s to 1m"),
                # The rate of the rest is of the time for which it has samples.
                ("from=42&to=44&compare=rest", "all: 1.60 s \u2192 1.60 s", "thinned")]:
            self.browser.edit_address(span)
            self.assertRegex(self.status(), "^" + status)
            self.assertRegex(self.browser.text("#doubts"), doubts)

    def test_a_long_wait_is_spread_over_its_time(self):
        run = Run(10, kind="wall")
        wait = run.timed([(START + 9 * SECOND, 8 * SECOND, 8 * SECOND, 0, 0, 1)])
        self.show(run.sample("sleep", 800, wait), at="#from=0&to=3")
        self.assertEqual(self.status(), "all: 2.00 s (100.0%)")
        self.browser.hover("#chart", 0.5, 40)
        self.assertRegex(self.browser.text("#tip b"), ": 1 thread$")

    def test_other_units(self):
        run = Run(4, kind="memory", unit="bytes", period=4096).steady("touch", 0, 4, 500)
        self.show(run, at="#from=1&to=2")
        self.assertEqual(self.status(), "all: 1.95 MiB (100.0%)")
        self.browser.hover("#chart", 0.5, 40)
        self.assertRegex(self.browser.text("#tip b"), ": 1.95 MiB/s$")
        self.show(run, "--value", "samples", at="#from=1&to=2")
        self.assertEqual(self.status(), "all: 500 (100.0%)")


PHASES = """
import sys, time
def spin(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        sum(range(1000))
def early():
    spin(0.4)
def late():
    spin(0.4)
early()
time.sleep(0.05)
print(time.time(), flush=True)
time.sleep(0.05)
late()
print(flush=True)
sys.stdin.read()
"""


class RealRun(PageCase):
    def start(self, *command, **options):
        process = subprocess.Popen(command, stdin=subprocess.PIPE, text=True, **options)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def assert_tells_the_phases_apart(self, border):
        began = re.search(r"began at (.*) UTC", self.browser.text("#when"))[1]
        self.assertLessEqual(time.strftime("%F %T", time.gmtime(self.started)), began)
        self.assertLessEqual(began, time.strftime("%F %T", time.gmtime(border)))
        start = self.browser.evaluate("JSON.parse(data.textContent).about.runStart") / 1000
        for end, phase in ("to", "early"), ("from", "late"):
            self.browser.edit_address(f"{end}={border - start}&search=^(early|late)$")
            self.assertEqual([name.split()[0] for name in self.names()], [phase])

    def test_the_page_of_a_file_and_that_of_serve(self):
        self.started = time.time()
        host = self.start("/usr/bin/python3", "-c", PHASES, stdout=subprocess.PIPE,
                          env={"LD_PRELOAD": LIBRARY, "PROFRT_OUT": "p"})
        border = float(host.stdout.readline())
        host.stdout.readline()
        profrt("flamegraph", "p", "-o", "page.html")
        self.browser.open("page.html")
        self.assert_tells_the_phases_apart(border)
        self.tearDown()

        self.browser.events = []
        server = self.start(PROFRT, "serve", "p", "--listen", "127.0.0.1:0", stderr=subprocess.PIPE)
        self.url = re.search(r"http://\S+", server.stderr.readline())[0]
        self.browser.visit(self.url)
        self.assert_tells_the_phases_apart(border)


if __name__ == "__main__":
    unittest.main()
