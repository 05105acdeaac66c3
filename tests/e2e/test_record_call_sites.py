"""The lines that real programs call from, against their comments and against callgrind."""
import collections
import re

import pytest

import harness
import machine
import patching
import recording
from traces import document, has

SOURCE = (recording.SOURCES / "call_sites.c").read_text().splitlines()
LEAF_CALLS = {number: int(found[1]) for number, line in enumerate(SOURCE, 1)
              if (found := re.search(r"/\* (\d+) calls", line))}
REAL = harness.ROOT / "build" / "real"


def line_of(comment):
    return 1 + next(index for index, line in enumerate(SOURCE) if f"/* {comment} */" in line)


def sites(folder, function, *options):
    nodes = document(folder, "graph", "--callers", function, "--sites", *options)["nodes"]
    return [node for node in nodes if node["depth"] == 1]


def calls_by_line(folder, function, *options):
    return {row["line"]: row["calls"] for row in sites(folder, function, *options)}


@pytest.mark.parametrize("cc, flags, options", [
    *((cc, flags, "") for cc in ("gcc", "clang") for flags in harness.MODES.values()),
    ("gcc", "-O2 -g", "-P ."), ("clang", "-O2 -g -no-pie", "-P ."),
    *(("gcc", recording.PG, options) for options in (
        "--ring 1M", "-a", "-A leaf@arg1 -R leaf@retval", "-H jumps -H worker", "-F leaf",
        "-C leaf", "--auto-mute", "--counter task-clock"))])
def test_each_line_has_its_calls(tmp_path, cc, flags, options):
    if "--counter" in options:
        machine.need_events("user")
    recording.build(tmp_path, "call_sites.c", cc, flags)
    recording.record(tmp_path, *options.split(), "./app")
    (tmp_path / "app").unlink()
    rows = sites(tmp_path, "leaf")
    assert {row["line"]: row["calls"] for row in rows} == LEAF_CALLS
    assert {row["name"]: row["calls"] for row in rows} == {
        "main": 3, "inlined": 5, "jumps": 7, "unhooked": 2, "worker": 11}
    assert {row["name"] for row in rows if row["tail_call"]} == (
        set() if "-O0" in flags else {"unhooked"} if "instrument" in flags
        else {"jumps", "unhooked"})


def test_library_calls_callbacks_and_forks(tmp_path):
    recording.build(tmp_path, "call_sites.c")
    recording.record(tmp_path, "./app", library_calls=True)
    assert calls_by_line(tmp_path, "qsort") == {line_of("sorts"): 1}
    callback, = sites(tmp_path, "compare")
    has(callback, module="libc.so.6", line=None, calls=1)
    # The child's part of the call is on that line too.
    assert calls_by_line(tmp_path, "forks") == {line_of("forks"): 1}


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_an_inlined_copy_with_hooks_is_called_where_it_is_inlined(tmp_path, cc):
    recording.build(tmp_path, "call_sites.c", cc, harness.MODES["instrument"])
    recording.record(tmp_path, "./app")
    row, = sites(tmp_path, "inlined")
    has(row, name="main", calls=5)
    # The line table of gcc 14 gives the call of the hook to the loop around it.
    may_be_early = cc == "gcc" and machine.compiler_version(cc) >= 14
    assert row["line"] in (line_of("inlines"), line_of("inlines") - may_be_early)


def test_without_debug_information_a_site_is_its_return_address(tmp_path):
    recording.build(tmp_path, "call_sites.c", flags="-O2 -pg")
    recording.record(tmp_path, "./app")
    code = harness.run(["objdump", "--disassemble=worker", "app"], tmp_path).out
    start = int(re.search(r"^(\w+) <worker>:", code, re.M)[1], 16)
    after_call = int(re.search(r"<leaf>\n *(\w+):", code)[1], 16)
    labels = {row["label"]: row["calls"] for row in sites(tmp_path, "leaf")}
    assert (labels[f"worker+{after_call - start:#x}"], labels["jumps (tail call)"]) == (11, 7)


@pytest.mark.parametrize("options", ["-H hot", "-F hot", "-D 3", "-C leaf -N naps", "-r 0~100s"])
def test_sites_outlast_blocks_and_filters(tmp_path, options):
    recording.build(tmp_path, "call_sites.c")
    recording.record(tmp_path, "./app", 300_000)
    calls = calls_by_line(tmp_path, "leaf", *options.split())
    assert (calls[line_of("long")], calls[line_of("short")]) == (300_000, 300_000)
    if "-H" not in options:
        assert calls_by_line(tmp_path, "hot", *options.split()) == {line_of("heats"): 1}


def compile_text(folder, name, text, *flags):
    (folder / f"{name}.c").write_text(text)
    result = harness.run(["gcc", f"{name}.c", *flags, "-o", name], folder)
    assert result.status == 0, result.err


def test_a_library_that_takes_the_place_of_another_has_its_own_sites(tmp_path):
    for name, calls in ("one", 3), ("two", 4):
        compile_text(tmp_path, name,
                     f"void {name}(void (*f)(void)) {{ for (int i = 0; i < {calls}; i++) f(); }}",
                     "-g", "-shared", "-fPIC")
    compile_text(tmp_path, "app", """#include <dlfcn.h>
        void leaf(void) {}
        void run(const char *path) {
            void *library = dlopen(path, RTLD_NOW);
            ((void (*)(void (*)(void)))dlsym(library, path + 2))(leaf);
            dlclose(library);
        }
        int main(void) { run("./one"); run("./two"); run("./one"); }""", "-pg")
    recording.record(tmp_path, "./app")
    assert {row["label"]: row["calls"] for row in sites(tmp_path, "leaf")} == {
        "one (one.c:1)": 6, "two (two.c:1)": 4}


@pytest.mark.parametrize("flag", ["-pg", "-finstrument-functions"])
def test_calls_past_the_limits_on_sites_are_kept(tmp_path, flag):
    compile_text(tmp_path, "app", """void leaf(void) {}
        int main(void) {
            for (volatile int i = 0; i < 2; i++)
                __asm__ volatile(".rept 150000; call leaf; .endr");
        }""", flag)
    recording.record(tmp_path, "./app")
    rows = sites(tmp_path, "leaf", "-s", "calls", "--fold=1%")
    has(rows[0], name="[unknown]", calls=2 * (150_000 - 65_535))
    assert sum(row["calls"] for row in rows) == 300_000


def test_a_profile_has_sites_of_timed_and_of_counted_functions(tmp_path):
    machine.need_events("user")
    recording.build(tmp_path, "call_sites.c")
    recording.record(tmp_path, "--profile", "./app", 3_000_000)
    naps = {line_of("first nap"): 1, line_of("second nap"): 1}
    assert calls_by_line(tmp_path, "naps") == naps
    rows = sites(tmp_path, "leaf", "--on-cpu")
    assert {row["line"] for row in rows[:2]} == {line_of("long"), line_of("short")}
    assert all(row["estimated"] and "calls" not in row for row in rows)
    # No sample is needed in a call that sleeps.
    lines = document(tmp_path, "annotate", "main")["lines"]
    totals = {row["line"]: row["total_ns"] for row in lines}
    assert min(totals[line] for line in naps) > 19_000_000


def callgrind_calls(folder, steady, program):
    """By the callee's symbol, and then by line."""
    result = harness.run([*steady, "valgrind", "--tool=callgrind", "--callgrind-out-file=truth",
                          "--demangle=no", "--compress-strings=no", "--compress-pos=no",
                          "--separate-recs=1", program, 1], folder)
    assert result.status == 0, result.err
    calls = collections.defaultdict(collections.Counter)
    for symbol, count, line in re.findall(r"^cfn=(\S+)\ncalls=(\d+).*\n(\d+)",
                                          (folder / "truth").read_text(), re.M):
        calls[symbol][int(line)] += int(count)
    return calls


@pytest.mark.parametrize("name", ["duktape-plain", "json-plain"])
def test_the_lines_of_a_real_program_are_callgrinds(tmp_path, name):
    assert (REAL / name).exists(), f"run: make build/real/{name}"
    patching.build(tmp_path, ["steady.c"],
                   ["$CC $CFLAGS -fno-builtin -fPIC -shared steady.c -o steady.so"])
    steady = ["env", f"LD_PRELOAD={tmp_path}/steady.so"]
    truth = callgrind_calls(tmp_path, steady, REAL / name)
    recording.record(tmp_path, "--no-sched", "-P", ".", *steady, REAL / name, 1)
    symbols = [row["symbol"] for row in document(tmp_path, "report", "-H", "main")["functions"]
               if row["calls"]]
    lines = 0
    for symbol in sorted(symbols, key=lambda symbol: -len(truth[symbol]))[:30]:
        nodes = document(tmp_path, "graph", "--callers", symbol, "--sites")["nodes"]
        root = next(node["id"] for node in nodes if not node["depth"] and node["symbol"] == symbol)
        found = collections.Counter()
        for node in nodes:
            if node["parent"] == root:
                assert node["line"] or node["tail_call"]
                found[node["line"]] += node["calls"]
        # The jumps that have no line are all that is missing.
        assert (truth[symbol] - found).total() == found.pop(None, 0), symbol
        assert found <= truth[symbol], symbol
        lines += len(found)
    assert lines > 80
