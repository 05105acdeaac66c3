"""Runs and times commands for the benchmark, and prints its figures beside their targets."""
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

BUILD = Path(__file__).resolve().parents[2] / "build"
FTR = BUILD / "ftr"
REAL = BUILD / "real"
# Rounds that give each real program well over 10 million calls.
ROUNDS = {"duktape": 40, "json": 60}

Word = str | int | Path


def output(*command: Word) -> str:
    return subprocess.run([str(word) for word in command], check=True, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout


def ftr_json(*arguments: Word) -> Any:
    return json.loads(output(FTR, *arguments, "--format=json"))


def seconds(*command: Word) -> float:
    """Wall time, with the output thrown away."""
    start = time.perf_counter()
    subprocess.run([str(word) for word in command], check=True, stdout=subprocess.DEVNULL,
                   stderr=subprocess.DEVNULL)
    return time.perf_counter() - start


def peak_megabytes(*command: Word) -> float:
    """By way of time(1): a child of this process would inherit the interpreter's own peak."""
    seconds("/usr/bin/time", "-f", "%M", "-o", "peak", *command)
    return int(Path("peak").read_text()) * 1024 / 1e6


class Scoreboard:
    def __init__(self) -> None:
        self.misses = 0

    def note(self, what: str, figure: str) -> None:
        print(f"  {what:<46}{figure}", flush=True)

    def check(self, what: str, figure: str, target: str, met: bool) -> None:
        self.misses += not met
        self.note(what, f"{figure:<44}{'met' if met else 'MISSED'}: {target}")

    def aim(self, target: str, met: bool) -> None:
        """A further target for the figure that was just checked."""
        self.check("", "", f"the aim of {target}", met)

    def finish(self) -> None:
        print(f"{self.misses} targets missed, on {os.cpu_count()} CPUs")
        sys.exit(1 if self.misses else 0)
