"""Drives headless Chromium through its DevTools pipe."""
import json
import os
import pathlib
import signal
import subprocess
import tempfile

WIDTH, HEIGHT = 1280, 720


class Browser:
    def __init__(self):
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                 "--disable-background-networking", "--disable-component-update", "--disable-sync",
                 "--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server",
                 "--remote-debugging-pipe", f"--user-data-dir={self.profile.name}"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *flags],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True,
            env={**os.environ, "HOME": self.profile.name, "TMPDIR": "/tmp"})
        self.unread = b""
        self.events = []
        self.session = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Runtime", "Log"):
            self.call(domain + ".enable")
        self.resize(WIDTH, HEIGHT)

    def close(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()
        self.profile.cleanup()

    def receive(self):
        while b"\0" not in self.unread:
            more = self.process.stdout.read1()
            assert more, "Chromium exited"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(text))
        return self.events[-1]

    def call(self, method, **params):
        request = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while "id" not in (reply := self.receive()):
            pass
        assert "result" in reply and "exceptionDetails" not in reply["result"], reply
        return reply["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def resize(self, width, height, scale=1):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=scale, mobile=False)

    def open(self, path):
        self.events = []
        self.call("Page.navigate", url=pathlib.Path(path).resolve().as_uri())
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def evaluate(self, expression):
        return self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                         awaitPromise=True)["result"].get("value")

    def text(self, selector):
        return self.evaluate(f"document.querySelector({selector!r}).textContent")

    def point(self, selector, across=0.5, down=9):
        """A place `across` of the way over an element, and `down` pixels into it."""
        element = f"document.querySelector({selector!r})"
        box = self.evaluate(element + ".getBoundingClientRect().toJSON()")
        return {"x": box["x"] + across * box["width"], "y": box["y"] + down}

    def hover(self, *where):
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **self.point(*where))

    def click(self, *where):
        point = self.point(*where)
        for step in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=step, button="left", clickCount=1, **point)

    def choose(self, label, start):
        """Picks the option that starts with `start` in the menu called `label`."""
        self.evaluate(f"""{{
            const menu = document.querySelector('select[aria-label="{label}"]');
            menu.value = [...menu.options].find((o) => o.text.startsWith({start!r})).value;
            menu.dispatchEvent(new Event('change'));
        }}""")

    def search(self, text):
        self.click("#search")
        self.evaluate("document.getElementById('search').select()")
        self.call("Input.insertText", text=text)
