"""Greenlets that take turns. The argument names a scenario."""
import os
import sqlite3
import sys
import threading
import time

import greenlet


def leaf():
    pass


def pause():
    greenlet.getcurrent().parent.switch()


def task():
    leaf()
    pause()
    leaf()


def resume(other):
    other.switch()


def turns():
    first, second = greenlet.greenlet(task), greenlet.greenlet(task)
    for each in first, second, second, first:
        resume(each)


def killed():
    victim = greenlet.greenlet(task)
    resume(victim)
    victim.throw()
    leaf()


def query():
    database = sqlite3.connect(":memory:")
    database.create_function("pause", 0, pause)
    database.execute("select pause()")


def native():
    first, second = greenlet.greenlet(query), greenlet.greenlet(query)
    for each in first, second, first, second:
        resume(each)


def forking():
    pause()
    if child := os.fork():
        os.waitpid(child, 0)
    else:
        leaf()
        os._exit(0)


def forked():
    forker = greenlet.greenlet(forking)
    resume(forker)
    resume(forker)


def brief():
    pause()


def slow():
    time.sleep(0.3)


def waiting():
    first = greenlet.greenlet(brief)
    resume(first)
    resume(greenlet.greenlet(slow))
    resume(first)


def own_tracer():
    events = []
    turns()
    previous = greenlet.settrace(lambda event, _: events.append(event))
    turns()
    greenlet.settrace(previous)
    print(events)


def sleeper():
    import gevent
    gevent.sleep(0.3)


def event_loop():
    import gevent
    gevent.joinall([gevent.spawn(sleeper) for _ in range(3)])
    gevent.get_hub().threadpool.apply(leaf)


def looping():
    for _ in range(100):
        task()


def crowd():
    tasks = [greenlet.greenlet(looping) for _ in range(200)]
    while not tasks[0].dead:
        for each in tasks:
            resume(each)


def threads():
    workers = [threading.Thread(target=crowd) for _ in range(3)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


globals()[sys.argv[1]]()
