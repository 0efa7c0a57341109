#!/usr/bin/env python3
"""Every command on a profile of page faults, with the right units."""
import gzip
import json
import os
import re
import shutil
import subprocess
import time
import unittest
import urllib.request

from faults_case import DIRTIER, LIBRARY, MIB, FaultsCase, needs_perf
from support import PROFRT, firefox_tracks, pprof_times, profrt, report, store


@needs_perf
class Finished(FaultsCase):
    def test_the_report_answers_in_bytes(self):
        self.record("workers")
        text = profrt("report", "p")
        print(text)
        self.assertRegex(text, r"\Asampled \d+ of \d+ page faults \(\d+ MiB copied, \d+ MiB first ")
        self.assertRegex(text, r"copied +share +new +total +function +in\n +\d+ MiB .* Dirties ")
        self.assertRegex(
            text, r"workers +copied each +role +copied most\n.* 2 +\d+ MiB +dirtier +Dirties")
        self.assertRegex(text, r"[MG]iB/s")

    def test_exports_spans_and_diff_keep_the_bytes(self):
        self.record("workers")
        whole, copied = report("p"), self.functions()["Dirties"]["self"]
        profrt("export", "p", "-o", "p.pb.gz")
        self.assertEqual(report("p.pb.gz")["coverage"]["summary"], whole["coverage"]["summary"])
        if shutil.which("go"):
            self.assertEqual(pprof_times("p.pb.gz", "-unit=byte")["Dirties"][0], copied)
        self.assertEqual(report("p", "-l", "state=copy")["total"], whole["copied"])
        speedscope = json.loads(profrt("export", "p", "--format", "speedscope"))
        self.assertEqual({part["unit"] for part in speedscope["profiles"]}, {"bytes"})
        tracks = firefox_tracks(profrt("export", "p", "--format", "firefox")).values()
        self.assert_within(sum(weight for track in tracks for *_, weight in track),
                           whole["total"], 0.01)

        middle = f"{(whole['span']['end_ns'] - whole['span']['begin_ns']) // 2_000_000}ms"
        halves = [report("p", option, middle)["total"] for option in ("--from", "--to")]
        self.assertGreater(min(halves), 0)
        self.assert_within(sum(halves), whole["total"], 0.01)

        self.record("exec", out="other")
        change = json.loads(profrt("diff", "p", "other", "--json"))
        first = change["functions"][0]
        self.assertEqual((change["unit"], first["name"], first["is_noise"]),
                         ("bytes", "Dirties", False))
        profrt("flamegraph", "p", "-o", "page.html")
        self.assertIn('"unit":"bytes"', (self.dir / "page.html").read_text())


@needs_perf
class Live(FaultsCase):
    def start(self, *command, **options):
        process = self.enterContext(subprocess.Popen(command, **options))
        self.addCleanup(process.kill)
        return process

    def setUp(self):
        super().setUp()
        self.start(DIRTIER, "forever",
                   env={"LD_PRELOAD": LIBRARY, "PROFRT_OUT": "p", "PROFRT_MODE": "faults"})
        while not os.path.exists("p") or report("p")["total"] < 8 * MIB:
            time.sleep(0.05)

    def test_top(self):
        self.assertRegex(profrt("top", "p", "--count", "1"), r"page faults(.|\n)* MiB .* Touches ")

    def test_push(self):
        with store() as (url, uploads):
            profrt("push", "p", "--once", "--url", url)
        (self.dir / "sent").write_bytes(gzip.decompress(uploads[0]))
        sent = report("sent")
        self.assertEqual((sent["type"], sent["unit"]), ("memory", "bytes"))
        self.assertGreater(sent["new"], 7 * MIB)

    def test_serve(self):
        server = self.start(PROFRT, "serve", "p", "--listen", "127.0.0.1:0", stderr=subprocess.PIPE)
        url = re.search(r"http://\S+", server.stderr.readline().decode())[0]
        get = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
        (self.dir / "served").write_bytes(get(url + "debug/pprof/profile?seconds=1").read())
        self.assertEqual(report("served")["functions"][0]["name"], "Touches")
        lines = get(url + "metrics").read().decode().splitlines()
        metrics = dict(line.rsplit(" ", 1) for line in lines)
        self.assertGreater(float(metrics['profrt_sampled_fault_bytes_total{state="new"}']), 7 * MIB)
        self.assertGreater(float(metrics["profrt_faults_total"]), 0)
        self.assertEqual(metrics['profrt_sampled_seconds_total{stack="whole"}'], "0")


if __name__ == "__main__":
    unittest.main()
