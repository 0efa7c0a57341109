#!/usr/bin/env python3
"""The recipe finds that the collector un-shares a preloaded heap, and that gc.freeze() ends it."""
import json
import os
import pathlib
import re
import shlex
import shutil
import socket
import subprocess
import time
import unittest

from faults_case import DENY, FaultsCase, needs_perf
from support import PROFRT, profrt, report

RECIPE = re.findall(r"^## Workers that grow\n(.*?)^## ",
                    pathlib.Path("docs/recipes.md").read_text(), re.M | re.S)[0]
RECORD = shlex.split(re.findall(r"^profrt (record .*)", RECIPE, re.M)[0])
FREEZE = re.findall(r"^```python\n(.*?)^```", RECIPE, re.M | re.S)[0]
SITE = os.path.abspath("testing/page_faults/session_site.py")
GUILTY = "remember_session"
VISITS = 70


def get(path):
    """The worker's pid, a figure that grows with its copies, and its count of full collections."""
    with socket.socket(socket.AF_UNIX) as link:
        deadline = time.monotonic() + 120
        while link.connect_ex("socket") != 0 and time.monotonic() < deadline:
            time.sleep(0.05)
        link.settimeout(120)
        link.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
        return tuple(map(int, link.makefile("rb").read().split(b"\r\n\r\n")[1].split()))


@unittest.skipUnless(shutil.which("gunicorn"), "gunicorn is not installed")
class Recipe(FaultsCase):
    def serve(self, out, under=()):
        """Gives the growth of the workers' private memory that copies explain, and their span."""
        shutil.copy(SITE, "app.py")
        options = {"GUNICORN_CMD_ARGS": "--bind unix:socket --timeout 120"}
        with subprocess.Popen([*under, PROFRT, *RECORD], env={**os.environ, **options},
                              stderr=subprocess.DEVNULL) as server:
            try:
                first, last, visits = {}, {}, {}
                while len(first) < 2:
                    pid, *figures = get("/")
                    first.setdefault(pid, figures)
                begin = time.time()
                while any(visits.get(pid, 0) < VISITS for pid in first):
                    pid, *figures = get("/visit")
                    last[pid] = figures
                    visits[pid] = visits.get(pid, 0) + 1
                # The last ticks come before the end of the span.
                for _ in range(50):
                    get("/")
                end = time.time()
                profrt("export", "live.prof", "-o", out)
            finally:
                server.terminate()
        self.assertTrue(all(last[pid][1] > first[pid][1] for pid in first), "no full collection")
        start = report(out)["span"]["run_start_ns"] / 1e9
        return (sum(last[pid][0] - first[pid][0] for pid in first),
                ["--from", f"{begin - start:.3f}s", "--to", f"{end - start:.3f}s"])

    @needs_perf
    def test_finds_the_collector_and_that_freezing_ends_it(self):
        copied, span = self.serve("p")
        print(profrt("report", "p"))
        self.assertRegex(report("p")["functions"][0]["name"], GUILTY)
        role = report("p", *span)["roles"][0]
        self.assertEqual((role["role"], role["workers"]), ("gunicorn: child", 2))
        self.assert_within(role["copied"], copied, 0.1)

        pathlib.Path("gunicorn.conf.py").write_text(FREEZE)
        self.assertLess(self.serve("frozen")[0], copied / 10)
        print(profrt("diff", "p", "frozen", "-l", "state=copy", "-n", "3"))
        change = json.loads(profrt("diff", "p", "frozen", "-l", "state=copy", "--json"))
        first = change["functions"][0]
        self.assertRegex(first["name"], GUILTY)
        self.assertFalse(first["is_noise"])
        self.assertLess(first["self"]["after"], first["self"]["before"] / 10)

    def test_finds_it_with_no_perf_events(self):
        copied, span = self.serve("p", under=DENY)
        first = report("p", "-p", "gunicorn: child", *span)["functions"][0]
        self.assertRegex(first["name"], GUILTY)
        self.assert_within(first["self_with_libraries"], copied, 0.2)


if __name__ == "__main__":
    unittest.main()
