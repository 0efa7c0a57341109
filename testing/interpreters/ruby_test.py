#!/usr/bin/env python3
"""Ruby's frames in real programs, for any version that is supported."""
import json
import os
import pathlib
import re
import subprocess
import unittest

from interpreter_case import (DRILL, HERE, SHARES_SECONDS, TORTURE_SECONDS, InterpreterCase,
                              interpreter, names)

RUBY = interpreter(os.path.realpath("/usr/bin/ruby"))
WORK = (HERE / "ruby/work.rb").resolve()
# A Fiber has a stack of its own, so consume's time is under produce.
SPELLINGS = {"settle": "Account#settle", "consume": "Object#produce"}


def ask(expression, *options):
    return subprocess.run([RUBY, *options, "-e", f"print({expression})"], text=True,
                          capture_output=True).stdout


def spelt(by_name):
    return {SPELLINGS.get(name, f"Object#{name}"): value for name, value in by_name.items()}


class Ruby(InterpreterCase):
    def require_yjit(self):
        if ask("RubyVM::YJIT.enabled?", "--yjit") != "true":
            self.skipTest("this build has no YJIT")

    def test_offsets_are_those_of_the_headers(self):
        folders = [ask(f"RbConfig::CONFIG['{key}']") for key in ["rubyhdrdir", "rubyarchhdrdir"]]
        header = pathlib.Path(folders[1], f"rb_mjit_min_header-{ask('RUBY_VERSION')}.h")
        if ask("RUBY_VERSION >= '3.3'") == "true":
            self.skipTest("this version installs no headers of its VM")
        self.assert_offsets_match("ruby", "-O", "-fwhole-program", "-include", header,
                                  *(f"-I{folder}" for folder in folders))

    def test_functions_have_their_shares_lines_and_places(self):
        output, raw = self.profile(RUBY, WORK, "shares", SHARES_SECONDS)
        truth = json.loads(output)
        self.assert_shares(raw, spelt(truth["cpu"]))
        self.assert_hot_lines(raw, spelt(truth["lines"]))
        self.assert_few_markers(raw)
        self.assertEqual({(f.file, f.first_line) for s in raw.samples for f in s.source
                          if f.function == "Object#plain"},
                         {(str(WORK), truth["lines"]["plain"] - 2)})

        named = raw.with_native_names()
        self.assert_most(named.under("Object#in_library"), lambda s: "deflate" in s.functions and
                         s.functions.index("deflate") < s.functions.index("Zlib.deflate"))
        block = "block in Object#through_c"
        self.assert_between(named, "Object#by_key", block, lambda frames: not frames)
        self.assert_between(named, block, "Array#each", any)
        [fact] = raw.interpreters()
        self.assertEqual((fact["language"], fact["version"], fact["status"]),
                         ("ruby", ask("RUBY_VERSION"), "read"))

    def test_functions_have_their_shares_under_yjit(self):
        self.require_yjit()
        output, raw = self.profile(RUBY, "--yjit", "--yjit-call-threshold=1", WORK, "shares",
                                   SHARES_SECONDS / 2)
        self.assert_shares(raw, spelt(json.loads(output)["cpu"]))
        self.assert_most(raw.under("Object#plain"), lambda s: "Object#shares" in names(s) and
                         names(s)[-1] == "<main>", 0.99)
        self.assert_few_markers(raw)
        named = raw.with_native_names()
        self.assert_between(named, "Object#plain", "Method#call", lambda frames: any(
            frame.function == "rb_method_call_with_block_kw" for frame in frames))

    def assert_shapes(self, *arguments, options=(), **env):
        output, raw = self.profile(RUBY, *options, HERE / "ruby/shapes.rb", *arguments,
                                   LANG="C.UTF-8", **env)
        truths = [json.loads(line) for line in output.splitlines()]
        self.assertGreater(len(truths), 25)

        def agrees(callers, truth):
            # Ruby's backtraces put a C method at the line that called it.
            return len(callers) >= len(truth) and all(
                frame.function == name and (not frame.file or frame[1:3] == (file, line))
                for frame, (name, file, line) in zip(callers, truth))

        found = {tuple(s.source[names(s).index("Object#burn") + 1:])
                 for s in raw.under("Object#burn")}
        self.assertEqual([t[:3] for t in truths if not any(agrees(c, t) for c in found)], [])
        self.assertEqual([c[:3] for c in found if not any(agrees(c, t) for t in truths)], [])

    def test_stacks_are_those_that_ruby_sees(self):
        self.assert_shapes()

    def test_stacks_are_the_same_after_a_compaction_and_a_ractor(self):
        self.assert_shapes("compacted", "after_a_ractor", RUBY_MN_THREADS="1")

    def test_stacks_are_the_same_under_yjit(self):
        self.require_yjit()
        self.assert_shapes(options=["--yjit", "--yjit-call-threshold=1"])

    def test_reloaded_code_has_its_own_lines(self):
        raw = self.profile(RUBY, "-e", r"""
            [0, 10, 20].each do |gap|
              eval("def reloaded\n" + "\n" * gap + "i = 0; i += 1 while i < 4_000_000\n" +
                   "\n" * (20 - gap) + "end", binding, "template.rb", 1)
              reloaded
            end""")[1]
        self.assertLessEqual({2, 12, 22}, {s.source[0].line for s in raw.under("Object#reloaded")})

    def test_code_with_an_empty_file_name_is_no_c_method(self):
        raw = self.profile(RUBY, "-e", """
            eval("def nameless; i = 0; i += 1 while i < 4_000_000; end", binding, "")
            nameless""")[1]
        self.assert_most(raw.under("Object#nameless"), lambda s: s.source[0].file == "<unknown>", 1)

    def test_a_c_method_goes_inside_the_c_method_that_calls_it(self):
        raw = self.profile(RUBY, "-rjson", "-e", """
            times = [Time.now] * 1000
            100.times { JSON.generate(times) }""")[1]

        def is_inside_generator(sample):
            places = [n for n, f in enumerate(sample.frames) if f.module.endswith("/generator.so")]
            return places and sample.functions.index("Time#to_s") < places[0]

        self.assert_most(raw.under("Time#to_s"), is_inside_generator)

    def test_each_parallel_worker_has_its_own_frames(self):
        for kind, shares_threads in [("threads", "0"), ("threads", "1"), ("ractors", "0")]:
            with self.subTest(kind=kind, shares_threads=shares_threads):
                raw = self.profile(RUBY, HERE / "ruby/parallel.rb", kind, TORTURE_SECONDS / 2,
                                   timeout=120 + TORTURE_SECONDS,
                                   RUBY_MN_THREADS=shares_threads)[1]
                self.assert_most(raw.with_native_names().under("deflate"), lambda s: (
                    names(s)[:1] == ["Zlib.deflate"] and
                    s.source[1].function == "Worker#work_" + s.source[1].file[-1]), 0.8)
                self.assertLessEqual({f"Worker#work_{n}" for n in range(3)},
                                     {name for sample in raw.samples for name in names(sample)})

    def test_waits_have_their_functions_in_wall_mode(self):
        raw = self.profile(RUBY, "-e", """
            def naps = sleep(0.4)
            def pops(queue) = queue.pop
            def reads(pipe) = pipe.read
            queue, (reader, writer) = Queue.new, IO.pipe
            threads = [Thread.new { pops(queue) }, Thread.new { reads(reader) }]
            Thread.pass until threads.all?(&:stop?)
            Fiber.new { naps }.resume
            [queue, writer].each(&:close)
            threads.each(&:join)""", PROFRT_MODE="wall", PROFRT_HZ="250")[1]
        for wait in ["Object#naps", "Object#pops", "Object#reads"]:
            with self.subTest(wait):
                self.assertGreater(sum(sample.nanoseconds for sample in raw.under(wait)), 0.3e9)
                self.assertEqual(len({sample.labels["tid"] for sample in raw.under(wait)}), 1)

    def assert_survives_torture(self, seconds, *options, **env):
        raw = self.profile(RUBY, *options, WORK, "torture", seconds, timeout=120 + 10 * seconds,
                           PROFRT_SIZE="1G" if seconds > 5 else "64M", PROFRT_HZ="10000",
                           **env)[1]
        text = WORK.read_text().splitlines()
        for frame in {frame for sample in raw.samples for frame in sample.source}:
            if generated := re.search(r"(inner|outer)_(\d+)", frame.function):
                self.assertEqual(frame[:2], (generated[0], f"gen_{generated[2]}"))
            elif frame.file == str(WORK) and not re.search(r"[ <]", frame.function):
                self.assertRegex(text[frame.first_line - 1],
                                 rf"^def {frame.function.removeprefix('Object#')}\b")
        pairs = {tuple(names(s)[:2]) for s in raw.samples if not s.markers & {"[unreadable]"}
                 and names(s)[:1] and names(s)[0].startswith("inner_")}
        self.assertTrue(pairs)
        self.assertEqual([pair for pair in pairs if pair[1] != pair[0].replace("inn", "out")], [])
        return raw

    def test_torture(self):
        self.assert_few_markers(self.assert_survives_torture(TORTURE_SECONDS))

    def test_torture_under_yjit(self):
        self.require_yjit()
        raw = self.assert_survives_torture(TORTURE_SECONDS / 4, "--yjit")
        self.assert_few_markers(raw)

    def test_torture_with_a_fault_in_every_sample(self):
        self.assert_survives_torture(TORTURE_SECONDS / 8, LD_PRELOAD=DRILL)

    def test_other_versions_are_named_and_not_read(self):
        builds = {"2.7.8": 225, "3.0.6": 216, "3.10.1": 3, "4.0.0 preview": -1}
        for version, patch_level in builds.items():
            with self.subTest(version):
                major, minor = version.split(".")[:2]
                subprocess.run(["cc", "-rdynamic", "-o", "impostor", HERE / "ruby/impostor.c",
                                f'-DTEXT="{version.split()[0]}"', f"-DMAJOR={major}",
                                f"-DMINOR={minor}", f"-DPATCH_LEVEL={patch_level}"], check=True)
                self.assert_refused_version(version, "./impostor")


if __name__ == "__main__":
    unittest.main()
