"""Builds traces of --heap with exact times."""
from traces import Trace, document, pick

GAP, THREAD_END, ALLOCATE, FREE, RESIZE, RESTORE = range(1, 7)
EXECUTED = 2
WEIGHTS = "allocations", "bytes", "peak_bytes", "leaked_bytes", "short_lived"


class HeapThread:
    """Each event comes 10 ns after the trace's last. A path is as for Trace.stack_of."""

    def __init__(self, trace, name, tid, image, pid, parent_pid):
        self.trace = trace
        self.calls = trace.thread(tid, pid or 99 + image, name, parent_pid)
        self.calls.event("image", image, 1)

    def event(self, kind, address=0, value=0, path="", allocator=0):
        self.trace.now += 10
        self.calls.event("heap", self.trace.now, kind, allocator, address,
                         self.trace.stack_of(path), value)
        return self

    def allocate(self, address, size, path, allocator=0):
        return self.event(ALLOCATE, address, size, path and path + " > malloc", allocator)

    def free(self, address, allocator=0):
        return self.event(FREE, address, allocator=allocator)


class HeapTrace(Trace):
    def run(self, **run):
        super().run(**run)
        self.fact("resources", "heap")
        self.now, self.tids = 0, 99
        libc = self.module("/lib/libc.so.6")
        for name in "malloc", "strdup", "fopen", "printf", "_IO_file_doallocate", "localtime":
            self.function(name, libc)

    def heap_thread(self, name="app", image=1, pid=0, parent_pid=0):
        self.tids += 1
        return HeapThread(self, name, self.tids, image, pid, parent_pid)

    def end(self, time=0, **ending):
        super().end(time or self.now + 10, **ending)


def server_trace():
    """The peak is 1,350 bytes, at 90 ns. 57 bytes leak."""
    trace = HeapTrace()
    main, worker = trace.heap_thread(), trace.heap_thread("worker")
    main.allocate(2, 300, "main:1 > load:11").allocate(1, 50, "main:1 > load:10")
    for _ in range(3):
        worker.allocate(3, 20, "serve:2 > parse:20").free(3)
    worker.allocate(3, 1000, "serve:3 > reply:30 > parse:20")
    main.free(3).free(2).allocate(2, 7, "main:4 > rename:40 > strdup")
    return trace


def heap_rows(folder, *arguments):
    """The weights by name, line or path. The rows must add up to the totals."""
    heap = document(folder, "heap", *arguments)
    rows = ({row["name"]: row for row in heap.get("functions", [])}
            | {f"{row['name']}:{row['line']}": row for row in heap.get("lines", [])}
            | {" > ".join(row["path"]): row for row in heap.get("paths", [])})
    for key in WEIGHTS:
        assert sum(row[key] for row in rows.values()) == heap[key], key
    return {name: pick(row, *WEIGHTS) for name, row in rows.items()}
