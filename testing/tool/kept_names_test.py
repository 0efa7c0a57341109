#!/usr/bin/env python3
"""Names of real runs whose binaries are rebuilt, replaced or deleted, or are another user's."""
import json
import os
import pathlib
import resource
import shutil
import subprocess
import time
import unittest

from support import MS, NOBODY, PROFRT, Case, needs_root, profrt, report, run, store, times

LIBRARY = os.path.abspath("libprofrt.so")
PRELUDE = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
static inline __attribute__((always_inline)) void Burn(void) {
  for (clock_t end = clock() + CLOCKS_PER_SEC / 15; clock() < end;)
    for (volatile int i = 0; i < 100000; ++i) {}
}
#define WORK(name) __attribute__((noipa)) void name(void) { Burn(); }
// Says that there are samples, and works on now and then until its input ends.
static void Serve(void (*work)(void)) {
  work();
  printf("%d\n", getpid());
  fflush(stdout);
  for (struct pollfd input = {0, POLLIN, 0}; poll(&input, 1, 50) == 0;) work();
}
"""
PROGRAM = "WORK(NAME) int main() { Serve(NAME); }"
PLUGIN = "WORK(Inner) void Exported(void) { Inner(); Burn(); }"
# Loads ./plugin.so from a memfd, or by its path, and deletes it.
LOADER = r"""int main(int argc, char** argv) {
  char path[32] = "./plugin.so";
  int fd = -1;
  if (argc > 1) {
    sendfile(fd = memfd_create("plugin", 0), open(path, O_RDONLY), 0, 1 << 30);
    sprintf(path, "/proc/self/fd/%d", fd);
  }
  void* work = dlsym(dlopen(path, RTLD_NOW), "Exported");
  unlink("plugin.so");
  if (argc > 2) close(fd);
  Serve(work);
}"""
# With FORK, only a child runs the code. With USER, the process drops root first.
COMPILER = r"""void (*code)(long);
void Run(void) { for (clock_t end = clock() + CLOCKS_PER_SEC / 15; clock() < end;) code(1000000); }
int main() {
  if (USER != 0 && setuid(USER) != 0) return 1;
  const unsigned char loop[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3};
  code = memcpy(mmap(ADDRESS, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), loop, sizeof loop);
  char path[32];
  sprintf(path, "/tmp/perf-%d.map", getpid());
  unlink(path);
  dprintf(open(path, O_WRONLY | O_CREAT | O_EXCL, 0644), "%lx b Compiled\n", (long)code);
  symlink(path, "map");
  if (FORK && fork() != 0) return wait(0) < 0;
  Serve(Run);
}"""
NO_ID = "-Wl,--build-id=none"
AS_NOBODY = {"user": NOBODY, "group": NOBODY, "extra_groups": []}


def cc(source, *flags, out="app"):
    run("gcc", "-O1", "-g", "-w", *flags, "-xc", "-", "-o", out, input=(PRELUDE + source).encode())


def build(name, *flags, out="app"):
    cc(PROGRAM, f"-DNAME={name}", *flags, out=out)


def said(*arguments, **options):
    return run(PROFRT, *arguments, **options).stderr.decode()


def kept():
    return sorted(pathlib.Path("cache").glob("profrt/kept/*/*"))


class RunCase(Case):
    def start(self, *command, tool=None, **options):
        """Runs `command` under `tool`'s record, or preloaded, until it has samples."""
        prefix = [tool, "record", "-o", "p", "--"] if tool else [
            "env", f"LD_PRELOAD={LIBRARY}", f"PROFRT_OUT={self.dir}/p"]
        process = subprocess.Popen([*prefix, *command], text=True, stdin=subprocess.PIPE,
                                   stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)
        self.addCleanup(lambda: process.returncode is None and self.end(process))
        process.stdout.readline()
        return process

    def end(self, process):
        errors = process.communicate(timeout=60)[1]
        self.assertEqual(process.returncode, 0, errors)
        return errors

    def preload(self, *command):
        self.end(self.start(*command))

    def record(self, *command, out="p", **options):
        return said("record", "-o", out, "--", *command, stdin=subprocess.DEVNULL, **options)

    def await_copy_of(self, content):
        deadline = time.monotonic() + 30
        while not any(path.name == "binary" and path.read_bytes() == content for path in kept()):
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)


class Kept(RunCase):
    def test_diff_after_a_rebuild(self):
        for flags in ([], [NO_ID], ["-gsplit-dwarf"]):
            with self.subTest(flags=flags):
                build("Work", *flags)
                self.record("./app", out="before")
                cc("WORK(Extra) WORK(Work) int main() { Extra(); Work(); }", *flags)
                self.record("./app", out="after")
                done = run(PROFRT, "diff", "before", "after", "--json")
                totals = {f["name"]: f["total"] for f in json.loads(done.stdout)["functions"]}
                self.assertEqual(totals["Extra"]["before"], 0)
                for name in ("Work", "Burn"):
                    self.assertGreater(min(totals[name].values()), 0)
                self.assertIn("Burn", times("before"))
                self.assertRegex(done.stderr.decode(), "before: .*/app: .*replaced.*record` kept")

    def test_overwritten_stripped_and_deleted(self):
        build("Old")
        build("New", out="new")
        self.record("./app")
        for change in (["strip", "app"], ["cp", "new", "app"], ["rm", "app"]):
            run(*change)
            self.assertLessEqual({"Old", "Burn"}, times("p").keys())

    def test_debug_files(self):
        for flags in ([], [NO_ID]):
            build("Work", *flags)
            shutil.copy("app", "twin")
            run("dwz", "-m", "common", "-r", "app", "twin")
            run("objcopy", "--only-keep-debug", "app", "app.debug")
            run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app")
            self.record("./app")
            run("rm", "app", "app.debug", "common")
            self.assertLessEqual({"Work", "Burn"}, times("p").keys())

    def test_package(self):
        build("Work", "-gsplit-dwarf", "-gdwarf-4")
        run("dwp", "-e", "app")
        run("sh", "-c", "rm *.dwo")
        self.record("./app")
        run("rm", "app", "app.dwp")
        self.assertIn("Burn", times("p"))

    def test_replaced_during_the_run(self):
        for flags in ([], [NO_ID]):
            build("New", *flags, out="new")
            build("Old", *flags)
            content = pathlib.Path("app").read_bytes()
            process = self.start("./app", tool=PROFRT)
            self.await_copy_of(content)
            os.rename("new", "app")
            self.end(process)
            self.assertEqual({"Old", "New"} & times("p").keys(), {"Old"})

    def test_two_builds_in_one_run(self):
        for flags, named in [([], {"Old", "New"}), ([NO_ID], set())]:
            build("New", *flags, out="new")
            build("Old", *flags)
            content = pathlib.Path("app").read_bytes()
            process = self.start("sh", "-c", "./app; mv new app; ./app", tool=PROFRT)
            self.await_copy_of(content)
            errors = self.end(process)
            self.assertEqual({"Old", "New"} & times("p").keys(), named)
            self.assertEqual("two builds may have run" in errors, not named)

    def test_is_private_and_shared_by_records_at_once(self):
        build("Work")
        records = [subprocess.Popen([PROFRT, "record", "-o", f"p{i}", "./app"], umask=0,
                                    stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                                    stderr=subprocess.PIPE, text=True) for i in range(3)]
        for process in records:
            self.assertNotIn("cannot keep", self.end(process))
        os.remove("app")
        for i in range(3):
            self.assertIn("Work", times(f"p{i}"))
        self.assertEqual([path for path in kept() if path.name.startswith(".")], [])
        for path in pathlib.Path("cache").rglob("*"):
            self.assertEqual(path.stat().st_mode & 0o077, 0, path)

    def test_evicts_what_was_used_longest_ago(self):
        def size():
            return sum(path.stat().st_size for path in kept())

        # The limit has room for the system's libraries, and for two of these programs.
        padding = 8 << 20
        build("Work")
        self.record("./app")
        limit = size() + padding * 5 // 2
        environment = dict(os.environ, PROFRT_CACHE_MB=str(limit >> 20))
        for name in ("First", "Second", "Third"):
            build(name)
            os.truncate("app", padding)
            self.record("./app", out=name, env=environment)
            self.assertLessEqual(size(), limit)
            os.remove("app")
            self.assertIn("First", times("First"))
        self.assertIn("Third", times("Third"))
        self.assertNotIn("Second", times("Second"))

    def test_a_cache_that_takes_nothing_stops_no_run(self):
        build("Work")
        os.truncate("app", 2 << 20)
        pathlib.Path("file").touch()
        for variables, cause in [({"PROFRT_CACHE_MB": "1"}, "limited to 1 MiB"),
                                 ({"XDG_CACHE_HOME": f"{self.dir}/file"}, "Not a directory")]:
            self.assertRegex(self.record("./app", env=os.environ | variables),
                             f"cannot keep the names of .*app.*{cause}.*\n(.*\n)*profrt: sampled")
            self.assertIn("Work", times("p"))
        errors = self.record("./app", env=os.environ | {"PROFRT_SIZE": "64K"}, preexec_fn=lambda:
                             resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)))
        self.assertRegex(errors, "cannot keep the names of .*File too large.*\n(.*\n)*.*sampled")
        self.assertEqual([path for path in kept() if path.name.startswith(".")], [])

    def test_can_be_turned_off(self):
        build("Work")
        self.assertNotIn("keep", self.record("./app", env=os.environ | {"PROFRT_CACHE_MB": "0"}))
        self.assertFalse(os.path.exists("cache"))

    @needs_root
    def test_another_users_build_id_stands_only_for_its_own_run(self):
        for name, size in [("Ours", 1 << 20), ("Theirs", 2 << 20)]:
            build(name, "-Wl,--build-id=0x12345678")
            os.truncate("app", size)
            if name == "Theirs":
                os.chown("app", NOBODY, NOBODY)
            self.record("./app", out=name)
            os.remove("app")
        for name in ("Ours", "Theirs"):
            self.assertIn(name, times(name))

    @needs_root
    def test_another_users_cache_is_not_used(self):
        build("Work")
        self.record("./app")
        os.chown("cache/profrt/kept", NOBODY, NOBODY)
        self.assertIn("another user can write to", self.record("./app"))
        os.remove("app")
        self.assertNotIn("Work", times("p"))


class NotKept(RunCase):
    def test_no_build_id_and_an_older_file_takes_its_place(self):
        for change in ("mv new/app old/app", "cp -p new/app old/app", "ln -sfn new link",
                       "mv old older; mv new old"):
            with self.subTest(change=change):
                run("sh", "-c", "rm -rf old older new link; mkdir old new; ln -s old link")
                for name in ("New", "Old"):
                    cc(f"WORK({name}) void Run() {{ {name}(); }}", "-shared", "-fPIC", NO_ID,
                       out=f"{name.lower()}/app")
                cc("void Run(); int main() { Serve(Run); }", "-Wl,--no-as-needed",
                   f"{self.dir}/link/app")
                self.preload("./app")
                self.assertIn("Old", times("p"))
                run("sh", "-c", change)
                self.assertNotIn("New", times("p"))
                self.assertIn("was replaced", said("export", "p", "-o", "out"))

    def test_no_build_id_and_a_change_within_a_tick_of_the_start(self):
        def begin_just_after_the_change():
            # As if the file's clock had lagged. This is Header::start_time_ns.
            with open("p", "r+b") as profile:
                profile.seek(56)
                profile.write((os.stat("lib.so").st_ctime_ns + 1000).to_bytes(8, "little"))

        cc("int main() { Serve(dlsym(dlopen(\"./lib.so\", RTLD_NOW), \"Run\")); }")
        padding = 'asm(".text; .skip 8192");'
        for sign in ("none", "live process", "access time", "size of the code"):
            with self.subTest(sign=sign):
                for name, out in (("New", "new.so"), ("Old", "lib.so")):
                    cc(f"WORK({name}) void Run() {{ {name}(); }}" + padding * (
                        name == "Old" and sign == "size of the code"), "-shared", "-fPIC", NO_ID,
                        out=out)
                process = self.start("./app")
                if sign != "live process":
                    self.end(process)
                if sign != "none":
                    os.rename("new.so", "lib.so")
                if sign != "access time":
                    pathlib.Path("lib.so").read_bytes()
                elif os.statvfs(".").f_flag & os.ST_NOATIME:
                    continue
                begin_just_after_the_change()
                if sign == "none":
                    self.assertIn("Old", times("p"))
                else:
                    self.assertRegex(said("export", "p", "-o", "out"), "lib.so: .*was replaced")
                    self.assertNotIn("New", times("p"))
                if sign == "live process":
                    self.end(process)

    def test_no_build_id_and_a_rename_at_once(self):
        cc("""int main() {
          void* work = dlsym(dlopen("./lib.so", RTLD_NOW), "Run");
          rename("new.so", "lib.so");
          Serve(work);
        }""")
        for launch in (self.record, self.preload) * 2:
            for name, out in (("New", "new.so"), ("Old", "lib.so")):
                cc(f"WORK({name}) void Run() {{ {name}(); }}", "-shared", "-fPIC", NO_ID, out=out)
            launch("./app")
            self.assertNotIn("New", times("p"))

    def test_diff_pairs_files_whose_names_carry_a_version(self):
        for old, new, folded in [("app-1.0", "app-1.1", "[app-N]"),
                                 ("a.so.1.9", "a.so.1.10.2", "[a.so.N]")]:
            build("Work", out=old)
            self.preload(f"./{old}")
            os.rename("p", "before")
            os.remove(old)
            cc("WORK(Unused) " + PROGRAM, "-DNAME=Work", out=new)
            self.preload(f"./{new}")
            rows = json.loads(profrt("diff", "before", "p", "--json"))["functions"]
            totals = {f["name"]: f["total"] for f in rows}
            self.assertNotIn("Work", totals)
            self.assertGreater(min(totals[folded].values()), 0)

    def test_every_command_says_that_a_binary_has_gone(self):
        build("Old")
        self.preload("./app")
        commands = ["report p", "export p -o out", "merge p p -o out", "flamegraph p", "diff p p"]
        for change, words in [(lambda: build("New"), "was replaced"),
                              (lambda: os.remove("app"), "has gone")]:
            change()
            for command in commands:
                self.assertRegex(said(*command.split()), f"/app: it {words}.*no names")
        self.assertIn("/app: it had gone", report("out")["hints"][0])

    def test_collectors_say_it_once(self):
        build("Work")
        self.start("./app")
        os.remove("app")
        self.assertEqual(said("top", "p", "--interval", "0.3", "--count", "3").count("has gone"), 1)
        with store() as (url, _):
            self.assertEqual(said("push", "p", "--url", url, "--once").count("has gone"), 1)
        server = subprocess.Popen([PROFRT, "serve", "p", "--listen", "127.0.0.1:0"], text=True,
                                  stderr=subprocess.PIPE)
        self.addCleanup(server.kill)
        url = server.stderr.readline().split()[-1]
        for _ in range(2):
            run("curl", "-sf", "--noproxy", "*", url + "debug/pprof/profile?seconds=0.3")
        server.terminate()
        self.assertEqual(server.communicate(timeout=30)[1].count("has gone"), 1)

    def test_diff_calls_no_code_new_for_want_of_names(self):
        for old, new in [([], []), (["-s"], ["-s"]), (["-s"], []), (["-g0"], [])]:
            with self.subTest(old=old, new=new):
                build("Work", *old)
                self.preload("./app")
                if old:
                    profrt("export", "p", "-o", "before")
                else:
                    os.rename("p", "before")
                cc("WORK(Unused) " + PROGRAM, "-DNAME=Work", *new)
                self.preload("./app")
                rows = json.loads(profrt("diff", "before", "p", "--json"))["functions"]
                ours = {f["name"]: f["total"] for f in rows if f["name"].startswith(
                    ("app+", "[app]", "Work", "Burn"))}
                self.assertIn("Work" if old == ["-g0"] else "[app]", ours)
                for name, total in ours.items():
                    self.assertGreater(min(total.values()), 0, name)


class Live(RunCase):
    def test_deleted_program(self):
        for flags in ([], [NO_ID]):
            build("Work", *flags)
            process = self.start("./app")
            os.remove("app")
            self.assertIn("Work", times("p"))
            self.end(process)

    def test_deleted_and_memfd_libraries(self):
        cc(LOADER)
        for arguments in ([], ["memfd"], ["memfd", "closed"]):
            with self.subTest(arguments=arguments):
                cc(PLUGIN, "-shared", "-fPIC", out="plugin.so")
                process = self.start("./app", *arguments)
                self.assertIn("Exported", times("p"))
                if os.geteuid() == 0 or arguments == ["memfd"]:
                    self.assertIn("Burn", times("p"))
                self.end(process)

    @needs_root
    def test_an_ordinary_user_gets_a_deleted_librarys_exports(self):
        os.mkdir("bin")
        os.mkdir("lib")
        tool = shutil.copy(PROFRT, "bin")
        shutil.copy(LIBRARY, "lib")
        os.chown(".", NOBODY, NOBODY)
        cc(LOADER)
        for linker in ("bfd", "lld"):
            cc(PLUGIN, "-shared", "-fPIC", f"-fuse-ld={linker}", out="plugin.so")
            process = self.start("./app", tool=tool, **AS_NOBODY)
            deadline = time.monotonic() + 30
            while b"kept" not in (done := run(tool, "report", "p", **AS_NOBODY)).stderr:
                self.assertLess(time.monotonic(), deadline, done.stderr)
            self.end(process)
            self.assertIn(b" Exported ", run(tool, "report", "p", **AS_NOBODY).stdout)


class PerfMaps(RunCase):
    def compile(self, fork=0, user=0, address=0):
        os.chmod(".", 0o777)
        cc(COMPILER, f"-DFORK={fork}", f"-DUSER={user}", f"-DADDRESS=(void*){address}")
        self.addCleanup(lambda: pathlib.Path(os.readlink("map")).unlink(missing_ok=True))

    def test_a_child_has_its_parents_names(self):
        self.compile(fork=1)
        self.preload("./app")
        self.assertIn("Compiled", times("p"))

    def test_a_fixed_address_needs_a_known_parent(self):
        self.compile(fork=1, address=0x10000000)
        process = self.start("./app")
        self.assertIn("Compiled", times("p"))
        self.end(process)
        self.assertNotIn("Compiled", times("p"))

    def test_record_keeps_them(self):
        self.compile(fork=1)
        self.record("./app")
        pathlib.Path("map").write_text("0 ffffffffffff ALaterProcess\n")
        self.assertIn("Compiled", times("p"))

    def test_a_map_from_after_the_run(self):
        self.compile()
        self.preload("./app")
        self.assertNotIn("perf-", said("export", "p", "-o", "out"))
        end = report("p")["span"]["end_ns"]
        os.utime("map", ns=(0, end + 500 * MS))
        self.assertIn("may be a later process's", said("export", "p", "-o", "out"))
        self.assertIn("Compiled", times("p"))
        os.utime("map", ns=(0, end + 2000 * MS))
        shutil.copy("p", "copy")
        for arguments in (["p"], ["copy"], ["p", "--last", "50ms"]):
            self.assertIn("is not used, as it is a later", said("export", *arguments, "-o", "out"))
            self.assertNotIn("Compiled", times(*arguments))

    def test_a_live_or_killed_run_keeps_its_map(self):
        self.compile()
        process = self.start("./app")
        os.utime("map", (0, time.time() + 86400))
        self.assertNotIn("perf-", said("export", "p", "-o", "out"))
        process.kill()
        process.communicate(timeout=30)
        self.assertIn("may be a later process's", said("export", "p", "-o", "out"))
        self.assertIn("Compiled", times("p"))

    @needs_root
    def test_a_restart_with_the_same_pid(self):
        if subprocess.run(["unshare", "-pf", "true"], check=False).returncode != 0:
            self.skipTest("no pid namespaces")
        os.makedirs("root/tmp")
        cc(COMPILER.replace("/tmp/", "root/tmp/"), "-DFORK=0", "-DUSER=0",
           "-DADDRESS=(void*)0x10000000")
        for out in ("first", "second"):
            run("unshare", "-pf", "env", f"LD_PRELOAD={LIBRARY}", f"PROFRT_OUT={self.dir}/{out}",
                "./app", input=b"")
            time.sleep(0.05)  # Files' times come from a coarse clock.
        self.assertRegex(said("export", "first", "-o", "out", "--sysroot=root"),
                         "perf-1.map .* a later process's.*after the run ended")
        self.assertNotIn("perf-", said("export", "second", "-o", "out", "--sysroot=root"))

    @needs_root
    def test_a_worker_that_dropped_root(self):
        self.compile(user=NOBODY)
        process = self.start("./app")
        self.assertIn("Compiled", times("p"))
        self.end(process)

    @needs_root
    def test_record_knows_such_a_worker_after_it_has_ended(self):
        self.compile(user=NOBODY)
        process = self.start("./app", tool=PROFRT)
        self.await_copy_of(pathlib.Path("app").read_bytes())
        profrt("report", "p", "--seconds", "300ms")
        self.end(process)
        self.assertIn("Compiled", times("p"))


if __name__ == "__main__":
    unittest.main()
