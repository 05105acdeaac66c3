"""Runs ftr in a tmux server of its own, and waits for what its screen shows."""
import os
import re
import shlex
import subprocess
import tempfile
import time

from harness import FTR, TIMEOUT_S

POLL_S = 0.01


class Terminal:
    """The screen ends with "exit STATUS" once ftr has ended."""

    def __init__(self, folder, *arguments, size=(100, 24), wrapper=(), **environment):
        # A socket's path must be short.
        self.scratch = tempfile.TemporaryDirectory()
        words = ["env", *(f"{name}={value}" for name, value in environment.items()), *wrapper, FTR,
                 *arguments]
        command = shlex.join(map(str, words)) + "; echo exit $?; exec cat"
        self.tmux("new-session", "-d", "-x", size[0], "-y", size[1], "-c", folder, "sh", "-c",
                  command)

    def __enter__(self):
        # Keys that came sooner would be echoed.
        self.shows(r"(\d/\d+$|^exit \d)")
        return self

    def __exit__(self, *exception):
        self.tmux("kill-server")
        self.scratch.cleanup()

    def tmux(self, *arguments):
        environment = {name: value for name, value in os.environ.items()
                       if name not in ("NO_COLOR", "EDITOR", "LINES", "COLUMNS", "TMUX")}
        return subprocess.run(
            ["tmux", "-u", "-f", "/dev/null", "-S", f"{self.scratch.name}/socket",
             *map(str, arguments)],
            env={**environment, "LC_ALL": "C.UTF-8"}, check=True, capture_output=True,
            encoding="utf-8").stdout

    def pid(self):
        shell = self.tmux("display", "-p", "#{pane_pid}").strip()
        with open(f"/proc/{shell}/task/{shell}/children") as children:
            return int(children.read())

    def press(self, *keys):
        self.tmux("send-keys", *keys)
        return self

    def search(self, text):
        self.tmux("send-keys", "-l", "/" + text)
        return self.press("Enter")

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)
        return self

    def shows(self, *patterns, without=None, colors=False):
        """Wait until the screen has the patterns, in this order, and return it.

        One space in a pattern stands for any number.
        """
        wanted = r"[\s\S]*".join(pattern.replace(" ", " +") for pattern in patterns)
        deadline = time.monotonic() + TIMEOUT_S
        while True:
            screen = self.tmux("capture-pane", "-p", *(["-e"] if colors else []))
            if re.search(wanted, screen, re.MULTILINE) and not (without and without in screen):
                return screen
            assert time.monotonic() < deadline, f"{patterns} without {without!r}:\n{screen}"
            time.sleep(POLL_S)

    def quit(self):
        self.press("q").shows("^exit 0$")
