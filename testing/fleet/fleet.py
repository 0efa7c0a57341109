"""What the tests of serve and push share, with a pprof reader that has none of the tool's code."""
import collections
import contextlib
import gzip
import http.client
import json
import os
import pathlib
import re
import shutil
import signal
import subprocess
import tempfile
import time
import unittest

PROFRT = os.path.abspath("tools/cli/profrt")
LIBRARY = os.path.abspath("libprofrt.so")
CHURN = os.path.abspath("testing/fleet/churn")
FOR_EVER = 10**9

Sample = collections.namedtuple("Sample", "stack count nanoseconds labels")


def varint(data, at):
    value = shift = 0
    while data[at] > 127:
        value |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
    return value | data[at] << shift, at + 1


def fields(data):
    found, at = collections.defaultdict(list), 0
    while at < len(data):
        tag, at = varint(data, at)
        value, at = varint(data, at)
        assert tag >> 3 and tag & 7 in (0, 2), "not a protocol buffer"
        if tag & 7 == 2:
            value, at = data[at:at + value], at + value
        found[tag >> 3].append(value)
    assert at == len(data), "cut short"
    return found


def integers(values):
    for value in values:
        at = 0
        while not isinstance(value, int) and at < len(value):
            number, at = varint(value, at)
            yield number
        if isinstance(value, int):
            yield value


class Profile:
    """Fails on any reference to something that is not there."""

    def __init__(self, data):
        data = gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data
        top = fields(data)
        text = [string.decode() for string in top[6]]
        assert text[0] == ""
        names = {f[1][0]: text[f[2][0]] for f in map(fields, top[5])}
        frames = {f[1][0]: [names[fields(line)[1][0]] for line in f[4]]
                  for f in map(fields, top[4])}
        self.size, self.time_ns, self.duration_ns = len(data), sum(top[9]), sum(top[10])
        self.types = [text[fields(kind)[1][0]] for kind in top[1]]
        self.samples = [
            Sample(tuple(name for at in integers(s[1]) for name in frames[at]), *integers(s[2]),
                   {text[f[1][0]]: text[f[2][0]] if f[2] else sum(f[3]) for f in map(fields, s[3])})
            for s in map(fields, top[2])]
        self.total = sum(sample.nanoseconds for sample in self.samples)


def shown(path):
    """What any pprof reader sees in a file that nobody is changing."""
    return Profile(pathlib.Path(path).read_bytes())


def generation(path):
    """The highest that either bank holds."""
    data = pathlib.Path(path).read_bytes()
    if data[16] == 1:
        banks = [8 + varint(data, 3)[0] + 504 + 8, len(data) // 4 * 3]
    else:
        # From the table of regions.
        banks = [int.from_bytes(data[at:at + 4], "little") for at in (1076, 1156)]
    return max(int.from_bytes(data[bank + 8:bank + 16], "little") for bank in banks)


def report(path, *options):
    return json.loads(subprocess.check_output([PROFRT, "report", "--json", path, *options]))


def until(condition, what):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


class Process(subprocess.Popen):
    def __init__(self, command, env):
        self.log_file = tempfile.TemporaryFile()
        super().__init__(command, env={**os.environ, **env}, stdin=subprocess.DEVNULL, text=True,
                         stdout=subprocess.PIPE, stderr=self.log_file, start_new_session=True)

    def log(self):
        return os.pread(self.log_file.fileno(), 1 << 20, 0).decode()

    def says(self, pattern):
        def look():
            ended, found = self.poll() is not None, re.search(pattern, self.log())
            assert found or not ended, self.log()
            return found
        return until(look, pattern)

    def finish(self, timeout=60):
        out = self.communicate(timeout=timeout)[0]
        assert self.returncode == 0, (self.returncode, self.log())
        return out

    def stop(self):
        self.terminate()
        return self.finish()

    def close(self):
        if self.poll() is None:
            os.killpg(self.pid, signal.SIGKILL)
        self.wait()
        self.stdout.close()
        self.log_file.close()


class Server:
    """A running `profrt serve`."""

    def __init__(self, process):
        self.process, self.port = process, int(process.says(r"http://127.0.0.1:(\d+)/")[1])

    def get(self, path, method="GET", **headers):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, 60)) as link:
            link.request(method, path, headers=headers)
            answer = link.getresponse()
            return answer.status, answer.read()

    def metrics(self):
        rows = re.findall(r"^profrt_(\S+) (\S+)$", self.get("/metrics")[1].decode(), re.MULTILINE)
        return {name: float(value) for name, value in rows}

    def sum(self, metric):
        return sum(value for name, value in self.metrics().items() if name.startswith(metric))


class Case(unittest.TestCase):
    """Runs each test in a folder of its own."""

    def setUp(self):
        self.dir = pathlib.Path(tempfile.mkdtemp()).resolve()
        self.addCleanup(shutil.rmtree, self.dir)
        os.chdir(self.dir)
        os.environ.pop("DEBUGINFOD_URLS", None)
        os.environ["XDG_STATE_HOME"] = str(self.dir / "home")

    def start(self, *command, **env):
        process = Process(command, env)
        self.addCleanup(process.close)
        return process

    def churn(self, children=FOR_EVER, microseconds=2000, path="p", **env):
        host = self.start(CHURN, str(children), str(microseconds), LD_PRELOAD=LIBRARY,
                          PROFRT_OUT=path, **env)
        self.assertEqual(host.stdout.readline(), "ready\n")
        return host

    def serve(self, *options, path="p", prefix=(), **env):
        return Server(self.start(*prefix, PROFRT, "serve", path, "--listen", "0", *options, **env))

    def push(self, store, *options, path="p", prefix=(), **env):
        return self.start(*prefix, PROFRT, "push", path, "--url", store.url, "--interval", "100ms",
                          *options, **env)

    def assert_refused(self, cause, *arguments, **env):
        process = self.start(PROFRT, *arguments, **env)
        self.assertIn(process.wait(30), (1, 2))
        self.assertRegex(process.log(), rf"\Aprofrt: [^\n]*{cause}[^\n]*\n\Z")
        return process.log()
