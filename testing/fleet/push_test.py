#!/usr/bin/env python3
"""profrt push."""
import base64
import os
import pathlib
import socket
import ssl
import struct
import subprocess
import threading
import time
import unittest

from fleet import Case, generation, report, shown, until
from pyroscope import Handler, Store

START_TIME_OFFSET = 56


class Push(Case):
    def store(self, *arguments, **options):
        store = Store(*arguments, **options)
        self.addCleanup(store.close)
        return store

    def more(self, store):
        count = len(store.profiles)
        until(lambda: len(store.profiles) > count, "a window")

    def fail_once(self, cause, store, *options, **env):
        push = self.push(store, "--once", *options, **env)
        self.assertEqual(push.wait(60), 1)
        self.assertRegex(push.log(), cause)
        return push.log()

    def test_windows_sum_to_the_files_through_outages_and_a_restart(self):
        first = self.store()
        host = self.churn(PROFRT_SIZE="256K", PROFRT_LABELS="1st-key=x")
        push = self.push(first, "--service", "shop", "--label", " env = a&b=c d ",
                         "--timeout", "2")
        self.more(first)
        release = threading.Event()
        self.addCleanup(release.set)
        for cause, fault in [
                ("answered 429", lambda request: request.answer(429)),
                ("answered 503: a.x1b", lambda request: request.answer(503, b" a\x1b[31m\xff")),
                ("answered 302 .redirects", lambda request: request.answer(302, Location="/x")),
                ("answered 500", lambda request: request.answer(500)),
                ("answered 200, but not as", lambda request: request.answer(200, b"<html>")),
                ("HTTP/0.9", lambda request: request.wfile.write(b"nonsense, nonsense\n")),
                ("timed out", lambda _: release.wait())]:
            first.fault = fault
            push.says(cause)
        first.fault = None
        push.says("accepts windows again")
        port = first.server_port
        first.close()
        push.says("connect")
        host.stop()
        total = report("p")["total"]
        host = self.churn()
        second = self.store(port)
        self.more(second)
        os.rename("p", "moved")
        push.says("still reading the file that was there")
        self.more(second)
        host.stop()
        push.stop()
        self.assertEqual(first.total() + second.total(), total + shown("moved").total)
        self.assertEqual(first.refusals + second.refusals, [])
        self.assertEqual((first.profiles[0].service, first.profiles[0].labels),
                         ("shop", {"env": "a&b=c d", "host": socket.gethostname()}))
        busy = [s for s in first.samples() if "Work" in s.stack]
        self.assertGreater(sum(sample.nanoseconds for sample in busy), first.total() / 2)
        self.assertEqual(busy[0].labels,
                         {"process": "churn", "thread": "churn", "label_1st_key": "x"})
        self.assertNotIn(("[collected]",), [sample.stack for sample in first.samples()])

    def test_a_kill_in_an_outage_loses_nothing_even_over_a_restart(self):
        store, host = self.store(), self.churn(PROFRT_SIZE="128K")
        push = self.push(store)
        self.more(store)
        self.assert_refused("another push is using p.push", "push", "p", "--url", store.url)
        store.fault = lambda request: request.answer(503)
        push.says("503")
        before = generation("p")
        until(lambda: generation("p") >= before + 3, "generations")
        push.kill()
        host.stop()
        total = report("p")["total"]
        self.churn(50).finish()
        # The kill may have cut a request short, and the store must refuse that one too.
        push.wait()
        time.sleep(0.1)
        store.fault = None
        for _ in range(2):
            self.push(store, "--once").finish()
            self.assertEqual(store.total(), total + shown("p").total)
        self.assertNotIn(("[collected]",), [sample.stack for sample in store.samples()])

    def test_a_restart_in_another_mode(self):
        store = self.store()
        self.churn(20).finish()
        store.fault = lambda request: request.answer(503)
        self.fail_once("503", store)
        cpu = shown("p").total
        self.churn(20, PROFRT_MODE="wall").finish()
        store.fault = None
        self.push(store, "--once").finish()
        self.assertEqual({profile.types[1]: profile.total for profile in store.profiles},
                         {"cpu": cpu, "wall": shown("p").total})

    def test_a_request_with_no_answer_is_repeated_as_it_was(self):
        store, host = self.store(), self.churn()
        store.fault = Handler.keep
        until(lambda: report("p")["total"], "a sample")
        self.fail_once("timed out.*\n.*wait in p.push", store, "--timeout", "0.3")
        until(lambda: store.profiles, "the request")
        host.stop()
        store.fault = None
        self.push(store, "--once").finish()
        self.assertEqual(store.profiles[0].request, store.profiles[1].request)
        self.assertEqual(store.total() - store.profiles[0].total, shown("p").total)

    def test_a_422_after_storing_neither_loses_nor_doubles(self):
        store, host = self.store(), self.churn()
        store.fault = Handler.time_out_in_the_flush
        push = self.push(store)
        until(lambda: len(store.refusals) >= 6, "tries that later windows could have joined")
        store.fault = None
        push.says("accepts windows again")
        host.stop()
        push.stop()
        self.assertEqual(store.queried(), shown("p").total)

    def test_a_series_limit_holds_up_only_the_series_that_it_refuses(self):
        store = self.store()
        hosts = [self.churn(microseconds=500, PROFRT_LABELS="shard=0")]
        push = self.push(store)

        def steady_windows():
            """Time that is imputed or biased makes series that may never come again."""
            return sum(len(times) for (_, labels), times in list(store.series.items())
                       if ("shard", "0") in labels and not {"imputed", "bias"} & set(dict(labels)))

        until(steady_windows, "a first series")
        store.max_series = len(store.series)
        hosts += [self.churn(microseconds=500, PROFRT_LABELS=f"shard={i}") for i in (1, 2)]
        push.says("series limit exceeded")
        before = steady_windows()
        until(lambda: steady_windows() >= before + 3, "later windows")
        for host in hosts:
            host.stop()
        push.stop()
        self.fail_once("series limit(.|\n)*wait in p.push", store)
        store.max_series = 5000
        self.push(store, "--once").finish()
        self.assertEqual(store.queried(), shown("p").total)

    def test_a_samples_own_service_and_host_are_not_hidden(self):
        store = self.store()
        self.churn(20, PROFRT_LABELS="service_name=cart,host=db").finish()
        self.push(store, "--once", "--service", "shop", "--label", "host=web").finish()
        for _, labels in store.series:
            self.assertLessEqual({("service_name", "shop"), ("label_service_name", "cart"),
                                  ("host", "web"), ("label_host", "db")}, labels)
        self.assertEqual(store.queried(), shown("p").total)

    def test_keeps_to_the_stores_limits(self):
        store = self.store()
        self.churn(200).finish()
        with open("p", "r+b") as file:
            file.seek(START_TIME_OFFSET)
            file.write(struct.pack("<Q", time.time_ns() - 86400 * 10**9))
        store.max_samples, store.max_age = 30, 1000
        push = self.push(store)
        until(lambda: store.total() == shown("p").total, "all windows")
        self.assertEqual(len({p.time_ns // 10**6 for p in store.profiles}), len(store.profiles))
        self.assertRegex(push.log(), "(?s)ingestion window.*samples count limit")

    def test_waits_as_long_as_the_store_asks(self):
        store = self.store()
        store.fault = lambda request: request.answer(429, **{"Retry-After": 1})
        self.churn(20).finish()
        self.push(store)
        until(lambda: len(store.arrivals) > 1, "a second try")
        self.assertGreaterEqual(store.arrivals[1] - store.arrivals[0], 1)

    def test_tls_and_secrets(self):
        subprocess.run("openssl req -x509 -newkey ed25519 -nodes -keyout key -out cert -subj /CN=t "
                       "-addext subjectAltName=IP:127.0.0.1".split(), check=True,
                       capture_output=True)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain("cert", "key")
        store = self.store(tls=tls)
        store.required = {"Authorization": "Bearer s3cret", "X-Scope-OrgID": "t3nant"}
        self.churn(20).finish()
        self.fail_once("certificate", store)
        self.assertEqual(store.arrivals, [])
        log = self.fail_once("401 .check the token", store, "--ca-file", "cert",
                             PROFRT_PUSH_TOKEN="wr0ng", PROFRT_PUSH_TENANT="t3nant")
        self.assertNotRegex(log, "wr0ng|t3nant")
        pathlib.Path("token").write_bytes(b"s3cret\r\n")
        options = ["--once", "--ca-file", "cert", "--token-file", "token"]
        self.push(store, *options, PROFRT_PUSH_TENANT="t3nant").finish()
        store.required = {"Authorization": "Basic " + base64.b64encode(b"7:s3cret").decode()}
        self.push(store, *options, "--state", "other", PROFRT_PUSH_USER="7").finish()
        self.assertEqual(store.total(), 2 * shown("p").total)

    @unittest.skipUnless(os.geteuid() == 0, "only root can make files that are another's")
    def test_state_is_kept_from_other_users(self):
        store = self.store()
        self.churn(20).finish()
        os.mkdir("private")
        os.mkdir("group")
        os.chmod("group", 0o770)
        pathlib.Path("private/file").write_text("old")
        os.mkfifo("p.push")
        for link, target in [("group/link", "../private"), ("group/state.new", "../private/file")]:
            os.symlink(target, link)
        for path in ("p.push", "group/link", "group/state.new"):
            os.lchown(path, 65534, 65534)
        push = ["push", "p", "--once", "--url", store.url, "--state"]
        for folder in ("group/link", "group/link/", "group/link/inner"):
            self.assert_refused("another user's", *push, folder)
        self.push(store, "--once", "--state", "group").finish()
        os.chown("group/state", 65534, 65534)
        self.assert_refused("another user's", *push, "group")
        self.push(store, "--once").finish()
        self.assertEqual(len(os.listdir("home/profrt")), 1)
        self.assertEqual(os.listdir("private"), ["file"])
        self.assertEqual(pathlib.Path("private/file").read_text(), "old")

    def test_bad_input(self):
        self.churn(1).finish()
        url = self.store().url
        for bad in ("", url[7:], "ftp" + url[4:], "file:///dev/null", "http://", url + "x"):
            self.assert_refused("--url: not an http", "push", "p", "--url", bad)
        log = self.assert_refused("PROFRT_PUSH_USER", "push", "p", "--url",
                                  url.replace("//", "//me:s3cret@"))
        self.assertNotIn("s3cret", log)
        # The missing folder would stop it before any request, should the check fail.
        self.assert_refused("unencrypted", "push", "no/p", "--url", "http://store.invalid",
                            PROFRT_PUSH_TOKEN="t")
        push = ["push", "p", "--url", url]
        self.assert_refused("not one line", *push, PROFRT_PUSH_TOKEN="a\r\nX-Other: b")
        self.assert_refused("none: cannot open", *push, "--token-file", "none")
        self.assert_refused("--service", *push, "--service", "a{b")
        for label in ("a", "a=b,c=d", "a=}", "__name__=x", "a b=c", "a=b\nc"):
            self.assert_refused("--label", *push, "--label", label)
        os.mkdir("p.push")
        pathlib.Path("p.push/state").write_text("rubbish")
        self.assert_refused("p.push/state: .*remove it", *push)


if __name__ == "__main__":
    unittest.main()
