"""record --heap sees each allocation once, with its true stack, whichever allocator serves it."""
import glob
import os
import re

import pytest

import harness
import wrapping
from traces import document

PRELOADED = {"jemalloc": "libjemalloc.so.2", "tcmalloc": "libtcmalloc_minimal.so.4",
             "mimalloc": "libmimalloc.so.[23]"}
OWN = ["--allocator", "pool_get:pool_put", "--allocator", "array_new@count*each:array_delete",
       "--allocator", "tagged_new@size:tagged_delete",
       "--allocator", "resize@new_size:resize@block"]


@pytest.mark.parametrize("cc, flags, options", [
    ("gcc", wrapping.PLAIN, []), ("gcc", "-O0 -g -fno-pie -no-pie", []),
    ("gcc", "-O2 -g -pg", ["-a"]), ("gcc", "-O2 -g -fno-plt", ["-P", ".", "--force"]),
    ("gcc", "-O2 -g -pg", ["-P", "^(malloc|free)$@libc.so.6", "-N", "^by_"]),
    ("gcc", "-O2 -g -static-libstdc++", []), ("gcc", "-O2 -g -l:libjemalloc_pic.a", []),
    ("clang", "-O2 -g -stdlib=libc++", [])])
def test_every_way_to_allocate(tmp_path, cc, flags, options):
    wrapping.build(tmp_path, "every_allocator.cpp", cc, flags)
    wrapping.record(tmp_path, "--heap", *options)
    wrapping.check_every_way(tmp_path)


@pytest.mark.parametrize("name", PRELOADED)
def test_a_preloaded_allocator(tmp_path, name):
    """ftr itself gets it too."""
    (library,) = glob.glob(f"/usr/lib/*/{PRELOADED[name]}")
    wrapping.build(tmp_path, "every_allocator.cpp")
    wrapping.record(tmp_path, "--heap", env={**os.environ, "LD_PRELOAD": library})
    wrapping.check_every_way(tmp_path)


def test_totals_are_those_of_valgrind(tmp_path):
    wrapping.build(tmp_path, "own_allocators.c")
    said = harness.run(["valgrind", "./app"], tmp_path).err.replace(",", "")
    wrapping.record(tmp_path, "--heap")
    heap = document(tmp_path, "heap")
    assert re.search(rf"usage: {heap['allocations']} allocs \d+ frees {heap['bytes']} bytes", said)
    assert f"in use at exit: {heap['leaked_bytes']} bytes" in said


@pytest.mark.parametrize("cc, flags, options", [
    ("gcc", wrapping.PLAIN, []), ("clang", wrapping.PLAIN, []), ("gcc", "-O0 -g", []),
    ("gcc", "-O2 -g -pg", ["--auto-mute"]), ("gcc", wrapping.PLAIN, ["-P", "."])])
def test_true_stacks(tmp_path, cc, flags, options):
    wrapping.build(tmp_path, "paths.c", cc, flags)
    result = wrapping.record(tmp_path, "--allocator", "take:give", *options)
    wrapping.check_paths(tmp_path, result.out)


@pytest.mark.parametrize("cc, flags, options", [
    ("gcc", wrapping.PLAIN, []), ("clang", wrapping.PLAIN, []), ("gcc", "-O2 -g -pg", ["-a"]),
    ("gcc", "-O2 -g -pg", ["--profile"]), ("gcc", "-O2 -g -finstrument-functions", []),
    ("gcc", wrapping.PLAIN, ["-P", "."])])
def test_own_allocators(tmp_path, cc, flags, options):
    wrapping.build(tmp_path, "own_allocators.c", cc, flags)
    untraced = harness.run(["./app"], tmp_path)
    assert wrapping.record(tmp_path, *OWN, *options).out == untraced.out
    rows = wrapping.sums(tmp_path)
    assert {name: row for name, row in rows.items() if name != "main"} == {
        "use_pool": (1000, 12000, 800), "use_array": (2, 90, 60), "use_tagged": (1, 30, 0),
        "use_resize": (2, 120, 0)}
    if options or flags != wrapping.PLAIN:
        assert harness.call_counts(harness.report(tmp_path))["pool_get"] == 1000


@pytest.mark.parametrize("spec, words", [
    ("array_new:array_delete", "not clear which argument of array_new is the size"),
    ("array_new@total:array_delete", "array_new has no argument 'total'"),
    ("tagged_new@h:tagged_delete", "is in no register"), ("pool_gte:pool_put", "pool_get")])
def test_an_allocator_that_cannot_be_followed(tmp_path, spec, words):
    wrapping.build(tmp_path, "own_allocators.c")
    result = harness.ftr(tmp_path, "record", "--allocator", spec, "./app")
    assert words in result.err and result.out == harness.run(["./app"], tmp_path).out


@pytest.mark.parametrize("spec, words", [
    ("pool_get", "is not ALLOC:FREE"), ("a:b:c", "is not ALLOC:FREE"), (":b", "name both"),
    ("a@:b", "lacks the name"), ("a:b@x*y", "too many arguments")])
def test_a_bad_allocator_option(tmp_path, spec, words):
    result = harness.ftr(tmp_path, "record", "--allocator", spec, "true")
    assert result.status == 125 and words in result.err


def test_a_sanitizer_keeps_its_allocator(tmp_path):
    wrapping.build(tmp_path, "on_request.c", flags="-O2 -g -fsanitize=address")
    result = harness.ftr(tmp_path, "record", "--heap", "./app")
    assert result.status == 0 and "--heap could not see the calls of" in result.err
    assert document(tmp_path, "heap")["complete"] is False
