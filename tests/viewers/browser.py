"""Drives headless Chromium, through browser.js. Anything on the page's console is a failure."""
import json
import os
import shutil
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOOLS = HERE.parents[1] / "build" / "viewers"


class Browser:
    def __init__(self):
        chromium = shutil.which("chromium")
        assert chromium, "chromium is not on the PATH"
        self.process = subprocess.Popen(
            ["node", HERE / "browser.js", chromium], text=True, stdin=subprocess.PIPE,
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

    def settle(self):
        """Wait until what was asked for has been drawn."""
        self.evaluate(
            "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def open(self, path, theme="light"):
        self.chain(["emulateMedia", {"colorScheme": theme}])
        self.chain(["goto", Path(path).resolve().as_uri()])
        if str(path).endswith(".html"):
            self.chain(["waitForSelector", "[role=tabpanel]"])
        self.settle()

    def on(self, selector, *call):
        return self.chain(["locator", selector], call)

    def click(self, selector):
        self.on(selector, "click")
        self.settle()

    def text(self, selector):
        return self.on(selector, "innerText")

    def texts(self, selector):
        return self.on(selector, "allInnerTexts")

    def press(self, *keys):
        for key in keys:
            self.chain(["keyboard"], ["press", key])
        self.settle()

    def search(self, text):
        self.on("#search", "fill", text)
        self.settle()
        return self.text("#matches")

    def point(self, share, y):
        """On the canvas in view, that share of the way across."""
        box = self.on("canvas:visible", "boundingBox")
        return box["x"] + share * box["width"], box["y"] + y

    def mouse(self, *call):
        self.chain(["mouse"], call)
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
