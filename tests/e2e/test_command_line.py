"""Help, and what ftr says to a command line that is nearly right."""
import itertools
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import FTR, build, finish, ftr, output, start
from heap_traces import ALLOCATE
from help_pages import COMMANDS, described, examples, option_names
from traces import Trace, play

RUN_A_PROGRAM = ("record", "live", "top")
ARGUMENTS = {"record": ["./app"], "live": ["./app"], "top": ["./app"],
             "diff": ["old.data", "new.data"],
             "explain": ["handle_request"], "export": ["--format=csv"], "import": ["uftrace.data"],
             "annotate": ["handle_request"], "query": ["SELECT 1"]}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """It has the traces and the functions that the examples name."""
    folder, trace = tmp_path_factory.mktemp("examples"), Trace(date=10**18)
    for run in range(3):
        if run:
            trace.run(date=10**18 + run * 10**10)
        trace.hook_cost(1, 1)
        trace.fact("resources", "heap")
        trace.fact("resources", "locks")
        trace.call_site("malloc", "main")
        request = ("handle_request", 10**8, ("_ZN6Parser5parseEv", 10**8, ("malloc", 10**8)))
        thread, time = trace.thread().enter(0, "main"), 1000
        for kind in range(10):
            time = play(thread.arguments(time, kind=kind), time, *request)
        thread.leave(time).event("image", 1, 1)
        stack = trace.stack_of("main > handle_request > xmalloc > malloc")
        thread.event("heap", time, ALLOCATE, 0, 16, stack, 100)
        trace.end(4 * 10**9)
    trace.write(folder)
    for name in ("old.data", "new.data", "ftr.data.old"):
        shutil.copyfile(folder / "ftr.data", folder / name)
    (folder / "binaries").mkdir()
    return folder


def refused(folder, command, *options):
    """What a command says to bad options, when it has the arguments that it needs."""
    result = ftr(folder, command, *options, *ARGUMENTS.get(command, []))
    assert (result.status, result.out) == (125 if command in RUN_A_PROGRAM else 2, ""), result
    return result.err


def test_overview(folder):
    text = output(folder, "--help")
    assert re.findall(r"^  (\w+)  ", text, re.MULTILINE) == COMMANDS
    assert ftr(folder) == (2, "", text)
    for words in (["help"], ["-h"], ["-?"], ["help", "help"]):
        assert ftr(folder, *words) == (0, text, "")


def test_ways_to_ask(folder):
    text = output(folder, "report", "--help")
    for words in ("help report", "--help report", "report -h", "report -?", "report --he",
                  "report -n many missing --help"):
        assert ftr(folder, *words.split()) == (0, text, "")
    for words in ("--version", "-V", "record --version"):
        assert re.fullmatch(r"ftr \d+\.\d+\.\d+\n", output(folder, *words.split()))


@pytest.mark.parametrize("command", COMMANDS)
def test_help_is_short_and_leaves_nothing_out(folder, command):
    short, full = (output(folder, command, option) for option in ("--help", "--help=all"))
    assert len(short.splitlines()) <= 60
    assert max(len(line) for line in (short + full).splitlines()) < 80
    every = option_names(output(folder, command, "--usage"))
    assert "quiet" in every
    assert every <= option_names(short) and every <= set(described(full))
    assert len(examples(short)) >= 2 and examples(short) == examples(full)


def test_record_leads_with_tasks(folder):
    text = output(folder, "record", "--help")
    assert len(examples(text.split("\nOptions:")[0])) >= 5


NO_PID = str(1 << 22)
# What stops an example here, after its options have been accepted.
LACKING = {"record": r"\./[a-z.]+: no such program", "top": "./app: no such program",
           "import": "cannot (open|read)",
           "system": "lacks the events", "tui": "needs a terminal", "annotate": "has no samples"}


@pytest.mark.parametrize("command", ["help", *COMMANDS])
def test_examples_work(folder, command):
    for words in examples(output(folder, command, "--help")):
        if words[0] == "cc":
            continue
        # An example's pid may be a stranger's here.
        words = [NO_PID if word == "1234" else word for word in words]
        result = ftr(folder, *itertools.takewhile(lambda word: word not in ("|", ">"), words[1:]))
        lacking = NO_PID if NO_PID in words else LACKING.get(
            words[1] if words[1] in COMMANDS else "record")
        assert "--help" not in result.err, words
        assert re.search(lacking, result.err) if lacking else result.status == 0, (words, result)


RELEASED = {words[0]: words[1:] for words in map(
    str.split, (Path(__file__).parent / "released_options.txt").read_text().split("\n\n"))}


@pytest.mark.parametrize("command", [command for command in COMMANDS if command in RELEASED])
def test_released_options_stay(folder, command):
    """Each keeps its letter and its kind of value, and is still known by its full name."""
    words = RELEASED[command]
    released = {name: (letter, value) for letter, name, value in
                (re.fullmatch(r"(?:-(.),)?--([\w-]+)([=[]?)", word).groups("") for word in words)}
    now = described(output(folder, command, "--help=all"))
    assert released.items() <= now.items()
    # A complaint about its value shows that the parser knows it, and nothing is run.
    for name, (_, value) in released.items():
        words, complaint = {"": ([f"--{name}=1"], "takes no value"),
                            "=": ([f"--{name}"], "needs a value"),
                            "[": ([f"--{name}", "--queit"], "did you mean --quiet?")}[value]
        assert complaint in ftr(folder, command, *words).err, name


def test_abbreviations_and_order(folder):
    expected = output(folder, "report", "--format=csv", "-n", "1", "-s", "self", "old.data")
    for words in ("--form csv --ro=1 -qsself old.data", "old.data --sort=self -n1 --fo=csv",
                  "--format csv -n1 -s self -- old.data"):
        assert output(folder, "report", *words.split()) == expected


@pytest.mark.parametrize("words, status, advice", [
    ("recrod ./app", 127, "did you mean 'ftr record'?"),
    ("Report", 127, "did you mean 'ftr report'?"),
    ("hlep", 127, "did you mean 'ftr help'?"),
    ("version", 127, "did you mean 'ftr --version'?"),
    ("--verison", 125, "did you mean --version?"),
    ("frobnicate", 127, "'ftr help' lists the commands"),
    ("help reprot", 2, "did you mean 'ftr help report'?"),
    ("-q report", 127, "put it first"),
    ("report --fromat=csv", 2, "did you mean --format?"),
    ("report --sort-by=self", 2, "did you mean --sort?"),
    ("report --json", 2, "did you mean --format=json?"),
    ("report --append", 2, "it is an option of record\n"),
    ("report -P .", 2, "it is an option of record, live, top, control\n"),
    ("report --s", 2, "write one of --sort, --srcline, --sort-column, --size-filter\n"),
    ("report --task=1", 2, "--task takes no value"),
    ("report -qs", 2, "-qs needs a value, as in --sort=KEYS"),
    ("report --color", 2, "choose from auto, always, never"),
    ("report -format=csv", 2, "did you mean --format=csv?"),
    ("report --\033[2J", 2, "no option --\\x1b[2J"),
    ("record --help-all", 125, "did you mean --help=all?"),
    ("record -o x ./app", 125, "-d names the trace"),
    ("record --clock=x ./app", 125, "See 'ftr record --help=all'"),
    ("record --signal SIGUSR@finish ./app", 125, "did you mean 'SIGUSR1'?"),
    ("record --signal USR1@finsh ./app", 125, "did you mean 'finish'?"),
    ("dump --chrome", 2, "'ftr export --format=chrome'"),
    ("graph main", 2, "write -F main"),
    ("report -T main@trcae", 2, "did you mean 'trace'?"),
    ("report -T main@color=rde", 2, "did you mean 'red'?"),
    ("report --task -s tdi", 2, "did you mean 'tid'?"),
    ("diff old.data new.data --fail-over cals:1%", 2, "did you mean 'calls'?"),
    ("explain old.data main", 2, "'ftr explain main old.data'"),
    ("report --top 3", 2, "-n N"),
    ("graph -n 3", 2, "--fold"),
    ("replay -a", 2, "'ftr record -a'"),
    ("-v", 125, "'ftr --version'"),
    ("record --auto-mute 1000 ./app", 125, "--auto-mute=1000"),
    ("record -P /bin/sh", 125, "write '-P FUNC[@LIB] /bin/sh'"),
    ("record --ring /bin/sh -c true", 125, "write '--ring SIZE /bin/sh'"),
    ("export -o out.foo", 2, "out.foo gives no format"),
    ("export", 2, "-o report.html")])
def test_advice(folder, words, status, advice):
    result = ftr(folder, *words.split())
    assert (result.status, result.out) == (status, "") and advice in result.err, result.err


@pytest.mark.parametrize("command", COMMANDS)
def test_mistyped_option(folder, command):
    assert "did you mean --quiet?" in refused(folder, command, "--queit")


def mistyped(word):
    return word[1] + word[0] + word[2:]


FIXED_VALUES = {
    "--color": "always", "--demangle": "simple", "--match": "glob", "--trace": "off",
    "--clock": "monotonic", "--event": "syscall", "--counter": "page-faults", "--sort": "self",
    "--output-fields": "total", "--diff-policy": "compact", "--sort-column": "change",
    "--by": "syscall", "--per": "thread", "--weight": "size", "--format": "csv"}
OWN_VALUES = {("live", "--output-fields"): "elapsed", ("replay", "--output-fields"): "elapsed",
              ("control", "--format"): "json", ("heap", "--sort"): "leaked",
              ("heap", "--by"): "function", ("export", "--weight"): "leaked"}


@pytest.mark.parametrize("command", COMMANDS[:-1])
def test_mistyped_value(folder, command):
    options = option_names(output(folder, command, "--usage"))
    assert options & {option[2:] for option in FIXED_VALUES}
    for option, value in FIXED_VALUES.items():
        value = OWN_VALUES.get((command, option), value)
        # The browser looks for a terminal first; its own tests have these.
        if option[2:] in options and (command, value) not in (("tui", "self"), ("tui", "total")):
            assert f"did you mean '{value}'?" in refused(folder, command, option, mistyped(value))


@pytest.mark.parametrize("words", [
    *(f"{command} -F {{}}" for command in ("replay", "report", "graph", "info", "dump")),
    "replay -C {}", "report -N {}", "report -H {}", "replay -T {}@depth=1", "explain {}",
    "export --format=csv -F {}", "report --histogram {}", "graph --callers {}",
    "diff old.data new.data -F {}", "diff old.data new.data --fail-over 1% -F {}"])
def test_mistyped_function(folder, words):
    err = ftr(folder, *words.format("handle_reqest").split()).err
    assert re.search("(did you mean '|the nearest: )handle_request", err), err


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    folder = tmp_path_factory.mktemp("app")
    (folder / "app.c").write_text("void handle_request(int n) {}\n"
                                  "int main(void) { handle_request(1); }\n")
    build(folder, [folder / "app.c"], ["$CC -g -pg app.c -o app"])
    return folder


@pytest.mark.parametrize("words", ["record -F", "live -N", "record -P", "record -A", "live -R"])
def test_mistyped_function_when_recording(app, words):
    assert "the nearest: handle_request" in ftr(app, *words.split(), "handle_reqest", "./app").err


def without_reader(folder, *arguments):
    """As under `| head`, once head has gone."""
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        return finish(start([FTR, *arguments], folder, stdout=pipe))


@pytest.mark.parametrize("words", [
    "report", "report --format=json", "report --histogram main", "replay", "graph", "dump", "info",
    "explain handle_request", "diff old.data new.data", "diff old.data new.data --format=html",
    *(f"export --format={name}" for name in ("html", "chrome", "csv", "folded", "pprof")),
    "--help", "record --help=all"])
def test_reader_that_has_left(tmp_path, words):
    """The hooks cost so much here that there would be a note about them."""
    trace = Trace()
    trace.hook_cost(20, 20)
    play(trace.thread(), 0, "main", 50, *[("handle_request", 50)] * 100)
    for name in ("ftr.data", "old.data", "new.data"):
        trace.write(tmp_path, name)
    assert without_reader(tmp_path, *words.split()) == (0, "", "")


def test_live_without_a_reader(app):
    result = without_reader(app, "./app")
    assert result.status == 0 and re.fullmatch(r"(ftr: \d+ calls in .*\n)?", result.err), result


def test_help_that_cannot_be_written(folder):
    with open("/dev/full", "wb") as full:
        assert ftr(folder, "--help", stdout=full).status == 2
        assert ftr(folder, "record", "--help", stdout=full).status == 125
