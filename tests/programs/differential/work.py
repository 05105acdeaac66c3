"""Threads, a signal, a child, an error, and a loop that a JIT compiles."""
import _thread
import gc
import os


def depth(n):
    if n:
        return len([n]) + depth(n - 1)
    gc.collect()
    return 0


done = _thread.allocate_lock()
done.acquire()
_thread.start_new_thread(done.release, ())
done.acquire()
try:
    int("x")
except ValueError as error:
    print(error)
print(depth(50), sum(len(str(i)) for i in range(5000)), os.system("exit 2"))
