"""What the tests of all languages share. INTERPRETER names a program in place of Debian's."""
import collections
import gzip
import math
import os
import pathlib
import re
import socket
import subprocess

from fleet import LIBRARY, PROFRT, Case, fields, integers, report, until

ROOT = pathlib.Path.cwd()
HERE = ROOT / "testing/interpreters"
DRILL = str(ROOT / "testing/faults/libprofrt_drill.so")
MARKERS = {"[truncated]", "[unwind failed]", "[unreadable]", "[overflow]"}
# Of CPU for each of two children. scripts/test_interpreters.sh raises them.
SHARES_SECONDS = float(os.environ.get("SHARES_SECONDS", 1))
TORTURE_SECONDS = float(os.environ.get("TORTURE_SECONDS", 1))

# `module` is a path, or "[python]", "[php]" or "[ruby]".
Frame = collections.namedtuple("Frame", "function file line first_line module")


def debian_version(language):
    """Such as 8.2 for php, which Debian has in the names of files."""
    return re.search(r"[\d.]+$", os.path.realpath(f"/usr/bin/{language}"))[0]


def interpreter(default):
    return os.environ.get("INTERPRETER", default)


class Sample(collections.namedtuple("Sample", "frames count nanoseconds labels")):
    """Frames are leaf first."""

    @property
    def functions(self):
        return [frame.function for frame in self.frames]

    @property
    def source(self):
        """The frames of interpreted code."""
        return [frame for frame in self.frames if frame.module in ("[python]", "[php]", "[ruby]")]

    @property
    def markers(self):
        return MARKERS.intersection(self.functions)

    def between(self, inner, outer):
        """The frames that lead from the function `outer` to `inner`."""
        start = self.functions.index(inner)
        return self.frames[start + 1:self.functions.index(outer, start + 1)]


class Recording:
    """What any pprof reader sees. Native frames have names only in an export."""

    def __init__(self, path):
        self.path = str(path)
        data = pathlib.Path(path).read_bytes()
        top = fields(gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data)
        text = [string.decode() for string in top[6]]
        modules = {m[1][0]: text[sum(m[5])] for m in map(fields, top[3])}
        functions = {f[1][0]: f for f in map(fields, top[5])}

        def frames_at(location):
            module = modules.get(sum(location[2]), "")
            lines = [(functions[line[1][0]], sum(line[2])) for line in map(fields, location[4])]
            return [Frame(text[sum(f[2])], text[sum(f[4])], line, sum(f[5]), module)
                    for f, line in lines] or [Frame("", "", 0, 0, module)]

        frames = {location[1][0]: frames_at(location) for location in map(fields, top[4])}
        samples = (
            Sample([frame for at in integers(s[1]) for frame in frames[at]], *integers(s[2]),
                   {text[f[1][0]]: text[f[2][0]] if f[2] else sum(f[3]) for f in map(fields, s[3])})
            for s in map(fields, top[2]))
        # Imputed time repeats a stack that was taken at another moment.
        self.samples = [s for s in samples if s.count and "imputed" not in s.labels]

    def with_native_names(self):
        subprocess.run([PROFRT, "export", self.path, "-o", self.path + ".pb.gz"], check=True)
        return Recording(self.path + ".pb.gz")

    def under(self, function):
        return [sample for sample in self.samples if function in sample.functions]

    def interpreters(self):
        """The facts that the runtime has noted."""
        return report(self.path)["interpreters"]


def count(samples):
    return sum(sample.count for sample in samples)


def names(sample):
    """Those of its interpreted functions."""
    return [frame.function for frame in sample.source]


def recipe(heading, language):
    """The blocks of code in that section of docs/recipes.md."""
    page = (ROOT / "docs/recipes.md").read_text()
    section = re.search(rf"^#+ {re.escape(heading)}\n(.*?)(?=^##|\Z)", page, re.M | re.S)[1]
    return re.findall(rf"^```{language}\n(.*?)^```", section, re.M | re.S)


class InterpreterCase(Case):
    def profile(self, *command, timeout=120, **env):
        """Runs a program that must succeed, and gives its output and its raw profile."""
        path = self.dir / f"{len(os.listdir(self.dir))}.prof"
        env = {"LD_PRELOAD": LIBRARY, "PROFRT_OUT": str(path), "PROFRT_HZ": "2000", **env}
        process = self.start(*map(str, command), **env)
        output = process.finish(timeout)
        self.assertNotIn("profrt: ", process.log())
        return output, Recording(path)

    def assert_most(self, samples, condition, share=0.9):
        """There are samples, and at least that share of them meets the condition."""
        self.assertGreater(count(samples), 0)
        others = [sample for sample in samples if not condition(sample)]
        self.assertLessEqual(count(others), (1 - share) * count(samples),
                             f"of {count(samples)}, such as {others[:1]}")

    def assert_between(self, recording, inner, outer, condition):
        """`outer` leads to `inner`, by way of frames that meet the condition."""
        self.assert_most(recording.under(inner), lambda sample: outer in sample.functions and
                         condition(sample.between(inner, outer)), 0.99)

    def assert_shares(self, recording, cpu):
        """Each function has the share that it has of `cpu`, which gives seconds by name.

        The bound is five standard deviations, which is under 2 points from 13,000 samples on."""
        found = {name: recording.under(name) for name in cpu}
        nanoseconds = {name: sum(s.nanoseconds for s in found[name]) for name in cpu}
        total = sum(map(count, found.values()))
        self.assertAlmostEqual(sum(nanoseconds.values()) / 1e9 / sum(cpu.values()), 1, delta=0.25)
        for name, seconds in cpu.items():
            share, seen = seconds / sum(cpu.values()), nanoseconds[name] / sum(nanoseconds.values())
            print(f"{name}: {seen:.2%} of {total} samples, {share:.2%} by the clock")
            self.assertAlmostEqual(seen, share, delta=5 * math.sqrt(share * (1 - share) / total),
                                   msg=name)

    def assert_hot_lines(self, recording, lines):
        """Under each function, the innermost frame with a file is at the line given for it."""
        for name, line in lines.items():
            with self.subTest(name):
                self.assert_most(recording.under(name), lambda sample: line == next(
                    frame.line for frame in sample.source if frame.file))

    def assert_few_markers(self, recording, markers=MARKERS):
        marked = count(sample for sample in recording.samples if sample.markers & markers)
        print(f"{marked} of {count(recording.samples)} samples have a marker")
        self.assertLess(marked, 0.02 * count(recording.samples))

    def assert_refused_version(self, version, *command):
        raw = self.profile(*command)[1]
        self.assertGreater(count(raw.samples), 0)
        self.assertEqual([s for s in raw.samples if s.source or "[unreadable]" in s.markers], [])
        self.assertEqual([(fact["version"], fact["status"]) for fact in raw.interpreters()],
                         [(version, "unknown_version")])

    def assert_offsets_match(self, language, *compiler_options):
        subprocess.run([ROOT / "scripts/interpreter_offsets.sh", "--check", language,
                        *compiler_options], check=True)


class ServerCase(InterpreterCase):
    """Runs the recipes. A server writes cpu.prof, and listens on `socket`, in the test's folder."""

    def start_recipe(self, command, **env):
        (self.dir / "libprofrt.so.0").symlink_to(LIBRARY)
        command = re.sub(r"/run/profrt/[\w-]+", str(self.dir), command)
        return self.start("sh", "-c", "exec env " + command, LD_LIBRARY_PATH=str(self.dir), **env)

    def get(self, path):
        """Waits for the server to listen."""
        with socket.socket(socket.AF_UNIX) as link:
            until(lambda: link.connect_ex(str(self.dir / "socket")) == 0, "the server")
            link.settimeout(60)
            link.sendall(f"GET {path} HTTP/1.0\r\nHost: localhost\r\n\r\n".encode())
            self.assertRegex(link.makefile("rb").read(), rb"\AHTTP/1\.\d 200")

    def assert_leads_the_report(self, function):
        rows = report(self.dir / "cpu.prof")["functions"]
        self.assertEqual(rows[0]["name"], function, [(r["name"], r["self"]) for r in rows[:5]])

    def assert_is_slowest(self, function, source, label):
        """It is the hottest, at the line of `source` that ends in "hot", and has the label."""
        recording = Recording(self.dir / "cpu.prof")
        own_time = collections.Counter()
        for sample in recording.samples:
            for frame in [frame for frame in sample.source if frame.file][:1]:
                own_time[frame.function] += sample.count
        self.assertEqual(own_time.most_common(1)[0][0], function, own_time.most_common(5))
        lines = (self.dir / source).read_text().splitlines()
        self.assert_hot_lines(recording, {function: 1 + next(
            number for number, line in enumerate(lines) if line.endswith(" hot"))})
        self.assert_most(recording.under(function), lambda s: label.items() <= s.labels.items(), 1)
        return recording
