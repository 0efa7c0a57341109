#!/usr/bin/env python3
"""The recipes for Puma and Unicorn find a slow view."""
import shutil
import signal
import unittest

from interpreter_case import HERE, ServerCase, recipe

VIEW = "Views#invoice"


class Servers(ServerCase):
    def start_server(self, name, address):
        [command], [middleware, use] = recipe(name, "sh"), recipe("Labels in Ruby", "ruby")
        (self.dir / "profrt_label.rb").write_text(middleware)
        shutil.copy(HERE / "ruby/views.rb", self.dir)
        (self.dir / "config.ru").write_text((HERE / "ruby/config.ru").read_text() + use)
        return self.start_recipe(command.replace(address, f"unix:{self.dir}/socket"),
                                 PATH="/usr/bin:/bin")

    def browse(self):
        for _ in range(12):
            self.get("/home")
            self.get("/invoice")

    def assert_finds_the_view(self, server, server_method):
        self.assert_leads_the_report(VIEW)
        server.send_signal(signal.SIGINT)
        server.wait(60)
        recording = self.assert_is_slowest(VIEW, "views.rb", {"path": "/invoice"})
        self.assert_most(recording.under(VIEW), lambda s: server_method in s.functions, 1)

    def test_puma(self):
        server = self.start_server("Puma", "tcp://127.0.0.1:9292")
        self.browse()
        self.assert_finds_the_view(server, "Puma::Server#process_client")

    def test_unicorn(self):
        server = self.start_server("Unicorn", "127.0.0.1:8080")
        self.browse()
        self.assert_finds_the_view(server, "Unicorn::HttpServer#process_client")


if __name__ == "__main__":
    unittest.main()
