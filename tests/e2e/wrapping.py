"""Checks of --heap and --locks on the programs in tests/programs/wrapping, on any architecture."""
import harness
from heap_traces import heap_rows
from lock_traces import lock_rows

SOURCES = harness.PROGRAMS / "wrapping"
PLAIN = "-O2 -g"
SHAPES = "plain", "growing", "realigned", "large"
# Allocations, bytes and leaked bytes.
WAYS = {"by_malloc": (1, 101, 0), "by_calloc": (1, 102, 0), "by_realloc": (2, 103, 0),
        "by_reallocarray": (1, 104, 0), "by_memalign": (1, 105, 0), "by_aligned_alloc": (1, 128, 0),
        "by_posix_memalign": (1, 107, 0), "by_strdup": (1, 13, 0), "by_new": (1, 8, 0),
        "by_new_array": (1, 109, 0), "by_aligned_new": (1, 256, 0), "by_nothrow_new": (1, 110, 0),
        "by_pointer": (1, 111, 0), "leak_after_failed_realloc": (1, 112, 112),
        "leak_by_new": (1, 113, 113)}


def build(folder, source, cc="gcc", flags=PLAIN):
    compiler = "$CXX -std=c++17" if source.endswith(".cpp") else "$CC"
    harness.build(folder, [SOURCES / source], [f"{compiler} {source} $CFLAGS -pthread -o app"], cc,
                  flags)


def record(folder, *options, **run_options):
    result = harness.ftr(folder, "record", *options, "./app", **run_options)
    assert result.status == 0 and "none lost" in result.err, result.err
    return result


def sums(folder, *arguments):
    return {name: (row[0], row[1], row[3]) for name, row in heap_rows(folder, *arguments).items()}


def check_every_way(folder):
    rows = sums(folder)
    assert {name: rows.get(name) for name in WAYS} == WAYS
    assert "by_failure" not in rows
    # After a tail call its frame may be gone.
    assert (1, 114, 114) in (rows.get("leak_by_tail_call"), rows.get("main"))


def check_paths(folder, output):
    """The program prints how often its handler has run, and then its count for each path."""
    handled, *lines = output.splitlines()
    expected, seen = dict(map(int, line.split()) for line in lines), {}
    rows = sums(folder, "--by=path")
    for path, (allocations, size, _) in rows.items():
        names, number = path.replace(" > go_on", "").split(" > "), 0
        if names[-1] in SHAPES:
            assert names[:names.index("start")] in ([], ["in_coroutine"]), path
            for name in names[names.index("start") + 1:]:
                number = number * (len(SHAPES) + 1) + SHAPES.index(name) + 1
            assert size == number * allocations, path
            seen[number] = seen.get(number, 0) + allocations
    assert seen == expected
    functions = sums(folder)
    assert functions["on_timer"] == (int(handled), int(handled), 0)
    assert functions["very_deep"] == (1, 1, 0)


def check_lock_results(folder, *options):
    untraced = harness.run(["./app"], folder)
    assert untraced.status == 0 and "pthread_mutex_lock(&checked) = 35" in untraced.out
    assert record(folder, *options).out == untraced.out
    rows = lock_rows(folder, "--all")
    for name in "counter_lock", "pair_lock", "c11_lock", "tokens":
        assert rows[name]["acquisitions"] == int(untraced.out.split()[0]), name
