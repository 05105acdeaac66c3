"""-P '.@*', and the summary's line for time in a library or a child that is not traced."""
import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

import harness
import machine
import patching
import recording
from recording import record

HINT = "most of the CPU time"
# Each works for as many milliseconds of CPU time as it is told, nearly all in its own code.
WORK = r"""
#include <time.h>
__attribute__((noipa)) void NAME(long ms) {
    for (clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000); clock() < end;)
        for (volatile int i = 0; i < 300000; i++)
            continue;
}
"""
MAIN = r"""
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
void own(long ms), linked(long ms);
int main(int argc, char **argv) {
    for (int i = 1; i + 1 < argc; i += 2) {
        long ms = atol(argv[i + 1]);
        if (!strcmp(argv[i], "own"))
            own(ms);
        else if (!strcmp(argv[i], "linked"))
            linked(ms);
        else if (!strcmp(argv[i], "forked"))
            fork() ? (void)wait(NULL) : (linked(ms), _exit(0));
        else if (!strcmp(argv[i], "libc"))
            for (char *text = calloc(1, 1 << 20); ms--;)
                memfrob(text, 1 << 20);
        else if (!strcmp(argv[i], "naps"))
            while (ms--)
                usleep(100);
        else if (!strcmp(argv[i], "system"))
            ms = system(argv[i + 1]);
        else
            ((void (*)(long))dlsym(dlopen(argv[i], RTLD_NOW), "loaded"))(ms);
    }
}
"""
CHILD = "void own(long ms); int main(void) { own(600); }"


def build(folder):
    for name, text in {"work.c": WORK, "main.c": MAIN, "child.c": CHILD}.items():
        (folder / name).write_text(text)
    app = "$CC $CFLAGS -D_GNU_SOURCE -DNAME=own main.c work.c -L. -llinked -Wl,-rpath,'$ORIGIN'"
    harness.build(folder, list(folder.glob("*.c")), [
        "$CC $CFLAGS -DNAME=linked -fPIC -shared work.c -o liblinked.so",
        "$CC $CFLAGS -DNAME=loaded -fPIC -shared work.c -o libloaded.so",
        "$CC $CFLAGS -DNAME=loaded -fPIC -shared -pg work.c -o libpg.so",
        "$CC $CFLAGS -DNAME=own child.c work.c -rdynamic -s -o child",
        "$CC $CFLAGS -DNAME=own child.c work.c -static -o static",
        f"{app} -o app", f"{app} -pg -o app-pg", f"{app} -s -o helper"], flags="-O2")


@pytest.fixture
def app(tmp_path):
    build(tmp_path)
    return tmp_path


@pytest.fixture
def sampled(app):
    machine.need_events("user")
    return app


def patched(folder):
    return set(recording.facts(folder, "patching"))


@pytest.mark.parametrize("options", [["-P", ".@*"], ["--match", "glob", "-P", "*@*"]])
def test_the_program_and_all_its_libraries(app, options):
    result = record(app, *options, "./app", "own", 0, "linked", 0, "./libloaded.so", 0,
                    library_calls=True)
    assert "warning" not in result.err
    assert patched(app) == {"app", "liblinked.so", "libloaded.so"}
    calls = recording.counts(app)
    assert [calls[name] for name in ("main", "own", "linked", "loaded")] == [1] * 4


def test_a_library_that_is_loaded_again_and_again(tmp_path):
    patching.build_host(tmp_path)
    record(tmp_path, "-P", ".@libplugin", "./app")
    by_name = patching.counts_in(tmp_path, "libplugin.so")
    record(tmp_path, "-P", ".@*", "./app")
    assert by_name and patching.counts_in(tmp_path, "libplugin.so") == by_name


def test_narrowing_and_widening(app):
    record(app, "-P", "^l.*ed$@*", "-U", ".@libloaded", "./app", "linked", 0, "./libloaded.so", 0)
    assert recording.counts(app) == {"linked": 1}
    record(app, "-P", ".@*", "-P", "memfrob@libc", "./app", "libc", 3)
    assert patching.counts_in(app, "libc.so.6") == {"memfrob": 3}
    assert recording.counts(app, "-F", "memfrob@*") == {"memfrob": 3}


@pytest.mark.parametrize("options, calls", [([], 0), (["-P", "own@libother"], 0), (["--force"], 1),
                                            (["-P", ".@liblinked"], 1)])
def test_the_libraries_of_a_helper(app, options, calls):
    record(app, "-P", ".@*", *options, "./app", "system", "./helper linked 0")
    assert recording.counts(app).get("linked", 0) == calls


@pytest.mark.parametrize("flags", ["", "-fsanitize=address,undefined"])
def test_exceptions_and_threads_in_the_standard_library(tmp_path, flags):
    (tmp_path / "main.cpp").write_text(r"""
        #include <future>
        #include <iostream>
        int main() {
            for (const char *text : {"12", "twelve", "99999999999"})
                try {
                    std::cout << std::async([=] { return std::stoi(text); }).get() << '\n';
                } catch (const std::logic_error &error) {
                    std::cout << error.what() << '\n';
                }
        }""")
    harness.build(tmp_path, [tmp_path / "main.cpp"], ["$CXX $CFLAGS main.cpp -pthread -o app"],
                  flags=f"-O1 {flags}")
    assert record(tmp_path, "-P", ".@*", "./app").out == "12\nstoi\nstoi\n"
    libraries = {name.split(".")[0] for name in patched(tmp_path)}
    assert libraries - {"libm", "libdl", "libpthread", "librt"} == {"app", "libstdc++"}
    assert recording.counts(tmp_path)["std::__throw_out_of_range"] == 1


def hint_of(result):
    """The places, and the options as a shell reads them."""
    [line] = recording.lines_with(result.err, HINT)
    places, options = line.split(" was in ", 1)[1].split(", whose functions are not traced")
    return places, shlex.split(options.removeprefix("; add "))


@pytest.mark.parametrize("command, places, function", [
    (["-P", ".", "./app", "linked", 600], "liblinked.so", "linked"),
    (["./app", "forked", 600], "liblinked.so", "linked"),
    (["--match", "glob", "./app-pg", "./libloaded.so", 600], "libloaded.so", "loaded"),
    (["./app", "linked", 700, "./libloaded.so", 500, "own", 300], "liblinked.so and libloaded.so",
     "loaded"),
    (["./app-pg", "system", "./child"], "the program child", "own"),
    (["-P", ".@*", "./app", "system", "./child"], "the program child", "own"),
    (["sh", "-c", "./helper linked 600"], "liblinked.so", "linked")])
def test_the_option_traces_where_the_time_was(sampled, command, places, function):
    named, options = hint_of(record(sampled, *command))
    assert named == places and function not in recording.counts(sampled)
    assert HINT not in record(sampled, *options, *command).err
    assert recording.counts(sampled)[function] == 1


@pytest.mark.parametrize("program, kept", [("./app", ["-P", "."]), ("./app-pg", [])])
def test_a_profile_keeps_the_functions_of_the_program(sampled, program, kept):
    command = ["--profile", "--sample=250", program, "linked", 600]
    options = hint_of(record(sampled, *command))[1]
    assert options == ["-P", ".@liblinked", *kept]
    assert HINT not in record(sampled, *options, *command).err
    assert [recording.counts(sampled)[name] for name in ("main", "linked")] == [1, 1]


@pytest.mark.parametrize("name, pattern", [
    ("it's $(a) *.so.1", ".@it's $(a) *"), ("a@b.so", ".@a@b"), ("\033[2J.so", ".@*"),
    (" blank.so", ".@*")])
def test_odd_names(sampled, name, pattern):
    (sampled / "libloaded.so").rename(sampled / name)
    result = record(sampled, "./app", f"./{name}", 600)
    assert "\033" not in result.err and hint_of(result)[1] == ["-P", pattern]
    record(sampled, "-P", pattern, "./app", f"./{name}", 0)
    assert recording.counts(sampled)["loaded"] == 1


def test_many_libraries_take_one_option(sampled):
    work = []
    for number in range(8):
        work += [shutil.copy(sampled / "libloaded.so", sampled / f"lib{number}.so"), 100]
    places, options = hint_of(record(sampled, "./app", *work))
    assert places.endswith(" more") and options == ["-P", ".@*"]


def test_no_option_for_a_child_that_cannot_be_traced(sampled):
    assert hint_of(record(sampled, "./app-pg", "system", "./static")) == ("the program static", [])


@pytest.mark.parametrize("command", [
    ["./app", "own", 300], ["./app-pg", "own", 400, "linked", 200], ["./app", "./libpg.so", 300],
    ["./app-pg", "system", "./app-pg own 300"], ["./app-pg", "libc", 600], ["./static"],
    ["./app-pg", "linked", 10], ["./app-pg", "system", "sleep 0.3"],
    ["./app-pg", "naps", 4000, "linked", 600], ["-q", "./app-pg", "linked", 300]])
def test_no_hint(sampled, command):
    assert HINT not in record(sampled, *command).err


def test_the_hint_beside_a_process_that_keeps_pre_empting(sampled):
    cpu = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    with subprocess.Popen([*cpu, "./app", "naps", "1000000"], cwd=sampled) as neighbour:
        try:
            result = record(sampled, *cpu, "./app", "linked", 900)
        finally:
            neighbour.kill()
    assert hint_of(result)[0] == "liblinked.so"


def test_no_hint_for_a_patched_file_under_another_name(sampled):
    os.link(sampled / "child", sampled / "twin")
    result = record(sampled, "-P", ".@child", "./app", "system", "./child", "system", "./twin",
                    "system", "./twin")
    assert HINT not in result.err and recording.counts(sampled)["own"] == 3


def test_the_samples_stay_out_of_the_trace(sampled):
    assert HINT in record(sampled, "./app-pg", "linked", 600).err
    assert "sample" not in harness.output(sampled, "dump").replace(str(sampled), "")


@pytest.mark.skipif(os.geteuid() != 0, reason="The other tests already run as an ordinary user.")
def test_an_ordinary_user():
    nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    machine.need_events("user", *nobody)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        build(folder)
        for file in "ftr", "libmcount.so":
            shutil.copy(harness.BUILD / file, folder)
        folder.chmod(0o777)
        result = harness.run([*nobody, "./ftr", "record", "./app", "linked", 600], folder)
        assert hint_of(result) == ("liblinked.so", ["-P", ".@liblinked"])
