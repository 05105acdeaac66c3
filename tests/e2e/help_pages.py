"""Reads what `ftr COMMAND --help` prints."""
import re
import shlex

COMMANDS = ("record live top control replay report diff graph explain annotate heap locks system "
            "tui query export info dump import").split()


def option_names(text):
    return set(re.findall(r"(?<![\w-])--([a-z][a-z0-9-]*)", text))


def described(help_text):
    """The options that have a line of their own: {name: (letter, "=", "[" or "")}."""
    rows = re.findall(r"^  (?:-(.),|   ) ((?:--[\w-]+(?:, )?)+)([=[]?)", help_text, re.MULTILINE)
    return {name: (letter, value) for letter, names, value in rows for name in option_names(names)}


def examples(help_text):
    lines = help_text.split("\nExamples:\n")[1].split("\n\n")[0].splitlines()
    assert lines and all(line.startswith("  ") for line in lines)
    return [words for words in (shlex.split(line, comments=True) for line in lines) if words]
