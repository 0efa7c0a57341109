#!/usr/bin/env python3
"""report, export, merge and diff, on profiles whose every figure is known."""
import gzip
import json
import os
import pathlib
import pty
import resource
import subprocess
import unittest

from support import (HERE, HOSTILE, MS, PROFRT, Case, Frame, Pprof, field, firefox_tracks, folded,
                     hostile_profile, message, pprof_times, profrt, report, run, server_profile,
                     times)


class ServerCase(Case):
    def setUp(self):
        super().setUp()
        server_profile().save("p")


class Report(ServerCase):
    def test_sums(self):
        result = report("p")
        self.assertEqual([(r["role"], r["value"], r["processes"]) for r in result["roles"]],
                         [("web: worker", 900 * MS, 3), ("web: master", 100 * MS, 1)])
        self.assertEqual([(t["tid"], t["value"]) for t in result["threads"][:2]],
                         [(21, 400 * MS), (22, 300 * MS)])
        self.assertEqual(times("p"), {
            "parse": (500 * MS, 500 * MS), "walk": (300 * MS, 300 * MS), "main": (0, 1000 * MS),
            "serve": (100 * MS, 900 * MS), "reap": (100 * MS, 100 * MS)})
        self.assertEqual((result["lines"][0]["function"], result["lines"][0]["self"]),
                         ("parse", 500 * MS))

    def test_text(self):
        text = profrt("report", "p", "--calls", "serve")
        self.assertEqual(text.splitlines()[0], "sampled 1.00 s of CPU (real CPU time unknown), "
                         "4 processes, 5 threads, 100.0% whole stacks")
        self.assertRegex(text, r"700 ms +70.0% +7.0x +11 +web: worker GET /a +parse")
        self.assertRegex(text, r"500 ms +50.0% +route=/a")
        self.assertRegex(text, r"900 ms +100.0% +called by main\n +500 ms +55.6% +calls parse\n")

    def test_names_threads_that_are_each_alone_in_a_process(self):
        profile = Pprof()
        for pid, name in [(1, "reader"), (2, "writer")]:
            profile.add("main", MS, process="app", thread=name, pid=pid, tid=pid)
        self.assertRegex(profrt("report", profile.save("p")), r"2 +2 +writer")

    def test_marked_stacks_are_not_whole(self):
        server_profile().add(["[truncated]", "deep"], 250 * MS).save("p")
        text = profrt("report", "p")
        self.assertIn("80.0% whole stacks\n  250 ms (20.0%) is under [truncated]", text)

    def test_other_units(self):
        for unit, value, shown in [("microseconds", 300000, "300 ms"), ("ms", 1500, "1.50 s"),
                                   ("Seconds", 2**60, f"{2**60} s"),
                                   ("kilobytes", 2048, "2.00 MiB"),
                                   ("cycles", 300000, "300000 cycles")]:
            profile = Pprof()
            profile.parts[0] = message(1, profile.text("cpu"), profile.text(unit))
            profile.add("main", value).save("p")
            self.assertRegex(profrt("report", "p"), rf"(?s)^sampled {shown} .* {shown} +100.0%")

    def test_shares_of_values_with_both_signs(self):
        profile = Pprof().add("main grew", 300 * MS, pid=1).add("main shrank", -200 * MS, pid=2)
        text = profrt("report", profile.add("other", 100 * MS, pid=3).save("p"), "--calls", "main")
        self.assertIn("shares are of 600 ms", text)
        self.assertRegex(text, r"300 ms +50.0% .* grew\n +-200 ms +-33.3% .* shrank\n")
        self.assertRegex(text, r"300 ms +60.0% +calls grew\n +-200 ms +-40.0% +calls shrank\n")
        self.assertIn("\nselected 300 ms\n", profrt("report", "p", "-f", "grew"))
        self.assertIn("-200 ms is in negative values", profrt("flamegraph", "p", "-o", "-"))

    def test_selectors(self):
        for selectors, expected in [
                (["-p", "MASTER"], 100), (["-p", "11", "-p", " 12"], 800), (["-p", "GET /b"], 400),
                (["-p", "^web: worker$"], 900), (["-t", "io"], 600), (["--tid", "22"], 300),
                (["-l", "Route = /a"], 500), (["-l", "route=/a", "-l", "route=/b"], 900),
                (["-l", "route=/b", "-l", "pid=13"], 100), (["-l", "route="], 100),
                (["-f", "pa.se|reap"], 600), (["-f", "serve", "--ignore", "walk"], 600)]:
            with self.subTest(selectors):
                self.assertEqual(report("p", *selectors)["total"], expected * MS)
                self.assertEqual(sum(folded("p", *selectors).values()), expected)
        self.assert_refused("no sample matches.*'web: worker'", "report", "p", "-p", "[local]")

    def test_says_what_there_is_to_select(self):
        self.assert_refused("keys include 'pid', .*'route'", "report", "p", "-l", "rout=/a")
        self.assert_refused("values of route include '/a', '/b'", "report", "p", "-l", "route=/c")
        self.assert_refused("threads include 'db', 'io', 'web'", "report", "p", "-t", "gc")

    def test_hide(self):
        self.assertEqual(folded("p", "--hide", "SERVE", "--hide", "^walk$"),
                         {"main": 400, "main;parse": 500, "main;reap": 100})
        self.assertEqual(folded("p", "--hide", "dir/f.c"), {"[hidden]": 1000})
        self.assertEqual(times("p", "--hide", "parse", "-f", "parse")["serve"], (500 * MS,) * 2)
        Pprof().add(["main", Frame("qsort", "/lib/libc.so.6"), "compare"], MS).save("q")
        profrt("export", "q", "--hide", "libc.so", "-o", "out")
        self.assertEqual(folded("out"), {"main;compare": 1})

    def test_colour_only_on_a_terminal_that_wants_it(self):
        for no_color, expected in [("", True), ("1", False)]:
            leader, follower = pty.openpty()
            run(PROFRT, "report", "p", "-n", "1", stdout=follower,
                env={"TERM": "xterm", "NO_COLOR": no_color})
            self.assertEqual(b"\x1b[" in os.read(leader, 4096), expected)
        self.assertNotIn("\x1b", profrt("report", "p", env={"TERM": "xterm"}))

    def test_quiet_on_a_closed_pipe(self):
        for restore_signals in (True, False):
            reader, writer = os.pipe()
            os.close(reader)
            done = subprocess.run([PROFRT, "report", "p"], stdout=writer, stderr=subprocess.PIPE,
                                  restore_signals=restore_signals)
            self.assertEqual(done.stderr, b"")


class Export(ServerCase):
    def test_folded(self):
        self.assertCountEqual(profrt("export", "p", "--format", "Folded").splitlines(), [
            "web: master;main;reap 100000000", "web: worker;main;serve 100000000",
            "web: worker;main;serve;parse 500000000", "web: worker;main;serve;walk;walk 300000000"])

    def test_speedscope(self):
        profrt("export", "p", "-o", "out.json", "--group", "process")
        document = json.loads(pathlib.Path("out.json").read_text())
        first = document["profiles"][0]
        self.assertEqual((first["name"], first["endValue"]), ("web: worker pid 11", 700 * MS))
        names = [frame["name"] for frame in document["shared"]["frames"]]
        self.assertEqual({" ".join(names[i] for i in stack): weight
                          for stack, weight in zip(first["samples"], first["weights"])},
                         {"main serve parse": 400 * MS, "main serve walk walk": 300 * MS})

    def test_firefox_without_times(self):
        done = run(PROFRT, "export", "p", "-o", "out.firefox.json")
        self.assertIn(b"has no times", done.stderr)
        tracks = firefox_tracks(pathlib.Path("out.firefox.json").read_text())
        self.assertEqual(list(tracks), [21, 22, 10, 23, 24])
        self.assertEqual(tracks[22], [(0, "main serve walk walk", 300)])

    def test_a_selection_leaves_nothing_else_in_the_output(self):
        for command in (["export"], ["export", "--format", "speedscope"], ["flamegraph"]):
            profrt(*command, "p", "-p", "master", "-o", "out")
            content = pathlib.Path("out").read_bytes()
            content = gzip.decompress(content) if command == ["export"] else content
            self.assertIn(b"reap", content)
            self.assertNotIn(b"walk", content)
            self.assertNotIn(b"web: worker", content)

    def test_merge(self):
        Pprof().add("main other", 5 * MS).save("q")
        profrt("merge", "p", "q", "p", "-o", "sum")
        self.assertEqual(pprof_times("sum", "-unit=ns")["main"], (0, 2005 * MS))
        self.assertEqual(report("sum")["roles"][0]["value"], 1800 * MS)
        Pprof("wall").add("main", MS).save("q")
        self.assert_refused("q: measures wall", "merge", "p", "q", "-o", "sum")
        self.assert_refused("cannot compare", "diff", "p", "q")

    def test_never_writes_over_an_input(self):
        before = pathlib.Path("p").read_bytes()
        os.symlink("p", "soft")
        os.link("p", "hard")
        for command in (["export", "p"], ["flamegraph", "p"], ["merge", "p"], ["diff", "p", "p"]):
            for name in ("./p", "soft", "hard"):
                self.assert_refused("is an input", *command, "-o", name)
        self.assertEqual(pathlib.Path("p").read_bytes(), before)

    def test_a_failed_write_keeps_the_old_output(self):
        pathlib.Path("out").write_text("old")
        done = run(PROFRT, "flamegraph", "p", "-o", "out", status=1, restore_signals=False,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
        self.assertIn(b"out: cannot write: File too large", done.stderr)
        self.assertEqual(pathlib.Path("out").read_text(), "old")
        self.assertCountEqual(os.listdir(), ["p", "out"])
        self.assert_refused("No such file", "export", "p", "-o", "no/out")
        self.assert_refused("No space", "export", "p", "-o", "/dev/full")


class Output(ServerCase):
    def export(self, path, **options):
        return profrt("export", "p", "--format", "folded", "-o", path, umask=0o027, **options)

    def test_ones_own_links_pipes_and_modes_are_kept(self):
        expected = self.export("-")
        os.mkdir("real")
        os.symlink("real", "folder")
        os.symlink("../folder/./out", "real/link")
        for mode in (0o640, 0o604):
            self.export("folder/link")
            self.assertEqual(pathlib.Path("real/out").read_text(), expected)
            self.assertEqual(os.stat("real/out").st_mode & 0o777, mode)
            os.chmod("real/out", 0o604)
        os.mkfifo("pipe")
        with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
            self.export("pipe")
            self.assertEqual(pipe.read(), expected)
        self.assertEqual(self.export("/dev/fd/1"), expected)
        os.symlink("loop", "loop")
        self.assert_refused("Too many levels", "export", "p", "-o", "loop")
        self.assert_refused("Is a directory", "export", "p", "-o", "new/")

    def test_a_hard_link_lends_no_mode_and_is_not_written_through(self):
        pathlib.Path("open").write_text("old")
        os.chmod("open", 0o666)
        os.link("open", "out")
        self.export("out")
        self.assertEqual(os.stat("out").st_mode & 0o777, 0o640)
        self.assertEqual(pathlib.Path("open").read_text(), "old")

    @unittest.skipUnless(os.geteuid() == 0, "only root can make files that are another's")
    def test_what_another_user_left_in_a_shared_folder(self):
        os.mkdir("private")
        pathlib.Path("private/out").write_text("old")
        for mode in (0o1777, 0o777, 0o770):
            shared = pathlib.Path(f"shared{mode:o}")
            shared.mkdir()
            shared.chmod(mode)
            (shared / "link").symlink_to("../private/out")
            (shared / "dangling").symlink_to("../private/new")
            (shared / "folder").symlink_to("../private")
            os.mkfifo(shared / "pipe")
            (shared / "file").touch()
            (shared / "file").chmod(0o666)
            for path in shared.iterdir():
                os.lchown(path, 65534, 65534)
            (shared / "ours").symlink_to("link")
            for name in ("link", "dangling", "folder/out", "ours", "pipe"):
                self.assert_refused("another user's", "flamegraph", "p", "-o", shared / name)
            self.assert_refused("another user's", "record", "-o", shared / "folder/out", "true")
            self.export(shared / "file")
            made = (shared / "file").stat()
            self.assertEqual((made.st_uid, made.st_mode & 0o777), (0, 0o640))
        # In a folder of their own, they may choose the way, but not the file.
        os.chown(shared, 65534, 65534)
        shared.chmod(0o755)
        self.assert_refused("another user's", "flamegraph", "p", "-o", shared / "link")
        self.export(shared / "folder/other")
        self.assertCountEqual(os.listdir("private"), ["out", "other"])
        self.assertEqual(pathlib.Path("private/out").read_text(), "old")


class Diff(Case):
    def test_table_and_scaling(self):
        Pprof().add("main a", 100 * MS).add("main b", 200 * MS).add("main c", 100 * MS).save("old")
        Pprof().add("main a", 600 * MS).add("main b", 200 * MS).save("new")
        text = profrt("diff", "old", "new")
        self.assertIn("before 400 ms, after 800 ms: +400 ms (+100.0%)", text)
        self.assertRegex(text, r"100 ms +600 ms +\+500 ms +\+500.0% +\+500 ms +a\n.*gone.* c\n")
        scaled = json.loads(profrt("diff", "old", "new", "--normalize", "--json"))
        self.assertEqual({f["name"]: f["self"]["after"] - f["self"]["before"]
                          for f in scaled["functions"]},
                         {"a": 400 * MS, "b": -200 * MS, "c": -200 * MS, "main": 0})

    def test_fail_above_refuses_what_cannot_be_compared(self):
        Pprof().add("main a", 100 * MS).save("old")
        Pprof().save("empty")
        for sides in (["old", "empty"], ["empty", "old"]):
            self.assert_refused("empty: it has no samples", "diff", *sides, "--fail-above", "5%")
        span = ["diff", "old", "old", "--last", "1s"]
        self.assert_refused("out of reach", *span, "--fail-above", "5%")
        result = json.loads(profrt(*span, "--json"))
        self.assertIn("after: the span is out of reach", result["spans"][-1])
        self.assertEqual(result["notes"], [])

    def test_a_narrow_table_has_no_rows_of_zeros(self):
        Pprof().add("main " + "a" * 30, 100 * MS).save("old")
        Pprof().add("main " + "a" * 30, 600 * MS).save("new")
        self.assertIn("main", profrt("diff", "old", "new"))
        self.assertNotIn("main", profrt("diff", "old", "new", env={"COLUMNS": "60"}))

    def test_options_that_miss(self):
        Pprof().add("main a", 100 * MS).save("p")
        done = run(PROFRT, "diff", "p", "p", "--hide", "main", "--hide", "mian")
        self.assertRegex(done.stderr.decode(), r"^[^\n]*--hide mian matches no function.*\n$")
        self.assert_refused("profrt flamegraph", "export", "p", "-o", "x.HTML")

    def test_fail_above(self):
        def save(path, **samples):
            profile = Pprof()
            profile.parts += [message(11, profile.text("cpu"), profile.text("nanoseconds")),
                              field(12, 4 * MS)]
            for name, count in samples.items():
                profile.add(["main", name], count * 4 * MS)
            profile.save(path)

        save("old", parse=500, send=500)
        save("like", parse=560, send=437, rare=3)
        save("slow", parse=600, send=500)
        save("moved", parse=700, send=300)
        text = profrt("diff", "old", "like", "--fail-above", "5%")
        self.assertRegex(text, r"(?s)noise .* parse\n.*noise .* rare\n")
        for path, cause in [("slow", "the total grew by 400 ms, 10.0%"), ("moved", "parse grew")]:
            for limit in ("5%", " 5 % ", "5"):
                done = run(PROFRT, "diff", "old", path, "--fail-above", limit, status=3)
                self.assertIn(cause, done.stderr.decode())
            profrt("diff", "old", path, "--fail-above", "25%")
        profrt("diff", "slow", "old", "--fail-above", "5%")
        for limit in ("some", "-5%", "nan", "0.05"):
            self.assert_refused("--fail-above", "diff", "old", "slow", "--fail-above", limit,
                                status=2)


class BadInput(ServerCase):
    def test_files(self):
        good = pathlib.Path("p").read_bytes()
        for cause, content in [
                ("is empty", b""), ("cut short", good[:-3]), ("is text", b"main;f 12\n"),
                ("perf.data", b"PERFILE2" + bytes(100)), ("program", b"\x7fELF" + bytes(100)),
                ("gzip data is cut short", gzip.compress(good)[:-20]),
                ("damaged", good[:20] + b"\xff" * 30 + good[50:]),
                ("location 99 is missing", good + field(2, field(1, 99) + field(2, 1))),
                ("16384 frames", good + field(2, field(1, b"\1" * 20000) + field(2, 1))),
                (r"2\^61", good + field(2, field(1, 1) + field(2, 2**63))),
                ("limit of 1024 MiB", gzip.compress(bytes(1 << 24)) * 65)]:
            with self.subTest(cause):
                pathlib.Path("bad").write_bytes(content)
                self.assert_refused("bad: .*" + cause, "report", "bad")
        self.assert_refused("No such file", "report", "missing\nfile")
        self.assert_refused("Is a directory", "report", ".")
        self.assert_refused("no live window", "top", "p")

    def test_reads_a_pipe(self):
        packed = gzip.compress(pathlib.Path("p").read_bytes())
        self.assertEqual(report("/dev/stdin", input=packed)["total"], 1000 * MS)

    def test_usage(self):
        for arguments in (["bogus"], ["report"], ["report", "p", "--bogus"], ["diff", "p"],
                          ["record"], ["report", "p", "-s", "soon"], ["report", "p", "-s", "-1"],
                          ["report", "p", "-n", "-1"], ["report", "p", "-l", "x"],
                          ["export", "p", "--format", "svg"], ["report", "p", "--sysroot", "no"]):
            self.assert_refused("--help", *arguments, status=2)
        version = profrt("--version").removeprefix("profrt ").strip()
        self.assertIn(f'version = "{version}"', (HERE.parents[1] / "MODULE.bazel").read_text())
        self.assertIn("Examples:", profrt("diff", "--help"))

    def test_helps_with_mistakes(self):
        self.assertEqual(profrt("help"), profrt("--help"))
        self.assertEqual(profrt("help", "diff"), profrt("diff", "--help"))
        for cause, *arguments in [
                ("did you mean 'report'", "reprot", "p"),
                ("did you mean 'report'", "help", "Report"),
                ("did you mean 'flamegraph'", "flame"),
                ("one two three", "report", "p", "one", "two", "three"),
                ("did you mean '--last'", "report", "p", "--lats", "5s"),
                ("no .svg files", "flamegraph", "p", "-o", "x.SVG"),
                ("second profile, or a span", "diff", "p"),
                ("cannot go with", "report", "p", "-s", "1", "--last", "1")]:
            self.assert_refused(cause, *arguments, status=2)

    def test_names_stay_text(self):
        hostile_profile().save("h")
        for arguments in (["report", "h"], ["report", "h", "--json"], ["diff", "p", "h"],
                          ["diff", "p", "h", "--json"], ["export", "h", "--format", "speedscope"],
                          ["export", "h", "--format", "firefox"], ["report", "h", "-n", "0"],
                          ["export", "h", "--format", "folded", "--group", "thread"]):
            text = profrt(*arguments)
            self.assertNotRegex(text, "[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028]|line\nbreak")
        self.assertEqual([line.count(";") for line in text.splitlines()], [2] * len(HOSTILE))
        expected = {name.decode(errors="backslashreplace") for name in HOSTILE} | {"main"}
        self.assertEqual(set(times("h")), expected)
        profrt("export", "h", "-o", "out")
        self.assertNotIn(b"bad\xff", gzip.decompress(pathlib.Path("out").read_bytes()))
        self.assertEqual(set(times("out")), expected)


class GoRuntime(Case):
    def test_agrees_with_pprof(self):
        run("go", "run", HERE / "busy.go", "cpu", "heap")
        for path, ours, theirs in [
                ("cpu", [], ["-unit=ns"]), ("cpu", ["--value", "samples"], ["-sample_index=0"]),
                ("cpu", ["-l", "route=/a"], ["-unit=ns", "-tagfocus=route=/a"]),
                ("heap", ["--value", "alloc_space"], ["-unit=B", "-sample_index=alloc_space"])]:
            with self.subTest(path=path, options=ours):
                expected = pprof_times(path, *theirs)
                self.assertIn("main.work", expected)
                self.assertEqual(times(path, *ours), expected)
                profrt("export", path, "-o", "out")
                self.assertEqual(pprof_times("out", *theirs), expected)


if __name__ == "__main__":
    unittest.main()
