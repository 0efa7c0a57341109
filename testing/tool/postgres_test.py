#!/usr/bin/env python3
"""A spike in a run of PostgreSQL is found afterwards, also when the server was killed.

The test takes a few seconds. `SECONDS_OF_LOAD=60` makes the run that long.
"""
import glob
import json
import os
import pwd
import re
import shutil
import signal
import subprocess
import time
import unittest

from support import PROFRT, Case, profrt, report, run

LIBRARY = os.path.abspath("libprofrt.so")
BIN = max(glob.glob("/usr/lib/postgresql/*/bin"), default="")
SECONDS = int(os.environ.get("SECONDS_OF_LOAD", "5"))
# Its time is in one exported function, so the stripped binary has its name. On a busy machine it
# goes on until it has done enough work to stand out.
SPIKE = f"""do $$
  declare stop timestamptz := clock_timestamp() + '{2 if SECONDS > 20 else 1} s'; calls int := 0;
  begin while clock_timestamp() < stop or calls < 3000 loop
    calls := calls + 1;
    perform levenshtein(repeat('a', 250) || calls % 9, repeat('b', 250));
  end loop; end $$"""
FUNCTION = "varstr_levenshtein"


@unittest.skipUnless(BIN, "PostgreSQL is not installed")
class Spike(Case):
    def start(self):
        user = {}
        if os.geteuid() == 0:
            account = pwd.getpwnam("postgres")
            user = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
            os.chown(self.dir, account.pw_uid, account.pw_gid)
        run(f"{BIN}/initdb", "-D", "data", "-U", "shop", "-A", "trust", "--no-sync", **user)
        environment = {"LD_PRELOAD": shutil.copy(LIBRARY, self.dir), "PROFRT_OUT": f"{self.dir}/p"}
        server = subprocess.Popen(
            [f"{BIN}/postgres", "-D", "data", "-k", self.dir, "-h", "", "-F", "-c", "jit=off",
             "-c", "dynamic_shared_memory_type=mmap"],
            env=environment, stderr=subprocess.PIPE, start_new_session=True, **user)
        self.addCleanup(self.kill, server)
        self.assertTrue(any(b"ready to accept" in line for line in server.stderr))
        os.environ.update(PGHOST=str(self.dir), PGUSER="shop", PGDATABASE="postgres")
        run(f"{BIN}/psql", "-c", "create extension fuzzystrmatch")
        return server

    def kill(self, server):
        if server.returncode is not None:
            return
        server.send_signal(signal.SIGSTOP)  # So that it starts no more.
        with open(f"/proc/{server.pid}/task/{server.pid}/children") as children:
            for pid in children.read().split():
                os.kill(int(pid), signal.SIGKILL)
        server.kill()
        server.communicate(timeout=60)
        # Its shared memory would stay behind.
        with open("data/postmaster.pid") as lock:
            subprocess.run(["ipcrm", "-m", lock.read().splitlines()[6].split()[1]], check=False)

    def assert_finds(self, begin, end):
        """The times are in seconds since 1970."""
        start = report("p")["span"]["run_start_ns"] / 1e9
        # The start of the server and of the load may be peaks too.
        text = profrt("report", "p", "--from", f"{self.load_began - start + 1:.3f}")
        peak = re.search(rf"peak at \S+ \(--from (\S+) --to (\S+)\), led by {FUNCTION}\n", text)
        self.assertTrue(peak, text)
        shown = report("p", "--from", peak[1], "--to", peak[2])["span"]
        margin = max((self.load_ended - self.load_began) / 30, 0.5)
        self.assertGreater(shown["begin_ns"] / 1e9, begin - margin, text)
        self.assertLess(shown["end_ns"] / 1e9, end + margin, text)
        span = ["--from", f"{begin - start:.3f}s", "--to", f"{end - start:.3f}s"]
        first = json.loads(profrt("diff", "p", *span, "--json"))["functions"][0]
        self.assertEqual((first["name"], first["is_noise"]), (FUNCTION, False))
        print(text, run(PROFRT, "diff", "p", *span, "-n", "4").stdout.decode(), sep="\n")

    def test_is_found_live_and_after_sigkill(self):
        server = self.start()
        with open("script", "w") as script:
            script.write("select count(*) from pg_class")
        self.load_began = time.time()
        load = subprocess.Popen([f"{BIN}/pgbench", "-n", "-c2", "-R20", "-T300", "-f", "script"])
        self.addCleanup(load.kill)
        time.sleep(SECONDS / 2)
        begin = time.time()
        run(f"{BIN}/psql", "-c", SPIKE)
        end = time.time()
        time.sleep(max(self.load_began + SECONDS - end, 2.5 * (end - begin)))
        load.terminate()
        load.wait(timeout=60)
        self.load_ended = time.time()
        self.assert_finds(begin, end)
        self.kill(server)
        self.assertEqual(server.returncode, -signal.SIGKILL)
        self.assert_finds(begin, end)


if __name__ == "__main__":
    unittest.main()
