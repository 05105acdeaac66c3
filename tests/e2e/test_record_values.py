"""-a, -A and -R on real programs. test_record_signatures.py covers the calling convention."""
import re

import pytest

import harness
import recording
import trace_anatomy
from recording import PG
from values import READ, SOURCES, UNREAD, build, record, replayed


@pytest.mark.parametrize("cc, flags, options", [
    ("gcc", PG, []), ("clang", PG, []), ("gcc", "-O0 -g -pg", []), ("clang", "-O0 -g -pg", []),
    ("gcc", "-O2 -gdwarf-4 -pg -mfentry", []), ("clang", "-O2 -g", ["-P", "."]),
])
def test_everyday_values(tmp_path, cc, flags, options):
    build(tmp_path, cc=cc, flags=flags)
    assert "warning" not in record(tmp_path, "-a", *options, "./app", "ordinary").err
    words = "{words={1, 2, 3, 4, 5, 6, 7, 8, ...}}"
    assert replayed(tmp_path, "parse", "draw", "scale", "sum", "copy", "eight", "windows") == [
        'parse(text="a,b", len=3, mode=STRICT) = 0;',
        "parse(text=NULL, len=18446744073709551615, mode=7) = 0;",
        'draw(label=ADDRESS {text="hi", code="ab", at={x=1, y=-2}}, style=BOLD|UNDERLINE, '
        "hit=&parse);",
        "draw(label=NULL, style=ITALIC|0x40, hit=NULL);",
        "scale(factor=0.1, times=3, bias=0.1) = 0.40000000149011616;",
        "scale(factor=inf, times=-1, bias=1e+30) = -inf;",
        "sum(count=2, ...) = 2;",
        f"copy(from={words}, other=NULL) = {words};",
        "eight(a=1, b=2, c=3, d=4, e=5, f=6, g=7, h=-8) = 20;",
        "windows(first=5, second=3) = 2;",
    ]


@pytest.mark.parametrize("cc, level", [("gcc", "-O2"), ("clang", "-O0")])
def test_classes(tmp_path, cc, level):
    build(tmp_path, "classes.cpp", cc, f"{level} -g -pg -fno-ipa-sra -fno-ipa-cp -w"
          if cc == "gcc" else f"{level} -g -pg")
    record(tmp_path, "-A", "^shop::", "-R", "^shop::", "./app")
    replay = "".join(replayed(tmp_path, "shop"))
    # An optimiser need not have stored what a function does not read.
    name, word = ['"tea"'] * 2 if level == "-O0" else ["?", '{data="tea", size=?}']
    for part in ('Item(this=ADDRESS, label="tea", amount=2)',
                 f'fits(this=ADDRESS {{name={name}, count=2}}, size=Large, spare=5) = true;',
                 f"initial(word={word})",
                 r'greet(whom="a\0b", extra=ADDRESS)', r'= "a\0b!";'):
        assert part in replay


@pytest.mark.parametrize("cc, flags, options, lines", [
    ("gcc", "-O3 -g -pg", [], ["swapped(a=1, b=2) = 13;",
                               "lessened(n=10, unused=?, factor=3) = 27;",
                               'ignored(label="same", n=1) = ?;']),
    ("clang", "-O2 -g", ["-P", "."], ["swapped(a=?, b=?) = 13;",
                                      "lessened(n=10, unused=?, factor=3) = 27;",
                                      "ignored(label=?, n=1) = ?;"]),
])
def test_what_the_optimiser_took_is_unknown(tmp_path, cc, flags, options, lines):
    # C23 has no old-style definitions.
    build(tmp_path, "optimised.c", cc, f"{flags} -std=gnu17")
    record(tmp_path, "-a", *options, "./app")
    shown = replayed(tmp_path, "swapped", "lessened", "ignored", "old_style")[::2]
    assert [re.sub(r"(\.[a-z]+\.\d)+", "", line) for line in shown] == [
        *lines, "old_style(weight=2.5, n=1) = 3;"]


def counted_up(numbers):
    texts = ['"even"', '"odd"']
    return [f"negated(number={n}, parity={texts[n % 2] if n % 3 else 'NULL'}, mode=STRICT) = {-n};"
            for n in numbers]


@pytest.mark.parametrize("options, runs, is_packed", [
    (["--append"], 2, True), (["--ring", "8M"], 1, True), (["-N", "echo"], 1, False)])
def test_values_are_the_same_however_they_are_stored(tmp_path, options, runs, is_packed):
    build(tmp_path)
    for _ in range(runs):
        record(tmp_path, "-a", *options, "./app", "counts_up")
    parts = set(trace_anatomy.parts((tmp_path / "ftr.data").read_bytes()))
    assert (("note", 6) in parts) == (("note", 7) in parts) == is_packed
    assert replayed(tmp_path, "negated") == runs * counted_up(range(20000))
    assert replayed(tmp_path, "negated", options=["-F", "negated@if:arg1>19997"]) == (
        runs * counted_up([19998, 19999]))


def test_every_rotated_file_has_the_patterns_of_its_values(tmp_path):
    build(tmp_path)
    with recording.running([harness.FTR, "record", "--no-libcall", "--no-sched", "-a", "--rotate",
                            "32k", "./app", "counts_up_twice"], tmp_path) as process:
        recording.wait_until((tmp_path / "ftr.data.0002").exists)
        process.stdin.write(b"\n")
        assert harness.finish(process).status == 0
    replay = "".join(harness.output(tmp_path, "replay", "--flat", path)
                     for path in sorted(tmp_path.glob("ftr.data.*")))
    calls = zip(re.findall(r"enter (negated\(.*\))", replay),
                re.findall(r"exit negated.*( = .*)", replay), strict=True)
    assert [f"{entry}{result};" for entry, result in calls] == 2 * counted_up(range(20000))


def test_line_tables_alone_give_no_signatures(tmp_path):
    build(tmp_path, flags="-O2 -g1 -pg")
    assert "without debug information" in record(tmp_path, "-a", "./app", "ordinary").err
    assert replayed(tmp_path, "parse", "sum") == ["parse();", "parse();", "sum();"]


def test_a_filter_asks_for_the_argument_that_it_tests(tmp_path):
    build(tmp_path)
    record(tmp_path, "-F", "parse@if:arg2==3", "./app", "ordinary")
    assert replayed(tmp_path, "parse", "draw") == ["parse(len=3);"]


def test_strings_are_escaped_and_capped(tmp_path):
    build(tmp_path)
    record(tmp_path, "-A", "echo", "--max-string", "8", "./app", "strings", "", "12345678",
           "123456789", '"\\\n\x1b[m', "grüße", "1234567ü", "\udcff\u202e")
    assert replayed(tmp_path, "echo") == [f"echo(text={text});" for text in (
        '""', '"12345678"', '"12345678"...', r'"\"\\\n\x1b[m"', '"grüße"', '"1234567"...',
        r'"\xff\xe2\x80\xae"')]
    record(tmp_path, "-a", "--max-string=2048", "./app", "strings", "x" * 3000)
    assert replayed(tmp_path, "echo") == ['echo(text="{0}"...) = "{0}"...;'.format("x" * 2048)]
    record(tmp_path, "-a", "--no-deref", "./app", "strings", "secret")
    assert replayed(tmp_path, "echo") == ["echo(text=ADDRESS) = ADDRESS;"]


def test_bad_pointers_show_as_addresses(tmp_path):
    build(tmp_path)
    record(tmp_path, "-A", "echo;draw", "./app", "bad_pointers")
    assert replayed(tmp_path, "echo", "draw") == [
        "echo(text=0x10000);", "echo(text=0xffffffffffffffff);", 'echo(text="zz");',
        'echo(text="zzz"...);', "draw(label=0x20000, style=BOLD, hit=0x30000);",
        "draw(label=ADDRESS, style=BOLD, hit=NULL);"]


def test_a_page_may_vanish_while_it_is_read(tmp_path):
    build(tmp_path)
    record(tmp_path, "-A", "echo", "./app", "vanishing_page")
    lines = replayed(tmp_path, "echo")
    assert len(lines) == 20000
    assert set(lines) <= {'echo(text="");', "echo(text=ADDRESS);"}


@pytest.mark.parametrize("options, lines", [
    (["-a"], ['relay(text="abc") = "bc";', 'echo(text="bc") = "bc";']),
    (["-R", "relay"], ['relay() = "bc";', "echo();"]),
    (["-R", "relay", "-A", "echo"], ['relay() = "bc";', 'echo(text="bc");']),
    (["-R", "echo"], ["relay();", 'echo() = "bc";']),
])
def test_a_tail_call_returns_for_its_caller(tmp_path, options, lines):
    build(tmp_path)
    record(tmp_path, *options, "./app", "tail_call")
    assert replayed(tmp_path, "relay", "echo") == lines


@pytest.mark.parametrize("options, line", [
    (["-A", "parse@arg3,arg1/s,arg2/x"], 'parse(mode=STRICT, text="a,b", len=0x3);'),
    (["-A", "parse@app,arg1/x8", "-A", "parse @ ARG1 / s , arg3/i64"],
     'parse(text="a,b", mode=1);'),
    (["-a", "-A", "parse@arg2/o"], "parse(len=03) = 0;"),
    (["-A", "scale@arg1,fparg2", "-R", "scale"], "scale(times=3, bias=0.1) = 0.40000000149011616;"),
    (["-A", "sum@arg2,fparg1,arg3/s"], 'sum(10, 0.5, "more");'),
    (["-A", "eight@arg1%r9,arg2/i%stack+2,arg8/u8"], "eight(6, -8, h=248);"),
])
def test_specs(tmp_path, options, line):
    build(tmp_path)
    record(tmp_path, *options, "./app", "ordinary")
    assert replayed(tmp_path, line.split("(")[0])[0] == line


def test_specs_without_debug_information(tmp_path):
    build(tmp_path, flags="-O2 -pg")
    result = record(tmp_path, "-a", "-A", "parse@arg1/s,arg2", "-A", "eight@arg7,arg8/i32,arg1/c",
                    "-A", "scale@fparg1,fparg2/32,arg1/i32", "-R", "scale@retval/f", "-R",
                    "eight@retval", "-A", "draw@arg3/p", "./app", "ordinary")
    lines = replayed(tmp_path, "parse", "draw", "scale", "eight", "sum")
    assert lines == ['parse("a,b", 3);', "parse(NULL, -1);", "draw(&parse);", "draw(NULL);",
                     "scale(0.1, 0.1, 3) = 0.40000000149011616;", "scale(inf, 1e+30, -1) = -inf;",
                     "sum();", r"eight(7, -8, '\x01') = 20;"]
    assert result.err.count("without debug information") == 1


@pytest.mark.parametrize("option, value, words", [
    ("-A", "f@arg0", "counts from 1"), ("-A", "f@arg65", "counts from 1"),
    ("-A", "f@agr1", "expected argN"), ("-A", "f@arg1/q", "one of d i u x"),
    ("-A", "f@arg1/i12", "8, 16, 32 or 64"), ("-A", "f@fparg1/s", "only a size"),
    ("-A", "f@arg1%rbx", "neither a register"), ("-A", "f@arg1%stack+0", "words from 1"),
    ("-R", "f@retval%rdi", "no %place"), ("-A", "@arg1", "name a function"),
    ("-R", "", "name a function"), ("--max-string", "5000", "limit of 2048"),
])
def test_bad_specs_are_refused(tmp_path, option, value, words):
    result = harness.ftr(tmp_path, "record", option, value, "true")
    assert result.status == 125 and words in result.err, result.err


def test_requests_that_find_nothing_are_told_of(tmp_path):
    build(tmp_path)
    result = record(tmp_path, "-A", "prase", "-A", "scale@arg2", "./app", "ordinary")
    assert re.search(r"-A 'prase' matches no .* parse", result.err)
    assert "scale has no arg2" in result.err


def test_instrument_functions_is_told_of_once(tmp_path):
    build(tmp_path, flags=harness.MODES["instrument"])
    result = record(tmp_path, "-a", "--repeat", "2", "./app", "ordinary")
    assert result.err.count("-finstrument-functions cannot give") == 1
    assert "instrument-functions" in recording.facts(tmp_path, "values")
    assert replayed(tmp_path, "parse") == ["parse();"] * 4


def test_the_c_library(tmp_path):
    build(tmp_path, flags="-O2 -s")
    result = record(tmp_path, "-a", "./app", "library_calls", "2.5", library_calls=True)
    fd = int(result.out)
    assert replayed(tmp_path, "open", "write", "lseek", "nanosleep", "strtod", "strlen",
                    "printf") == [
        f'open(path="/dev/null", flags=O_WRONLY|O_CLOEXEC, ...) = {fd};',
        rf'write(fd={fd}, buf="one\0two", count=7) = 7;',
        f"lseek(fd={fd}, offset=0, whence=SEEK_END) = 0;",
        "nanosleep(duration=ADDRESS {tv_sec=0, tv_nsec=1000}, left=NULL) = 0;",
        'strtod(s="2.5", end=NULL) = 2.5;', 'strlen(s="2.5") = 3;',
        rf'printf(format="%d\n", ...) = {len(result.out)};']


def test_a_library_that_is_loaded_later(tmp_path):
    build(tmp_path)
    record(tmp_path, "-A", "area@libplugin", "-R", "area", "./app", "plugin")
    (tmp_path / "libplugin.so").unlink()
    assert replayed(tmp_path, "area") == ["area(size={width=3, height=4}) = 12;"]


def test_a_call_into_a_library_that_has_only_debug_information(tmp_path):
    (tmp_path / "main.c").write_text(
        "struct size { int w, h; }; int area(struct size);\n"
        "int main(void) { return area((struct size){0, 4}); }\n")
    harness.build(tmp_path, [tmp_path / "main.c", SOURCES / "plugin.c"],
                  ["$CC -O2 -g -shared -fPIC plugin.c -o libplugin.so",
                   "$CC main.c -L. -lplugin -Wl,-rpath,. -o app"])
    record(tmp_path, "-a", "./app", library_calls=True)
    assert replayed(tmp_path, "area") == ["area(size={width=0, height=4}) = 0;"]


@pytest.mark.parametrize("way", ["prctl", "seccomp"])
def test_a_filter_that_kills_is_never_provoked(tmp_path, way):
    build(tmp_path, "hostile.c")
    result = record(tmp_path, "-a", "./app", "sandbox", way, "./app", "once")
    assert replayed(tmp_path, "measure") == [READ, UNREAD, UNREAD]
    assert result.err.count("seccomp") == 1


def test_nor_is_one_that_ftr_itself_runs_under(tmp_path):
    build(tmp_path, "hostile.c")
    result = harness.run(["./app", "sandbox", "prctl", harness.FTR, "record", "-a", "--no-libcall",
                          "--no-sched", "./app", "once"], tmp_path)
    assert result.status == 0 and "seccomp" in result.err
    assert replayed(tmp_path, "measure") == [UNREAD]
