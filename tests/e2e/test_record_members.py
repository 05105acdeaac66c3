"""Specs that follow members, and the conditions and groups that use them, on compiled programs."""
import pytest

import harness
import recording
from traces import document
from values import SOURCES, build, record, replayed

BUILDS = [("gcc", "-O2 -g -pg"), ("clang", "-O2 -g -pg"), ("gcc", "-O0 -gdwarf-2 -pg")]


def build_members(folder, cc="gcc", flags=recording.PG):
    harness.build(folder, [SOURCES / "members.c", SOURCES / "hidden.c"],
                  ["$CC $CFLAGS members.c hidden.c -o app"], cc, flags)


@pytest.mark.parametrize("cc, flags", BUILDS)
def test_members_of_every_kind(tmp_path, cc, flags):
    build_members(tmp_path, cc, flags)
    members = {
        "c->id": "7", "c->flag": "1", "c->level": "-3", "c->high": "2", "c->at.y": "0.5",
        "c->at": "{x=4, y=0.5}", "c->name": '"eighteen"', "c->name[1]": "'i'", "c->last": "99",
        "c->words[1]->text": '"key"', "c->hidden->secret": '"found"', "c.cmd.kind": "GET",
        "c->cmd->run": "&twice", "c->cmd->fullname[2]": "'t'", "flags": "0"}
    result = record(tmp_path, "-A", f"call@{','.join(members)},arg1->data/s", "-R",
                    "call@retval->fullname", "-A", "by_value@small.y,large.numbers[19],large.label",
                    "./app")
    assert "warning" not in result.err
    shown = ", ".join(f"{name}={value}" for name, value in members.items())
    calls = replayed(tmp_path, "call", "by_value")
    assert calls[0] == f'call({shown}, c->data="key") = retval->fullname="get";'
    assert calls[-1] == 'by_value(small.y=2.5, large.numbers[19]=19, large.label="large");'


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_members_of_classes(tmp_path, cc):
    build(tmp_path, "members.cpp", cc)
    members = {"request.id": "1", "request.shadowed": "3", "request.path": '"/index"',
               "request.owned->path": '"/index"', "request.shared->shadowed": "2",
               "request.alias": '"/index"', "request.joined.own": "6", "copy.path": '"/copy"'}
    result = record(tmp_path, "-A", f"handle@{','.join(members)},request.joined.deep", "-A",
                    "serve@this->id", "./app")
    shown = ", ".join(f"{name}={value}" for name, value in members.items())
    assert replayed(tmp_path, "app::handle", "app::Request::serve") == [
        f"app::handle({shown});", "app::Request::serve(this->id=1);"]
    assert "has no member deep; it has own, and ftr cannot look into a base class" in result.err


@pytest.mark.parametrize("mode", [["-P", "call"], []])
def test_null_and_bad_pointers_are_groups_of_their_own(tmp_path, mode):
    """After the first round the hook reads known pages by itself."""
    build_members(tmp_path, flags="-O2 -g" if mode else recording.PG)
    assert record(tmp_path, *mode, "-A", "call@c->cmd->fullname", "./app", 1000).out == "done\n"
    assert replayed(tmp_path, "call") == 1000 * [f"call(c->cmd->fullname={value});" for value in (
        '"get"', '"sort"', "? (c->cmd=NULL)", "? (c->cmd=ADDRESS)", "? (c=NULL)")]
    rows = document(tmp_path, "report", "--group-by", "call@c->cmd->fullname")["groups"]
    assert [row["calls"] for row in rows] == [1000] * 5
    assert {"get", "sort", "? (c=NULL)"} < {row["value"] for row in rows}
    record(tmp_path, *mode, "--no-deref", "-A", "call@c->cmd->fullname", "./app")
    assert set(replayed(tmp_path, "call")) == {"call(c->cmd->fullname=?);"}


def test_a_member_that_may_not_have_been_stored_is_unknown(tmp_path):
    build_members(tmp_path)
    record(tmp_path, "-A", "read_x@point->x,point->y", "./app")
    assert replayed(tmp_path, "read_x") == ["read_x(point->x=1, point->y=?);"]


def test_what_is_not_there_is_named_with_what_is(tmp_path):
    build_members(tmp_path)
    causes = {
        "c->cmd->fulname": "c->cmd (command) has no member fulname (did you mean fullname?); it "
                           "has padding, fullname, kind, run",
        "c->x": "it has id, flag, level, cmd, low, high, either, at,",
        "c->id->x": "c->id is no struct", "c->data->x": "c->data is a pointer to void",
        "c->words[2]": "c->words has only 2 elements", "c->at[0]": "neither an array nor a pointer",
        "c->nowhere->x": "points to nowhere, which the debug information of this file only",
        "client->id": "it has no parameter client, only c, flags"}
    result = record(tmp_path, "-A", f"call@{','.join(causes)},c->id", "-A", "scale@cuont", "./app")
    for spec, cause in causes.items():
        assert [line for line in result.err.splitlines()
                if f"{spec} was not recorded in call: " in line and cause in line]
    assert "scale is in the module app, and it has no parameter cuont, only count," in result.err
    assert replayed(tmp_path, "call")[0] == "call(c->id=7);"

    build_members(tmp_path, flags="-O2 -pg")
    result = record(tmp_path, "-A", "call@arg1->id,c->id", "./app")
    assert "the type of arg1 is not known; build with -g" in result.err
    assert "its parameters have no names" in result.err


@pytest.mark.parametrize("spec", ["c->", "c->cmd->", "c>cmd", "c..id", "c.", "c[x]", "c[1", "->id",
                                  "*c", "c->id+1", "c->id/q", "c->id%rdi", "c" + "->a" * 17])
def test_a_spec_that_cannot_be_parsed_is_a_syntax_error(tmp_path, spec):
    result = harness.ftr(tmp_path, "record", "-A", f"call@{spec}", "true")
    assert result.status == 125 and f"syntax error in '{spec}'" in result.err, result.err


@pytest.mark.parametrize("condition, kept", [
    ("factor>=1 && count!=3", ["scale(factor=1, count=2);"]),
    ("bias==0.1 || fparg1>1.2", ["scale(bias=0.1, factor=0.5);", "scale(bias=0.3, factor=1.5);"]),
    ("retval>=2 && !(arg1==3)", ["scale(count=2) = 2;"])])
def test_a_condition_records_what_it_tests(tmp_path, condition, kept):
    build_members(tmp_path)
    record(tmp_path, "-F", f"scale@if:{condition}", "./app")
    assert replayed(tmp_path, "scale", "call") == kept
    assert len(replayed(tmp_path, "twice")) == len(kept)


def test_a_condition_on_members(tmp_path):
    build_members(tmp_path)
    record(tmp_path, "-a", "-F", 'call@if:c->cmd->fullname=="sort" && retval->kind==SORT', "./app")
    assert replayed(tmp_path, "call") == [
        'call(c=ADDRESS, flags=0, c->cmd->fullname="sort") = ADDRESS, retval->kind=SORT;']
