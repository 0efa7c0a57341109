"""judge.py PROFRT FOLDER...: prints the table of what inside.sh left in each bed's folder.

Exits with 1 if a bed falls short, and says how on standard error.
"""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

COLUMNS = ["Bed", "Linux", "Hosts that pass", "Fail only when profiled", "Cannot run there",
           "Their time seen", "Prefork's worst thread", "`profrt report`"]
# Claims of testing/hosts/harness.h that a case's time is not all in its own function.
NOT_ALL_SAMPLED = re.compile(r"^(refusal|unseen|unreadable|late)\b", re.MULTILINE)
GVISOR_TICK = 0.0105  # In seconds, with a little to spare.


class Bed:
    def __init__(self, profrt: str, folder: Path) -> None:
        self.profrt = profrt
        self.folder = folder
        self.problems: list[str] = []

    def text(self, name: str) -> str:
        path = self.folder / "results" / name
        return path.read_text(errors="replace") if path.exists() else ""

    def status(self, name: str) -> int:
        return int(self.text(f"{name}.status") or -1)

    def report(self, name: str) -> Any:
        command = [self.profrt, "report", "--json", str(self.folder / "results" / f"{name}.prof")]
        return json.loads(subprocess.run(command, capture_output=True).stdout or "{}")

    def sort_cases(self) -> tuple[list[str], list[str], list[str]]:
        """Those that pass, that fail only when profiled, and that fail or skip alike without it."""
        passed, harmed, unable = [], [], []
        for case in (self.folder / "cases").read_text().split():
            status, unprofiled = self.status(case), self.status(f"{case}-unprofiled")
            if status == 0:
                passed.append(case)
            elif status == -1 or status != unprofiled:
                harmed.append(case)
                self.problems.append(f"{case}: status {status}: {self.text(f'{case}.log')[:300]}")
            else:
                unable.append(case)
        if not passed:
            self.problems.append("no host passes")
        return passed, harmed, unable

    def time_seen(self, cases: list[str]) -> str:
        """So that a library which does nothing cannot pass."""
        burned = sampled = 0.0
        for case in cases:
            log = self.text(f"{case}.log")
            claim = re.search(r"^burned (\S+) \S+ (\d+)", log, re.MULTILINE)
            if claim and not NOT_ALL_SAMPLED.search(log):
                seconds = sum(function["total"] / 1e9
                              for function in self.report(case).get("functions", [])
                              if function["name"] == f"burn_{case}")
                # A call that waits for this clock's next step ends just as that tick's sample is
                # sent, which may then land in whatever follows.
                if self.runner() == "gvisor" and float(claim[1]) <= int(claim[2]) * GVISOR_TICK:
                    seconds = min(float(claim[1]), self.report(case).get("total", 0) / 1e9)
                if seconds < float(claim[1]) / 2:
                    self.problems.append(f"{case}: {seconds:.3f} s of {claim[1]} s are sampled")
                burned += float(claim[1])
                sampled += seconds
        share = sampled / burned if burned else 0
        if abs(share - 1) > 0.1:
            self.problems.append(f"{share:.1%} of the hosts' time is in their profiles")
        return f"{share:.1%}"

    def prefork_error(self, limit: float) -> str:
        truth = re.findall(r"^\d+ (\d+) ([\d.]+)$", self.text("prefork.log"), re.MULTILINE)
        sampled = {str(thread["tid"]): thread["value"] / 1e9
                   for thread in self.report("prefork").get("threads", [])}
        errors = [sampled.get(tid, 0) / float(seconds) - 1 for tid, seconds in truth]
        worst = max(errors, key=abs, default=-1.0)
        if self.status("prefork") != 0 or len(errors) != 7 or abs(worst) > limit:
            self.problems.append(f"prefork is out by {worst:+.1%}: {self.text('prefork.log')}")
        return f"{worst:+.1%}"

    def tool_verdict(self) -> str:
        if not (self.folder / "prefix/bin/profrt").exists():
            return "not tried"
        report = self.text("report")
        if re.search(r"%.*\bBurn\b", report) and not re.search("^profrt:", report, re.MULTILINE):
            return "runs"
        self.problems.append(f"profrt report: {report[:300]}")
        return "fails"

    def runner(self) -> str:
        beds = Path(__file__).with_name("beds.txt").read_text().splitlines()
        return next(line.split()[3] for line in beds if line.startswith(f"{self.folder.name} "))

    def row(self) -> list[str]:
        runner = self.runner()
        kernel = "none" if runner == "gvisor" else ".".join(self.text("kernel").split(".")[:2])
        passed, harmed, unable = self.sort_cases()
        return [f"`{self.folder.name}`", kernel, str(len(passed)), str(len(harmed)),
                str(len(unable)), self.time_seen(passed),
                self.prefork_error(0.10 if "/" in runner else 0.03), self.tool_verdict()]


def main() -> int:
    beds = [Bed(sys.argv[1], Path(folder)) for folder in sys.argv[2:]]
    for row in [COLUMNS, ["---"] * len(COLUMNS)] + [bed.row() for bed in beds]:
        print("| " + " | ".join(row) + " |")
    for bed in beds:
        for problem in bed.problems:
            print(f"{bed.folder.name}: {problem.rstrip()}", file=sys.stderr)
    return 1 if any(bed.problems for bed in beds) else 0


if __name__ == "__main__":
    sys.exit(main())
