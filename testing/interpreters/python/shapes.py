"""Reaches burn() in many ways. There it labels the samples with the way's name, and prints as JSON
that name and the callers that Python itself sees.

usage: shapes.py [NAME...]
"""
import asyncio
import atexit
import ctypes
import functools
import importlib.util
import json
import os
import signal
import sys
import threading
import time

set_label = ctypes.CDLL(None).profrt_set_label


def spin(seconds, now=time.thread_time):
    end = now() + seconds
    while now() < end:
        for i in range(2000):
            i * i


def burn(name, work=spin, set_label=set_label, write=os.write, dumps=json.dumps, sys=sys):
    callers, frame = [], sys._getframe(1)
    while frame is not None:
        code = frame.f_code
        callers.append([code.co_qualname, code.co_filename, frame.f_lineno, code.co_firstlineno])
        frame = frame.f_back
    write(1, dumps([name, callers[:1100]]).encode() + b"\n")
    set_label(b"shape", name.encode())
    work(0.04)
    set_label(b"shape", None)


def generators():
    def inner():
        yield
        yield burn("generators")

    def outer():
        yield from inner()

    return list(x for x in outer())


def coroutines():
    async def numbers():
        await asyncio.sleep(0)
        yield burn("coroutines")

    async def handle():
        return [x async for x in numbers()]

    async def serve():
        await asyncio.gather(handle(), asyncio.sleep(0))

    asyncio.run(serve())


def methods():
    class Order:
        def __init__(self, is_warm):
            self.total = is_warm and self.price

        @property
        def price(self):
            return self + 1

        def __add__(self, other):
            class Body:
                burn("methods")

    # A warm call of a class is specialized, and has a frame of the interpreter's own.
    for turn in range(200):
        Order(turn == 199)


def c_callback():
    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
    def compare(left, right):
        burn("c_callback")
        return 0

    ctypes.CDLL(None).lfind(None, b"1", ctypes.byref(ctypes.c_size_t(1)), 1, compare)


def c_thread():
    libc, thread = ctypes.CDLL(None), ctypes.c_ulong()
    start = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)(lambda _: burn("c_thread"))
    libc.pthread_create(ctypes.byref(thread), None, start, None)
    libc.pthread_join(thread, None)


def threads():
    pool = [threading.Thread(target=lambda: burn("first thread")),
            threading.Thread(target=lambda: (lambda: burn("second thread"))())]
    for thread in pool:
        thread.start()
    for thread in pool:
        thread.join()


def signal_handler():
    signal.signal(signal.SIGUSR1, lambda *_: burn("signal_handler"))
    signal.raise_signal(signal.SIGUSR1)


def traced():
    def tracer(*_):
        return tracer

    sys.settrace(tracer)
    (lambda: burn("traced"))()
    sys.settrace(None)


def renamed(call, name, file):
    def function():
        call()

    function.__code__ = function.__code__.replace(co_qualname=name, co_filename=file)
    return function


def names():
    class Text(str):
        pass

    call = functools.partial(burn, "names")
    for name, file in [("größe", "/srv/café.py"), ("計算", "/srv/注文.py"), ("𠮷田", "/srv/🐍.py"),
                       (Text("subclass"), Text("/srv/ünhashed.py")), ("raw", "/srv/\udcff.py"),
                       ("é" * 400, "/" + "x" * 2000), ("same", "/srv/a.py"), ("same", "/srv/b.py")]:
        call = renamed(call, name, file)
    call()


def far_lines():
    exec("def far():\n" + " x = 1\n" * 3000 + "\n" * 70000 +
         " max(\n 0,\n\n burn('far_lines') or 1)\nfar()", {"burn": burn})


def recursion():
    def descend(name, depth):
        return descend(name, depth - 1) if depth else burn(name)

    def through_c(depth):
        return max([depth - 1], key=through_c) if depth else burn("recursion through C") or 0

    sys.setrecursionlimit(30000)
    descend("recursion", 900)
    descend("too deep", 20000)
    through_c(60)


def greenlets():
    if importlib.util.find_spec("gevent") is None:
        return
    import gevent  # type: ignore

    def handle(name):
        gevent.sleep(0)
        max([name], key=lambda name: burn(name))

    gevent.joinall([gevent.spawn(handle, "first greenlet"),
                    gevent.spawn(lambda: handle("second greenlet"))])


def siblings():
    """Each child has other code at the same addresses."""
    for name in ["sibling_a", "sibling_b"]:
        if os.fork() == 0:
            exec(f"def {name}(): burn('{name}')\n{name}()", {"burn": burn})
            os._exit(0)
        assert os.wait()[1] == 0


def shutdown():
    class Survivor:
        def __del__(self, burn=burn):
            burn("finalization")

    atexit.register(lambda: burn("atexit"))
    sys.modules["survivor"] = Survivor()


for shape in sys.argv[1:] or [
        "generators", "coroutines", "methods", "c_callback", "c_thread", "threads",
        "signal_handler", "traced", "names", "far_lines", "recursion", "greenlets", "siblings",
        "shutdown"]:
    globals()[shape]()
