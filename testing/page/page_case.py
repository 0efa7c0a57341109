"""What the tests of the page share."""
import functools
import unittest
import urllib.parse

from browser import HEIGHT, WIDTH, Browser
from support import MS, Case, Pprof, field, message, profrt, varint

ROW = 19
SECOND = 1000 * MS
PERIOD = 10 * MS
START = 1_780_220_100 * SECOND  # 2026-05-31 09:35:00 UTC
THINNED, UNTIMED, PAUSED, _, PAUSES_GUESSED = range(5)


class Run(Pprof):
    """An export of a run. A frame may also be a script's: (function, file, first line, line)."""

    def __init__(self, seconds=None, gaps=(), kind="cpu", unit="nanoseconds", period=PERIOD):
        """With `seconds` it has a timeline, where a gap is (from, to, kind, thinning)."""
        super().__init__(time_ns=START)
        self.period = period
        self.parts[0] = message(1, self.text("samples"), self.text("count"))
        self.parts += [message(number, self.text(kind), self.text(unit)) for number in (1, 11)]
        self.parts.append(field(12, period))
        self.python = self.mapping(0, 0, 0, "[python]", "")
        if seconds:
            numbers = [n for start, end, *rest in gaps
                       for n in (START + start * SECOND, START + end * SECOND, *rest)]
            self.parts.append(message(1006, 0, START, START, START + seconds * SECOND,
                                      b"".join(map(varint, numbers))))

    def location(self, frame):
        if isinstance(frame, tuple) and frame not in self.locations:
            name, file, first_line, line = frame
            number = self.locations[frame] = len(self.locations) + 1
            self.parts.append(message(5, number, self.text(name), 0, self.text(file), first_line))
            self.parts.append(message(4, number, self.python, 0, field(1, number) + field(2, line)))
        return super().location(frame)

    def sample(self, stack, count, timed=b"", **labels):
        """Adds `count` samples."""
        frames = stack.split() if isinstance(stack, str) else stack
        body = field(1, b"".join(varint(self.location(frame)) for frame in reversed(frames)))
        body += field(2, varint(count) + varint(count * self.period))
        for key, label in labels.items():
            rest = (0, label) if isinstance(label, int) else (self.text(label),)
            body += message(3, self.text(key), *rest)
        self.parts.append(field(2, body + (field(1007, timed) if timed else b"")))
        return self

    def steady(self, stack, start, end, rate, thinning=1, **labels):
        """Adds `rate` samples a second, of which one in `thinning` keeps its time."""
        count = (end - start) * rate // thinning
        ends = [START + start * SECOND + i * thinning * 1000 // rate * MS + 1 for i in range(count)]
        return self.sample(stack, count * thinning,
                           self.timed([(at, 1, self.period, 0, 0, thinning) for at in ends]),
                           **labels)

    def timed(self, occasions):
        """Each is (end, length, amount, pid, tid, thinning)."""
        before = [(START, 1, self.period, 0, 0, 1), *occasions]
        steps = [new - old for pair in zip(occasions, before) for new, old in zip(*pair)]
        return b"".join(varint(step << 1 ^ step >> 63) for step in steps)


@functools.cache
def shared_browser():
    browser = Browser()
    unittest.addModuleCleanup(browser.close)
    return browser


class PageCase(Case):
    """Also checks that the page asks for nothing and logs no error."""

    def setUp(self):
        super().setUp()
        self.browser = shared_browser()
        self.browser.events = []
        self.browser.resize(WIDTH, HEIGHT)
        self.browser.call("Emulation.setTimezoneOverride", timezoneId="UTC")
        self.url = (self.dir / "page.html").as_uri()

    def tearDown(self):
        requests = {r["request"]["url"] for r in self.browser.seen("Network.requestWillBeSent")}
        self.assertEqual({url for url in requests if not url.startswith("data:")}, {self.url})
        self.assertEqual(self.browser.seen("Runtime.exceptionThrown"), [])
        messages = [event["entry"] for event in self.browser.seen("Log.entryAdded")]
        self.assertEqual([entry for entry in messages if entry["level"] == "error"], [])

    def show(self, profile, *options, at=""):
        profrt("flamegraph", profile.save("p"), "-o", "page.html", *options)
        self.browser.open("page.html", at)

    def show_diff(self, before, after, *options):
        profrt("diff", before.save("old"), after.save("new"), "-o", "page.html", *options)
        self.browser.open("page.html")

    def status(self):
        return self.browser.text("#status")

    def address(self):
        return dict(urllib.parse.parse_qsl(self.browser.evaluate("location.hash.slice(1)"), True))

    def zoom(self, row, across):
        self.browser.click("#graph", across, row * ROW + 9)
        return self.status()

    def pixel(self, row, across):
        return self.pixel_of("graph", across, row * ROW + 1)

    def pixel_of(self, canvas, across, down):
        return self.browser.each(f"#{canvas}", f"""
            [...e.getContext('2d').getImageData(e.width * {across}, {down}, 1, 1).data]""")[0]

    def table(self, selector="#function-rows"):
        """Each row's cells, with " @ " before a function's place."""
        return self.browser.each(selector + " tr", """[...e.cells].map((cell) =>
            cell.querySelector('.place') ?
                [...cell.children].map((part) => part.textContent).join(' @ ') : cell.textContent)
            """)

    def names(self):
        return [row[-1] for row in self.table()]

    def options(self, menu):
        return self.browser.each(f'select[aria-label="{menu}"] option')

    def chosen(self, menu):
        return self.browser.each(f'select[aria-label="{menu}"] option:checked')[0]

    def screen(self):
        """All that a user sees: text, the state of the controls, and the pictures."""
        self.browser.settle()
        return {
            "text": self.browser.evaluate("document.body.innerText"),
            "controls": list(filter(None, self.browser.each(
                "select, input, button, th",
                "e.checkVisibility() && [e.value, e.disabled, e.ariaPressed, e.ariaSort]"))),
            "pictures": [hash(url) for url in self.browser.each("canvas", "e.toDataURL()")],
        }
