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

from support import (HERE, NOBODY, PROFRT, Case, Pprof, needs_root, pprof_times, profrt, report,
                     run, times)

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
        self.profile()

    def profile(self):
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
            self.profile()
            place("app.debug", ".debug/app.debug")
            self.assert_named()
            run("g++", "-g", *flags, SOURCE, "-o", ".debug/app.debug")
            self.assert_unnamed("stripped")

    def test_zstd(self):
        self.build()
        run("objcopy", "--compress-debug-sections=zstd", "app")
        self.assert_named()
        self.build("-gsplit-dwarf")
        for path in ("app", "app-addresses.dwo"):
            run("objcopy", "--compress-debug-sections=zstd", path)
        self.assert_named()

    def test_damaged_dwarf_is_told(self):
        self.build("-gz")
        found = re.search(rb"\.debug_info +\w+ +\w+ (\w+)", run("readelf", "-SW", "app").stdout)
        with open("app", "r+b") as app:
            app.seek(int(found[1], 16))
            app.write(b"\x7f")  # The method of compression.
        self.assertIn(b"packed in an unknown way", run(PROFRT, "report", "p").stderr)

    def test_packages(self):
        pathlib.Path("first.cc").write_text("int First(int* x) { return x[0] * x[1]; }")
        for compiler, version, packer in [("g++", 4, "dwp"), ("g++", 4, "llvm-dwp"),
                                          ("clang++", 4, "dwp"), ("clang++", 5, "llvm-dwp")]:
            with self.subTest(compiler=compiler, version=version, packer=packer):
                self.build("-gsplit-dwarf", f"-gdwarf-{version}", "first.cc", compiler=compiler)
                run(packer, "-e", "app", "-o", "app.dwp")
                run("sh", "-c", "rm *.dwo")
                self.assert_named()
                place("app.dwp", "debug/app.dwp")
                self.assertIn(b"inlined frames are missing", run(PROFRT, "report", "p").stderr)
                self.assert_named("--debug-dir", "debug")

    def test_debug_dir_finds_a_copy_under_any_name(self):
        self.build()
        for path in ("old/app", "old/v1/renamed", self.by_build_id("old").removesuffix(".debug")):
            place("app", path)
            self.assert_named("--debug-dir", "old")
            place(path, "app")
        self.split()
        place("app.debug", "old/symbols")
        self.assert_named("--debug-dir", "old")

    @needs_root
    def test_another_users_debug_file_is_not_used(self):
        self.build()
        self.split()
        run("objcopy", "--add-gnu-debuglink=app.debug", "app")
        os.chown("app.debug", NOBODY, NOBODY)
        self.assert_unnamed("stripped")
        self.assertIn(b"app.debug is not used", run(PROFRT, "report", "p").stderr)
        os.chown("app", NOBODY, NOBODY)
        self.assert_named()

    @needs_root
    def test_another_users_binary_in_a_shared_folder(self):
        os.chmod(".", 0o1777)
        self.build()
        os.chown("app", NOBODY, NOBODY)
        self.profile()
        self.assert_named()
        time.sleep(0.02)  # For the clock of file times to pass the profile's.
        run("objcopy", "--strip-debug", "--prefix-symbols=forged", "app", "forged")
        os.chown("forged", NOBODY, NOBODY)
        os.rename("forged", "app")
        self.assert_unnamed("another user")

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


class EveryAddress(Case):
    """Compares names at each byte of a program's code."""

    def stacks(self, *sections):
        """By address, for ./app, which is built with -no-pie."""
        profile = Pprof()
        headers = run("readelf", "-SW", "app").stdout.decode()
        for name, *place in re.findall(r"\] (\S+) +PROGBITS +(\w+) (\w+) (\w+)", headers):
            if name in sections:
                start, offset, size = (int(number, 16) for number in place)
                mapping = profile.mapping(start, size, offset, self.dir / "app", "")
                for address in range(start, start + size):
                    profile.add([str(address), (mapping, address)], 1)
        lines = profrt("export", profile.save("p"), "--format", "folded", "--group", "none")
        rows = (line.rsplit(" ", 1)[0].split(";") for line in lines.splitlines())
        return {int(address): stack for address, *stack in rows}

    def names(self, *sections):
        return {name for stack in self.stacks(*sections).values() for name in stack}

    def test_split_units_name_code_as_whole_ones_do(self):
        pathlib.Path("sort.cc").write_text("""
            #include <algorithm>
            namespace { inline bool Less(int a, int b) { return a % 7 < b % 7; } }
            int Sort(int* v, int n) {
              std::sort(v, v + n, [](int a, int b) { return Less(a, b); });
              return n;
            }""")
        pathlib.Path("main.cc").write_text("int main() {}")
        for compiler, version in [("g++", 4), ("g++", 5), ("clang++", 4), ("clang++", 5)]:
            with self.subTest(compiler=compiler, version=version):
                command = [compiler, "-O2", "-no-pie", f"-gdwarf-{version}", "main.cc", "sort.cc"]
                run(*command, "-o", "app")
                whole = self.stacks(".text")
                self.assertGreater(max(map(len, whole.values())), 3)
                run(*command, "-gsplit-dwarf", "-o", "app")
                self.assertEqual(self.stacks(".text"), whole)

    def test_lambdas_in_one_function(self):
        source = """volatile int v;
            int main() {
              auto first = [] { v = 1; };
              auto second = [](auto n) { v = n; };
              first(); second(2); [&] { [] { v = 3; }(); }();
            }"""
        for moved in ("", "\n\n"):
            run("g++", "-O2", "-g", "-no-pie", "-xc++", "-", "-o", "app",
                input=(moved + source).encode())
            self.assertEqual({name for name in self.names(".text") if "operator" in name},
                             {f"main::{{lambda#{n}}}::operator()" for n in (1, 2, 3)}
                             | {"main::{lambda#3}::operator()::{lambda#1}::operator()"})

    def test_labels_in_assembly(self):
        source = """.section code, "ax"
            .globl main, Untyped
            .type main, @function
            main: nop; again: nop; more: ret
            Untyped: nop; loop: ret
            .type Local, @function
            Local: nop; inner: ret
            Described: .cfi_startproc; ret; .cfi_endproc
            """
        run("gcc", "-no-pie", "-xassembler", "-", "-o", "app", input=source.encode())
        self.assertEqual([stack[0] for _, stack in sorted(self.stacks("code").items())],
                         ["main"] * 3 + ["Untyped"] * 2 + ["Local"] * 2 + ["Described"])

    def test_linker_stubs(self):
        source = """#include <unistd.h>
            #include <new>
            int main() { return getpid() + getppid() + !operator new(1); }"""
        wanted = ["getpid@plt", "getppid@plt", "operator new@plt"]
        for flags in (["-fuse-ld=bfd"], ["-fuse-ld=bfd", "-Wl,-z,ibtplt"], ["-fuse-ld=gold"],
                      ["-fuse-ld=lld"], ["-fuse-ld=mold"], ["-fuse-ld=mold", "-Wl,-z,now", "-s"]):
            with self.subTest(flags=flags):
                run("g++", "-no-pie", *flags, "-xc++", "-", "-o", "app", input=source.encode())
                stacks = self.stacks(".plt", ".plt.sec", ".plt.got")
                code = run("objdump", "-d", "-j", ".text", "app").stdout.decode()
                called = [stacks[address][0] for text in re.findall(r"call +([0-9a-fx]+)", code)
                          if (address := int(text, 16)) in stacks]
                self.assertEqual([name for name in called if name in wanted], wanted)
                for stack in stacks.values():
                    self.assertRegex(stack[0], r"^[\w ]+@plt$")


class GeneratedCode(Case):
    @needs_root
    def test_another_users_map_or_link_is_not_used(self):
        profile = Pprof(time_ns=time.time_ns())
        for pid in (7, 8, 9):
            profile.add([(0, 0x1000)], 1, pid=pid)
        profile.save("p")
        os.mkdir("tmp")
        pathlib.Path("tmp/perf-7.map").write_text("1000 20 forged\n")
        pathlib.Path("tmp/ours").write_text("1000 20 linked\n")
        for pid in (8, 9):
            os.symlink("ours", f"tmp/perf-{pid}.map")
        for pid in (7, 8):
            os.lchown(f"tmp/perf-{pid}.map", NOBODY, NOBODY)
        self.assertEqual(times("p", "--sysroot", "."),
                         {"linked": (1, 1), "[generated code]": (2, 2)})
        self.assertIn(b"perf-7.map is not used", run(PROFRT, "report", "p", "--sysroot=.").stderr)
        os.chown("p", NOBODY, NOBODY)
        self.assertIn("forged", times("p", "--sysroot", "."))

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
