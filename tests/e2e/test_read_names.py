"""Names: demangled, told apart, and harmless whatever bytes they hold."""
import json

import pytest

from harness import ftr, output, report
from traces import Trace, column, has, in_a_row, table


def write(folder, symbols):
    in_a_row(Trace(), [(symbol, 100 - at) for at, symbol in enumerate(symbols)]).write(folder)


@pytest.mark.parametrize("symbols, labels", [
    (["_ZN2ns4areaEd", "plain", "_Znonsense"], ["ns::area", "plain", "_Znonsense"]),
    (["_Z4areai", "_Z4aread"], ["area(int)", "area(double)"]),
    (["_ZN3BoxIiE3getEv", "_ZN3BoxIdE3getEv"], ["Box<int>::get", "Box<double>::get"]),
    (["_ZN1AlsEi", "_ZN1AclEv", "_ZN1AixEi"], ["A::operator<<", "A::operator()", "A::operator[]"]),
    (["_ZZ4mainENKUliE_clEi", "_ZZ4mainENKUliE0_clEi"],
     ["main::{lambda#1}::operator()", "main::{lambda#2}::operator()"]),
    (["_ZN3app3run17h0123456789abcdefE", "_ZN3app3run17hfedcba9876543210E"],
     ["app::run [0x1000]", "app::run [0x1100]"]),
    (["_RNvCs1234_3app4main", "_RINvCs1234_3app2idmEB2_", "_RINvCs1234_3app2idhEB2_"],
     ["app::main", "app::id::<u32>", "app::id::<u8>"])])
def test_short_names(tmp_path, symbols, labels):
    write(tmp_path, symbols)
    assert column(tmp_path, "name", "report") == labels


@pytest.mark.parametrize("style, name, line", [
    ("simple", "Box::get", "Box::get();"),
    ("full", "Box<int>::get() const", "Box<int>::get() const;"),
    ("no", "_ZNK3BoxIiE3getEv", "_ZNK3BoxIiE3getEv();")])
def test_demangle(tmp_path, style, name, line):
    write(tmp_path, ["_ZNK3BoxIiE3getEv"])
    assert column(tmp_path, "name", "report", "--demangle", style) == [name]
    assert output(tmp_path, "replay", "-f", "none", "--demangle", style) == line + "\n"


@pytest.mark.parametrize("symbols, line", [
    (["_ZN4core5slice29_$LT$impl$u20$$u5b$T$u5d$$GT$4iter17h0123456789abcdefE"],
     "core::slice::<impl [T]>::iter();"),
    (["_Z1fRA3_i", "_Z1fRA4_i"], "f(int (&) [3]);"),
    (["_ZN1AixEi"], "A::operator[]();"),
    (["_ZN1AclEv"], "A::operator()();"),
    (["_ZN1AC1Ev", "_ZN1AC2Ev"], "A::A() [0x1000];")])
def test_replay_puts_parentheses_after_the_whole_name(tmp_path, symbols, line):
    write(tmp_path, symbols)
    assert output(tmp_path, "replay", "-f", "none").splitlines()[0] == line


def test_namesakes_stay_apart(tmp_path):
    trace = Trace(base=0x400000)
    numbers = [trace.function("init", local=True, file=file, line=1)
               for file in ("/s/a.c", "/s/x/b.c", "/s/y/b.c")]
    numbers += [trace.function("hook", trace.module(path)) for path in ("/l/p.so", "/l/q.so")]
    numbers += [trace.function("", address=0x401234)]
    in_a_row(trace, [(number, 9 - number) for number in numbers]).write(tmp_path)
    assert column(tmp_path, "name", "report") == [
        "init [a.c]", "init [b.c] [x/b.c]", "init [b.c] [y/b.c]", "hook [p.so]", "hook [q.so]",
        "app+0x1234"]
    assert [row["name"] for row in report(tmp_path)["functions"]][:3] == ["init"] * 3


HOSTILE = b"e\x1b[2J\n\r\x7f\xff\xc2\x9b\xe2\x80\xae%s\xc3\xa9"
ESCAPED = r"e\x1b[2J\x0a\x0d\x7f\xff\xc2\x9b\xe2\x80\xae%s" + "\xe9"


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    trace = Trace(program=HOSTILE, build_id=HOSTILE, command=HOSTILE, host=HOSTILE)
    trace.function(HOSTILE, file=HOSTILE, line=1)
    trace.thread(name=HOSTILE).call(0, 0, 9, (0, 1, 2))
    trace.loss(1, HOSTILE)
    trace.write(folder)
    return folder


@pytest.mark.parametrize("command", [
    "report -f all", "report --task", "report -f all --format=csv", "info", "info --format=csv",
    "replay -f +task,module --srcline", "replay --flat", "dump",
    "diff ftr.data ftr.data -f all --diff-policy=full"])
def test_control_characters_are_escaped(hostile, command):
    result = ftr(hostile, *command.split())
    assert result.status == 0 and ESCAPED in result.out and ESCAPED in result.err
    assert (result.out + result.err).replace("\n", "").isprintable()


@pytest.mark.parametrize("command", ["report", "report --task", "info", "diff ftr.data ftr.data"])
def test_json_is_valid_for_any_bytes(hostile, command):
    text = output(hostile, *command.split(), "--format=json")
    assert text.isascii() and min(text.replace("\n", "")) >= " "
    assert json.dumps(HOSTILE.decode(errors="backslashreplace")) in json.dumps(json.loads(text))


def test_csv_cell_is_never_a_formula(tmp_path):
    formulas = ["=1+1", "+1", "-1", "@SUM(A1)", " =1", '=A("x","y")']
    write(tmp_path, formulas + ["\t=1", 'a,"b";=c'])
    assert column(tmp_path, "name", "report") == \
        ["'" + name for name in formulas] + [r"\x09=1", 'a,"b";=c']


def test_longest_texts(tmp_path):
    longest, escaped = b"\x01" * 65536, r"\x01" * 65536
    trace = Trace(program=longest)
    trace.function(longest + b"cut off", file=longest)
    trace.thread(name=longest).call(0, 0, 1)
    trace.write(tmp_path)
    assert output(tmp_path, "replay", "-f", "task,module", "--srcline").count(escaped) == 4
    has(report(tmp_path)["functions"][0], name=longest.decode())


def test_wide_characters_line_up(tmp_path):
    trace = Trace()
    trace.thread(1, name="\u65e5\u672c").call("f", 0, 2)
    trace.thread(2, name="abcd").call("f", 0, 1)
    trace.write(tmp_path)
    assert output(tmp_path, "report", "--task", "-f", "name").splitlines()[1:] == [
        "  \u65e5\u672c  f", "  abcd  f"]
    assert table(tmp_path, "report", "--task")[0]["name"] == "\u65e5\u672c"
