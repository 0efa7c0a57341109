#!/usr/bin/env python3
"""How the tool shows Python, PHP and Ruby, on profiles whose every figure is known."""
import json
import unittest

from support import MS, Case, Frame, Pprof, folded, profrt, report, times

PYTHON = "/usr/bin/python3.11"
EVALUATOR = Frame("_PyEval_EvalFrameDefault", PYTHON)
UNNAMED = Frame("python3.11+0x100", PYTHON)
START = [Frame("_start", PYTHON), Frame("__libc_start_main", "/lib/libc.so.6"), UNNAMED]


def python(name, file="/srv/shop/views.py", first_line=10, line=12):
    return Frame(name, "[python]", file, first_line, line)


def libc(name):
    return Frame(name, "/lib/libc.so.6")


def shop(slow_ms=300):
    profile = Pprof().interpreter("python", "3.11.2", PYTHON)
    request = START + [EVALUATOR, python("<module>", "/usr/bin/gunicorn"),
                       python("dispatch", "/venv/lib/python3.11/site-packages/flask/app.py")]
    view = request + [python("checkout")]
    for stack, time in [
            (request, 350), (view, 10), (view + [UNNAMED, libc("__memmove_avx_unaligned")], 90),
            (view + [python("dumps", "/usr/lib/python3.11/json/__init__.py"),
                     Frame("_json.so+0x10", "/usr/lib/python3.11/lib-dynload/_json.so")], slow_ms),
            (view + [UNNAMED, Frame("deflate", "/lib/libz.so.1"), libc("memcpy")], 100),
            (view + [UNNAMED, libc("qsort"), UNNAMED, EVALUATOR, python("key", first_line=20)], 50),
            (view + [UNNAMED, libc("read")], 40), (START + [UNNAMED, EVALUATOR], 60)]:
        profile.add(stack, time * MS, process="gunicorn: child", pid=1, tid=1)
    return profile


class Scripts(Case):
    def test_stacks(self):
        shop().save("p")
        request = "__libc_start_main;<module>;dispatch"
        self.assertEqual(folded("p"), {
            request: 350, f"{request};checkout": 100, f"{request};checkout;dumps": 300,
            f"{request};checkout;deflate;memcpy": 100, f"{request};checkout;qsort;key": 50,
            f"{request};checkout;read": 40, "__libc_start_main;[Python interpreter]": 60})
        self.assertEqual(folded("p", "-f", "memmove"), {f"{request};checkout": 90})
        self.assertEqual(folded("p", "--hide", "site-packages|gunicorn|libc.so", "-f", "qsort"),
                         {"checkout;key": 50})

    def test_native_is_there_for_the_asking(self):
        shop().save("p")
        profrt("export", "p", "-o", "out")
        for command in (["report", "p", "-n", "0"], ["diff", "p", "out", "--json"],
                        ["export", "out", "--format", "folded"],
                        ["export", "p", "--format", "speedscope"],
                        ["export", "p", "--format", "firefox"], ["flamegraph", "p", "-o", "-"]):
            self.assertNotRegex(profrt(*command), "_PyEval|python3.11\\+")
            self.assertIn("_PyEval", profrt(*command, "--native"))

    def test_the_slow_view_is_first(self):
        shop().save("p")
        result = report("p")
        self.assertEqual(
            [(f["name"], f["self"], f["self_with_libraries"]) for f in result["functions"][:3]],
            [("checkout", 100 * MS, 540 * MS), ("dispatch", 350 * MS, 350 * MS),
             ("dumps", 300 * MS, 300 * MS)])
        self.assertEqual(result["lines"][0], {"file": "/srv/shop/views.py", "line": 12,
                                              "function": "checkout", "self": 540 * MS})
        self.assertEqual((result["roles"][0]["hottest"], result["hints"]), ("checkout", []))
        self.assertRegex(profrt("report", "p"),
                         r"function +in\n +100 ms +10.0% +54.0% .* checkout +shop/views.py:10\n")
        shop(slow_ms=600).save("slower")
        self.assertRegex(profrt("diff", "p", "slower"), r"function\n +540 ms +840 ms .* checkout\n")

    def test_builtins_are_charged_to_their_line(self):
        binary = "/usr/sbin/php-fpm8.2"
        view = [Frame("execute_ex", binary), Frame("view", "[php]", "/srv/index.php", 3, 5)]
        profile = Pprof().interpreter("php", "8.2.7", binary).interpreter("ruby", "3.4", "/ruby")
        profile.add(view + [Frame("md5", "[php]"), Frame("PHP_MD5Update", binary)], 3 * MS)
        profile.add(view + [Frame("usort", "[php]"), Frame("by_id", "[php]", "/srv/a.php")], 2 * MS)
        profile.add([Frame("Shop#call", "[ruby]", "/srv/shop.rb", 1, 2),
                     Frame("Integer#times", "[ruby]", "<internal:numeric>", 9, 9)], MS).save("p")
        self.assertEqual(folded("p"), {"view": 3, "view;usort;by_id": 2, "Shop#call": 1})
        self.assertIn("md5", times("p", "--native"))

    def test_the_languages_jit_is_the_interpreter(self):
        generated = (0, 0x7f00_0000_1000)
        view = [Frame("Shop#call", "[ruby]", "/srv/shop.rb", 1, 2)]
        profile = Pprof().interpreter("ruby", "3.4", "/ruby").add(view + [generated], 90 * MS)
        profile.add(view + [Frame("pcre2_match", "/libpcre2.so"), generated], MS).save("p")
        self.assertEqual(folded("p"),
                         {"Shop#call": 90, "Shop#call;pcre2_match;[generated code]": 1})
        self.assertEqual(report("p")["hints"], [])

    def test_a_program_with_the_interpreter_linked_in_keeps_its_own_frames(self):
        def host(name):
            return Frame(name, "/opt/editor")

        profile = Pprof().interpreter("python", "3.12.1", "/opt/editor")
        profile.add([host("main"), host("Draw")], 2 * MS)
        profile.add([host("main"), host("PyRun_String"), host("run_mod"), python("plugin"),
                     host("list_sort")], MS).save("p")
        self.assertEqual(folded("p"), {"main;Draw": 2, "main;plugin": 1})

    def test_namesakes(self):
        def save(path, root, more):
            profile = Pprof().interpreter("python", "3.11.2", PYTHON)
            for time, (name, file, first_line) in enumerate([
                    ("get", "a/views.py", 1), ("get", "b/views.py", 1), ("<lambda>", "x.py", 4),
                    ("<lambda>", "x.py", 9), ("read", "x.py", 1), *more], 1):
                profile.add([python(name, f"{root}/{file}", first_line)], time * MS)
            profile.add([python("read", f"{root}/x.py", 1), libc("read")], 9 * MS).save(path)

        save("p", "/releases/1", [])
        self.assertEqual(folded("p"), {
            "get (a/views.py)": 1, "get (b/views.py)": 2, "<lambda> (x.py:4)": 3,
            "<lambda> (x.py:9)": 4, "read": 5, "read;read (libc.so.6)": 9})
        self.assertEqual(folded("p", "-f", "get (b/views.py)"), {"get (b/views.py)": 2})
        save("q", "/releases/2", [("read", "y.py", 1)])
        rows = json.loads(profrt("diff", "p", "q", "--json"))["functions"]
        self.assertEqual([f["name"] for f in rows if f["self"]["before"] != f["self"]["after"]],
                         ["read (y.py)"])

    def test_namesakes_whose_lines_have_moved(self):
        def save(path, shift, slow_ms=100):
            profile = Pprof()
            for line, time in ((4 + shift, 900), (5 + shift, slow_ms)):
                file = f"/{path}/index.php"
                profile.add([python("<lambda>", f"/{path}/x.py", line)], time * MS)
                profile.add([Frame(f"{{closure:{file}:{line}}}", "[php]", file, line)], time * MS)
            return profile.save(path)

        profrt("diff", save("old", 0), save("commented", 1), "--fail-above", "5%")
        rows = json.loads(profrt("diff", "old", save("slow", 0, 300), "--json"))["functions"]
        self.assertCountEqual([f["name"] for f in rows if f["self"]["after"] == 300 * MS],
                              ["<lambda> (x.py:5)", "{closure} (index.php:5)"])

    def test_the_application_wins_a_tie_with_its_library(self):
        def save(path, time):
            stack = [python("slow"), python("encode", "/usr/lib/python3.11/json/encoder.py")]
            return Pprof().add(stack, time * MS).add(stack + [libc("read")], time * MS).save(path)

        self.assertEqual(report(save("p", 100))["functions"][0]["name"], "slow")
        changes = json.loads(profrt("diff", "p", save("q", 200), "--json"))
        self.assertEqual(changes["functions"][0]["name"], "slow")

    def test_an_unknown_version(self):
        profile = Pprof()
        for binary in (PYTHON, "/usr/lib/libpython3.so"):
            profile.interpreter("python", "3.99.0", binary, "unknown")
        profile.add(START + [EVALUATOR], MS).save("p")
        self.assertEqual(profrt("report", "p").count("Python 3.99.0 is not a known version"), 1)
        self.assertEqual(times("p")[EVALUATOR.name], (MS, MS))


if __name__ == "__main__":
    unittest.main()
