"""Reads the clock under 30 frames until it has done so undisturbed for SECONDS.

All other CPU time of the run is the cost of starting, of the kernel's tick, and of the profiler.

usage: pauses.py SECONDS
"""
import sys
import time

DEPTH = 30
LONGEST_TURN_NS = 1500  # A turn that takes longer has been interrupted.


def work(seconds: float) -> None:
    now = time.monotonic_ns
    left_ns, last_ns = int(seconds * 1e9), now()
    while left_ns > 0:
        turn_ns = now() - last_ns
        last_ns += turn_ns
        if turn_ns < LONGEST_TURN_NS:
            left_ns -= turn_ns


# Distinct functions in distinct files, as in a real stack.
call = work
for level in range(DEPTH - 2):
    space = {"call": call}
    exec(compile(f"def level_{level}(a): call(a)", f"/srv/app/layer_{level}.py", "exec"), space)
    call = space[f"level_{level}"]
call(float(sys.argv[1]))
