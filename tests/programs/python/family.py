#!/usr/bin/env python3
"""Calls `square` in each kind of child: 4 times in each pool, and once in a subprocess."""
import multiprocessing
import subprocess
import sys


def square(number):
    return number * number


def main():
    for method in "fork", "spawn", "forkserver":
        pool = multiprocessing.get_context(method).Pool(2)
        print(sum(pool.map(square, range(4))), flush=True)
        pool.close()
        pool.join()
    subprocess.run([sys.executable, "-I", __file__, "3"], env={}, check=True)


if __name__ == "__main__":
    print(square(int(sys.argv[1])) if sys.argv[1:] else main())
