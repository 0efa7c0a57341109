#!/usr/bin/env python3
"""Times profrt beside `go tool pprof`, and the flame graph in Chromium, on the same files.

    benchmarks/tool_speed.py PROFRT [PROFILE...]

Made-up profiles of 10,000 and 100,000 distinct stacks follow those given, and a full file of the
default size comes first. Each pair of figures is profrt / pprof. It needs GCC, Go, GNU time and
Chromium.
"""
import os
import pathlib
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Iterator

sys.dont_write_bytecode = True
TESTING = pathlib.Path(__file__).resolve().parents[1] / "testing"
sys.path += [str(TESTING / "page"), str(TESTING / "tool")]
from browser import Browser  # noqa: E402
from page_case import SECOND, START, Run  # noqa: E402
from support import MS, Pprof  # noqa: E402

MAX_ROUNDS = 21
SECONDS_EACH = 8
# At 10 kHz, fills a default file and its finest ring with ever new stacks. For the last 10 seconds
# it then takes as many samples as two busy CPUs would at the default rate.
FILLER = """
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
static void Step(int depth);
#define F(n) __attribute__((noipa)) static void F##n(int d) { Step(d); asm volatile(""); }
F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7)
static void (*const kSteps[])(int) = {F0, F1, F2, F3, F4, F5, F6, F7};
static void Step(int depth) {
  if (depth > 0) return kSteps[rand() % 8](depth - 1);
  for (volatile int i = 0; i < 20000; ++i) {}
}
static void Burn(double seconds) {
  for (const clock_t end = clock() + seconds * CLOCKS_PER_SEC; clock() < end;) Step(30);
}
int main(void) {
  Burn(25);
  for (int i = 0; i < 100; ++i) Burn(0.005), usleep(95000);
}
"""


def make_stacks(count: int, chance: random.Random) -> Iterator[list[str]]:
    """Each leaves an earlier one at a random depth, as in a call tree."""
    known = [["main"]]
    for _ in range(count):
        stack = chance.choice(known)[:chance.randint(8, 40)]
        stack += [f"module::Function{chance.randrange(5000)}" for _ in range(chance.randint(2, 8))]
        known.append(stack)
        yield stack


def make_profile(stacks: int, path: str) -> str:
    chance = random.Random(stacks)
    profile = Pprof()
    for stack in make_stacks(stacks, chance):
        pid = chance.randint(100, 131)
        profile.add(stack, chance.randint(1, 9) * 4 * MS, process="app: worker", pid=pid, tid=pid)
    return profile.save(path)


def fill_file(profrt: str, work: str) -> str:
    path = f"{work}/full"
    subprocess.run(["gcc", "-O2", "-g", "-xc", "-", "-o", f"{work}/filler"], input=FILLER,
                   text=True, check=True)
    done = subprocess.run([profrt, "record", "--hz", "10000", "-o", path, f"{work}/filler"],
                          stderr=subprocess.PIPE, text=True, check=True)
    if "the file was filling up" not in done.stderr:
        sys.exit("the file did not fill, perhaps as perf events are denied:\n" + done.stderr)
    return path


def make_timed_profile(stacks: int, path: str) -> str:
    """An hour in which each stack was sampled four times. A default file keeps fewer times."""
    chance = random.Random(stacks)
    run = Run(3600)
    for stack in make_stacks(stacks, chance):
        pid = chance.randint(100, 131)
        ends = sorted(START + chance.randrange(3600 * SECOND) for _ in range(4))
        timed = run.timed([(end, 1, run.period, pid, pid, 1) for end in ends])
        run.sample(stack, len(ends), timed, process="app: worker", pid=pid, tid=pid)
    return run.save(path)


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command: list[str]) -> tuple[float, float, float]:
    """Elapsed ms, CPU ms and peak MiB. A child of Python inherits its peak, hence GNU time."""
    start, cpu = time.perf_counter(), children_cpu()
    done = subprocess.run(["time", "-f", "%M", *command], stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE, check=True)
    return ((time.perf_counter() - start) * 1000, (children_cpu() - cpu) * 1000,
            int(done.stderr.split()[-1]) / 1024)


def compare(label: str, ours: list[str], theirs: list[str]) -> None:
    rounds: list[tuple[float, ...]] = []
    deadline = time.monotonic() + SECONDS_EACH
    while len(rounds) < 3 or (len(rounds) < MAX_ROUNDS and time.monotonic() < deadline):
        rounds.append(measure(ours) + measure(theirs))
    medians = [statistics.median(figures[i] for figures in rounds) for i in range(6)]
    columns = [f"{medians[i]:7.1f} /{medians[i + 3]:7.1f} {unit}"
               for i, unit in enumerate(["ms", "ms of CPU", "MiB"])]
    print(f"{label:24}", *columns, f"{medians[0] / medians[3]:.2f}x", sep="  ", flush=True)


def time_page(path: str) -> None:
    browser = Browser()

    def cpu() -> float:
        browser.evaluate("new Promise(requestAnimationFrame)")
        metrics = browser.call("Performance.getMetrics")["metrics"]
        return 1000 * next(m["value"] for m in metrics if m["name"] == "ThreadTime")

    try:
        browser.call("Performance.enable")
        browser.open(path)
        figures = [f"open {cpu():.0f}"]
        for name, action in [("zoom", lambda: browser.click("#graph", 0.3, 200)),
                             ("search", lambda: browser.search("Function12")),
                             ("invert", lambda: browser.click("#invert")),
                             ("filter", lambda: browser.choose("process", "110")),
                             ("span", lambda: browser.drag("#chart", 0.2, 0.6)),
                             ("against the rest", lambda: browser.click("#rest"))]:
            start = cpu()
            action()
            figures.append(f"{name} {cpu() - start:.0f}")
        print(f"page of 100,000 stacks and 400,000 times, {os.path.getsize(path) / 1e6:.1f} MB,",
              "ms of its thread's CPU:", ", ".join(figures))
    finally:
        browser.close()


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    profrt = sys.argv[1]
    # The program itself, without the time that `go tool` takes to find it.
    pprof = subprocess.check_output(["go", "tool", "-n", "pprof"], text=True).strip()
    with tempfile.TemporaryDirectory() as work:
        full = fill_file(profrt, work)
        compare("report --last 10s full", [profrt, "report", full, "--last", "10s"],
                [pprof, "-top", full])
        made = [make_profile(count, f"{work}/{count}-stacks") for count in (10_000, 100_000)]
        for path in sys.argv[2:] + made:
            name = os.path.basename(path)
            compare(f"report {name}", [profrt, "report", path], [pprof, "-top", path])
            compare(f"export {name}", [profrt, "export", path, "-o", f"{work}/ours"],
                    [pprof, "-proto", f"-output={work}/theirs", path])
            compare(f"merge {name}", [profrt, "merge", path, path, "-o", f"{work}/ours"],
                    [pprof, "-proto", f"-output={work}/theirs", path, path])
            compare(f"diff {name}", [profrt, "diff", path, path],
                    [pprof, "-top", f"-diff_base={path}", path])
            # pprof draws its graph only in a browser, so this stands beside its list of stacks.
            compare(f"flamegraph {name}", [profrt, "flamegraph", path, "-o", f"{work}/ours"],
                    [pprof, "-traces", path])
        timed = make_timed_profile(100_000, f"{work}/timed")
        subprocess.run([profrt, "flamegraph", timed, "-o", f"{work}/page.html"], check=True)
        time_page(f"{work}/page.html")


if __name__ == "__main__":
    main()
