"""Threads that wait in different ways for half a second, and are still waiting at os._exit."""
import os
import select
import socket
import threading
import time


def sleeps():
    time.sleep(60)


def locks():
    threading.Event().wait()


def polls():
    select.select([], [], [])


def receives():
    ours, theirs = socket.socketpair()
    ours.recv(1)


def naps():
    while True:
        time.sleep(0.003)


for wait in [sleeps, locks, polls, receives, naps]:
    threading.Thread(target=wait, daemon=True).start()
time.sleep(0.5)
os._exit(0)
