#!/usr/bin/env python3
"""The recipes for php-fpm and Apache find a slow view."""
import contextlib
import http.client
import re
import shutil
import signal
import socket
import subprocess
import unittest

from fleet import until
from interpreter_case import HERE, ServerCase, debian_version, recipe

VERSION = debian_version("php")
FPM = f"/usr/sbin/php-fpm{VERSION}"
VIEW = r"App\Views::invoice"
LABEL = {"path": "/invoice"}


class Servers(ServerCase):
    def setUp(self):
        super().setUp()
        self.dir.chmod(0o755)
        shutil.copy(HERE / "php/site.php", self.dir)
        [settings], [code] = recipe("Labels in PHP", "ini"), recipe("Labels in PHP", "php")
        (self.dir / "profrt-label.php").write_text(code)
        (self.dir / "profrt.ini").write_text(settings.replace("/etc/php", str(self.dir)))

    def start_php(self, command, opcache):
        with (self.dir / "profrt.ini").open("a") as settings:
            print(f"opcache.enable = {opcache}\nopcache.file_update_protection = 0", file=settings)
        return self.start_recipe(command, PHP_INI_SCAN_DIR=f":{self.dir}", PROFRT_HZ="1000")

    def browse(self, get):
        for n in range(12):
            for view in ["home", "invoice"]:
                self.assertTrue(get(f"/{view}", f"n={n}").endswith(view))

    def assert_finds_the_view(self, server):
        self.assert_leads_the_report(VIEW)
        server.stop()
        recording = self.assert_is_slowest(VIEW, "site.php", LABEL)
        pairs = {(s.source[0].function, s.source[1].function) for s in recording.samples
                 if s.source and "template_" in s.source[0].function}
        self.assertGreater(len(pairs), 1)
        self.assertEqual(pairs, {(name, name.replace("template", "page")) for name, _ in pairs})

    def assert_fpm_finds_the_view(self, opcache):
        (self.dir / "fpm.conf").write_text(
            f"error_log = {self.dir}/log\n[www]\nuser = nobody\ngroup = nogroup\n"
            f"listen = {self.dir}/socket\npm = static\npm.max_children = 2\npm.max_requests = 5\n")
        [unit] = recipe("php-fpm", "ini")
        variables = re.search(r"^Environment=(.*)", unit, re.M)[1]
        server = self.start_php(f"{variables} {FPM} -F -O -y {self.dir}/fpm.conf", opcache)
        server.says("ready to handle connections")
        self.browse(lambda path, query: subprocess.check_output(
            [shutil.which("cgi-fcgi"), "-bind", "-connect", self.dir / "socket"], text=True,
            stdin=subprocess.DEVNULL, timeout=60,
            env={"REQUEST_METHOD": "GET", "SCRIPT_FILENAME": self.dir / "site.php",
                 "REQUEST_URI": f"{path}?{query}", "QUERY_STRING": query}))
        self.assert_finds_the_view(server)

    def test_fpm_with_opcache(self):
        self.assert_fpm_finds_the_view(opcache=1)

    def test_fpm_without_opcache(self):
        self.assert_fpm_finds_the_view(opcache=0)

    def test_mod_php_through_a_reload_that_unloads_it(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = free.getsockname()
        modules = {"mpm_prefork": "mod_mpm_prefork", "authz_core": "mod_authz_core",
                   "php": f"libphp{VERSION}"}
        (self.dir / "apache.conf").write_text("\n".join([
            *(f"LoadModule {name}_module /usr/lib/apache2/modules/{file}.so"
              for name, file in modules.items()),
            f"Listen 127.0.0.1:{address[1]}", "ServerName localhost", "User nobody",
            "Group nogroup", "PidFile pid", "ErrorLog /dev/stderr", f"DocumentRoot {self.dir}",
            "SetHandler application/x-httpd-php", ""]))
        for view in ["home", "invoice"]:
            (self.dir / view).symlink_to("site.php")
        [exports] = recipe("Apache", "sh")
        variables = re.search(r"^export (.*)", exports, re.M)[1]
        server = self.start_php(
            f"{variables} /usr/sbin/apache2 -d {self.dir} -f apache.conf -DFOREGROUND", opcache=1)

        def get(path, query):
            with contextlib.closing(http.client.HTTPConnection(*address, timeout=60)) as link:
                link.request("GET", f"{path}?{query}")
                return link.getresponse().read().decode()

        server.says("resuming normal operations")
        self.browse(get)
        server.send_signal(signal.SIGHUP)
        until(lambda: server.log().count("resuming normal operations") == 2, "the reload")
        self.browse(get)
        self.assert_finds_the_view(server)


if __name__ == "__main__":
    unittest.main()
