#!/usr/bin/env python3
"""The man page and the shell completion keep up with the commands."""
import os
import pathlib
import re
import subprocess
import unittest

from fleet import PROFRT, Case

MANUAL = pathlib.Path("tools/cli/profrt.1").read_text().replace("\\-", "-")
COMPLETION = os.path.abspath("tools/cli/completion.bash")


def usage(*command):
    return subprocess.check_output([PROFRT, *command, "--help"], text=True).split("Examples:")[0]


def complete(*words):
    script = f'''source "{COMPLETION}"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _profrt
                 printf "%s\\n" "${{COMPREPLY[@]}}"'''
    return subprocess.check_output(["bash", "-c", script, "-", PROFRT, *words], text=True).split()


class Manual(Case):
    def test_every_command_and_option(self):
        commands = re.findall(r"^  (\w+)", usage().split("Subcommands:")[1], re.MULTILINE)
        self.assertIn("push", commands)
        self.assertEqual(complete(""), commands)
        for command in commands:
            self.assertIn(f".SS {command}", MANUAL)
            options = re.findall(r"^  (?:-\w,)?(--[\w-]+)", usage(command), re.MULTILINE)
            self.assertLessEqual(set(options), set(complete(command, "--")))
            for option in options:
                self.assertRegex(MANUAL, rf"{option}\b")

    def test_values(self):
        self.assertEqual(complete("export", "p", "--format", "f"), ["folded", "firefox"])
        self.assertEqual(complete("record", "--mode", "=", "w"), ["wall"])
        self.assertIn("printf", complete("record", "-o", "p", "--", "print"))
        self.assertEqual(complete("record", "--", "ls", "--"), [])


if __name__ == "__main__":
    unittest.main()
