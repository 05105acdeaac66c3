"""Varied work in the standard library. With an argument, it prints what cProfile counts of it."""
import asyncio
import cProfile
import dataclasses
import difflib
import fractions
import gc
import json
import pprint
import re
import sys
import textwrap


@dataclasses.dataclass(order=True)
class Item:
    weight: fractions.Fraction
    words: tuple


async def worker(queue):
    for number in range(20):
        await queue.put(number)
        await asyncio.sleep(0)


async def gather():
    queue = asyncio.Queue()
    await asyncio.gather(*(worker(queue) for _ in range(3)))
    return queue.qsize()


def work():
    text = textwrap.fill(textwrap.__doc__ * 5, 30)
    items = sorted(Item(fractions.Fraction(len(line), 7), tuple(line.split()))
                   for line in text.splitlines())
    re.purge()
    re.compile(r"(?P<word>[a-z]+)\s+(?:x|y){2,}").findall(text)
    json.loads(json.dumps([dataclasses.astuple(item)[1] for item in items], indent=1))
    pprint.pformat(list(difflib.ndiff(text.split(), text.upper().split()[3:])))
    try:
        json.loads("[1, ")
    except ValueError:
        asyncio.run(gather())


def counted():
    work()


gc.disable()
work()
if len(sys.argv) == 1:
    counted()
else:
    profile = cProfile.Profile()
    profile.runcall(counted)
    print(json.dumps([[getattr(each.code, "co_filename", ""),
                       getattr(each.code, "co_firstlineno", 0),
                       getattr(each.code, "co_name", each.code), each.callcount]
                      for each in profile.getstats()]))
