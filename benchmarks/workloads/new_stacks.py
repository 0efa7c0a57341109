"""new_stacks.py SECONDS: two processes each work that long, under stacks that never repeat."""
import os
import random
import sys
import time
from typing import Callable

DEPTH = 100


def make_step(number: int) -> Callable[[int], int]:
    def step(depth: int) -> int:
        return random.choice(STEPS)(depth - 1) if depth else sum(range(4000))

    name = f"step{number}"
    step.__code__ = step.__code__.replace(co_name=name, co_qualname=name)
    return step


STEPS = [make_step(number) for number in range(500)]

child = os.fork()
while time.process_time() < float(sys.argv[1]):
    STEPS[0](DEPTH)
if child:
    os.waitpid(child, 0)
