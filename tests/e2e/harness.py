"""Builds test programs, runs ftr on them and reads what it prints."""
import collections
import hashlib
import json
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests" / "programs"
BUILD = Path(os.environ.get("FTR_BUILD", ROOT / "build")).resolve()
FTR = BUILD / "ftr"
CACHE = ROOT / "build" / "programs"
# Far beyond any honest run: it only turns a hang into a failure.
TIMEOUT_S = 120
# No test may ask a server for debug files, other than one that it has started.
os.environ.pop("DEBUGINFOD_URLS", None)

CXX = {"gcc": "g++", "clang": "clang++"}
MODES = {
    "O0-pg": "-O0 -g -pg",
    "O2-pg": "-O2 -g -pg",
    "fentry": "-O2 -g -pg -mfentry",
    "instrument": "-O2 -g -finstrument-functions",
}

Result = collections.namedtuple("Result", "status out err")


def start(command, folder, **options):
    """Start a command in a process group of its own, with its output captured."""
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE,
               **options}
    return subprocess.Popen([str(word) for word in command], cwd=folder, start_new_session=True,
                            **options)


def finish(process):
    """Wait for a started command. Death by a signal gives 128 + its number, as in a shell."""
    try:
        out, err = process.communicate(timeout=TIMEOUT_S)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        raise
    status = process.returncode
    return Result(status if status >= 0 else 128 - status,
                  *((text or b"").decode(errors="surrogateescape") for text in (out, err)))


def run(command, folder, **options):
    return finish(start(command, folder, **options))


def ftr(folder, *arguments, **options):
    return run([FTR, *arguments], folder, **options)


def output(folder, *arguments):
    """The standard output of an ftr command that must succeed."""
    result = ftr(folder, *arguments)
    assert result.status == 0, result.err
    return result.out


def report(folder, *arguments):
    return json.loads(output(folder, "report", "--format=json", *arguments))


def call_counts(profile):
    """Calls by name in a JSON report; rows that share a name are summed."""
    counts = collections.Counter()
    for row in profile["functions"]:
        counts[row["name"]] += row.get("calls", 0)
    return counts


def build(folder, sources, commands, cc="gcc", flags=MODES["O2-pg"]):
    """Fill folder with the sources and what the shell commands make of them.

    The commands see $CC, $CXX and $CFLAGS. Results are kept, as compiling is most of a test's time.
    """
    key = hashlib.sha256(repr((commands, cc, flags)).encode())
    for source in sorted(sources):
        key.update(source.name.encode() + source.read_bytes())
    built = CACHE / key.hexdigest()[:24]
    if not built.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(dir=CACHE))
        for source in sources:
            shutil.copyfile(source, scratch / source.name)
        environment = dict(os.environ, CC=cc, CXX=CXX[cc], CFLAGS=flags)
        for command in commands:
            subprocess.run(command, shell=True, cwd=scratch, env=environment, check=True)
        scratch.chmod(0o755)
        try:
            scratch.rename(built)
        except OSError:  # Another worker built it first.
            shutil.rmtree(scratch)
    shutil.copytree(built, folder, dirs_exist_ok=True)
