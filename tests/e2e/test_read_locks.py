"""`ftr locks` on traces with exact times."""
import json
import random

import pytest

from harness import ftr, output
from lock_traces import (ACQUIRE, CONDITION, DESTROY, EXITED, FUTEX, GAP, GIVE_UP, MS, MUTEX,
                         OF_PROCESSES, RELEASE, RWLOCK, SEMAPHORE, STALL, THREAD, THREAD_END, US,
                         WAIT, WAKE, WOKEN, LockTrace, lock_rows)
from traces import Trace, document, has, refusal, table


def queue_behind_a_janitor(folder):
    trace = LockTrace()
    janitor, first, second = trace.lockers("janitor", "first", "second")
    table_lock, quiet = trace.lock(MUTEX, "table_lock"), trace.lock(MUTEX, "shards", 0x40)
    janitor.hold(table_lock, 1000, 9000, "sweep > compact:7").hold(quiet, 9100, 9400, "sweep")
    first.event(2000, WAIT, table_lock, "serve > get:3")
    first.hold(table_lock, 9010, 9100, "serve > get:3")
    second.wait(table_lock, 3000, 9120, "serve > put:5")
    trace.write(folder)


def test_the_holder_is_blamed_and_not_the_waiter_before(tmp_path):
    queue_behind_a_janitor(tmp_path)
    rows = lock_rows(tmp_path)
    assert list(rows) == ["table_lock", "shards+0x40"]
    has(rows["table_lock"], kind="mutex", acquisitions=3, contentions=2, wait_ns=7010 + 6120,
        hold_ns=8090, wait_max_ns=7010, handover_ns=2 * 10 + 20,
        waiters={"serve > get": 7010, "serve > put": 6120},
        holders={"sweep > compact": 7010 + 6010, "serve > get": 110})
    has(rows["shards+0x40"], acquisitions=1, contentions=0, hold_ns=300, waiters={})


def test_text_and_csv(tmp_path):
    queue_behind_a_janitor(tmp_path)
    lines = [" ".join(line.split()) for line in output(tmp_path, "locks").splitlines()]
    assert "13.130 us 7.010 us 2 3 8.090 us mutex table_lock" in lines
    assert "7.010 us 53.39% 1 serve > get (app.c:3)" in lines
    assert "13.020 us 99.16% sweep > compact (app.c:7)" in lines
    assert "shards" not in str(lines) and "shards+0x40" in output(tmp_path, "locks", "--all")
    (row,) = table(tmp_path, "locks", "-n", "1")
    has(row, name="table_lock", wait_ns="13130", contentions="2")


@pytest.mark.parametrize("options, waiters, holders", [
    (["-F", "put"], {"serve > put": 6120}, {"sweep > compact": 6010, "serve > get": 110}),
    (["--thread", "first"], {"serve > get": 7010}, {"sweep > compact": 7010}),
    (["-N", "put", "-H", "compact"], {"serve > get": 7010}, {"sweep": 7010}),
    (["-r", "2500ns~4000ns"], {"serve > get": 1500, "serve > put": 1000},
     {"sweep > compact": 2500}),
])
def test_filters_choose_the_waiters(tmp_path, options, waiters, holders):
    queue_behind_a_janitor(tmp_path)
    has(lock_rows(tmp_path, *options)["table_lock"], waiters=waiters, holders=holders)


def test_a_holders_stall_is_not_contention_down_a_chain(tmp_path):
    trace = LockTrace()
    writer, reader, early, late, other = trace.lockers("writer", "reader", "early", "late", "other")
    inner, outer, apart = (trace.lock(MUTEX, name) for name in ("inner", "outer", "apart"))
    writer.hold(inner, 100, None, "write").event(1000, STALL, value=5000)
    writer.event(7000, RELEASE, inner)
    reader.hold(outer, 200, None, "read").wait(inner, 300, 7010, "read").event(7100, RELEASE, outer)
    early.wait(outer, 400, 7110, "get")
    late.hold(apart, 500, None, "put").wait(outer, 4000, 7120, "put").event(7200, RELEASE, apart)
    other.wait(apart, 600, 7200, "scan")
    trace.write(tmp_path)
    rows = lock_rows(tmp_path)
    has(rows["inner"], waiters={"read": 6710 - 5000}, hold_ns=6900 - 5000, idle_ns=0)
    has(rows["outer"], waiters={"get": 6710 - 5000, "put": 3120 - 2000}, hold_ns=6900 - 5000)
    has(rows["apart"], waiters={"scan": 6600 - 2000}, hold_ns=6700 - 2000)
    has(lock_rows(tmp_path, "-r", "5000ns~6500ns")["inner"], wait_ns=500, hold_ns=500)


@pytest.mark.parametrize("has_waited, is_seen", [(True, False), (False, True), (False, False)])
def test_a_stall_before_an_acquisition_is_recorded(tmp_path, has_waited, is_seen):
    trace = LockTrace()
    before, taker, waiter = trace.lockers("before", "taker", "waiter")
    lock = trace.lock(MUTEX, "lock")
    before.hold(lock, 100, 900, "before")
    if has_waited:
        taker.event(200, WAIT, lock, "take")
    taker.event(1000, STALL, value=MS).hold(lock, MS + 1000, MS + 1100, "take")
    waiter.wait(lock, 2000 if is_seen else 300, MS + 1100, "wait", taker if is_seen else None)
    trace.write(tmp_path)
    assert lock_rows(tmp_path)["lock"]["waiters"]["wait"] == (100 if is_seen else 800)


def test_a_stall_after_a_signal(tmp_path):
    trace = LockTrace()
    sleeper, waker = trace.lockers("sleeper", "waker")
    lock, ready = trace.lock(MUTEX, "lock"), trace.lock(CONDITION, "ready")
    sleeper.sleep(ready, lock, MS, 9 * MS, "work")
    waker.hold(lock, 2 * MS, None, "add").event(2 * MS, STALL, value=MS).wake(ready, 4 * MS, "add")
    waker.event(6 * MS, STALL, value=2 * MS).event(9 * MS - 1, RELEASE, lock)
    trace.write(tmp_path)
    has(lock_rows(tmp_path)["lock"], waiters={"work": 3 * MS})


@pytest.mark.parametrize("kind", [FUTEX, SEMAPHORE])
def test_a_wakers_stall_is_not_contention(tmp_path, kind):
    trace = LockTrace()
    holder, early, late = trace.lockers("holder", "early", "late")
    lock = trace.lock(kind, "lock")
    if kind == SEMAPHORE:
        holder.hold(lock, 100, None, "hold")
    holder.event(1000, STALL, value=5000).wake(lock, 7000, "hold")
    early.wait(lock, 200, 7000 + 10, "get")
    late.wait(lock, 4000, 7000 + 10, "put")
    trace.write(tmp_path)
    has(lock_rows(tmp_path)["lock"], waiters={"get": 6810 - 5000, "put": 3010 - 2000}, idle_ns=0)


def test_another_threads_stall_shortens_no_wait(tmp_path):
    trace = LockTrace()
    holder, waiter, other = trace.lockers("holder", "waiter", "other")
    lock = trace.lock(MUTEX, "lock")
    holder.hold(lock, 100, 9000, "hold")
    waiter.wait(lock, 200, 9000, "wait")
    other.event(1000, STALL, value=5000)
    trace.write(tmp_path)
    has(lock_rows(tmp_path)["lock"], wait_ns=8800, hold_ns=8900)


def test_refusals(tmp_path):
    Trace().thread().call("main", 0, 10).trace.write(tmp_path)
    assert "ftr record --locks" in refusal(tmp_path, "locks")
    queue_behind_a_janitor(tmp_path)
    assert "compact" in refusal(tmp_path, "locks", "-F", "compacd")


def test_locks_without_a_variable_are_one_row_for_each_place(tmp_path):
    trace = LockTrace()
    (thread,) = trace.lockers("app")
    locks = [trace.lock(MUTEX) for _ in range(3)]
    thread.hold(locks[0], 10, 20, "a > open:4").hold(locks[1], 30, 40, "b > open:4")
    thread.hold(locks[0], 50, 60, "close:9").hold(locks[2], 70, 80, "open:5")
    thread.event(90, DESTROY, locks[0]).hold(locks[0], 100, 110, "again:2")
    trace.write(tmp_path)
    assert {name: (row["instances"], row["acquisitions"])
            for name, row in lock_rows(tmp_path).items()} == {
        "open (app.c:4)": (2, 3), "open (app.c:5)": (1, 1), "again (app.c:2)": (1, 1)}


def test_readers_share_the_blame(tmp_path):
    trace = LockTrace()
    one, two, writer = trace.lockers("one", "two", "writer")
    config = trace.lock(RWLOCK, "config")
    one.hold(config, 100, 1200, "scan", shared=True)
    two.hold(config, 400, 800, "peek", shared=True)
    writer.wait(config, 200, 1210, "reload")
    trace.write(tmp_path)
    has(lock_rows(tmp_path)["config"], holders={"scan": 810, "peek": 200}, hold_ns=1500)


def test_recursion_timeouts_and_holders_whose_start_was_not_seen(tmp_path):
    trace = LockTrace()
    owner, waiter = trace.lockers("owner", "waiter")
    nested, late, early = (trace.lock(MUTEX, name) for name in ("nested", "late", "early"))
    owner.hold(nested, 10, None, "outer").hold(nested, 20, 30, "inner").event(100, RELEASE, nested)
    waiter.wait(nested, 40, 70, "timed", ending=GIVE_UP)
    owner.hold(late, 210, 300, "slow")
    waiter.wait(late, 200, 300, "racing", owner)
    owner.event(500, RELEASE, early)
    waiter.wait(early, 400, 505, "attached", owner)
    trace.write(tmp_path)
    rows = lock_rows(tmp_path)
    has(rows["nested"], acquisitions=2, hold_ns=90, holders={"outer": 30})
    has(rows["late"], holders={"slow": 100})
    has(rows["early"], holders={"": 105})


@pytest.mark.parametrize("is_seen, was_last", [(False, False), (True, False), (True, True)])
def test_a_holder_whose_event_comes_late_has_held_the_lock(tmp_path, is_seen, was_last):
    trace = LockTrace()
    slow, waiter = trace.lockers("slow", "waiter")
    lock = trace.lock(MUTEX, "lock")
    (slow if was_last else waiter).hold(lock, 1, 2, "before")
    waiter.wait(lock, 10, 100, "get", slow if is_seen else None)
    slow.hold(lock, 90, 95, "put")
    trace.write(tmp_path)
    has(lock_rows(tmp_path)["lock"], holders={"put": 90}, hold_ns=1 + 85, handover_ns=5)


def test_an_address_is_shared_only_where_the_lock_says_so(tmp_path):
    trace = LockTrace()
    (parent,), (child,) = trace.lockers("parent"), trace.lockers("child", image=2, pid=101)
    own, shared = trace.lock(MUTEX, "own"), trace.lock(MUTEX | OF_PROCESSES, "shared")
    parent.hold(own, 10, 100, "p").hold(shared, 200, 300, "p")
    child.hold(own, 20, 30, "c").wait(shared, 250, 300, "c")
    trace.write(tmp_path)
    rows = lock_rows(tmp_path)
    has(rows["own"], hold_ns=100, instances=2)
    has(rows["shared"], holders={"p": 50}, instances=1)


def test_nothing_is_carried_over_a_gap(tmp_path):
    trace = LockTrace()
    owner, waiter = trace.lockers("owner", "waiter")
    lock = trace.lock(MUTEX, "lock")
    owner.hold(lock, 10, None, "a").hold(trace.lock(MUTEX), 40, 50, "b").event(9000, GAP)
    waiter.wait(lock, 20, 9500, "c")
    trace.write(tmp_path)
    has(lock_rows(tmp_path)["lock"], wait_ns=30, hold_ns=40)


def test_an_idle_worker_is_not_contention(tmp_path):
    trace = LockTrace()
    main, worker = trace.lockers("main", "worker")
    mutex, ready = trace.lock(MUTEX, "mutex"), trace.lock(CONDITION, "ready")
    jobs = trace.lock(SEMAPHORE, "jobs")
    worker.sleep(ready, mutex, 1 * MS, 60 * MS, "work").wait(jobs, 61 * MS, 70 * MS, "work")
    worker.wait(jobs, 71 * MS, 72 * MS, "work").event(90 * MS, THREAD_END, value=EXITED)
    main.hold(mutex, 50 * MS, None, "push").wake(ready, 50 * MS, "push")
    main.event(50 * MS + 9 * US, RELEASE, mutex).hold(mutex, 55 * MS, 55 * MS + 9, "peek")
    main.wake(jobs, 69 * MS, "push").wake(jobs, 70 * MS + 1, "push")
    main.wait(trace.lock(THREAD), 80 * MS, 91 * MS, "stop:8", worker)
    trace.write(tmp_path)
    rows = lock_rows(tmp_path)
    assert {name: (row["kind"], row["contentions"], row["wait_ns"], row["idle_ns"])
            for name, row in rows.items()} == {
        "mutex": ("mutex", 0, 0, 0), "ready": ("condition", 0, 0, 59 * MS),
        "jobs": ("semaphore", 0, 0, 9 * MS), "stop (app.c:8)": ("join", 0, 0, 11 * MS)}
    text = output(tmp_path, "locks")
    assert text.startswith("No thread had to wait for a lock.")
    assert "ready" in text.partition("not contention")[2]


def test_the_wait_for_the_mutex_after_a_signal_is_contention(tmp_path):
    trace = LockTrace()
    main, first, second, third = trace.lockers("main", "first", "second", "third")
    mutex, ready = trace.lock(MUTEX, "mutex"), trace.lock(CONDITION, "ready")
    first.sleep(ready, mutex, 1 * MS, 31 * MS, "one")
    second.sleep(ready, mutex, 2 * MS, 32 * MS, "two")
    third.sleep(ready, mutex, 3 * MS, 90 * MS, "three")
    main.hold(mutex, 9 * MS, None, "fill").wake(ready, 10 * MS, "fill").wake(ready, 20 * MS, "fill")
    main.event(30 * MS, RELEASE, mutex)
    trace.write(tmp_path)
    rows = lock_rows(tmp_path)
    has(rows["mutex"], contentions=2, waiters={"one": 21 * MS, "two": 12 * MS},
        holders={"fill": 32 * MS, "one": 1 * MS})
    has(rows["ready"], wait_ns=0, idlers={"one": 9 * MS, "two": 18 * MS, "three": 87 * MS})


def test_a_signal_that_woke_another_thread_leaves_no_waiter_behind(tmp_path):
    trace = LockTrace()
    main, first, second = trace.lockers("main", "first", "second")
    mutex, ready = trace.lock(MUTEX, "mutex"), trace.lock(CONDITION, "ready")
    first.sleep(ready, mutex, 1 * MS, 99 * MS, "work")
    second.sleep(ready, mutex, 2 * MS, 10 * MS + 30 * US, "work")
    main.hold(mutex, 9 * MS, 10 * MS, "push").wake(ready, 10 * MS, "push")
    main.hold(mutex, 20 * MS, 80 * MS, "sweep")
    trace.write(tmp_path)
    has(lock_rows(tmp_path)["mutex"], contentions=0)


def test_a_semaphore_that_its_taker_posts_is_a_lock(tmp_path):
    trace = LockTrace()
    owner, waiter = trace.lockers("owner", "waiter")
    slots = trace.lock(SEMAPHORE, "slots")
    owner.wait(slots, 10, 11, "upload").wake(slots, 900, "finish")
    waiter.wait(slots, 100, 920, "ping").wake(slots, 930, "ping")
    trace.write(tmp_path)
    has(lock_rows(tmp_path)["slots"], acquisitions=2, contentions=1, holders={"upload": 820},
        hold_ns=899, idle_ns=0)


def test_each_wake_of_a_futex_is_blamed_for_the_time_since_the_one_before(tmp_path):
    trace = LockTrace()
    owner, first, second = trace.lockers("owner", "first", "second")
    word = trace.lock(FUTEX, "WORD")
    owner.wake(word, 1000, "rebuild")
    first.wait(word, 100, 1010, "get").wake(word, 1050, "get")
    second.wait(word, 200, 1070, "put")
    trace.write(tmp_path)
    has(lock_rows(tmp_path)["WORD"], kind="futex", contentions=2,
        holders={"rebuild": 900 + 800 + 10, "get": 70})


CONDVAR = "_ZN3std4sync7condvar7Condvar4wait17h0123456789abcdefE"
CONTENDED = "_ZN3std3sys4sync5mutex5futex5Mutex14lock_contended17h0123456789abcdefE"


@pytest.mark.parametrize("frames, wait_ns", [
    (CONDVAR, 0), ("_ZN3std6thread4park17h0123456789abcdefE", 0), (CONTENDED, 90),
    (f"{CONDVAR} > {CONTENDED}", 90)])
def test_the_stack_tells_what_a_futex_is_for(tmp_path, frames, wait_ns):
    trace = LockTrace()
    waker, waiter = trace.lockers("waker", "waiter")
    word = trace.lock(FUTEX, "WORD")
    waiter.wait(word, 10, 100, f"work > {frames}")
    waker.wake(word, 95, "push")
    trace.write(tmp_path)
    has(lock_rows(tmp_path)["WORD"], wait_ns=wait_ns, idle_ns=90 - wait_ns)


@pytest.mark.parametrize("words, contentions", [
    ([2, 2], 2), ([0, 1, 2, 3], 0), ([2, 3, 2], 1), ([2**32 - 1] * 2, 0),
    ([2**31 - 1, 2**32 - 1], 2)])
def test_without_names_the_word_tells_what_a_futex_is_for(tmp_path, words, contentions):
    trace = LockTrace()
    (thread,) = trace.lockers("worker")
    trace.symbols["stripped"] = trace.function("")
    futex = trace.lock(FUTEX, "WORD")
    for turn, word in enumerate(words):
        thread.event(10 * turn, WAIT, futex, "stripped", word + 1)
        thread.event(10 * turn + 5, WOKEN, futex)
    trace.write(tmp_path)
    has(lock_rows(tmp_path)["WORD"], contentions=contentions, idle_waits=len(words) - contentions)


def test_a_lock_that_is_made_of_condition_variables(tmp_path):
    trace = LockTrace()
    writer, reader = trace.lockers("writer", "reader")
    inner, gate = trace.lock(MUTEX, "index"), trace.lock(CONDITION, "index", 0x28)
    reader.sleep(gate, inner, 10, 100, "get > _ZNSt3__119__shared_mutex_base11lock_sharedEv")
    writer.hold(inner, 90, 92, "put").wake(gate, 95, "put", 0)
    trace.write(tmp_path)
    has(lock_rows(tmp_path)["index+0x28"], idle_ns=0, waiters={"get": 90}, holders={"put": 90})


def test_a_lock_is_not_named_after_its_own_functions(tmp_path):
    trace = LockTrace()
    (thread,) = trace.lockers("worker")
    for start, caller in ((10, "_ZN3std5first17h0123456789abcdefE"),
                          (50, "_ZN3std4last17h0123456789abcdefE")):
        thread.wait(trace.lock(FUTEX), start, start + 5, f"{caller} > {CONTENDED} > "
                    "_ZN3std3sys4unix5futex10futex_wait17h0123456789abcdefE")
    trace.write(tmp_path)
    assert sorted(lock_rows(tmp_path)) == ["std::first", "std::last"]


def cycles(folder):
    return [[(thread["thread"], " > ".join(thread["path"]), thread["lock"]["name"],
              thread["holder"]["thread"]) for thread in deadlock["threads"]]
            for deadlock in document(folder, "locks")["deadlocks"]]


def test_a_deadlock_and_its_bystander(tmp_path):
    trace = LockTrace()
    late, alice, bob = trace.lockers("late", "alice", "bob")
    left, right = trace.lock(MUTEX, "left"), trace.lock(MUTEX, "right")
    alice.hold(left, 10, None, "pay:3").hang(right, 30, 500 * MS, "pay > credit:4")
    bob.hold(right, 20, None, "refund:8").hang(left, 40, 500 * MS, "refund > debit:9")
    late.hang(left, 50, 500 * MS, "audit")
    trace.write(tmp_path)
    assert cycles(tmp_path) == [[("alice", "pay > credit", "right", "bob"),
                                 ("bob", "refund > debit", "left", "alice")]]
    assert [thread["thread"] for thread in document(tmp_path, "locks")["blocked"]] == ["late"]
    assert output(tmp_path, "locks").startswith(
        "Deadlock at the end:\n"
        "  alice (tid 101) has waited 500 ms for right, which bob (tid 102) took in "
        "refund (app.c:8)\n      credit (app.c:4)\n      pay\n")
    has(lock_rows(tmp_path)["right"], holders={"refund": 500 * MS - 30})


@pytest.mark.parametrize("is_whole, wait_ns", [(True, 500 * MS - 30), (False, 10)])
def test_a_deadlock_in_a_snapshot_or_after_the_recorder_was_killed(tmp_path, is_whole, wait_ns):
    trace = LockTrace()
    alice, bob = trace.lockers("alice", "bob")
    left, right = trace.lock(MUTEX, "left"), trace.lock(MUTEX, "right")
    alice.hold(left, 10, None, "pay").event(30, WAIT, right, "pay")
    bob.hold(right, 20, None, "refund").event(40, WAIT, left, "refund")
    if is_whole:
        trace.end(500 * MS)
    trace.write(tmp_path, end=is_whole)
    (deadlock,) = json.loads(ftr(tmp_path, "locks", "--format=json").out)["deadlocks"]
    assert [thread["holder"]["thread"] for thread in deadlock["threads"]] == ["bob", "alice"]
    assert deadlock["threads"][0]["wait_ns"] == wait_ns


def test_deadlocks_with_oneself_a_reader_a_join_and_a_signal(tmp_path):
    trace = LockTrace()
    alone, idler, reader, writer, boss, worker, sleeper, pusher = trace.lockers(
        "alone", "idler", "reader", "writer", "boss", "worker", "sleeper", "pusher")
    own, log, queue, outer = (trace.lock(MUTEX, name) for name in ("own", "log", "queue", "outer"))
    config, ready = trace.lock(RWLOCK, "config"), trace.lock(CONDITION, "ready")
    alone.hold(own, 1, None, "a").hang(own, 2, MS, "a > b")
    idler.hold(config, 1, None, "i", shared=True).hang(trace.lock(CONDITION), 2, MS, "i")
    reader.hold(config, 1, None, "r", shared=True).hang(trace.lock(THREAD), 5, MS, "r:1", writer)
    writer.hang(config, 4, MS, "w")
    boss.hold(log, 1, None, "stop").hang(trace.lock(THREAD), 9, MS, "stop:2", worker)
    worker.hang(log, 5, MS, "say")
    sleeper.hold(outer, 1, None, "s").hold(queue, 2, 3, "s").hang(ready, 3, MS, "s")
    pusher.hold(queue, 4, None, "p").wake(ready, 5, "p").hang(outer, 6, MS, "p")
    trace.write(tmp_path)
    assert cycles(tmp_path) == [
        [("alone", "a > b", "own", "alone")],
        [("reader", "r", "r (app.c:1)", "writer"), ("writer", "w", "config", "reader")],
        [("boss", "stop", "stop (app.c:2)", "worker"), ("worker", "say", "log", "boss")],
        [("sleeper", "s", "queue", "pusher"), ("pusher", "p", "outer", "sleeper")]]
    text = output(tmp_path, "locks")
    assert "own, which it took itself in a" in text and "for worker (tid 105) to end" in text


def test_a_holder_that_has_ended_or_runs_is_no_deadlock(tmp_path):
    trace = LockTrace()
    gone, busy, first, second = trace.lockers("gone", "busy", "first", "second")
    lost, hot = trace.lock(MUTEX, "lost"), trace.lock(MUTEX, "hot")
    gone.hold(lost, 1, None, "quit").event(5, THREAD_END, value=EXITED)
    first.hang(lost, 10, 300 * MS, "use")
    busy.hold(hot, 299 * MS, None, "spin").event(300 * MS, THREAD_END)
    second.hang(hot, 299 * MS + 1, 300 * MS, "use")
    trace.write(tmp_path)
    result = document(tmp_path, "locks")
    assert result["deadlocks"] == []
    assert [(entry["thread"], entry["holder"]["exited"]) for entry in result["blocked"]] == [
        ("first", True)]


@pytest.mark.parametrize("seed", range(4))
def test_the_blame_adds_up_whatever_the_events(tmp_path, seed):
    rng, trace = random.Random(seed), LockTrace()
    threads = trace.lockers(*"abcde")
    locks = [trace.lock(kind, f"lock{kind}") for kind in range(MUTEX, FUTEX + 1)]
    kinds = [GAP, THREAD_END, DESTROY, *4 * [ACQUIRE, ACQUIRE + 1, GIVE_UP, GIVE_UP + 1, WAKE],
             *12 * [WAIT, RELEASE], *3 * [STALL]]
    for step in range(1, 5000):
        kind = rng.choice(kinds)
        value = rng.randrange(200 * US) if kind == STALL else rng.choice([0, 1, 101])
        rng.choice(threads).event(step * 20 * US, kind, rng.choice(locks), rng.choice("fgh"), value)
    trace.write(tmp_path)
    for options in [], ["-N", "g", "-r", "20ms~70ms"]:
        assert sum(row["wait_ns"] > 0 for row in lock_rows(tmp_path, *options).values()) == 4
