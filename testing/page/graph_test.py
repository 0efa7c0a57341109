#!/usr/bin/env python3
"""The flame graph in Chromium."""
import random
import unittest

from page_case import ROW, PageCase, Run
from support import HOSTILE, MS, Pprof, hostile_profile, message, report, server_profile


class Graph(PageCase):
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
        self.browser.click("#reset")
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
        self.assertLess(shown, set(self.names()))
        for i in range(len(HOSTILE)):
            self.browser.edit_address("")
            zoomed = self.zoom(3, (i + 0.5) / len(HOSTILE))
            self.browser.click("#function-rows button")
            self.browser.go(-2)
            self.browser.go(2)
            self.assertEqual(self.status(), zoomed)
            self.assertEqual(self.browser.text("#chosen") + ": 1.00 ms (12.5%)", zoomed)
            self.assertEqual(len(self.browser.each("img,script")), 2)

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

    def test_says_what_it_was_made_with(self):
        self.show(server_profile())
        self.assertNotIn("Made with", self.screen()["text"])
        self.show(server_profile(), "-p", "worker", "--hide", "walk")
        self.assertRegex(self.screen()["text"], "Made with -p worker --hide walk")
        self.assertEqual(self.names(), ["parse", "serve", "main"])

    def test_keys_choose_and_zoom(self):
        self.show(server_profile())
        self.browser.press("g", *["ArrowDown"] * 4, "ArrowRight")
        self.assertEqual(self.status(), "walk: 300 ms (30.0%)")
        self.assertEqual(self.address(), {})
        self.browser.press("Enter")
        self.assertEqual(self.names(), ["walk", "main", "serve"])
        self.browser.press("Backspace")
        self.assertEqual(self.status(), "serve: 900 ms (90.0%)")
        self.browser.press("c")
        self.assertEqual(self.browser.text("#chosen"), "serve")
        self.browser.press("ArrowUp", "ArrowUp", "Enter")
        self.assertEqual(self.address(), {"zoom.role": "web: worker", "function": "serve"})
        self.browser.press("Escape")
        self.assertEqual(self.status(), "all: 1.00 s (100.0%)")

    def test_tab_reaches_every_part(self):
        self.show(Run(1).steady("main work", 0, 1, 100))
        self.browser.edit_address("function=work")
        reached = []
        for _ in range(18):
            self.browser.press("Tab")
            reached += self.browser.each(":focus", "e.closest('[id]').id")
        wanted = ["search", "invert", "chart", "scroller", "headings", "function-rows", "callers"]
        self.assertEqual([part for part in dict.fromkeys(reached) if part in wanted], wanted)

    def test_narrow_window(self):
        name = "very::long::" * 12 + "Settle"
        self.browser.resize(360, 640)
        self.show(Run(1).steady(["main", name], 0, 1, 100, process="x" * 200))
        self.browser.evaluate("""
            window.drawn = [];
            CanvasRenderingContext2D.prototype.fillText = (text) => window.drawn.push(text);""")
        self.browser.press("g", *["ArrowDown"] * 3, "Enter", "c")
        self.assertRegex(self.browser.evaluate("drawn.pop()"), r"^very::.*\u2026.*::Settle$")
        self.assertLessEqual(self.browser.evaluate("document.documentElement.scrollWidth"), 360)
        self.assertEqual(self.status(), name + ": 1.00 s (100.0%)")
        for last_text in "#status", "#function-rows .name > :last-child":
            end = self.browser.evaluate(f"""{{
                const range = new Range();
                range.selectNode(document.querySelector('{last_text}').lastChild);
                range.getBoundingClientRect().right;
            }}""")
            self.assertLessEqual(end, 360)
        self.assertLessEqual(self.browser.box("#status")["bottom"], 640)


class Zoom(PageCase):
    def test_outlasts_filters_and_grouping(self):
        self.show(server_profile())
        self.assertEqual(self.zoom(4, 0.1), "parse: 500 ms (50.0%)")
        self.browser.choose("process", "11")
        self.assertEqual(self.status(), "parse: 400 ms (57.1%)")
        self.browser.choose("process", "13")
        self.assertEqual(self.status(), "parse: no samples")
        self.browser.choose("process", "Any")
        self.browser.choose("Group by", "Group by process")
        self.assertEqual(self.status(), "all in web: worker under parse: 500 ms (50.0%)")
        self.assertEqual(self.zoom(1, 0.9), "12 web: worker: 100 ms (10.0%)")

    def test_outlasts_inversion(self):
        self.show(server_profile())
        self.zoom(3, 0.1)
        self.browser.press("i")
        self.assertEqual(self.status(), "all in web: worker under serve: 900 ms (90.0%)")
        self.assertEqual(self.zoom(1, 0.7), "walk: 300 ms (30.0%)")
        self.browser.press("i")
        self.assertEqual(self.status(), "serve: 300 ms (30.0%)")
        self.assertEqual(self.zoom(0, 0.5), "all: 1.00 s (100.0%)")

    def test_inversion_adds_up_a_leaf_of_all_roles(self):
        self.show(Pprof().add("a copy", 2 * MS, process="one").add("b copy", MS, process="two"))
        self.browser.click("#invert")
        self.assertEqual(self.chosen("Group by"), "No grouping")
        self.assertEqual(self.zoom(1, 0.1), "copy: 3.00 ms (100.0%)")


class Search(PageCase):
    def test_sums_what_is_in_the_zoom(self):
        self.show(server_profile())
        self.zoom(3, 0.1)
        self.browser.search("walk|reap")
        self.assertEqual(self.browser.text("#matched"), "Matched 300 ms (30.0%)")

    def test_next_match_reaches_the_narrowest(self):
        self.show(Pprof().add("main a find", 900 * MS).add("main b find", 100 * MS)
                  .add(["main"] + ["deep"] * 60 + ["finder"], 1000))
        self.browser.press("/", *"find", "Enter", "Enter")
        self.assertEqual(self.status(), "find: 100 ms (10.0%)")
        self.assertRegex(self.browser.text("#matched"), ", 2 of 3$")
        self.browser.press("Shift+Enter", "Shift+Enter")
        self.assertEqual(self.status(), "finder: 1.00 \u00b5s (0.0%)")
        self.assertGreater(self.browser.each("#scroller", "e.scrollTop")[0], 0)
        self.browser.press("Tab", "n")
        self.assertEqual(self.status(), "find: 900 ms (90.0%)")

    def test_reads_patterns_as_the_command_line_does(self):
        names = ["Parse", "parse2", "parser", "walk.cold", "walk_cold", "\u03b1\u03b2", "a{b}",
                 "aa", "[overflow]", "operator()", "x-y", "p]"]
        profile = Pprof()
        for name in names:
            profile.add([name], MS)
        self.show(profile)
        for pattern in [
                "(?i)PARSE$", "(?-i)P", "(?-i:P)ARSE|aa", "[[:digit:]]", "^[[:^alpha:]]", r"\Aw",
                r"se\z", r"\Qk.c\E", r"\p{Greek}", r"^\pL+$", r"\PL", r"\p{^Latin}$", r"\x{3b1}",
                r"\x2d", r"\055", "(?P<n>wa)lk", "a{b}|zz", "a{2}", r"k\_c", r"x\-y", "[]x]",
                r"[^\w\]]", "[a-b]$", r"(a)\1|^w", "pars(?=e)|^w", "(?<!x)aa|^w", "[overflow]",
                "operator()", " walk ", r"\bcold", "(?s)k.c", "a**|^w"]:
            with self.subTest(pattern):
                self.browser.search(pattern)
                # The other pattern keeps the report from being empty, and so an error.
                found = {f["name"] for f in report("p", "-f", pattern, "-f", "^x-y$")["functions"]}
                self.assertEqual(set(self.names()) | {"x-y"}, found)


class Menus(PageCase):
    def test_narrow_one_another(self):
        self.show(server_profile())
        self.browser.choose("route", "/a")
        self.assertEqual(self.options("process"),
                         ["Any process", "11 web: worker (80.0%)", "12 web: worker (20.0%)"])
        self.assertEqual(self.options("route"),
                         ["Any route", "/a (50.0%)", "/b (40.0%)", "no route (10.0%)"])
        self.browser.choose("route", "no route")
        self.assertEqual(self.status(), "all: 100 ms (100.0%)")

    def test_a_process_that_changed_its_title_is_one(self):
        self.show(Pprof().add("boot", 600 * MS, process="launcher", pid=7)
                  .add("serve", 900 * MS, process="web", pid=7).add("log", 500 * MS, pid=8))
        self.assertEqual(self.options("process"), ["Any process", "7 web (75.0%)", "8 (25.0%)"])
        self.browser.choose("process", "7")
        self.assertEqual(self.status(), "all: 1.50 s (100.0%)")

    def test_the_smallest_of_very_many_values_are_one(self):
        profile = Pprof()
        for pid in range(1, 2501):
            profile.add("main", MS + pid, pid=pid)
        self.show(profile, at="#process=501")
        self.assertEqual(self.options("process")[:3], ["Any process", "[others] (20.0%)",
                                                       "2500 (0.0%)"])
        self.assertEqual(self.chosen("process"), "501 (0.0%)")


class Diff(PageCase):
    def test_is_red_and_blue(self):
        self.show_diff(Pprof().add("main grew", 100 * MS).add("main gone", 100 * MS),
                       Pprof().add("main grew", 300 * MS))
        grew, gone = self.pixel(2, 0.5), self.pixel(2, 0.95)
        self.assertGreater(grew[0], grew[2])
        self.assertGreater(gone[2], gone[0])
        self.assertEqual(self.zoom(2, 0.5), "grew: 100 ms \u2192 300 ms (+200.0%)")

    def test_colour_follows_the_size_of_a_change_and_noise_has_none(self):
        self.show_diff(Run().sample("large", 400).sample("small", 1).sample("chance", 3),
                       Run().sample("large", 800).sample("small", 60).sample("chance", 9))
        large, small, chance = (self.pixel(1, across) for across in (0.5, 0.97, 0.996))
        self.assertGreater(large[0] - large[2], small[0] - small[2])
        self.assertGreater(small[0], small[2])
        self.assertEqual(chance[0], chance[2])
        self.assertEqual([row[2:] for row in self.table()],
                         [["+4.00 s", "+4.00 s", "large"], ["+590 ms", "+590 ms", "small"],
                          ["noise", "noise", "chance"]])
        self.assertEqual(self.zoom(1, 0.996), "chance: 30.0 ms \u2192 90.0 ms (within noise)")


if __name__ == "__main__":
    unittest.main()
