"""What the tests of page faults share."""
import collections
import math
import mmap
import os
import platform
import re
import unittest

from support import PROFRT, Case, report, run

DIRTIER = os.path.abspath("testing/page_faults/dirtier")
LIBRARY = os.path.abspath("libprofrt.so")
DENY = (os.path.abspath("testing/hosts/clocks_host"), "deny")  # Runs a command with no perf events.
MIB = 1 << 20
PERIOD = 127
TELLS_FAULTS = platform.machine() == "x86_64"


def has_page_sizes():
    """Whether perf events are allowed, and tell copies from first touches."""
    with open("/proc/sys/kernel/perf_event_paranoid") as level, open("/proc/self/status") as status:
        return ((int(level.read()) <= 2 or os.geteuid() == 0) and "Seccomp:\t0" in status.read() and
                tuple(map(int, re.findall(r"\d+", platform.release())[:2])) >= (5, 11))


needs_perf = unittest.skipUnless(has_page_sizes(), "perf events are denied, or too old")


class FaultsCase(Case):
    def record(self, *arguments, mode="faults", under=(), out="p", **env):
        """Runs the dirtier, and gives the sums of its truths."""
        done = run(*under, PROFRT, "record", "--mode", mode, "-o", out, "--", DIRTIER, *arguments,
                   env={**os.environ, **env})
        truths = collections.Counter()
        for line in done.stdout.decode().splitlines():
            truths[line.split()[0]] += int(line.split()[1])
        return truths

    def functions(self, *options):
        rows = {row["name"]: row for row in report("p", *options)["functions"]}
        return collections.defaultdict(collections.Counter, rows)

    def assert_within(self, seen, truth, share):
        print(f"{self.id()}: {seen / MIB:.1f} MiB for {truth / MIB:.1f} ({seen / truth - 1:+.1%})")
        self.assertAlmostEqual(seen, truth, delta=share * truth)

    def assert_by_chance(self, seen, truth):
        """To five standard deviations, were each fault drawn by lot."""
        self.assert_within(seen, truth, 5 / math.sqrt(truth / mmap.PAGESIZE / PERIOD))
