#!/usr/bin/env python3
"""The recipes for gunicorn, uWSGI and Celery find a slow view or task."""
import signal
import subprocess
import unittest

from fleet import until
from interpreter_case import HERE, ServerCase, recipe


class Servers(ServerCase):
    def setUp(self):
        super().setUp()
        module, for_flask = recipe("Labels in Python", "python")
        [for_celery] = recipe("Celery", "python")
        (self.dir / "profiling.py").write_text(module)
        (self.dir / "app.py").write_text((HERE / "python/shop.py").read_text() + for_flask)
        (self.dir / "tasks.py").write_text((HERE / "python/tasks.py").read_text() + for_celery)

    def start_server(self, name, **env):
        [command] = recipe(name, "sh")
        return self.start_recipe(command.replace("127.0.0.1:8000", str(self.dir / "socket")),
                                 PATH="/usr/bin:/bin", **env)

    def shop(self):
        for _ in range(10):
            self.get("/")
            self.get("/checkout")

    def assert_finds_the_view(self, server):
        server.send_signal(signal.SIGINT)
        server.wait(60)
        recording = self.assert_is_slowest("checkout", "app.py", {"route": "checkout"})
        self.assert_most(recording.under("checkout"), lambda s: "Flask.wsgi_app" in s.functions, 1)
        return recording

    def test_gunicorn(self):
        server = self.start_server("gunicorn", GUNICORN_CMD_ARGS="--preload --bind unix:socket")
        self.shop()
        self.assert_leads_the_report("checkout")
        self.assert_finds_the_view(server)

    def test_uwsgi_through_a_reload(self):
        server = self.start_server("uWSGI")
        self.shop()
        self.assert_leads_the_report("checkout")
        server.send_signal(signal.SIGHUP)
        server.says(r"(?s)binary reloading.*spawned uWSGI worker 4")
        self.shop()
        recording = self.assert_finds_the_view(server)
        self.assertGreater(sum(s.nanoseconds for s in recording.under("checkout")), 0.7e9)

    def test_celery(self):
        (self.dir / "queue").mkdir()
        server = self.start_server("Celery")
        subprocess.run(["/usr/bin/python3", "-c",
                        "import tasks\nfor n in range(6): tasks.invoice.delay(n)"], check=True)
        until(lambda: len(list(self.dir.glob("invoice-*"))) == 6, "the tasks")
        server.stop()
        self.assert_is_slowest("invoice", "tasks.py", {"task": "tasks.invoice"})


if __name__ == "__main__":
    unittest.main()
