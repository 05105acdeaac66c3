"""Each scenario makes a known tree of calls. The first argument names one."""
import _thread
import sys
import threading


def leaf():
    return 1


def thrower():
    raise ValueError


def numbers():
    yield leaf()
    yield leaf()


class Pause:
    def __await__(self):
        yield


async def inner():
    await Pause()
    leaf()


async def outer():
    await inner()


class Stack(list):
    @property
    def top(self):
        return self[-1]

    @top.setter
    def top(self, value):
        self.append(value)


def names():
    def cold():
        return leaf()

    stack = Stack()
    stack.top = cold()
    return sorted([stack.top], key=lambda item: item), dict.fromkeys("")


def exceptions():
    for function in thrower, lambda: [].pop():
        try:
            function()
        except (ValueError, IndexError):
            leaf()


def generators():
    sum(numbers())
    unfinished = numbers()
    next(unfinished)
    try:
        unfinished.throw(ValueError)
    except ValueError:
        pass


def coroutines():
    task = outer()
    task.send(None)
    try:
        task.send(None)
    except StopIteration:
        pass


def threads():
    done = threading.Semaphore(0)

    def work():
        leaf()
        done.release()

    threading.Thread(target=work).start()
    _thread.start_new_thread(work, ())
    done.acquire()
    done.acquire()


def descend(levels):
    return levels and descend(levels - 1) + 1


def deep():
    """From 3.11 such calls take no room on the C stack, and must take none when traced."""
    levels = 200000 if sys.version_info >= (3, 11) else 5000
    sys.setrecursionlimit(levels + 100)
    print(descend(levels) + 1)


def compiled():
    for number in range(3000):
        exec(f"def function_{number % 3}(): pass\nfunction_{number % 3}()", {"__name__": "made"})


globals()[sys.argv[1]]()
