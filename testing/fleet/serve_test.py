#!/usr/bin/env python3
"""profrt serve."""
import concurrent.futures
import os
import pathlib
import socket
import subprocess
import time
import unittest

from fleet import LIBRARY, PROFRT, Case, Profile, report, shown, until

PROFILE = "/debug/pprof/profile"


class Serve(Case):
    def test_pprof_gets_one_window_of_a_loaded_nginx(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.dir.chmod(0o755)
        pathlib.Path("page").write_text("".join(f"{i * 2654435761:x}\n" for i in range(5000)))
        temps = "".join(f"{kind}_temp_path {kind};"
                        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        pathlib.Path("conf").write_text(f"""daemon off; worker_processes 2; pid pid; events {{}}
            http {{ {temps} access_log off; gzip on; gzip_types *;
                    server {{ listen 127.0.0.1:{port}; root .; }} }}""")
        nginx = self.start("/usr/sbin/nginx", "-e", "stderr", "-p", self.dir, "-c", "conf",
                           LD_PRELOAD=LIBRARY, PROFRT_OUT="p")
        children = pathlib.Path(f"/proc/{nginx.pid}/task/{nginx.pid}/children")
        until(lambda: len(children.read_text().split()) == 2, "workers")
        clocks = [~int(pid) << 3 | 2 for pid in children.read_text().split()]
        server = self.serve()
        self.start("wrk", "-t1", "-c4", "-d100", "-H", "Accept-Encoding: gzip",
                   f"http://127.0.0.1:{port}/page")
        until(lambda: server.sum("sampled") > 0.7, "time that the window must leave out")

        readings = []
        pprof = self.start("go", "tool", "pprof", "-proto", "-symbolize=none", "-output", "out",
                           f"http://127.0.0.1:{server.port}{PROFILE}?seconds=2", GOPROXY="off",
                           GOTOOLCHAIN="local", PPROF_TMPDIR=str(self.dir), no_proxy="*",
                           GOCACHE=str(self.dir / "go"))
        while pprof.poll() is None:
            readings.append((time.time_ns(), sum(map(time.clock_gettime_ns, clocks))))
            time.sleep(0.005)
        pprof.finish()
        window = shown("out")
        start, end = (min(readings, key=lambda reading: abs(reading[0] - at))[1]
                      for at in (window.time_ns, window.time_ns + window.duration_ns))
        print(f"sampled {window.total} ns of {end - start}")
        self.assertAlmostEqual(window.total / (end - start), 1, delta=0.1)
        self.assertAlmostEqual(window.duration_ns / 1e9, 2, delta=0.5)
        named = [s for s in window.samples if {"deflate", "ngx_epoll_process_events",
                                               "ngx_process_events_and_timers"} & set(s.stack)]
        self.assertGreater(sum(sample.nanoseconds for sample in named), 0.9 * window.total)
        self.assertIn("nginx: worker process", {sample.labels["process"] for sample in named})

    def test_follows_a_late_start_restarts_and_a_vanished_file(self):
        server = self.serve()
        server.process.says("p: cannot open: No such file.*waiting")
        self.assertEqual(server.get(f"{PROFILE}?seconds=1")[0], 503)
        self.churn(50).finish()
        total = shown("p").total
        until(lambda: server.metrics()["file_present"], "the file")
        host = self.churn()
        until(lambda: server.metrics()["file_present"], "the second file")
        os.rename("p", "moved")
        server.process.says("still reading the file that was there")
        self.assertEqual(server.metrics()["file_present"], 0)
        until(lambda: Profile(server.get(f"{PROFILE}?seconds=0.1")[1]).total, "a window")
        host.stop()
        self.assertAlmostEqual(server.sum("sampled"), (total + shown("moved").total) / 1e9, 6)
        self.assertEqual(Profile(server.get(f"{PROFILE}?seconds=0.01")[1]).samples, [])
        server.process.stop()

    def test_a_scrape_is_trimmed_for_a_store_unless_it_asks_for_all(self):
        self.churn(PROFRT_LABELS="service_name=cart,span_id=00f067aa0ba902b7")
        server = self.serve()

        def scrape(query):
            def sampled():  # Imputed time has labels of its own, and may have no thread.
                window = Profile(server.get(f"{PROFILE}?seconds=0.2{query}")[1])
                return [s for s in window.samples if "imputed" not in s.labels]

            return until(sampled, "a sample")

        for sample in scrape(""):
            self.assertEqual(sample.labels, {"process": "churn", "thread": "churn",
                                             "label_service_name": "cart",
                                             "span_id": "00f067aa0ba902b7"})
        self.assertLessEqual({"pid", "tid", "service_name"}, set(scrape("&detail=full")[0].labels))
        self.assertEqual(server.get(f"{PROFILE}?detail=some")[0], 400)

    def test_pages_and_selectors(self):
        self.churn(100).finish()
        server = self.serve("--ignore", "One")
        status, page = server.get("/", Range="bytes=0-1,0-1", **{"Accept-Encoding": "br"})
        self.assertEqual((status, page[:15]), (200, b"<!doctype html>"))
        self.assertNotIn(b"::One", page)
        self.assertIn(b"::One", self.serve().get("/")[1])
        metrics = server.metrics()
        self.assertAlmostEqual(metrics["cpu_seconds_total"] * 1e9,
                               report("p")["coverage"]["real_cpu_ns"], delta=10)
        self.assertGreater(metrics['file_used_ratio{region="samples"}'], 0)
        self.assertEqual((metrics["file_size_bytes"], metrics["file_generation"]), (32 << 20, 1))

    def test_refuses_other_requests(self):
        self.churn(1).finish()
        server = self.serve()
        for path in ("/p", "/debug/pprof/heap", "/../p", "/metrics/"):
            self.assertEqual(server.get(path)[0], 404)
        self.assertEqual(server.get("/", "POST", **{"Content-Length": str(1 << 40)})[0], 405)
        for seconds in ("0", "-1", "301", "nan", "x", "1e99"):
            self.assertEqual(server.get(f"{PROFILE}?seconds={seconds}")[0], 400)
        for host in ("example.invalid", "127.0.0.1.example.invalid:80", "localhost.invalid", ""):
            self.assertEqual(server.get("/metrics", Host=host)[0], 403)
        for host in ("LocalHost:1", "[::1]:1", "127.0.0.1"):
            self.assertEqual(server.get("/metrics", Host=host)[0], 200)

    def test_limits_requests_and_stops_with_some_waiting(self):
        self.churn(1).finish()
        server = self.serve()
        with concurrent.futures.ThreadPoolExecutor(18) as pool:
            jobs = [pool.submit(server.get, f"{PROFILE}?seconds=50") for _ in range(18)]
            until(lambda: sum(job.done() for job in jobs) == 2, "two refusals")
            self.assertEqual(server.get("/metrics")[0], 200)
            server.process.stop()
        self.assertEqual(sorted(job.result()[0] for job in jobs), [429] * 2 + [503] * 16)

    def test_bad_input(self):
        self.churn(1).finish()
        taken = f"127.0.0.1:{self.serve().port}"
        self.assert_refused(f"{taken}: Address already in use", "serve", "p", "--listen", taken)
        for address in ("localhost", "127.0.0.1:65536", "::1"):
            self.assert_refused("is not HOST:PORT", "serve", "p", "--listen", address)
        self.assert_refused("No such file", "serve", "no/p", "--listen", "0")
        subprocess.check_call([PROFRT, "export", "p", "-o", "export"])
        self.assert_refused("not a file that the profrt runtime", "serve", "export", "--listen=0")


if __name__ == "__main__":
    unittest.main()
