#!/usr/bin/env python3
"""The flame graph in Chromium."""
import random
import unittest

from browser import Browser
from support import HOSTILE, MS, Case, Pprof, hostile_profile, message, profrt, server_profile

ROW = 19


class Page(Case):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def show(self, profile, *options):
        profrt("flamegraph", profile.save("p"), "-o", "page.html", *options)
        self.browser.open("page.html")

    def tearDown(self):
        requests = [r["request"]["url"] for r in self.browser.seen("Network.requestWillBeSent")]
        self.assertEqual([url for url in requests if not url.startswith("data:")],
                         [(self.dir / "page.html").as_uri()])
        self.assertEqual(self.browser.seen("Runtime.exceptionThrown"), [])
        messages = [event["entry"] for event in self.browser.seen("Log.entryAdded")]
        self.assertEqual([entry for entry in messages if entry["level"] == "error"], [])

    def zoom(self, row, across):
        self.browser.click("#graph", across, row * ROW + 9)
        return self.browser.text("#status")

    def pixel(self, row, across):
        return self.browser.evaluate(f"""{{
            const canvas = document.getElementById('graph');
            const x = canvas.width * {across};
            [...canvas.getContext('2d').getImageData(x, {row * ROW + 1}, 1, 1).data]
        }}""")

    def test_zoom(self):
        self.show(server_profile())
        self.assertEqual(self.zoom(1, 0.95), "web: master: 100 ms (10.0%)")
        self.assertEqual(self.zoom(3, 0.05), "reap: 100 ms (10.0%)")
        self.browser.click("#reset")
        self.assertEqual(self.zoom(4, 0.6), "walk: 300 ms (30.0%)")
        self.browser.hover("#graph", 0.1, 3 * ROW + 9)
        self.assertIn("serve900 ms (90.0%), self 100 ms", self.browser.text("#tip"))

    def test_another_unit_of_time(self):
        profile = Pprof()
        profile.parts[0] = message(1, profile.text("cpu"), profile.text("microseconds"))
        self.show(profile.add("main", 300000))
        self.assertEqual(self.zoom(1, 0.5), "main: 300 ms (100.0%)")

    def test_search(self):
        self.show(server_profile())
        plain = self.pixel(4, 0.6), self.pixel(4, 0.1)
        self.browser.search("WALK|reap")
        self.assertEqual(self.browser.text("#matched"), "Matched 400 ms (40.0%)")
        self.assertNotEqual(self.pixel(4, 0.6), plain[0])
        self.assertEqual(self.pixel(4, 0.1), plain[1])
        self.browser.search("(")
        self.assertEqual(self.browser.text("#matched"), "No match")

    def test_filters_and_inversion(self):
        self.show(server_profile())
        self.browser.choose("Group by", "No")
        self.browser.click("#invert")
        self.assertEqual(self.zoom(1, 0.1), "parse: 500 ms (50.0%)")
        self.assertEqual(self.zoom(2, 0.9), "serve: 500 ms (50.0%)")
        for menu, choice, left in [("role", "web: worker", 900), ("thread name", "io", 600),
                                   ("route", "/a", 500), ("process", "12", 100),
                                   ("process", "Any", 500), ("thread", "21", 400)]:
            self.browser.choose(menu, choice)
            self.assertEqual(self.browser.text("#status"), f"all: {left} ms (100.0%)")

    def test_themes(self):
        self.show(server_profile())
        light = self.pixel(2, 0.5)
        self.browser.click("#theme")
        self.assertLess(sum(self.pixel(2, 0.5)), sum(light))

    def test_hostile_names(self):
        self.show(hostile_profile(), "--title", HOSTILE[0])
        self.assertEqual(self.browser.evaluate("document.querySelectorAll('img,script').length"), 2)
        self.assertEqual(self.browser.text("h1"), HOSTILE[0].decode())
        shown = set()
        for i in range(len(HOSTILE)):
            self.browser.hover("#graph", (i + 0.5) / len(HOSTILE), 3 * ROW + 9)
            shown.add(self.browser.text("#tip b"))
        self.assertEqual(len(shown), len(HOSTILE))
        self.assertLess({HOSTILE[0].decode(), HOSTILE[-1].decode(), r"line\x0abreak"}, shown)

    def test_diff_is_red_and_blue(self):
        Pprof().add("main grew", 100 * MS).add("main gone", 100 * MS).save("old")
        Pprof().add("main grew", 300 * MS).save("new")
        profrt("diff", "old", "new", "-o", "page.html")
        self.browser.open("page.html")
        grew, gone = self.pixel(2, 0.5), self.pixel(2, 0.95)
        self.assertGreater(grew[0], grew[2])
        self.assertGreater(gone[2], gone[0])
        self.assertEqual(self.zoom(2, 0.5), "grew: 100 ms \u2192 300 ms (+200.0%)")

    def test_empty_and_deep(self):
        self.show(Pprof())
        self.assertEqual(self.browser.text("#status"), "No samples")
        self.show(Pprof().add(["f"] * 16000 + ["leaf"], MS))
        self.browser.evaluate("document.getElementById('scroller').scrollTop = 16001 * 19;"
                              "new Promise(requestAnimationFrame)")
        height = self.browser.evaluate("document.getElementById('graph').clientHeight")
        self.browser.click("#scroller", 0.5, height - 17)
        self.assertEqual(self.browser.text("#status"), "leaf: 1.00 ms (100.0%)")

    def test_work_follows_the_screen_at_100000_stacks(self):
        choose = random.Random(1).choices
        profile, names = Pprof(), [f"f{i}" for i in range(8)]
        for i in range(100_000):
            profile.add(choose(names, k=10) + [f"leaf{i % 4}"], MS)
        self.show(profile)
        self.browser.evaluate("""
            window.boxes = 0;
            CanvasRenderingContext2D.prototype.fillRect = () => window.boxes++;""")
        self.browser.search("leaf3")
        self.assertEqual(self.browser.text("#matched"), "Matched 25.0 s (25.0%)")
        self.assertIn(self.browser.evaluate("window.boxes"), range(500, 10_000))


if __name__ == "__main__":
    unittest.main()
