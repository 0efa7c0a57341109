#!/usr/bin/env python3
"""The page's table of functions, and its address, in Chromium."""
import unittest

from browser import SHIFT
from page_case import ROW, PageCase, Run
from support import MS, Pprof, report, server_profile


def shop_profile():
    """Of 1000 ms, 600 are in a C library that line 21 of a view calls."""
    dispatch = ("dispatch", "/srv/shop/urls.py", 5, 7)
    profile = Run().sample(["start"], 5)
    for line, native, count in [(21, ["deflate", "longest_match"], 60), (24, [], 10), (22, [], 15)]:
        view = ("export", "/srv/shop/views.py", 20, line)
        profile.sample(["start", dispatch, view, *native], count)
    return profile.sample(["start", dispatch], 10)


class Table(PageCase):
    def test_sums_and_sorts(self):
        self.show(server_profile())
        self.assertEqual(self.table(), [["500 ms 50.0%", "500 ms 50.0%", "parse"],
                                        ["300 ms 30.0%", "300 ms 30.0%", "walk"],
                                        ["100 ms 10.0%", "900 ms 90.0%", "serve"],
                                        ["100 ms 10.0%", "100 ms 10.0%", "reap"],
                                        ["0 s 0.0%", "1.00 s 100.0%", "main"]])
        self.browser.click("[data-column=total]")
        self.assertEqual(self.names(), ["main", "serve", "parse", "walk", "reap"])
        self.browser.press("Enter")
        self.assertEqual(self.names(), ["reap", "walk", "parse", "serve", "main"])
        self.browser.click("[data-column=name]")
        self.assertEqual(self.names(), ["main", "parse", "reap", "serve", "walk"])
        self.assertEqual(self.browser.each("[aria-sort=ascending]"), ["Function"])

    def test_follows_the_menus_and_the_zoom(self):
        self.show(server_profile())
        self.browser.choose("process", "11")
        self.zoom(4, 0.9)
        self.assertEqual(self.table()[0], ["300 ms 42.9%", "300 ms 42.9%", "walk"])
        self.assertEqual(self.browser.text("#scope"), "3 functions in web: worker under walk")

    def test_callers_and_callees(self):
        self.show(server_profile())
        self.browser.click("#graph", 0.1, 3 * ROW + 9, modifiers=SHIFT)
        self.assertEqual(self.table("#callers"), [["900 ms 100.0%", "main"]])
        self.assertEqual(self.table("#callees"),
                         [["500 ms 55.6%", "parse"], ["300 ms 33.3%", "walk"]])
        self.browser.click("#callees tr:last-child")
        self.assertEqual(self.table("#callers"),
                         [["300 ms 100.0%", "serve"], ["300 ms 100.0%", "walk"]])

    def test_keys(self):
        self.show(server_profile())
        self.browser.press("f", "ArrowDown", "ArrowDown", "Enter")
        self.assertEqual(self.browser.text("#chosen"), "serve")
        self.browser.press("Tab", "Tab", "ArrowDown", "Enter")
        self.assertEqual(self.browser.text("#chosen"), "parse")
        self.browser.press("Escape", "End", "Enter")
        self.assertEqual(self.address(), {"function": "main"})

    def test_leads_with_scripts_and_their_lines(self):
        self.show(shop_profile())
        self.assertEqual(self.table(),
                         [["850 ms 85.0%", "850 ms 85.0%", "export @ shop/views.py:21"],
                          ["100 ms 10.0%", "950 ms 95.0%", "dispatch @ shop/urls.py:7"],
                          ["50.0 ms 5.0%", "1.00 s 100.0%", "start"]])
        self.browser.click("#function-rows button")
        self.assertEqual(self.browser.text("#chosen-place"), "/srv/shop/views.py:20")
        self.assertEqual(self.table("#lines"), [["600 ms 70.6%", "shop/views.py:21"],
                                                ["150 ms 17.6%", "shop/views.py:22"],
                                                ["100 ms 11.8%", "shop/views.py:24"]])
        self.browser.search("longest")
        self.assertEqual(self.table(), [["600 ms 60.0%", "600 ms 60.0%", "longest_match"]])
        self.browser.press("Escape")
        self.browser.choose("List", "Native")
        self.assertEqual(self.names()[:2], ["longest_match", "export @ shop/views.py:22"])
        # Its lines are one box.
        self.assertEqual(self.zoom(3, 0.1), "export: 850 ms (85.0%)")

    def test_the_application_answers_for_its_libraries_as_in_a_report(self):
        view = ("search", "/srv/shop/views.py", 30, 31)
        handle = ("handle", "/srv/venv/site-packages/web/app.py", 8, 9)
        profile = Run().sample([handle], 10)
        for line, count in (2, 40), (6, 50):
            query = (f"query{line}", "/srv/venv/site-packages/orm/db.py", line, line + 1)
            profile.sample([handle, view, query, "recv"], count)
        self.show(profile)
        self.assertEqual([(row[0], row[2]) for row in self.table()],
                         [("900 ms 90.0%", "search @ shop/views.py:31"),
                          ("500 ms 50.0%", "query6 @ orm/db.py:7"),
                          ("400 ms 40.0%", "query2 @ orm/db.py:3"),
                          ("100 ms 10.0%", "handle @ web/app.py:9")])
        first = report("p")["functions"][0]
        self.assertEqual((first["name"], first["self_with_libraries"]), ("search", 900 * MS))

    def test_the_application_wins_a_tie_with_its_library(self):
        encode = ("encode", "/usr/lib/python3.11/json/encoder.py", 1, 2)
        self.show(Run().sample([("slow", "/srv/app.py", 4, 6), encode], 50))
        self.assertRegex(self.names()[0], "^slow")

    def test_choosing_a_function_brings_its_box_into_sight(self):
        self.show(Pprof().add([f"framework{i}" for i in range(80)] + ["view"], MS))
        self.browser.click("#function-rows button")
        top, height = self.browser.each("#scroller", "[e.scrollTop, e.clientHeight]")[0]
        self.assertTrue(top <= 81 * ROW < 82 * ROW <= top + height, (top, height))

    def test_a_search_finds_what_is_past_the_last_row(self):
        profile = Pprof()
        for i in range(500):
            profile.add(f"f{i}", MS + i)
        self.show(profile)
        self.assertEqual(self.browser.text("#scope"), "The first 200 of 500 functions")
        self.browser.search("^f7$")
        self.assertEqual(self.names(), ["f7"])


class Address(PageCase):
    def test_back_forward_reload_and_links_show_the_same(self):
        run = Run(10).steady("main serve parse", 0, 10, 50, process="web", pid=1, route="/a")
        run.steady("main serve walk", 4, 6, 100, process="web", pid=2, route="/a")
        self.show(run.steady("main reap", 0, 10, 10, process="master", pid=3))
        browser = self.browser
        steps = [
            lambda: self.zoom(3, 0.1),
            lambda: browser.choose("route", "/a"),
            lambda: browser.drag("#chart", 0.405, 0.595),
            lambda: browser.click("#rest"),
            lambda: browser.choose("Width", "Width: after"),
            lambda: browser.click("#magnify"),
            lambda: browser.click("#invert"),
            lambda: browser.choose("Group by", "Group by process"),
            lambda: browser.press("/", *"walk"),
            lambda: browser.click("[data-column=name]"),
            lambda: browser.click("#function-rows button"),
            lambda: browser.click("#theme"),
            lambda: browser.choose("Show", "Graph only"),
        ]
        screens, links = [self.screen()], []
        for step in steps:
            step()
            screens.append(self.screen())
            links.append(browser.evaluate("location.href"))
            self.assertNotEqual(screens[-1], screens[-2])
        browser.reload()
        self.assertEqual(self.screen(), screens[-1])
        for screen in screens[-2::-1]:
            browser.go(-1)
            self.assertEqual(self.screen(), screen)
        browser.reload()
        for screen in screens[1:]:
            browser.go(1)
            self.assertEqual(self.screen(), screen)
        for i in 0, 3, -2:
            browser.visit(links[i])
            self.assertEqual(self.screen(), screens[1:][i])

    def test_menus_agree_with_the_graph_after_leaving_the_page(self):
        self.show(server_profile())
        self.browser.choose("role", "web: master")
        self.browser.choose("Group by", "No")
        screen = self.screen()
        self.browser.load("Page.navigate", url="about:blank")
        # Leaving at once could cost the call its answer.
        self.browser.load("Runtime.evaluate", expression="setTimeout(() => history.back(), 100)")
        self.assertEqual(self.screen(), screen)
        self.browser.go(-2)
        self.assertEqual((self.chosen("role"), self.chosen("Group by"), self.status()),
                         ("Any role", "Group by role", "all: 1.00 s (100.0%)"))

    def test_a_link_holds_in_another_profile_of_the_program(self):
        self.show(Pprof().add("main a work", 2 * MS).add("main b work", MS))
        self.zoom(3, 0.9)
        link = self.browser.evaluate("location.hash")
        self.show(Pprof().add("x work", MS).add("main b work", 7 * MS).add("main a work", 2 * MS),
                  at=link)
        self.assertEqual(self.status(), "work: 7.00 ms (70.0%)")
        self.show(Pprof().add("main a work", MS), at=link)
        self.assertRegex(self.status(), "^all: 1.00 ms .* not in this profile")

    def test_what_means_nothing_is_passed_over(self):
        self.show(server_profile())
        whole = self.screen()
        self.browser.open("page.html", "#from=x&to=1&group=y&sort=constructor&show=%&function=z"
                                       "&compare=rest&label.nothing=1&theme=&__proto__=1")
        self.assertEqual(self.screen(), whole)
        self.browser.edit_address("role=<b>gone")
        self.assertEqual(self.chosen("role"), "<b>gone (not in this profile)")
        self.assertEqual(self.status(), "No samples")


if __name__ == "__main__":
    unittest.main()
