"""A preloaded application with a large heap, of which no request reads anything."""
import gc
import os

CATALOGUE = [[number, [], []] for number in range(500_000)]
gc.collect()
SESSIONS = []


def private_bytes():
    with open("/proc/self/smaps_rollup") as rollup:
        sizes = {line.split()[0]: line.split()[1] for line in rollup}
    # A first touch makes memory resident too, and a copy does not.
    return (int(sizes["Private_Dirty:"]) - int(sizes["Anonymous:"])) << 10


def remember_session():
    """Keeps so many new objects that the collector goes through the whole heap in the end."""
    SESSIONS.append([[] for _ in range(10_000)])
    if len(SESSIONS) > 3:
        SESSIONS.pop(0)


def app(environ, start_response):
    if environ["PATH_INFO"] == "/visit":
        remember_session()
    start_response("200 OK", [])
    return [f"{os.getpid()} {private_bytes()} {gc.get_stats()[2]['collections']}".encode()]
