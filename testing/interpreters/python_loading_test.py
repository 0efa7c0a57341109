#!/usr/bin/env python3
"""A Python that is linked, loaded late, unloaded or refused."""
import json
import subprocess
import unittest

from interpreter_case import HERE, InterpreterCase, count, debian_version

VERSION = debian_version("python3")
LIBPYTHON = f"libpython{VERSION}.so.1.0"
EMBEDDER = HERE / "embedder"


class Loading(InterpreterCase):
    def impostor(self, name, *definitions):
        subprocess.run(["cc", "-shared", "-fPIC", "-o", name, HERE / "python/impostor.c",
                        *(f"-D{definition}" for definition in definitions)], check=True)
        return self.dir / name

    def assert_called_by_module(self, recording, *functions):
        for function in functions:
            self.assert_most(recording.under(function), lambda sample: [
                frame.function for frame in sample.source] == [function, "<module>"])

    def test_a_library_is_followed_through_unloading(self):
        future = self.impostor("future.so", "VERSION=0x036300f0")
        raw = self.profile(EMBEDDER, "global", LIBPYTHON, "first", "global", future, "unread",
                           "deep", LIBPYTHON, "second", "deep", LIBPYTHON, "third")[1]
        self.assert_called_by_module(raw, "first", "second", "third")
        self.assertEqual(sorted(fact["status"] for fact in raw.interpreters()),
                         ["read", "unknown_version"])

    def test_each_child_finds_what_it_has_loaded(self):
        raw = self.profile(EMBEDDER, "child", LIBPYTHON, "elder", "child", LIBPYTHON, "younger")[1]
        self.assert_called_by_module(raw, "elder", "younger")

    def test_a_program_may_hold_the_variables_of_its_library(self):
        subprocess.run(["cc", "-no-pie", "-fno-pic", "-o", "linked", HERE / "python/linked.c",
                        f"-lpython{VERSION}"], check=True)
        relocations = subprocess.check_output(["readelf", "-rW", "linked"], text=True)
        self.assertRegex(relocations, r"_COPY .* PyCode_Type")
        output, raw = self.profile("./linked", HERE / "python/work.py", "shares", 0.2)
        self.assert_shares(raw, json.loads(output)["cpu"])

    def test_other_versions_are_named_and_not_read(self):
        builds = {"3.99.0": ["VERSION=0x036300f0"],
                  "3.15.0a2": ["VERSION=0x030f00a2"],
                  "3.11.2 debug": ["VERSION=0x030b02f0", "ALSO_EXPORTS=_Py_NegativeRefcount"],
                  "3.12.1 modified": ["VERSION=0x030c01f0"],
                  "3.10": ["ALSO_EXPORTS=PyGC_Enable"]}
        for version, definitions in builds.items():
            with self.subTest(version):
                library = self.impostor(version + ".so", *definitions)
                raw = self.profile(EMBEDDER, "global", library, "unread")[1]
                self.assertGreater(count(raw.samples), 0)
                self.assertEqual([s for s in raw.samples if s.source or s.markers], [])
                self.assertEqual([(fact["version"], fact["status"]) for fact in raw.interpreters()],
                                 [(version, "unknown_version")])


if __name__ == "__main__":
    unittest.main()
