"""Drives a headless browser, through browser.js. Anything on the page's console is a failure."""
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
TOOLS = HERE.parents[1] / "build" / "viewers"
PROGRAMS = {"chromium": "chromium-headless-shell", "firefox": "firefox-esr"}
IS_OPEN = "document.querySelector('[role=tabpanel], .empty[role=alert]')"
# Firefox is slow to drive, so it is spared the slow tests, and those of the page's data.
chromium_only = pytest.mark.parametrize("browser", ["chromium"], indirect=True)


class Browser:
    def __init__(self, name):
        program = shutil.which(PROGRAMS[name])
        assert program, f"{PROGRAMS[name]} is not on the PATH"
        self.name = name
        self.process = subprocess.Popen(
            ["node", HERE / "browser.js", name, program], text=True, stdin=subprocess.PIPE,
            stdout=subprocess.PIPE, env=dict(os.environ, NODE_PATH=TOOLS / "node_modules"))

    def close(self):
        self.process.communicate()

    def chain(self, *calls):
        print(json.dumps(calls), file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline())
        assert not answer["problems"], answer["problems"]
        return answer.get("value")

    def evaluate(self, expression):
        return self.chain(["evaluate", expression])

    def settle(self, condition="true"):
        """Wait until what was asked for has been drawn, and is in the history."""
        self.evaluate(f"""new Promise((done, fail) => {{
            const end = Date.now() + 60000;
            const check = () => {condition}
                ? requestAnimationFrame(() => requestAnimationFrame(() => done()))
                : Date.now() < end ? setTimeout(check, 20) : fail(new Error("It did not settle"));
            setTimeout(check);
        }})""")

    def open(self, path, fragment=""):
        self.chain(["goto", Path(path).resolve().as_uri() + fragment])
        self.settle(IS_OPEN if str(path).endswith(".html") else "true")

    def reload(self):
        self.chain(["reload"])
        self.settle(IS_OPEN)

    def go(self, steps):
        """Back or forward. Playwright's own call can miss that Firefox has arrived."""
        self.evaluate(f"""new Promise((done, fail) => {{
            addEventListener("popstate", () => done(), {{once: true}});
            setTimeout(() => fail(new Error("There is no such step in the page")), 60000);
            history.go({steps});
        }})""")
        self.settle()

    def fragment(self):
        """The address from its "#" on, once the page's pause between two changes is over."""
        return self.evaluate(
            "new Promise(done => setTimeout(() => done(location.hash), ADDRESS_PAUSE_MS))")

    def resize(self, width, height):
        self.chain(["setViewportSize", {"width": width, "height": height}])

    def on(self, selector, *call):
        return self.chain(["locator", selector], call)

    def click(self, selector):
        self.on(selector, "click")
        self.settle()

    def text(self, selector):
        # Playwright's innerText takes more messages, which are slow in Firefox.
        [text] = self.texts(selector)
        return text

    def texts(self, selector):
        return self.on(selector, "allInnerTexts")

    def press(self, *keys):
        for key in keys:
            self.chain(["keyboard"], ["press", key])
        self.settle()

    def search(self, text):
        self.on("#search", "fill", text)
        return self.matches()

    def matches(self):
        """What the search has found, once it has ended."""
        self.settle("byId('matches').ariaBusy === 'false'")
        return self.text("#matches")

    def point(self, share, y):
        """On the canvas in view, that share of the way across."""
        box = self.on("canvas:visible", "boundingBox")
        return box["x"] + share * box["width"], box["y"] + y

    def mouse(self, *call):
        self.chain(["mouse"], call)
        self.settle()

    def double_click(self, x, y):
        self.mouse("dblclick", x, y)
        # Playwright sends Firefox two single clicks.
        if self.name == "firefox":
            self.evaluate(f"""document.elementFromPoint({x}, {y}).dispatchEvent(
                new MouseEvent("dblclick", {{bubbles: true, clientX: {x}, clientY: {y}}}))""")
            self.settle()

    def drag(self, start, end):
        for call in (("move", *start), ("down",), ("move", *end, {"steps": 3}), ("up",)):
            self.mouse(*call)

    def pixel(self, share, y):
        """Red, green, blue and alpha at such a point."""
        return self.evaluate(f"""(() => {{
            const canvas = document.querySelector(".view:not([hidden]) canvas");
            const copy = new OffscreenCanvas(1, 1).getContext("2d");
            copy.drawImage(canvas, -Math.floor({share} * canvas.width), -{y});
            return [...copy.getImageData(0, 0, 1, 1).data];
        }})()""")

    def facts(self, selector):
        """The terms and values under an element."""
        return dict(zip(self.texts(f"{selector} dt"), self.texts(f"{selector} dd")))
