"""What the tests of the profrt command share."""
import collections
import contextlib
import http.server
import json
import os
import pathlib
import re
import shutil
import subprocess
import tempfile
import threading
import unittest

HERE = pathlib.Path(__file__).resolve().parent
PROFRT = os.path.abspath("tools/cli/profrt")
MS = 1_000_000
NOBODY = 65534
needs_root = unittest.skipUnless(os.geteuid() == 0, "only root can act as another user")
HOSTILE = [b"</script><img src=//localhost/x onerror=document.title='owned'>", b"a;b 7",
           b"line\nbreak", b"\x1b[31mred\xc2\x9b", b"bad\xff\xc0utf", b"<!--<script>",
           b"/*data*/ \" \\ \xe2\x80\xa8", "caf\u00e9 \U0001f525".encode()]


def varint(value):
    value &= 2**64 - 1
    out = bytearray()
    while value > 127:
        out.append(value & 127 | 128)
        value >>= 7
    return bytes(out + bytes([value]))


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def message(number, *values):
    """A message whose fields 1, 2, ... are `values`."""
    return field(number, b"".join(field(i + 1, v) for i, v in enumerate(values) if v))


# A function with a name, in a binary or in "[python]", "[php]" or "[ruby]".
Frame = collections.namedtuple("Frame", "name binary file first_line line", defaults=("", 0, 0))


class Pprof:
    """Writes a profile.proto. A frame is a name, a Frame, or a mapping's id and an address."""

    def __init__(self, kind="cpu", time_ns=0):
        self.strings = {b"": 0}
        self.locations = {}
        self.parts = [message(1, self.text(kind), self.text("nanoseconds")), field(9, time_ns)]
        self.mappings = 0
        self.binaries = {}

    def text(self, text):
        return self.strings.setdefault(os.fsencode(text), len(self.strings))

    def mapping(self, start, size, offset, path, build_id):
        self.mappings += 1
        self.parts.append(message(3, self.mappings, start, start + size, offset,
                                  self.text(path), self.text(build_id)))
        return self.mappings

    def location(self, frame):
        if frame not in self.locations:
            number = self.locations[frame] = len(self.locations) + 1
            if isinstance(frame, Frame):
                if frame.binary not in self.binaries:
                    self.binaries[frame.binary] = self.mapping(0, 1, 0, frame.binary, "")
                self.parts.append(message(5, number, self.text(frame.name), 0,
                                          self.text(frame.file), frame.first_line))
                self.parts.append(message(4, number, self.binaries[frame.binary], 0,
                                          field(1, number) + field(2, frame.line)))
            elif isinstance(frame, tuple):
                self.parts.append(message(4, number, *frame))
            else:
                self.parts.append(message(5, number, self.text(frame), 0, self.text("dir/f.c")))
                self.parts.append(message(4, number, 0, 0, field(1, number) + field(2, number)))
        return self.locations[frame]

    def interpreter(self, language, version, binary, status="read"):
        self.parts.append(message(1005, ["python", "php", "ruby"].index(language),
                                  ["read", "unknown"].index(status), version.encode(),
                                  binary.encode()))
        return self

    def add(self, stack, value, **labels):
        """`stack` is root first; as a string, it is names with spaces between."""
        frames = stack.split() if isinstance(stack, str) else stack
        body = field(1, b"".join(varint(self.location(f)) for f in reversed(frames)))
        body += field(2, value)
        for key, label in labels.items():
            rest = (0, label) if isinstance(label, int) else (self.text(label),)
            body += message(3, self.text(key), *rest)
        self.parts.append(field(2, body))
        return self

    def save(self, path):
        with open(path, "wb") as out:
            out.write(b"".join(self.parts + [field(6, text) for text in self.strings]))
        return path


def server_profile():
    """Has 1000 ms: 100 in a master and 900 in three workers, of which one is overloaded."""
    profile = Pprof()
    profile.add("main reap", 100 * MS, process="web: master", thread="web", pid=10, tid=10)
    for stack, time, pid, tid, thread, route in [("main serve parse", 400, 11, 21, "io", "/a"),
                                                 ("main serve walk walk", 300, 11, 22, "db", "/b"),
                                                 ("main serve parse", 100, 12, 23, "io", "/a"),
                                                 ("main serve", 100, 13, 24, "io", "/b")]:
        profile.add(stack, time * MS, process=f"web: worker GET {route}", thread=thread, pid=pid,
                    tid=tid, route=route)
    return profile


def hostile_profile():
    profile = Pprof()
    for pid, name in enumerate(HOSTILE, 1):
        profile.add([b"main", name], MS, process=name, thread=name, pid=pid, tid=pid, route=name)
    return profile


def run(*command, status=0, **options):
    options.setdefault("stdout", subprocess.PIPE)
    done = subprocess.run(command, stderr=subprocess.PIPE, timeout=120, **options)
    assert done.returncode == status, (command, done.returncode, done.stderr)
    return done


def profrt(*arguments, **options):
    return run(PROFRT, *arguments, **options).stdout.decode()


def report(*arguments, **options):
    return json.loads(profrt("report", "--json", *arguments, **options))


def times(*arguments, **options):
    """Each function's self and total value."""
    return {f["name"]: (f["self"], f["total"]) for f in report(*arguments, **options)["functions"]}


def folded(*arguments):
    """Each stack's value in ms."""
    lines = profrt("export", "--format", "folded", "--group", "none", *arguments).splitlines()
    return {stack: int(value) / MS for stack, value in (line.rsplit(" ", 1) for line in lines)}


def firefox_tracks(text):
    """By tid, the time, stack and weight of each sample that has a weight."""
    document = json.loads(text)
    shared = document["shared"]
    for table in [*shared.values(), *(thread["samples"] for thread in document["threads"])]:
        if isinstance(table, dict):
            assert {len(c) for c in table.values() if isinstance(c, list)} == {table["length"]}

    def names(stack):
        if stack is None:
            return []
        function = shared["frameTable"]["func"][shared["stackTable"]["frame"][stack]]
        return names(shared["stackTable"]["prefix"][stack]) + [
            shared["stringArray"][shared["funcTable"]["name"][function]]]

    return {thread["tid"]: [(time, " ".join(names(stack)), weight) for time, stack, weight in zip(
        *(thread["samples"][key] for key in ("time", "stack", "weight"))) if weight]
        for thread in document["threads"]}


def pprof_times(path, *options):
    """The same, by `go tool pprof`."""
    text = run("go", "tool", "pprof", "-top", "-nodefraction=0", "-nodecount=0", *options,
               path).stdout.decode()
    rows = re.findall(r"^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+% +(.*?)(?: \(\S*inline\))?$", text,
                      re.MULTILINE)
    return {name: (int(flat), int(total)) for flat, total, name in rows}


@contextlib.contextmanager
def store():
    """The address of a server that accepts every upload, and a list of their bodies."""
    uploads = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            uploads.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        os.environ["no_proxy"] = "127.0.0.1"
        yield f"http://127.0.0.1:{server.server_port}", uploads
        server.shutdown()


class Case(unittest.TestCase):
    """Runs each test in a folder of its own."""
    maxDiff = None

    def setUp(self):
        self.dir = pathlib.Path(tempfile.mkdtemp()).resolve()
        self.addCleanup(shutil.rmtree, self.dir)
        os.chdir(self.dir)
        for name in ("DEBUGINFOD_URLS", "COLUMNS", "LINES"):
            os.environ.pop(name, None)
        os.environ["XDG_CACHE_HOME"] = str(self.dir / "cache")
        # Go must not look for another toolchain.
        os.environ.update(GOTOOLCHAIN="local", GOPROXY="off", GOFLAGS="-buildvcs=false")
        os.environ.setdefault("GOCACHE", os.environ.get("TEST_TMPDIR", str(self.dir)) + "/go")

    def assert_refused(self, cause, *arguments, status=1):
        done = run(PROFRT, *arguments, status=status)
        self.assertEqual(done.stdout, b"")
        self.assertRegex(done.stderr.decode(), rf"\Aprofrt: [^\n]*{cause}[^\n]*\n\Z")
