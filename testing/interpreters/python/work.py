"""A prefork workload whose CPU time per function is known.

usage: work.py shares|torture SECONDS, of CPU for each of two children

Prints JSON: "cpu" has each function's seconds by the thread's clock, and "lines" the line that
burns them.
"""
import asyncio
import gc
import json
import os
import random
import sys
import threading
import time
import zlib

now = time.thread_time
DATA = bytes(random.Random(1).choices(b"abcdefghijklmnop", k=1 << 17))


def plain(end):
    while now() < end:
        for i in range(5000): i * i % 7  # noqa: E701 hot: plain


def by_key(_):
    for i in range(5000): i * i % 7  # noqa: E701 hot: through_c
    return 0


def through_c(end):
    while now() < end:
        sorted([end] * 2, key=by_key)


def in_library(end):
    while now() < end:
        zlib.compress(DATA, 6)  # Releases the lock. hot: in_library


def produce():
    while True:
        for i in range(5000): i * i % 7  # noqa: E701 hot: consume
        yield


def consume(end):
    for _ in produce():
        if now() >= end:
            break


class Account:
    def settle(self, end):
        while now() < end:
            for i in range(5000): i * i % 7  # noqa: E701 hot: Account.settle


def größe_計算(end):
    while now() < end:
        for i in range(5000): i * i % 7  # noqa: E701 hot: größe_計算


PARTS = [(plain, .30), (through_c, .20), (in_library, .15), (consume, .15),
         (Account().settle, .10), (größe_計算, .10)]


def shares(seconds):
    cpu = {}
    for turn in range(7):  # Uneven turns, so that nothing keeps step with the tick.
        for part, share in PARTS:
            start = now()
            part(start + seconds * share * (turn + 1) / 28)
            cpu[part.__qualname__] = cpu.get(part.__qualname__, 0) + now() - start
    return cpu


def descend(depth, count):
    if depth:
        return descend(depth - 1, count)
    for i in range(count):
        i * i % 7


def throw(depth):
    if not depth:
        raise ValueError
    try:
        throw(depth - 1)
    finally:
        depth += 1


def chain(depth):
    yield from chain(depth - 1) if depth else range(8)


async def task(depth):
    await (task(depth - 1) if depth else asyncio.sleep(0))


async def tasks():
    await asyncio.gather(*(task(5) for _ in range(8)))


def fresh_code(n):
    """outer_N only ever calls inner_N, in the file gen_N. Any other pairing is stale."""
    space = {}
    exec(compile(f"def inner_{n}():\n for i in range(900): pass\ndef outer_{n}(): inner_{n}()",
                 f"gen_{n}", "exec"), space)
    space[f"outer_{n}"]()
    space.clear()


def switches():
    try:
        from greenlet import getcurrent, greenlet  # type: ignore
    except ImportError:
        return

    def bounce(depth):
        if depth:
            return bounce(depth - 1)
        for _ in range(10):
            getcurrent().parent.switch()

    pool = [greenlet(lambda: bounce(5)) for _ in range(4)]
    for _ in range(11):
        for one in pool:
            one.switch()


def torture(seconds):
    start, n = time.process_time(), os.getpid()
    while time.process_time() < start + seconds:
        n += 1
        for _ in range(3):
            descend(700, 1)  # Maps and unmaps chunks of the frame stack.
        try:
            throw(40)
        except ValueError:
            pass
        for _ in range(10):
            sum(chain(12))
        sorted(range(300), key=lambda x: max((x,), key=lambda y: -y))
        for k in range(3):
            fresh_code((3 * n + k) % 1000)
        switches()
        if n % 4 == 0:
            asyncio.run(tasks())
        if n % 8 == 0:
            thread = threading.Thread(target=descend, args=(30, 500))
            thread.start()
            thread.join()
        if n % 256 == 0:
            gc.collect()
    return {"torture": time.process_time() - start}


def main(mode, seconds):
    reader, writer = os.pipe()
    for _ in range(2):
        if os.fork() == 0:
            os.write(writer, json.dumps(globals()[mode](float(seconds))).encode() + b"\n")
            sys.exit()
    os.close(writer)
    cpu = {}
    for line in os.fdopen(reader):
        for name, spent in json.loads(line).items():
            cpu[name] = cpu.get(name, 0) + spent
    statuses = [os.wait()[1] for _ in range(2)]
    with open(__file__, encoding="utf-8") as source:
        lines = {text.split(" hot" ": ")[1].strip(): number
                 for number, text in enumerate(source, 1) if " hot" ": " in text}
    print(json.dumps({"cpu": cpu, "lines": lines}))
    sys.exit(f"the children ended with {statuses}" if any(statuses) else 0)


main(*sys.argv[1:])
