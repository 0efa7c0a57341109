"""Drives headless Chromium through its DevTools pipe."""
import json
import os
import pathlib
import signal
import subprocess
import tempfile

WIDTH, HEIGHT = 1280, 720
SHIFT = 8
# Chromium goes by these for what a key does unless the page takes it.
KEY_CODES = {"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "End": 35, "Home": 36,
             "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}


class Browser:
    def __init__(self):
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                 "--disable-background-networking", "--disable-component-update", "--disable-sync",
                 "--disable-extensions", "--disable-site-isolation-trials",
                 "--disable-features=SpareRendererForSitePerProcess,InitialWebUI,WebUIOmniboxPopup,"
                 "WebUIOmniboxAimPopup",
                 "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server",
                 "--remote-debugging-pipe", f"--user-data-dir={self.profile.name}"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *flags],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True, cwd="/",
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

    def load(self, method, **params):
        """Makes a call that loads a document, and waits for that."""
        loads = len(self.seen("Page.loadEventFired"))
        self.call(method, **params)
        while len(self.seen("Page.loadEventFired")) == loads:
            self.receive()

    def visit(self, url):
        """Loads the page anew, as a link from elsewhere does, whatever is shown now."""
        if self.evaluate("location.href").partition("#")[0] == url.partition("#")[0]:
            self.load("Page.navigate", url="about:blank")
        self.load("Page.navigate", url=url)

    def open(self, path, fragment=""):
        self.visit(pathlib.Path(path).resolve().as_uri() + fragment)

    def edit_address(self, fragment):
        self.evaluate(f"location.hash = {fragment!r}")
        self.settle()

    def reload(self):
        self.load("Page.reload")

    def go(self, steps):
        """Back or Forward, within the page."""
        self.evaluate(f"""new Promise((done) => {{
            addEventListener('popstate', () => setTimeout(done), {{once: true}});
            history.go({steps});
        }})""")

    def settle(self):
        """Waits until the page has dealt with changes of size and scrolling."""
        self.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")

    def evaluate(self, expression):
        return self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                         awaitPromise=True)["result"].get("value")

    def text(self, selector):
        return self.evaluate(f"document.querySelector({selector!r}).textContent")

    def each(self, selector, expression="e.textContent"):
        return self.evaluate(f"[...document.querySelectorAll({selector!r})].map(e => {expression})")

    def box(self, selector):
        return self.each(selector, "e.getBoundingClientRect().toJSON()")[0]

    def point(self, selector, across=0.5, down=9):
        """A place `across` of the way over an element, and `down` pixels into it."""
        box = self.box(selector)
        return {"x": box["x"] + across * box["width"], "y": box["y"] + down}

    def mouse(self, step, point, modifiers=0):
        self.call("Input.dispatchMouseEvent", type=step, button="left", clickCount=1,
                  modifiers=modifiers, **point)

    def hover(self, *where):
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **self.point(*where))

    def click(self, *where, modifiers=0):
        point = self.point(*where)
        for step in ("mousePressed", "mouseReleased"):
            self.mouse(step, point, modifiers)

    def drag(self, selector, start, end):
        first, last = self.point(selector, start, 40), self.point(selector, end, 40)
        for step, point in [("mousePressed", first), ("mouseMoved", last), ("mouseReleased", last)]:
            self.mouse(step, point)

    def press(self, *keys):
        """Keys are named as in KeyboardEvent.key, with "Shift+" before them if that is held."""
        for key in keys:
            name = key.removeprefix("Shift+")
            common = {"key": name, "windowsVirtualKeyCode": KEY_CODES.get(name, 0),
                      "modifiers": SHIFT if name != key else 0}
            text = name if len(name) == 1 else "\r" if name == "Enter" else ""
            self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **common)
            self.call("Input.dispatchKeyEvent", type="keyUp", **common)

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
