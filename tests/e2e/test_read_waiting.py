"""`explain` across threads, on traces with exact times."""
import pytest

from harness import output
from lock_traces import CONDITION, FUTEX, MS, MUTEX, SEMAPHORE, THREAD, WAIT, LockTrace
from traces import LIBRARY, PG, Trace, document, has, play

START = 1000 * MS


def server(*names, usual_ms=1):
    """Nine usual calls of handle; the test adds a slow one at START."""
    trace = LockTrace(has_switches=True)
    trace.asleep, _ = trace.off_cpu()
    threads = trace.lockers("main", *names)
    for turn in range(9):
        threads[0].calls.call("handle", 100 * turn * MS, (100 * turn + usual_ms) * MS)
    return trace, *threads


def slow_call(thread, wait_ms, work_ms=1):
    play(thread.calls, START, "handle", work_ms * MS, (thread.trace.asleep, wait_ms * MS))
    return START + work_ms * MS, START + (work_ms + wait_ms) * MS


def explained(trace, folder, *options):
    trace.write(folder)
    result = document(folder, "explain", "handle", *options)
    return result["answer"].partition("; ")[2], result.get("waiting")


@pytest.mark.parametrize("options", [[], ["--thread", "main"], ["-F", "handle"]])
def test_the_holder_is_named_and_not_the_waiter_before(tmp_path, options):
    trace, main, janitor, other = server("janitor", "other")
    lock = trace.lock(MUTEX, "table_lock")
    start, end = slow_call(main, 234)
    janitor.hold(lock, start - MS, end - MS, "sweep > compact")
    play(janitor.calls, start - 2 * MS, "sweep", 0,
         ("compact", 4 * MS, ("rewrite_table", 230 * MS)))
    other.event(start - 1, WAIT, lock, "get").hold(lock, end - MS, end, "get")
    main.wait(lock, start, end, "handle")
    answer, (link,) = explained(trace, tmp_path, *options)
    assert answer == ("234 ms more waiting for table_lock, held by thread janitor in compact > "
                      "rewrite_table. Meanwhile that thread was running for 230 ms.")
    has(link, lock={"name": "table_lock", "kind": "mutex"}, path=["handle"], excess_ns=234 * MS)
    has(link["holder"], thread="janitor", path=["sweep", "compact"], blocking_ns=233 * MS,
        activity={"path": ["sweep", "compact", "rewrite_table"], "state": "running",
                  "time_ns": 230 * MS})


def test_a_chain_through_every_kind_of_wait(tmp_path):
    trace, main, a, b, c, d, e = server(*"abcde")
    mutex, done = trace.lock(MUTEX, "mutex"), trace.lock(CONDITION, "done")
    jobs, word = trace.lock(SEMAPHORE, "jobs"), trace.lock(FUTEX, "WORD")
    start, end = slow_call(main, 100)
    main.sleep(done, mutex, start, end, "handle")
    a.wait(jobs, 5, end - 2 * MS, "work").hold(mutex, end - MS, end - MS, "reply")
    a.wake(done, end - MS, "reply")
    b.wait(trace.lock(THREAD), 5, end - 4 * MS, "collect", c).wake(jobs, end - 3 * MS, "collect")
    c.wait(word, start + 10 * MS, end - 5 * MS, "lookup")
    d.wait(mutex._replace(address=8), start, end - 7 * MS, "save:3", e)
    d.wake(word, end - 6 * MS, "save")
    e.hold(mutex._replace(address=8), 5, end - 7 * MS, "flush:9")
    play(e.calls, start, "flush", 0, ("sync_file", 0, (trace.asleep, 93 * MS)))
    answer, links = explained(trace, tmp_path)
    assert [(link["lock"]["kind"], link["wait_ns"] // MS, link["holder"]["thread"])
            for link in links] == [("condition", 100, "a"), ("semaphore", 98, "b"),
                                   ("join", 96, "c"), ("futex", 85, "d"), ("mutex", 83, "e")]
    assert answer.startswith("100 ms more waiting for done, signalled by thread a in reply. ")
    assert "waited 96.0 ms for thread c to end" in answer
    assert answer.endswith("for the mutex in flush (app.c:9), held by thread e in flush > "
                           "sync_file. Meanwhile that thread was asleep for 83.0 ms.")


@pytest.mark.parametrize("wait_ms, work_ms, words", [
    (60, 90, None), (90, 71, "The call spent 30.0 ms more waiting for lock"),
    (160, 1, "100 ms more waiting for lock")])
def test_only_the_wait_beyond_the_usual_counts(tmp_path, wait_ms, work_ms, words):
    trace, main, janitor = server("janitor", usual_ms=61)
    lock = trace.lock(MUTEX, "lock")
    for start, end in [*((100 * turn * MS + 1, (100 * turn + 60) * MS + 1) for turn in range(9)),
                       slow_call(main, wait_ms, work_ms)]:
        janitor.hold(lock, start - 1, end, "sweep")
        main.wait(lock, start, end, "handle")
    answer, links = explained(trace, tmp_path)
    assert words in answer if words else "waiting" not in answer and not links


def test_workers_that_take_turns_are_one_holder(tmp_path):
    trace, main, *workers = server("pool", "pool", "pool", "rare")
    lock = trace.lock(MUTEX, "lock")
    start, end = slow_call(main, 100)
    for worker, first, last, path in zip(workers, (0, 20, 45, 65), (20, 45, 65, 100),
                                         ("put", "put", "put", "stats")):
        worker.hold(lock, start + first * MS, start + last * MS - 1, path)
    main.wait(lock, start, end, "handle")
    assert explained(trace, tmp_path)[0] == ("100 ms more waiting for lock, held for 65.0 ms of "
                                             "that by thread pool (tid 102) and 2 others in put.")


def test_a_holder_that_the_recorder_held_up_and_a_deadlock(tmp_path):
    trace, main, janitor = server("janitor")
    left, right = trace.lock(MUTEX, "left"), trace.lock(MUTEX, "right")
    start, end = slow_call(main, 100)
    janitor.hold(left, 5, None, "sweep").calls.enter(5, "sweep").stall(end, 90 * MS).leave(end)
    main.hold(right, 5, None, "handle").hang(left, start, end, "handle")
    assert "was waiting for ftr's recorder for 90.0 ms" in explained(trace, tmp_path)[0]
    trace.lines.pop()
    trace.ended = False
    janitor.hang(right, start, end, "sweep")
    assert explained(trace, tmp_path)[0].endswith(
        "main in handle, which is this call's own thread.")


@pytest.mark.parametrize("function, advises", [("pthread_mutex_lock", True), ("read", False),
                                               ("_ZNSt6thread4joinEv", True),
                                               ("_ZNSt3__119__shared_mutex_base4lockEv", True)])
def test_without_the_events_it_names_the_option(tmp_path, function, advises):
    trace = Trace(has_switches=True)
    thread, (asleep, _) = trace.thread(), trace.off_cpu()
    for turn in range(9):
        play(thread, 100 * turn, "handle", 10, (function, 10))
    play(thread, 1000, "handle", 10, (function, 10, (asleep, MS)))
    answer, links = explained(trace, tmp_path)
    assert "more asleep in" in answer and ("record with --locks" in answer) == advises and not links


@pytest.mark.parametrize("kind, threads, advises",
                         [(PG, 2, True), (PG, 1, False), (LIBRARY, 2, False)])
def test_a_sleep_in_an_unrecorded_call_may_be_a_wait(tmp_path, kind, threads, advises):
    trace = Trace(has_switches=True)
    thread, (asleep, _) = trace.thread(100, 100), trace.off_cpu()
    trace.function("fetch", kind=kind)
    trace.thread(101, 100 if threads == 2 else 101).call("other", 0, 10)
    for turn in range(9):
        play(thread, 100 * turn, "handle", 10, ("fetch", 10))
    play(thread, 1000, "handle", 10, ("fetch", 10, (asleep, MS)))
    assert ("whether it waited for another thread" in explained(trace, tmp_path)[0]) == advises


@pytest.mark.parametrize("kind, words", [(MUTEX, "a release"), (FUTEX, "a release"),
                                         (CONDITION, "the signal")])
def test_a_thread_that_let_go_at_once_is_not_blamed_for_a_slow_waking(tmp_path, kind, words):
    trace, main, quick = server("quick")
    lock = trace.lock(kind, "lock")
    start, end = slow_call(main, 100)
    if kind == MUTEX:
        quick.hold(lock, start - MS, start + MS, "put")
    else:
        quick.wake(lock, start + MS, "put")
    main.wait(lock, start, end, "handle")
    play(quick.calls, start, "unrelated", 100 * MS)
    answer, (link,) = explained(trace, tmp_path)
    assert answer == (f"100 ms more waiting for lock, of which 99.0 ms came after {words}, until "
                      "the next thread had a CPU.")
    assert link["handover_ns"] == 99 * MS and "activity" not in link["holder"]
    assert ("99% of the waiting came after" in output(tmp_path, "locks")) == (kind != CONDITION)
