#!/usr/bin/env python3
"""PHP's frames in real programs, for any version that is supported."""
import json
import os
import re
import shutil
import subprocess
import unittest

from interpreter_case import (DRILL, HERE, MARKERS, SHARES_SECONDS, TORTURE_SECONDS,
                              InterpreterCase, count, interpreter, names, recipe)

PHP = interpreter(os.path.realpath("/usr/bin/php"))
WORK = (HERE / "php/work.php").resolve()
BURN = r"Shop\Billing\burn"


def ask(code, *options):
    return subprocess.check_output([PHP, *options, "-r", code], text=True)


def with_opcache(jit):
    is_loaded = ask("echo extension_loaded('Zend OPcache');")
    return [*([] if is_loaded else ["-dzend_extension=opcache"]), "-dopcache.enable_cli=1",
            "-dopcache.file_update_protection=0", "-dopcache.jit_buffer_size=16M",
            f"-dopcache.jit={jit}"]


class Php(InterpreterCase):
    def test_offsets_are_those_of_the_headers(self):
        includes = subprocess.check_output(
            [shutil.which(re.sub(r"php([\d.]*)$", r"php-config\1", PHP)), "--includes"], text=True)
        self.assert_offsets_match("php", *includes.split())
        self.assert_offsets_match("php", "-DZTS", *includes.split())

    def test_functions_have_their_shares_lines_and_places(self):
        output, raw = self.profile(PHP, WORK, "shares", SHARES_SECONDS)
        truth = json.loads(output)
        self.assert_shares(raw, truth["cpu"])
        self.assert_hot_lines(raw, truth["lines"])
        self.assert_few_markers(raw)
        self.assertEqual({(f.file, f.first_line) for s in raw.samples for f in s.source
                          if f.function == "plain"}, {(str(WORK), truth["lines"]["plain"] - 2)})

        named = raw.with_native_names()
        self.assert_most(named.under("in_library"), lambda s: "deflate" in s.functions and
                         s.functions.index("deflate") < s.functions.index("gzcompress"))
        self.assert_between(named, "by_key", "usort", lambda frames: any(
            frame.function == "zend_call_function" for frame in frames))
        self.assert_between(named, "produce", "consume", any)
        self.assert_between(named, "plain", "shares", lambda frames: not frames)
        self.assert_between(named, "in_fiber", "shares", lambda frames: not frames)
        # Within Fiber::suspend, PHP has already cut a Fiber off from its caller.
        self.assert_most([s for s in raw.samples if names(s)[:1] == ["fiber_body"]],
                         lambda sample: sample.functions[-1] == "{main}", 0.99)
        [fact] = raw.interpreters()
        self.assertEqual((fact["language"], fact["version"].split()[0], fact["status"]),
                         ("php", ask("echo PHP_VERSION;"), "read"))

    def test_functions_have_their_shares_under_the_jits(self):
        for jit in ["function", "tracing"]:
            with self.subTest(jit):
                options = with_opcache(jit)
                self.assertEqual(ask("echo opcache_get_status()['jit']['on'];", *options), "1")
                output, raw = self.profile(PHP, *options, WORK, "shares", SHARES_SECONDS / 2)
                self.assert_shares(raw, json.loads(output)["cpu"])
                self.assert_most(raw.under("plain"), lambda s: names(s)[-1] == "{main}" and
                                 names(s)[-3] == "shares", 0.99)
                self.assert_few_markers(raw)
                self.assert_between(raw, "by_key", "usort", lambda frames: len(frames) > 3)

    def test_stacks_are_those_that_php_sees(self):
        for options in [[], with_opcache("off"), with_opcache("tracing")]:
            with self.subTest(options):
                output, raw = self.profile(PHP, *options, HERE / "php/shapes.php")
                truths = {tuple(map(tuple, json.loads(line))) for line in output.splitlines()}
                found = {tuple(frame[:3] for frame in s.source[names(s).index(BURN) + 1:])
                         for s in raw.under(BURN)}
                self.assertEqual(found, truths)
                self.assertLessEqual({r"Shop\Billing\Account::audit", r"Shop\Billing\Ledger::open",
                                      "Fiber::resume", "array_map", "class@anonymous::__destruct"},
                                     {name for truth in truths for name, _, _ in truth})

    def test_an_internal_function_goes_inside_the_one_that_calls_it(self):
        raw = self.profile(PHP, "-r", "array_map('gzcompress', [random_bytes(1 << 22)]);")[1]
        named = raw.with_native_names()
        self.assert_between(named, "gzcompress", "array_map", lambda frames: any(
            frame.function == "zend_call_function" for frame in frames))
        self.assert_between(named, "deflate", "gzcompress", lambda frames: all(
            frame.function != "zend_call_function" for frame in frames))

    def test_the_recipe_for_labels_does_nothing_where_it_cannot_work(self):
        [code] = recipe("Labels in PHP", "php")
        (self.dir / "page.php").write_text(code + "echo 'served';")
        for options in [["-n"], ["-dffi.enable=false"], []]:
            with self.subTest(options):
                self.assertEqual(subprocess.check_output([PHP, *options, self.dir / "page.php"],
                                                         env={"REQUEST_URI": "/"}),
                                 b"served")

    def test_a_stack_too_deep_keeps_its_leaf(self):
        raw = self.profile(PHP, "-r", """
            function burn() { for ($i = 0; $i < 2e7; $i++); }
            function nest($n) { if ($n) yield from nest($n - 1); else yield burn(); }
            foreach (nest(3000) as $_);""", PROFRT_HZ="1000")[1]
        self.assert_most(raw.under("burn"), lambda s: s.functions[-1] == "[truncated]" and
                         names(s)[:1000] == ["burn"] + 999 * ["nest"], 1)

    def test_waits_have_their_functions_in_wall_mode(self):
        raw = self.profile(PHP, "-r", """
            function naps() { usleep(300000); }
            function selects() {
                $pair = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
                [$read, $none] = [[$pair[0]], null];
                stream_select($read, $none, $none, 0, 300000);
            }
            naps();
            (new Fiber('selects'))->start();""", PROFRT_MODE="wall", PROFRT_HZ="250")[1]
        for stack in [["usleep", "naps", "{main}"],
                      ["stream_select", "selects", "Fiber::start", "{main}"]]:
            self.assertGreater(sum(s.nanoseconds for s in raw.samples if names(s) == stack), 0.25e9)

    def test_a_thread_that_runs_no_php_gets_no_frames(self):
        if not ask("echo extension_loaded('FFI');"):
            self.skipTest("this build has no FFI")
        subprocess.run(["cc", "-shared", "-fPIC", "-o", "thread.so",
                        HERE / "php/other_thread.c"], check=True)
        raw = self.profile(PHP, "-r", """
            $library = FFI::cdef('int start_thread(void);', './thread.so');
            $library->start_thread();
            function burn() { for ($i = 0; $i < 4e7; $i++); }
            burn();
            FFI::cdef('void _exit(int);')->_exit(0);""", PROFRT_HZ="1000")[1]
        self.assert_most([s for s in raw.samples if s.labels.get("thread") == "foreign"],
                         lambda sample: not sample.source, 1)
        self.assertGreater(count(raw.under("burn")), 0)

    def assert_survives_torture(self, seconds, *options, **env):
        raw = self.profile(PHP, *options, WORK, "torture", seconds, timeout=120 + 10 * seconds,
                           PROFRT_SIZE="1G" if seconds > 5 else "64M", PROFRT_HZ="10000",
                           **env)[1]
        text = WORK.read_text().splitlines()
        for frame in {frame for sample in raw.samples for frame in sample.source}:
            if frame.file == str(WORK) and not frame.function.startswith("{"):
                self.assertIn(f"function {frame.function.split(':')[-1]}(",
                              text[frame.first_line - 1])
            elif "eval()" in frame.file and frame.function != "{main}":
                self.assertEqual(frame.line, frame.first_line)
                self.assertRegex(frame.function, rf"^{{closure(:.*:{frame.line})?}}$")
        self.assertTrue(any("eval()" in frame.file for s in raw.samples for frame in s.source))
        return raw

    def test_torture(self):
        raw = self.assert_survives_torture(TORTURE_SECONDS)
        # It recurses 30,000 deep on purpose.
        self.assert_few_markers(raw, MARKERS - {"[truncated]"})
        self.assert_most([s for s in raw.samples if "[truncated]" in s.markers],
                         lambda sample: names(sample).count("descend") > 900, 1)

    def test_torture_under_the_jit(self):
        raw = self.assert_survives_torture(TORTURE_SECONDS / 4, *with_opcache("tracing"))
        self.assert_few_markers(raw, MARKERS - {"[truncated]"})

    def test_torture_with_a_fault_in_every_sample(self):
        self.assert_survives_torture(TORTURE_SECONDS / 8, LD_PRELOAD=DRILL)

    def test_other_versions_are_named_and_not_read(self):
        subprocess.run(["cc", "-rdynamic", "-o", "impostor", HERE / "php/impostor.c"], check=True)
        for engine, version in {"3.4.0": "7.4.0", "4.1.5": "8.1.5", "4.20.1": "8.20.1",
                                "4.5.0beta1": "8.5.0beta1", "5.2.0": "9.2.0"}.items():
            with self.subTest(version):
                self.assert_refused_version(version, "./impostor", f"Zend Engine v{engine}, Copy")


if __name__ == "__main__":
    unittest.main()
