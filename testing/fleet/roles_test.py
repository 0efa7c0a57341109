#!/usr/bin/env python3
"""The titles and roles of scripts, and of programs with a space in their path."""
import http.client
import os
import pathlib
import shlex
import shutil
import subprocess
import sys
import unittest

from fleet import LIBRARY, PROFRT, Case, report, shown

TITLED = os.path.abspath("testing/fleet/titled")


class Roles(Case):
    def run_profiled(self, command, executable=None, **env):
        subprocess.run(command, executable=executable, check=True, timeout=60,
                       env={**os.environ, "LD_PRELOAD": LIBRARY, "PROFRT_OUT": "p",
                            "PROFRT_HZ": "250", "PROFRT_SIZE": "256K", **env})

    def titles(self, command, executable=TITLED, **env):
        """Those of the samples in titled's own work."""
        self.run_profiled(command, executable, **env)
        subprocess.check_call([PROFRT, "export", "p", "-f", "^Work$", "-o", "out"])
        return {sample.labels["process"] for sample in shown("out").samples}

    def roles(self):
        return [role["role"] for role in report("p")["roles"]]

    def script(self, path, text):
        pathlib.Path(path).write_text(text)
        os.chmod(path, 0o755)

    def test_command_lines(self):
        for line, title in [
                ("/usr/bin/python3.11 -uW ignore -Xdev 'My App/x.py' y", "x.py"),
                ("python3 -Bm http.server 80", "http.server"), ("python -mapp", "app"),
                ("python3 -c secret x.py", "python3"), ("python3 - x.py", "python3"),
                ("python3 -W", "python3"), ("python3 -- -x.py", "-x.py"),
                ("node --require a.js --max-old-space-size=9 -r b.js app/", "app"),
                ("node --eval=secret x", "node"), ("node .", "node"),
                ("ruby -rjson -I lib -W:no-deprecated x.rb", "x.rb"),
                ("perl -lne secret x", "perl"),
                ("perl -MData::Dumper -w x.pl", "x.pl"), ("php8.2 -d a=b -f x.php", "x.php"),
                ("php -S localhost:1 x.php", "php"), ("bash -eo pipefail +x x.sh", "x.sh"),
                ("sh -ec secret x", "sh"), ("sh /dev/fd/3", "sh"), ("sha256sum x.py", "sha256sum"),
                (f"titled {TITLED}", "titled")]:
            with self.subTest(line):
                self.assertEqual(self.titles(shlex.split(line)), {title})

    def test_any_interpreter_by_shebang_and_its_forks(self):
        os.symlink(TITLED, "language")
        for option in ("", " -c one two"):
            self.script("job", f"#!{self.dir}/language{option}\n")
            self.assertEqual(self.titles(["./job", "x"], None, FORKS="1"), {"job", "job: child"})
        self.titles(["./job"], None, FORKS="5")
        self.assertCountEqual(self.roles(), ["job", "job: child", "job: grandchild",
                                             "job: great-grandchild", "job: descendant"])

    def test_other_programs_and_own_titles_stay(self):
        self.assertEqual(self.titles(["/bin/server", "x.py"], FORKS="1"), {"server"})
        self.assertEqual(self.titles(["web: master /bin/web"]), {"web: master /bin/web"})
        self.assertEqual(self.titles(["python3", "x.py", " " * 20], FORKS="1", TITLE="web: a/b"),
                         {"web: a/b"})

    def test_uwsgi_counts_as_a_script(self):
        self.assertEqual(self.titles(["/usr/bin/uwsgi", "x.ini"], FORKS="1"),
                         {"uwsgi", "uwsgi: child"})

    def test_a_directory_with_a_space(self):
        os.mkdir("My App")
        program = shutil.copy(TITLED, self.dir / "My App/server")
        self.assertEqual(self.titles(["My App/server"], None), {"server"})
        self.assertEqual(self.titles(["My App/server"], program), {"server"})
        for first in (program, "/proc/self/exe"):
            self.assertEqual(self.titles([first, " " * 500], TITLE=f"{program} --type=gpu /a/b"),
                             {"server --type=gpu /a/b"})

    def test_arguments_that_are_unmapped(self):
        # The many arguments keep the stack's frames off the page of their text.
        command = ["python3", "x.py"] + ["argument"] * 1000
        for how in ("munmap", "mprotect"):
            self.assertEqual(self.titles(command, LOSE=how, FORKS="1"), {"x.py", "x.py: child"})

    def test_real_interpreters(self):
        for interpreter, code in [
                (sys.executable, "sum(range(10**7))"), ("perl", "$x++ for 1..5e6"),
                ("sh", "i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done"),
                ("node", "for (let i = 0; i < 3e7; i++) globalThis.x = i"),
                ("ruby", "3_000_000.times {}"), ("php", "<?php for ($i = 0; $i < 2e7; $i++);")]:
            with self.subTest(interpreter):
                if not shutil.which(interpreter):
                    self.skipTest("not installed")
                self.script("job", f"#!/usr/bin/env {interpreter}\n{code}\n")
                self.run_profiled(["./job"])
                self.assertEqual(self.roles(), ["job"])

    @unittest.skipUnless(shutil.which("gunicorn"), "not installed")
    def test_gunicorn(self):
        pathlib.Path("app.py").write_text(
            "def app(environ, start):\n    start('200 OK', [])\n"
            "    return [b'%d' % sum(range(10**7))]")
        server = self.start("gunicorn", "-w2", "-b127.0.0.1:0", "app:app", LD_PRELOAD=LIBRARY,
                            PROFRT_OUT="p")
        link = http.client.HTTPConnection("127.0.0.1", int(server.says(r"127.0.0.1:(\d+)")[1]), 60)
        link.request("GET", "/")
        link.getresponse().read()
        server.stop()
        # With setproctitle installed, it names its processes itself.
        self.assertTrue({"gunicorn: child", "gunicorn: worker"} & set(self.roles()), self.roles())
        self.assertIn("gunicorn", self.roles())
        self.assertEqual(report("p", "-p", "gunicorn")["total"], report("p")["total"])


if __name__ == "__main__":
    unittest.main()
