"""Compares the values that ftr shows with those that a program prints."""
import re

import harness

DEAD_STORES = harness.PROGRAMS / "values" / "dead_stores.c"


def parse(text):
    """'a=1, b={x=2}' as [('a', '1'), ('b', [('x', '2')])]. A pointer's address is a first item."""
    stack, name = [[]], ""
    for token in re.findall(r'\w+=|0x\w+ \{|[{}]|"[^"]*"|[^,{} ]+', text):
        if token.endswith("{"):
            stack[-1].append((name, [("", token[:-2])] if token != "{" else []))
            stack.append(stack[-1][-1][1])
        elif token == "}":
            stack.pop()
        elif not token.endswith("="):
            stack[-1].append((name, token))
        name = token[:-1] if token.endswith("=") else ""
    return stack[0]


def agrees(shown, printed):
    """Equal, but for parts that are shown as unknown."""
    if isinstance(shown, str) or isinstance(printed, str):
        return shown in (printed, "?")
    return len(shown) == len(printed) and all(
        a[0] == b[0] and agrees(a[1], b[1]) for a, b in zip(shown, printed))


def values_of(arguments, result):
    return parse(arguments) + [("result", value) for _, value in parse(result)]


def shown_calls(folder):
    """The values of each function of a program from signatures.py, by name."""
    replay = harness.output(folder, "replay", "--flat")
    results = dict(re.findall(r"exit (f\d+)\b[^=\n]* = (.*)", replay))
    return {name: dict(values_of(arguments, results.get(name, "")))
            for name, arguments in re.findall(r"enter (f\d+)\b[^(\n]*\((.*)\)", replay)}


def shown_dead_stores(replay):
    """Each call's name and values, without the addresses of what is shown."""
    replay = re.sub(r"0x\w+ \{", "{", re.sub(r"0x\w+\b(?! \{)", "?", replay))
    results = iter(re.findall(r"exit of_returned\S* = (.*)", replay))
    return [(name, parse(arguments) + (parse(next(results)) if name == "of_returned" else []))
            for name, arguments in re.findall(r"enter ((?:of|whole)_\w+)[^(\n]*\((.*)\)", replay)]


def check_dead_stores(printed, replay, is_complete):
    calls = shown_dead_stores(replay)
    assert calls
    for line, (name, shown) in zip(printed.splitlines(), calls, strict=True):
        wanted_name, arguments, result = re.fullmatch(r"(\w+)\((.*)\)(?: = (.*))?", line).groups("")
        wanted = parse(arguments) + parse(result)
        assert name == wanted_name and agrees(shown, wanted), f"{shown} for {line}"
        assert shown == wanted or not is_complete(name), f"{shown} for {line}"
