"""Handles many quick requests, and one slow one in the middle."""
import json
import sys
import time


def tiny(number):
    return number


def fetch():
    time.sleep(0.3)


def handle(number, slow):
    if number == slow:
        fetch()
    return json.dumps(tiny(number))


def serve(count):
    for number in range(count):
        handle(number, count // 2)


def finish():
    print(sys.getprofile(), [sys.monitoring.get_tool(tool) for tool in range(6)].count(None)
          if hasattr(sys, "monitoring") else 6)


def main():
    serve(int(sys.argv[1]))
    finish()


main()
