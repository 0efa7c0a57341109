#!/usr/bin/env python3
"""Names for addresses, from binaries built, stripped and split in each usual way."""
import functools
import http.server
import os
import pathlib
import re
import shutil
import threading
import time
import unittest

from support import HERE, Case, Pprof, pprof_times, profrt, report, run, times

SOURCE = HERE / "addresses.cc"
INLINED = "shop::(anonymous namespace)::Price"
OUTER = "shop::Cart::Total"
START = 1 << 36


def line_of(comment):
    return next(i for i, line in enumerate(SOURCE.read_text().splitlines(), 1) if comment in line)


def place(source, target):
    pathlib.Path(target).parent.mkdir(parents=True, exist_ok=True)
    shutil.move(source, target)


class Binaries(Case):
    def build(self, *flags, compiler="g++"):
        """Makes ./app, and a profile `p` with 1 ns in the inlined function and 6 in its caller."""
        run(compiler, "-O2", "-g", "-Wl,--build-id", *flags, SOURCE, "-o", "app")
        offset, size, *places = map(int, run("./app").stdout.split())
        found = re.search(r"Build ID: (\w+)", run("readelf", "-n", "app").stdout.decode())
        self.build_id = found[1] if found else ""
        profile = Pprof(time_ns=time.time_ns())
        mapping = profile.mapping(START, size, offset, self.dir / "app", self.build_id)
        for value, address in zip((1, 2, 4), places):
            profile.add([(mapping, START + address)], value)
        profile.save("p")

    def split(self):
        run("objcopy", "--only-keep-debug", "--compress-debug-sections", "app", "app.debug")
        run("strip", "app")

    def by_build_id(self, root):
        return f"{root}/.build-id/{self.build_id[:2]}/{self.build_id[2:]}.debug"

    def assert_named(self, *options, path="p"):
        self.assertEqual(times(path, *options), {INLINED: (1, 1), OUTER: (6, 7)})
        result = report(path, *options)
        self.assertIn({"file": str(SOURCE), "line": line_of("The inlined line"),
                       "function": INLINED, "self": 1}, result["lines"])
        self.assertEqual(result["hints"], [])

    def assert_unnamed(self, hint):
        result = report("p")
        for function in result["functions"]:
            self.assertRegex(function["name"], r"^app\+0x[0-9a-f]+$")
        self.assertRegex(result["hints"][0], hint)

    def test_compilers_and_linkers(self):
        for compiler, *flags in [("g++",), ("g++", "-no-pie", "-gdwarf-4"), ("g++", "-O0", "-gz"),
                                 ("g++", "-fuse-ld=gold"), ("g++", "-fuse-ld=lld"),
                                 ("g++", "-fuse-ld=lld", "-no-pie"), ("g++", "-gsplit-dwarf"),
                                 ("g++", "-flto"), ("g++", "-Wl,--build-id=none"), ("clang++",)]:
            with self.subTest(compiler=compiler, flags=flags):
                self.build(*flags, compiler=compiler)
                self.assert_named()

    def test_export_needs_no_binary(self):
        self.build()
        self.assertIn("shop::Cart<unsigned long>::Total(unsigned long volatile*)",
                      times("p", "--full-names"))
        profrt("export", "p", "-o", "out")
        os.remove("app")
        self.assert_named(path="out")
        self.assertEqual(pprof_times("out", "-unit=ns"), times("out"))
        self.assertIn(f"addresses.cc:{line_of('The calling line')}",
                      run("go", "tool", "pprof", "-top", "-lines", "out").stdout.decode())

    def test_stripped_function_is_one_entry(self):
        self.build()
        start = int(re.search(rb"(\w+) . \w+Total", run("nm", "app").stdout)[1], 16)
        run("strip", "app")
        self.assertEqual(times("p"), {f"app+{start:#x}": (7, 7)})
        self.assert_unnamed(f"100.0% in .*/app: it is stripped .*{self.build_id}")

    def test_build_id_folder(self):
        for linker in ("bfd", "lld"):
            self.build(f"-fuse-ld={linker}")
            self.split()
            place("app.debug", self.by_build_id("debug"))
            self.assert_named("--debug-dir", "debug")
            os.remove("app")
            self.assert_named("--debug-dir", "debug")

    def test_debuglink(self):
        for flags in ([], ["-Wl,--build-id=none"]):
            self.build(*flags)
            self.split()
            run("objcopy", "--add-gnu-debuglink=app.debug", "app")
            os.utime("app", (1, 1))
            place("app.debug", ".debug/app.debug")
            self.assert_named()
            run("g++", "-g", *flags, SOURCE, "-o", ".debug/app.debug")
            self.assert_unnamed("stripped")

    def test_entries_shared_by_dwz(self):
        self.build()
        shutil.copy("app", "twin")
        run("dwz", "-m", "common.debug", "-r", "app", "twin")
        self.assert_named()
        os.remove("common.debug")
        self.assertEqual(times("p"), {OUTER: (7, 7)})

    def test_mini_debug_info(self):
        self.build("-g0")
        self.split()
        run("xz", "app.debug")
        run("objcopy", "--add-section", ".gnu_debugdata=app.debug.xz", "app")
        self.assertEqual(times("p"), {OUTER: (7, 7)})

    def test_sysroot(self):
        self.build()
        self.split()
        place("app", "root/opt/app.1")
        place("app.debug", self.by_build_id("root/usr/lib/debug"))
        os.makedirs(f"root{self.dir}")
        os.symlink("/opt/app.1", f"root{self.dir}/app")
        self.assert_unnamed("No such file.*--sysroot")
        self.assert_named("--sysroot", "root")
        shutil.rmtree("root/usr")
        self.assertIn("stripped", report("p", "--sysroot", "root")["hints"][0])

    def test_debuginfod(self):
        self.build()
        self.split()
        place("app.debug", f"served/buildid/{self.build_id}/debuginfo")
        handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory="served")
        with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            os.environ.update(DEBUGINFOD_URLS=f"http://127.0.0.1:{server.server_port}",
                              DEBUGINFOD_CACHE_PATH=str(self.dir / "cache"), no_proxy="127.0.0.1")
            self.assert_named()
            server.shutdown()

    def test_replaced_binary_is_not_used(self):
        for flags, hint in [([], "replaced"), (["-Wl,--build-id=none"], "written after the run")]:
            self.build(*flags)
            run("g++", "-O1", "-g", *flags, SOURCE, "-o", "app")
            self.assert_unnamed(hint)
        os.remove("app")
        os.mkfifo("app")
        self.assert_unnamed("not a regular file")


class GeneratedCode(Case):
    def test_each_process_has_its_own_map(self):
        profile = Pprof(time_ns=time.time_ns())
        for pid, address, value in [(7, 0x1010, 1), (8, 0x1010, 2), (7, 0x1020, 4), (9, 0x1010, 8)]:
            profile.add([(0, address)], value, pid=pid)
        profile.save("p")
        os.mkdir("tmp")
        pathlib.Path("tmp/perf-7.map").write_text("1000 20 old\nnoise\n1008 10 JS:*f<T> a.js:1\n")
        pathlib.Path("tmp/perf-8.map").write_bytes(b"\xef\xbb\xbf 0x1000\t0X2A  other \r\n")
        pathlib.Path("tmp/perf-9.map").write_text("1000 20 from an earlier process\n")
        os.utime("tmp/perf-9.map", (1, 1))
        self.assertEqual(times("p", "--sysroot", "."),
                         {"JS:*f<T> a.js:1": (1, 1), "other": (2, 2), "[generated code]": (12, 12)})


if __name__ == "__main__":
    unittest.main()
