#!/usr/bin/env python3
"""A real Python that is too old. scripts/test_interpreters.sh says which."""
import os
import subprocess
import unittest

from interpreter_case import HERE, InterpreterCase, count


class Refusal(InterpreterCase):
    def test_stacks_stay_native_and_the_version_is_named(self):
        python = os.environ["INTERPRETER"]
        raw = self.profile(python, HERE / "python/work.py", "shares", 0.1)[1]
        self.assertGreater(count(raw.with_native_names().under("_PyEval_EvalFrameDefault")), 0)
        self.assertEqual([sample for sample in raw.samples if sample.source], [])
        [fact] = raw.interpreters()
        self.assertEqual(fact["status"], "unknown_version")
        self.assertIn(f" {fact['version']}.", subprocess.check_output([python, "-V"], text=True))


if __name__ == "__main__":
    unittest.main()
