"""Builds traces of --locks with exact times."""
import collections

from traces import Trace, document

GAP, THREAD_END = 1, 2
ACQUIRE, ACQUIRE_SHARED, RELEASE, WAIT, GIVE_UP, WOKEN, WAKE, DESTROY, STALL = range(7, 16)
MUTEX, RWLOCK, CONDITION, SEMAPHORE, THREAD, FUTEX = range(1, 7)
OF_PROCESSES = 8
CUT_OFF, EXITED = 0, 1
US, MS = 1000, 1000_000

Lock = collections.namedtuple("Lock", "kind address")


class Locker:
    """A thread. A path is "main > work:12", where 12 is the line of the call in app.c."""

    def __init__(self, trace, name, tid, image, pid):
        self.trace, self.tid = trace, tid
        self.calls = trace.thread(tid, pid, name)
        self.calls.event("image", image, 1)

    def event(self, time, kind, lock=Lock(0, 0), path="", value=0):
        stack = self.trace.stack_of(path and path + " > lock_function")
        self.calls.event("lock", time, kind, *lock, stack, value)
        return self

    def hold(self, lock, start, end, path, shared=False):
        """Without an end, it keeps the lock."""
        self.event(start, ACQUIRE_SHARED if shared else ACQUIRE, lock, path)
        return self.event(end, RELEASE, lock) if end else self

    def wait(self, lock, start, end, path, holder=None, ending=None):
        """A lock that it gets is released at once."""
        self.event(start, WAIT, lock, path, holder.tid if holder else 0)
        if ending or lock.kind in (CONDITION, THREAD, FUTEX):
            return self.event(end, ending or WOKEN, lock)
        return self.hold(lock, end, end if lock.kind != SEMAPHORE else None, path)

    def sleep(self, condition, mutex, start, end, path):
        self.hold(mutex, start - 1, start, path).wait(condition, start, end, path)
        return self.hold(mutex, end, end, path)

    def wake(self, lock, time, path, count=1):
        return self.event(time, RELEASE if lock.kind == SEMAPHORE else WAKE, lock, path, count)

    def hang(self, lock, start, end, path, holder=None):
        self.event(start, WAIT, lock, path, holder.tid if holder else 0)
        return self.event(end, THREAD_END, value=CUT_OFF)


class LockTrace(Trace):
    def run(self, **run):
        super().run(**run)
        self.fact("resources", "locks")
        self.addresses, self.tids = 0x5000, 99
        self.function("lock_function", self.module("/lib/libc.so.6"))

    def lock(self, kind, name="", offset=0):
        self.addresses += 64
        if name:
            self.add("variable", 1, self.addresses, name, offset, 4096)
        return Lock(kind, self.addresses)

    def lockers(self, *names, image=1, pid=100):
        self.tids += len(names)
        return [Locker(self, name, self.tids - len(names) + 1 + index, image, pid)
                for index, name in enumerate(names)]


def lock_rows(folder, *arguments):
    """By name, with each list of paths as a dict. The holders must account for all the waiting."""
    rows = {}
    for row in document(folder, "locks", *arguments)["locks"]:
        for paths, key in ("waiters", "wait_ns"), ("holders", "blocking_ns"), ("idlers", "idle_ns"):
            row[paths] = {" > ".join(entry["path"]): entry[key] for entry in row[paths]}
        assert sum(row["waiters"].values()) == sum(row["holders"].values()) == row["wait_ns"], row
        rows[row["name"]] = row
    return rows
