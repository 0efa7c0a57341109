"""A store that holds requests to the rules and default limits of Pyroscope's POST /ingest."""
import collections
import http.server
import json
import re
import sys
import threading
import time
import urllib.parse

from fleet import Profile

SPAN_LABELS = ("span_id", "trace_id", "profile_id")
PUSH_FAILED = "pushing IngestInput-pprof failed push series with index 0 and id  failed: "


class Refusal(Exception):
    pass


def require(condition, status, message):
    if not condition:
        raise Refusal(status, message)


def check(condition, message):
    """One of the distributor's checks, which come before anything is stored."""
    require(condition, 422, f"{PUSH_FAILED}invalid_argument: {message}")


def series_of(profile, fixed):
    """The time of each series. Numbers and spans make none, and the request's labels win."""
    times = collections.Counter()
    for sample in profile.samples:
        own = {k: v for k, v in sample.labels.items()
               if isinstance(v, str) and k not in SPAN_LABELS}
        labels = {**own, **fixed}
        check(len(labels) + 3 <= 30, "too many label names")
        check(all(re.fullmatch(r"[A-Za-z_][\w.]*", key, re.ASCII) for key in labels),
              "invalid label name")
        check(sample.nanoseconds < 2**63, "negative")
        times[profile.types[1], frozenset(labels.items())] += sample.nanoseconds
    return times


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), "Connection": "close", **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        store, size = self.server, int(self.headers["Content-Length"])
        self.body = self.rfile.read(size)
        if len(self.body) < size:
            return
        store.arrivals.append(time.monotonic())
        try:
            (store.fault or Handler.accept)(self)
        except Refusal as refusal:
            store.refusals.append(refusal.args)
            self.answer(refusal.args[0], json.dumps({"message": refusal.args[1]}).encode())

    def accept(self):
        self.keep()
        self.answer(200)

    def time_out_in_the_flush(self):
        self.keep()
        raise Refusal(422, f"{PUSH_FAILED}rpc error: code = DeadlineExceeded desc = context "
                      "deadline exceeded")

    def keep(self):
        store, url = self.server, urllib.parse.urlsplit(self.path)
        query = dict(urllib.parse.parse_qsl(url.query, strict_parsing=True))
        require(url.path == "/ingest", 404, "not found")
        require(all(self.headers[k] == v for k, v in store.required.items()), 401,
                f"bad credentials: {self.headers['Authorization']} {self.headers['X-Scope-OrgID']}")
        name = re.fullmatch(r"([\w./-]+)\{((?:[\w.]+=[^,}]*,?)*)\}", query["name"], re.ASCII)
        require(name, 400, "name: character is not allowed")
        require(query["format"] == "pprof" and 0 < int(query["from"]) < int(query["until"]), 400,
                "bad query")
        profile = Profile(self.body)
        require(profile.size <= 2 << 20, 429,
                f"{PUSH_FAILED}resource_exhausted: push rate limit (4.0 MiB) exceeded")
        check(-600 < time.time() - profile.time_ns / 1e9 < store.max_age,
              "is outside of ingestion window")
        check(len(profile.samples) <= store.max_samples, "exceeds the samples count limit")
        fixed = dict(pair.split("=", 1) for pair in name[2].split(",") if pair)
        # An ingester keeps the series that come before the first that it has no room for.
        for series, nanoseconds in series_of(profile, {"service_name": name[1], **fixed}).items():
            require(series in store.series or len(store.series) < store.max_series, 429,
                    f"{PUSH_FAILED}resource_exhausted: Maximum active series limit exceeded")
            store.series.setdefault(series, {}).setdefault(profile.time_ns // 10**6, nanoseconds)
        profile.service, profile.labels, profile.request = name[1], fixed, (self.path, self.body)
        store.profiles.append(profile)


class Store(http.server.ThreadingHTTPServer):
    """`profiles` has each whole request, repeats too, and `series` what a query would find.

    `fault` takes the place of Handler.accept.
    """

    def __init__(self, port=0, tls=None):
        super().__init__(("127.0.0.1", port), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.profiles, self.refusals, self.arrivals, self.required = [], [], [], {}
        self.fault, self.max_samples, self.max_age = None, 16000, 3600
        self.series, self.max_series = {}, 5000
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def handle_error(self, *where):
        if not isinstance(sys.exc_info()[1], OSError):
            super().handle_error(*where)

    def close(self):
        self.shutdown()
        self.server_close()

    def total(self):
        return sum(profile.total for profile in self.profiles)

    def queried(self):
        """Of the profiles of one series and one millisecond, only the first counts."""
        return sum(sum(list(times.values())) for times in list(self.series.values()))

    def samples(self):
        return [sample for profile in self.profiles for sample in profile.samples]
