"""Runs code in another interpreter, from the thread that made it and from another."""
import importlib
import sys
import threading

interpreters = importlib.import_module(
    "_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters")
CODE = """
import time
def {0}():
    end = time.thread_time() + 0.1
    while time.thread_time() < end:
        for i in range(2000): pass
{0}()
"""
other = interpreters.create()


def from_main():
    assert interpreters.run_string(other, CODE.format("guest_of_main")) is None


def from_thread():
    assert interpreters.run_string(other, CODE.format("guest_of_thread")) is None


from_main()
thread = threading.Thread(target=from_thread)
thread.start()
thread.join()
interpreters.destroy(other)
