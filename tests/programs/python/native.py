"""Calls an extension module, which calls a library, which calls back."""
import sys

import ext


def visit():
    return len("")


def score(rounds):
    return ext.kernel(visit, rounds)


def main():
    score(int(sys.argv[1]))
    ext.in_thread(visit)


main()
