#!/usr/bin/env python3
"""The report fits its screen, and leads with the answer."""
import fcntl
import os
import pty
import random
import re
import struct
import termios
import unicodedata
import unittest

from support import MS, PROFRT, Case, Frame, Pprof, profrt, run, server_profile

LIBC = "/lib/libc.so.6"
START = [Frame("_start", "/app"), Frame("__libc_start_main", LIBC), Frame("main", "/app")]


def large_profile():
    chance = random.Random(1)
    names = [f"shop::{'Long' * (n % 20)}::計算{'計' * (n % 7)}::Function{n}" for n in range(200)]
    profile = Pprof(time_ns=1_800_000_000 * 10**9)
    for n in range(500):
        profile.add(START + chance.sample(names, 30), MS, process=f"shop{'abcdef'[n % 6]}: worker",
                    pid=n % 40 + 1, tid=n + 1, thread=f"pool-{n % 9}",
                    route=f"/{'page' * (n % 30)}")
    return profile.add(START + names[:40] + ["Answer"], 500 * MS, process="shop", pid=99, tid=999)


def columns(line):
    return sum(2 if unicodedata.east_asian_width(c) == "W" else 1 for c in line)


def functions(text):
    rows = re.search(r" function +in\n(.*?)(\n\n|\Z)", text, re.DOTALL)[1].splitlines()
    return [re.sub(r".*% +", "", row).split()[0] for row in rows]


class Screen(Case):
    def test_fits(self):
        large_profile().save("p")
        server_profile().save("q")
        for width, height in [(40, 24), (60, 24), (80, 24), (80, 50), (132, 43), (200, 70)]:
            for command in (["report", "p"], ["diff", "q", "p"]):
                with self.subTest(command=command, width=width, height=height):
                    text = profrt(*command, env={"COLUMNS": str(width), "LINES": str(height)})
                    self.assertLessEqual(max(map(columns, text.splitlines())), width, text)
                    self.assertLess(len(text.splitlines()), height, text)
                    self.assertRegex(text, r"\A(.+\n)+\n.* function.*\n.* Answer\b")
        for width in ("1", "9"):
            profrt("report", "p", env={"COLUMNS": width, "LINES": "1"})

    def test_asks_the_terminal(self):
        large_profile().save("p")
        leader, follower = pty.openpty()
        fcntl.ioctl(follower, termios.TIOCSWINSZ, struct.pack("4H", 24, 60, 0, 0))
        run(PROFRT, "report", "p", stdout=follower, env={})
        os.close(follower)
        self.assertEqual(os.read(leader, 1 << 16).decode().replace("\r", ""),
                         profrt("report", "p", env={"COLUMNS": "60", "LINES": "24"}))

    def test_a_pipe_gets_whole_names_and_rows_get_whole_stacks(self):
        large_profile().save("p")
        text = profrt("report", "p")
        self.assertLessEqual(len(text.splitlines()), 50)
        self.assertNotIn("…", "".join(functions(text)))
        stack = re.search(r"stack\n +500 ms +50.0% +(.*?)\n\n", profrt("report", "p", "-n", "1"),
                          re.DOTALL)[1]
        self.assertEqual(re.findall(r"Answer|Function\d+|main", stack),
                         ["Answer"] + [f"Function{n}" for n in reversed(range(40))] + ["main"])

    def test_stacks_labels_and_lost_ids(self):
        server_profile().add("main serve late", 250 * MS, process="web: worker").save("p")
        text = profrt("report", "p", "-n", "5")
        self.assertRegex(text, r"stack\n +500 ms +40.0% +parse ← serve ← main\n.* walk ×2 ← serve")
        self.assertRegex(text, r"350 ms +28.0% +\(no route\)")
        self.assertRegex(text, r"250 ms +20.0% +\(pid not known\)")

    def test_by_total_skips_what_only_leads_to_the_work(self):
        thread = [Frame("libc.so.6+0x10", LIBC), Frame("start_thread", LIBC)]
        profile = Pprof().add(START + ["serve", "parse"], 400 * MS)
        profile.add(START + ["serve", "send"], 200 * MS).add(thread + ["flush"], 300 * MS).save("p")
        self.assertEqual(functions(profrt("report", "p", "--sort", "total"))[:4],
                         ["serve", "parse", "flush", "send"])
        self.assertEqual(functions(profrt("report", "p", "--sort", "total", "-f", "serve"))[:2],
                         ["parse", "send"])

    def test_no_advice_on_what_matters_little(self):
        profile = Pprof().add("main work", 1000 * MS)
        profile.add(["main", Frame("small.so+0x10", "/small.so")], MS)
        profile.add(["main", Frame("large.so+0x10", "/large.so")], 200 * MS).save("p")
        self.assertEqual(re.findall(r"no names for .* in (\S+):", profrt("report", "p", "-n", "9")),
                         ["/large.so"])


if __name__ == "__main__":
    unittest.main()
