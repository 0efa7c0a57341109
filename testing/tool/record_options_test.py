#!/usr/bin/env python3
"""What record makes of its settings and of its command."""
import os
import re
import shutil
import signal
import unittest

from support import PROFRT, Case, run, times


class Settings(Case):
    def test_a_bad_option_is_bad_usage(self):
        for option, value in [("--mode", "offcpu"), ("--hz", "0"), ("--hz", "-1"), ("--size", "1")]:
            self.assert_refused(f"{option} {value} is not valid; use ",
                                "record", option, value, "echo", "ran", status=2)

    def test_so_is_a_bad_variable(self):
        for name in ("HZ", "SIZE", "IDS", "SIGNAL", "UNWINDER", "LABELS", "MODE", "CACHE_MB"):
            done = run(PROFRT, "record", "echo", "ran", status=2,
                       env=os.environ | {f"PROFRT_{name}": "nonsense"})
            self.assertEqual(done.stdout, b"")
            self.assertIn(f"PROFRT_{name}=nonsense is not valid", done.stderr.decode())

    def test_an_option_overrides_a_bad_variable(self):
        done = run(PROFRT, "record", "--hz", "1k", "true", env=os.environ | {"PROFRT_HZ": "0"})
        self.assertIn(b"profrt: sampled", done.stderr)


class Command(Case):
    SOURCE = b"""#include <time.h>
        __attribute__((noipa)) void Work(void) { for (volatile int i = 0; i < 100000; ++i) {} }
        int main(void) { while (clock() < CLOCKS_PER_SEC / 15) Work(); }"""

    def test_the_loader_is_not_a_static_program(self):
        run("gcc", "-xc", "-", "-o", "app", input=self.SOURCE)
        headers = run("readelf", "-l", shutil.which("true")).stdout.decode()
        loader = re.search(r"interpreter: (.*)\]", headers)[1]
        self.assertNotIn(b"static", run(PROFRT, "record", "-o", "p", loader, "./app").stderr)
        self.assertIn("Work", times("p"))

    def test_it_gets_our_signal_mask_after_an_earlier_profile_was_read(self):
        def block():
            signal.pthread_sigmask(signal.SIG_SETMASK, [signal.SIGBUS, signal.SIGUSR1])

        show = ["/usr/bin/python3", "-c", "import signal; print(signal.pthread_sigmask(0, []))"]
        for _ in range(2):
            self.assertIn(b"SIGBUS", run(PROFRT, "record", "-o", "p", *show,
                                         preexec_fn=block).stdout)

    def test_a_static_pie_is_one(self):
        run("gcc", "-static-pie", "-xc", "-", "-o", "app", input=self.SOURCE)
        self.assertIn(b"statically linked", run(PROFRT, "record", "./app").stderr)


if __name__ == "__main__":
    unittest.main()
