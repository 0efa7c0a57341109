#!/usr/bin/env python3
"""Shows what a default file keeps of ten CPU-hours of a server that recycles its workers.

    benchmarks/long_run.py LIBRARY PROFRT postgresql|gunicorn [--hours 10] [--size 32M]
        [--keep FILE]

The server is sampled at 10 kHz, which is 40 times the default rate, so ten hours' worth of samples
take 15 CPU-minutes. It fails unless 99% of the time is on whole stacks. PostgreSQL runs pgbench's
transactions with a backend for each. gunicorn serves Django's admin pages, and needs
python3-django and wrk.

Time in the kernel is sampled only at the tick, so fewer stacks are drawn than the samples are
worth. Each line therefore gives the stacks drawn too, and what the last step lost. Once the file is
full that loss stays the same for ever, so a run with a smaller --size bounds a longer one.
"""
import argparse
import contextlib
import glob
import json
import os
import pathlib
import pwd
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import time
from typing import Any, Iterator

HZ = 10_000
DEFAULT_HZ = 250
STEP_SECONDS = 10
TIMED_SAMPLES_OFFSET = 136  # In runtime/format/header.h.
SITE = pathlib.Path(__file__).resolve().parent / "workloads" / "admin_site.py"
Words = list[str]


@contextlib.contextmanager
def running(server: Words, probe: Words, **options: Any) -> Iterator[None]:
    with subprocess.Popen(server, stderr=subprocess.DEVNULL, **options) as process:
        try:
            while subprocess.run(probe, capture_output=True, check=False).returncode != 0:
                if process.poll() is not None:
                    sys.exit(f"{server[0]} did not start")
                time.sleep(0.2)
            yield
        finally:
            process.terminate()


@contextlib.contextmanager
def postgresql(environment: dict[str, str]) -> Iterator[Words]:
    """Gives the command for one step of load, as does the next."""
    programs = max(glob.glob("/usr/lib/postgresql/*/bin"))
    user: dict[str, Any] = {}
    if os.geteuid() == 0:
        account = pwd.getpwnam("nobody")
        user = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
        os.chown(".", account.pw_uid, account.pw_gid)
    subprocess.run([f"{programs}/initdb", "-Ddata", "-Ubench", "-Atrust", "-N"], check=True,
                   stdout=subprocess.DEVNULL, **user)
    client = ["-h", os.getcwd(), "-Ubench"]
    with running([f"{programs}/postgres", "-Ddata", "-F", "-k", os.getcwd(), "-h", ""],
                 [f"{programs}/pg_isready", *client], env=environment, **user):
        subprocess.run([f"{programs}/pgbench", *client, "-i", "-s2", "postgres"], check=True,
                       capture_output=True)
        yield [f"{programs}/pgbench", *client, "-n", "--connect", "-c2", f"-T{STEP_SECONDS}",
               "postgres"]


@contextlib.contextmanager
def gunicorn(environment: dict[str, str]) -> Iterator[Words]:
    shutil.copy(SITE, ".")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        # It prints wrk's script.
        script = subprocess.check_output(["/usr/bin/python3", SITE.name])
        pathlib.Path("load.lua").write_bytes(script)
        with running(["gunicorn", "--preload", "--workers=2", "--max-requests=200",
                      f"--bind=fd://{listener.fileno()}", "admin_site:app"],
                     ["curl", "--noproxy", "*", "-fm5", f"{url}/admin/login/"], env=environment,
                     pass_fds=[listener.fileno()]):
            yield ["wrk", "-t1", "-c2", f"-d{STEP_SECONDS}", "--timeout=30", "-sload.lua", url]


def absolute(path: str) -> str:
    return os.path.abspath(path)


def main() -> None:
    servers = {"postgresql": postgresql, "gunicorn": gunicorn}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("library", type=absolute)
    parser.add_argument("profrt", type=absolute)
    parser.add_argument("server", choices=servers)
    parser.add_argument("--hours", type=float, default=10, help="of CPU, at the default rate")
    parser.add_argument("--size", default="", help="PROFRT_SIZE")
    parser.add_argument("--keep", type=absolute, help="where to copy the profile")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as directory, contextlib.chdir(directory):
        environment = {"PATH": os.environ["PATH"], "PROFRT_OUT": f"{directory}/profile",
                       "LD_PRELOAD": shutil.copy(options.library, directory),
                       "PROFRT_HZ": str(HZ), "PROFRT_SIZE": options.size}
        hours = sampled = whole = 0.0
        with servers[options.server](environment) as load:
            print("| CPU-hours' worth | Stacks drawn | Whole stacks | In the last step |\n"
                  "| --- | --- | --- | --- |")
            while hours < options.hours:
                # Reports cost CPU too, so they grow rarer.
                for _ in range(1 + min(int(hours * 4), 5)):
                    if b"Non-2xx" in subprocess.check_output(load, stderr=subprocess.STDOUT):
                        sys.exit("requests failed")
                coverage = json.loads(subprocess.check_output(
                    [options.profrt, "report", "profile", "--json"]))["coverage"]
                if coverage["period_ns"] != 1e9 / HZ:
                    sys.exit("perf events are denied, so the rate cannot be raised")
                step = (coverage["whole_stacks"] - whole) / (coverage["sampled"] - sampled)
                sampled, whole = coverage["sampled"], coverage["whole_stacks"]
                hours = sampled / 1e9 * HZ / DEFAULT_HZ / 3600
                with open("profile", "rb") as file:
                    drawn, = struct.unpack_from("Q", file.read(1024), TIMED_SAMPLES_OFFSET)
                print(f"| {hours:.2f} | {drawn:,} | {whole / sampled:.2%} | {step:.2%} |",
                      flush=True)
            print("", *coverage["losses"], sep="\n")
        if options.keep:
            shutil.copy("profile", options.keep)
    sys.exit(0 if whole >= 0.99 * sampled else "less than 99% of the time is on whole stacks")


if __name__ == "__main__":
    main()
