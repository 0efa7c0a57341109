#!/usr/bin/env python3
"""Python's frames in real programs, for any version that is supported."""
import json
import os
import re
import subprocess
import unittest

from interpreter_case import (DRILL, HERE, SHARES_SECONDS, TORTURE_SECONDS, InterpreterCase, count,
                              interpreter)

PYTHON = interpreter("/usr/bin/python3")
PROGRAM = os.path.realpath(PYTHON)
WORK = HERE / "python/work.py"


def ask(expression):
    return subprocess.check_output([PYTHON, "-c", f"import sys, sysconfig; print({expression})"],
                                   text=True).strip()


def as_stored(text, limit):
    """Cut at a whole character, with the bytes that are not UTF-8 spelt out."""
    while len(data := os.fsencode(text)) > limit:
        text = text[:-1]
    return data.decode(errors="backslashreplace")


class Python(InterpreterCase):
    def test_offsets_are_those_of_the_headers(self):
        self.assert_offsets_match("python", "-I" + ask("sysconfig.get_config_var('INCLUDEPY')"))

    def test_functions_have_their_shares_lines_and_places(self):
        output, raw = self.profile(PYTHON, WORK, "shares", SHARES_SECONDS, PYTHON_JIT="0")
        truth = json.loads(output)
        self.assert_shares(raw, truth["cpu"])
        self.assert_hot_lines(raw, truth["lines"])
        self.assert_few_markers(raw)
        self.assertEqual({f.file for s in raw.under("plain") for f in s.source}, {str(WORK)})

        named = raw.with_native_names()
        self.assert_most(named.under("in_library"), lambda s: "deflate" in s.functions and
                         s.functions.index("deflate") < s.functions.index("in_library"))
        self.assert_most(named.under("by_key"), lambda s: s.between("by_key", "through_c"), 0.99)
        self.assert_most(named.under("plain"), lambda s: not s.between("plain", "shares"), 0.99)
        [fact] = raw.interpreters()
        self.assertEqual((fact["language"], fact["version"].split()[0], fact["status"]),
                         ("python", ask("sys.version.split()[0]"), "read"))

    def test_functions_have_their_shares_under_the_jit(self):
        if "experimental-jit" not in ask("sysconfig.get_config_var('CONFIG_ARGS')"):
            self.skipTest("this build has no JIT")
        output, raw = self.profile(PYTHON, WORK, "shares", SHARES_SECONDS, PYTHON_JIT="1")
        self.assert_shares(raw, json.loads(output)["cpu"])
        self.assert_most(raw.under("plain"), lambda s: [f.function for f in s.source] == [
            "plain", "shares", "main", "<module>"], 0.99)

    def assert_shapes(self, *shapes, **env):
        output, raw = self.profile(PYTHON, HERE / "python/shapes.py", *shapes, PYTHON_JIT="0",
                                   **env)
        truths = dict(map(json.loads, output.splitlines()))
        for shape, callers in truths.items():
            expected = [(as_stored(name, 511), as_stored(file, 1023), line, first_line)
                        for name, file, line, first_line in callers]

            def is_right(sample):
                names = [frame.function for frame in sample.source]
                found = [frame[:4] for frame in sample.source[names.index("burn") + 1:]]
                if shape != "too deep":
                    return found == expected
                return found[:950] == expected[:950] and sample.functions[-1] == "[truncated]"

            with self.subTest(shape):
                self.assert_most([s for s in raw.samples if s.labels.get("shape") == shape],
                                 lambda sample: "burn" in sample.functions and is_right(sample))
        return truths, raw

    def test_stacks_are_those_that_python_sees(self):
        truths, raw = self.assert_shapes()
        self.assertLessEqual({"finalization", "too deep", "sibling_b"}, truths.keys())
        if "INTERPRETER" not in os.environ:
            self.assertIn("second greenlet", truths)

        for greenlet in {"first greenlet", "second greenlet"} & truths.keys():
            self.assert_most([s for s in raw.samples if s.labels.get("shape") == greenlet],
                             lambda sample: "/_greenlet." in sample.frames[-1].module)

        callback = "c_callback.<locals>.compare"
        self.assert_most(raw.with_native_names().under(callback), lambda s: any(
            frame.function == "lfind" for frame in s.between(callback, "c_callback")))

    def test_reloaded_code_has_its_own_lines(self):
        for origin in ["compiled", "unmarshalled"]:
            with self.subTest(origin):
                output, raw = self.profile(PYTHON, HERE / "python/reload.py", origin)
                self.assertEqual({s.source[0].line for s in raw.under("reloaded")} - {*range(42)},
                                 set(map(int, output.split())))

    def test_code_with_an_empty_file_name_is_no_builtin(self):
        raw = self.profile(PYTHON, "-c", "exec(compile('def nameless(): sum(range(10**7))', '', "
                                         "'exec')); nameless()")[1]
        self.assert_most(raw.under("nameless"), lambda s: s.source[0].file == "<unknown>", 1)

    def test_libunwind_gives_the_same(self):
        self.assert_shapes("generators", "c_callback", "greenlets", PROFRT_UNWINDER="libunwind")

    def test_subinterpreters_go_under_their_callers(self):
        raw = self.profile(PYTHON, HERE / "python/subinterpreters.py", PROFRT_HZ="1000",
                           PROFRT_MODE="wall")[1]
        for thread in ["main", "thread"]:
            self.assert_most(raw.under(f"guest_of_{thread}"), lambda s: [
                frame.function for frame in s.source[:3]] == [
                    f"guest_of_{thread}", "<module>", f"from_{thread}"])

    def test_waits_have_their_functions_in_wall_mode(self):
        raw = self.profile(PYTHON, HERE / "python/waits.py", PROFRT_MODE="wall", PROFRT_HZ="250")[1]
        for wait in ["sleeps", "locks", "polls", "receives", "naps"]:
            with self.subTest(wait):
                [tid] = {sample.labels["tid"] for sample in raw.under(wait)}
                own = [sample for sample in raw.samples if sample.labels["tid"] == tid]
                started = [s for s in own if "Thread.run" in s.functions]
                native = [s for s in own if not s.source and s.labels["state"] == "blocked"]
                self.assert_most(started + native, lambda sample: wait in sample.functions)
                self.assertGreater(sum(sample.nanoseconds for sample in raw.under(wait)), 0.3e9)

    def assert_survives_torture(self, seconds, **env):
        raw = self.profile(PYTHON, WORK, "torture", seconds, timeout=120 + 10 * seconds,
                           PROFRT_HZ="10000", PROFRT_SIZE="1G" if seconds > 5 else "64M",
                           **env)[1]
        generated = [[frame for frame in sample.source if frame.file.startswith("gen_") or
                      re.match(r"(inner|outer)_\d", frame.function)] for sample in raw.samples]
        self.assertTrue(any(len(frames) == 2 for frames in generated))
        for frames in filter(None, generated):
            n = frames[0].file.removeprefix("gen_")
            self.assertIn([(frame.function, frame.file) for frame in frames], [
                [(name, f"gen_{n}") for name in names]
                for names in [["<module>"], [f"outer_{n}"], [f"inner_{n}", f"outer_{n}"]]])
        return raw

    def test_torture(self):
        self.assert_few_markers(self.assert_survives_torture(TORTURE_SECONDS, PYTHON_JIT="0"))

    def test_torture_with_a_fault_in_every_sample(self):
        raw = self.assert_survives_torture(TORTURE_SECONDS / 4, LD_PRELOAD=DRILL, PYTHON_JIT="1")
        self.assert_most(raw.samples, lambda sample: "[truncated]" in sample.markers, 1)

    def test_a_small_file_keeps_the_functions(self):
        raw = self.profile(PYTHON, WORK, "shares", 0.5, PROFRT_HZ="10000", PROFRT_SIZE="2M",
                           PYTHON_JIT="0")[1]
        lean = [s for s in raw.under("plain") if PROGRAM not in {f.module for f in s.frames}]
        self.assert_most(lean, lambda sample: len(sample.source) == 4 and sample.source[0].line)
        self.assert_few_markers(raw)

    def test_endless_chains_of_lines_stay_whole_as_functions(self):
        # Each of eight nested calls is made from one of eight lines, so no stack comes twice.
        calls = "".join(f" if n % 8 == {i}: return down(n // 8, depth - 1)\n" for i in range(8))
        program = ("import random, time\ndef down(n, depth):\n"
                   f" if depth == 0: return sum(range(3000))\n{calls}"
                   "while time.process_time() < 1: down(random.getrandbits(24), 8)")
        raw = self.profile(PYTHON, "-S", "-c", program, PROFRT_HZ="1000", PROFRT_SIZE="256K")[1]
        self.assert_few_markers(raw)
        self.assert_most(raw.under("down"), lambda s: not any(f.line for f in s.source), 0.2)

    def test_a_name_with_no_room_leaves_its_callers(self):
        program = ("for n in range(200):\n name = f'f{n:0400}'\n"
                   " exec(f'def {name}(): sum(range(100000))\\n{name}()')")
        raw = self.profile(PYTHON, "-S", "-c", program, PROFRT_SIZE="512K")[1]
        self.assert_most(raw.under("[overflow]"), lambda s: s.source[-1:] and
                         (s.source[-1].function, s.source[-1].line) == ("<module>", 3), 0.5)

    def test_it_can_be_turned_off(self):
        raw = self.profile(PYTHON, WORK, "shares", 0.05, PROFRT_INTERPRETERS="0")[1]
        self.assertGreater(count(raw.samples), 0)
        self.assertEqual([sample for sample in raw.samples if sample.source], [])
        self.assertEqual(raw.interpreters(), [])


if __name__ == "__main__":
    unittest.main()
