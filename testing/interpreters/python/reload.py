"""Runs versions of one function that differ only in the line of its loop, and prints each line.

Each is freed before the next is made, so they have the same addresses."""
import gc
import marshal
import sys


def run(gap):
    source = ("def reloaded(a):\n" + 40 * " b = a\n" + gap * "\n" +
              " for _ in range(2_000_000): pass\n" + (30 - gap) * "\n")
    code = compile(source, "template.py", "exec")
    if sys.argv[1] == "unmarshalled":
        code = marshal.loads(marshal.dumps(code))
    scope = {}
    exec(code, scope)
    scope["reloaded"](0)
    scope.clear()
    print(42 + gap)


for lines in range(5, 30, 5):
    run(lines)
    gc.collect()
