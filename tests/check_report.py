"""Check a report, and a chart saved as SVG, in headless Chromium.

Usage: check_report.py REPORT CHART TEXT...

The report must have a model's curves. Each TEXT, which may look like markup, must be there to read in the report,
and the first also in the chart. `chromium` is found on PATH, and driven through the DevTools protocol.
"""

import fcntl
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --remote-debugging-pipe"""
ELEMENTS = """html head meta title style body header main footer nav section div span p h1 h2 h3 h4 h5 a b code dl dt dd
    ol ul li table thead tbody tr th td details summary progress svg rect path text"""
# The widths of a phone and of a laptop.
SCREENS = [360, 1280]


class Browser:
    def __init__(self, profile: str) -> None:
        program = shutil.which("chromium")
        assert program, "chromium is not on PATH"
        (their_in, our_out), (our_in, their_out) = os.pipe(), os.pipe()
        # Chromium reads commands from descriptor 3 and answers on 4, so its ends first move clear of those.
        ends = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 5) for end in (their_in, their_out)]
        connect = [(os.POSIX_SPAWN_DUP2, end, number) for number, end in enumerate(ends, 3)]
        # As root, Chromium starts only without its sandbox.
        flags = FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0)
        command = [program, *flags, f"--user-data-dir={profile}"]
        self.process = os.posix_spawn(program, command, os.environ, file_actions=connect)
        for end in [their_in, their_out, *ends]:
            os.close(end)
        self.commands, self.answers, self.unread = our_out, our_in, b""
        self.events: list[dict[str, Any]] = []
        self.session: dict[str, str] = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ["Page", "Network", "Log"]:
            self.call(f"{domain}.enable")

    def receive(self) -> dict[str, Any]:
        while b"\0" not in self.unread:
            more = os.read(self.answers, 1 << 16)
            assert more, "Chromium ended"
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(message))
        return self.events[-1]

    def call(self, method: str, **params: Any) -> Any:
        os.write(
            self.commands, json.dumps({"id": 1, "method": method, "params": params, **self.session}).encode() + b"\0"
        )
        while "id" not in (answer := self.receive()):
            pass
        assert "result" in answer, answer
        return answer["result"]

    def seen(self, method: str) -> list[Any]:
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, path: Path) -> None:
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not (self.seen("Page.loadEventFired") and self.value("location.href") == path.as_uri()):
            self.receive()

    def value(self, expression: str) -> Any:
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector: str, expression: str) -> list[Any]:
        return list(self.value(f"[...document.querySelectorAll({json.dumps(selector)})].map(e => {expression})"))

    def close(self) -> None:
        """Chromium ends when its pipe does."""
        os.close(self.commands)
        os.waitpid(self.process, 0)


def check_inert(browser: Browser, path: Path, texts: list[str]) -> None:
    browser.open(path)
    strangers = set(browser.each("*", "e.localName")) - set(ELEMENTS.split())
    assert not strangers, f"{path.name} has the elements {strangers}"
    attributes = {name for names in browser.each("*", "e.getAttributeNames()") for name in names}
    assert not [name for name in attributes if name.startswith("on") or name in ("src", "style")], attributes
    requests = [event["request"]["url"] for event in browser.seen("Network.requestWillBeSent")]
    assert requests == [path.as_uri()], requests
    assert not browser.seen("Log.entryAdded"), browser.seen("Log.entryAdded")
    content = browser.value("document.documentElement.textContent")
    for text in texts:
        assert text in content, f"{path.name} lacks {text!r}"


def check_report(browser: Browser) -> None:
    assert browser.value("getComputedStyle(document.querySelector('.cards')).display") == "grid", "the style is refused"
    assert all(browser.each("a", "document.getElementById(e.getAttribute('href').slice(1)) != null")), "a link is dead"
    assert browser.each(".curves svg > title", "e.textContent") == ["ROC curve", "Precision-recall curve"]
    assert all(length > 300 for length in browser.each(".curves path:last-of-type", "e.getTotalLength()"))
    for width in SCREENS:
        browser.call("Emulation.setDeviceMetricsOverride", width=width, height=800, deviceScaleFactor=1, mobile=False)
        assert browser.value("document.documentElement.scrollWidth") <= width, f"it overflows {width} pixels"
        bars = browser.each("section > .cards path:first-of-type", "e.getBoundingClientRect().height")
        assert bars and min(bars) > 40, bars
    planted = "const s = document.createElement('script'); s.text = 'window.ran = true'; document.body.append(s)"
    assert browser.value(f"{planted}; window.ran") is None, "the security policy lets a script run"
    print(f"{len(bars)} histograms and 2 curves are drawn")


def main() -> None:
    report, chart, *texts = sys.argv[1:]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        browser = Browser(profile)
        try:
            check_inert(browser, Path(chart).resolve(), texts[:1])
            check_inert(browser, Path(report).resolve(), texts)
            check_report(browser)
        finally:
            browser.close()


if __name__ == "__main__":
    main()
