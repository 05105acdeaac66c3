"""What `make manuals` writes: the pages as man shows them, and the completions in real shells."""
import os
import pty
import re
import select
import signal
import subprocess

import pytest

from harness import BUILD, ROOT, TIMEOUT_S, output, run
from help_pages import COMMANDS, described, examples

SHARE = BUILD / "share"


def page(name):
    result = run(["man", "--warnings=all", "-M", SHARE / "man", name], ROOT,
                 env={"PATH": os.environ["PATH"], "MANWIDTH": "80", "LC_ALL": "C.UTF-8"})
    assert (result.status, result.err) == (0, "")
    # A dash or a quote that is typeset cannot be pasted into a shell.
    assert result.out.isascii()
    return result.out


def unquoted(text):
    return re.sub("['\"]", "", text)


@pytest.mark.parametrize("command", ["help", *COMMANDS])
def test_page(command):
    text = page("ftr" if command == "help" else f"ftr-{command}")
    help_text = output(ROOT, command, "--help=all")
    assert re.findall(r"^[A-Z ]+$", text, re.MULTILINE) == [
        "NAME", "SYNOPSIS", "DESCRIPTION", "COMMANDS" if command == "help" else "OPTIONS",
        "EXIT STATUS", "ENVIRONMENT", "EXAMPLES", "SEE ALSO"]
    assert described(help_text) or command == "help"
    for name in described(help_text):
        assert re.search(rf"^ {{7}}(-\S+, )?--{name}\b", text, re.MULTILINE), name
    for words in examples(help_text):
        assert unquoted(" ".join(words)) + "\n" in unquoted(text)
    assert set(re.findall(r"ftr-(\w+)\(1\)", text)) <= set(COMMANDS)
    documents = re.findall(r"[\w-]+\.md", text)
    assert documents and all((ROOT / "doc" / name).exists() for name in documents)


# Each makes Ctrl-T print the line between marks and clear it. mytool stands for a program that has
# a completion of its own.
SETUPS = {
    "bash": (["bash", "--noprofile", "--rcfile", "setup", "-i"], "setup", rf"""
        . /usr/share/bash-completion/bash_completion
        . '{SHARE}/bash-completion/completions/ftr'
        complete -W --its-own mytool
        bind -x '"\C-t": printf "<<%s>>\n" "$READLINE_LINE"; READLINE_LINE='
        HISTFILE= PS1='ready '
        """),
    "zsh": (["zsh", "--no-globalrcs", "-i"], ".zshrc", rf"""
        fpath=('{SHARE}/zsh/site-functions' $fpath)
        autoload -U compinit && compinit -u -D
        compdef 'compadd -- --its-own' mytool
        show() {{ printf '<<%s>>\n' "$BUFFER"; BUFFER=; zle reset-prompt; }}
        zle -N show && bindkey -e && bindkey '^T' show
        PS1='ready '
        """),
}


class Shell:
    def __init__(self, name, folder):
        command, setup_name, setup = SETUPS[name]
        (folder / setup_name).write_text(setup)
        self.terminal, its_end = pty.openpty()
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command], cwd=folder, stdin=its_end, stdout=its_end,
            stderr=its_end, env={"HOME": str(folder), "TERM": "vt100", "INPUTRC": "/dev/null",
                                 "PATH": f"{folder}/bin:/usr/bin:/bin"})
        os.close(its_end)
        self.read_up_to("ready ")

    def read_up_to(self, pattern):
        text = ""
        while not (found := re.search(pattern, text, re.DOTALL)):
            assert select.select([self.terminal], [], [], TIMEOUT_S)[0], text
            text += os.read(self.terminal, 65536).decode(errors="replace")
        assert not re.search(r"bash:|_ftr|_arguments", text), text
        return found

    def complete(self, line):
        """The line after a Tab at its end, without the space or comma that follows a word."""
        os.write(self.terminal, line.encode() + b"\t\x14")
        return self.read_up_to(r"<<(.*)>>.*ready ")[1].rstrip(" ,")

    def close(self):
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()
        os.close(self.terminal)


@pytest.fixture(scope="module", params=SETUPS)
def shell(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    for name in ("bin", "symbols"):
        (folder / name).mkdir()
    for name in ("old.data", "with space.data", "symbols.txt", "appendix.txt"):
        (folder / name).touch()
    for name in ("app", "bin/mytool"):
        (folder / name).touch(0o755)
    started = Shell(request.param, folder)
    yield started
    started.close()


# The Tab is pressed at the |, and gives what follows it.
LINES = """
    ftr rec|ord
    ftr hel|p
    ftr help expl|ain
    ftr --vers|ion
    ftr report --avg-s|elf
    ftr report --form|at=
    ftr report --format=j|son
    ftr report --format m|arkdown
    ftr report --format=h|
    ftr diff --format=h|tml
    ftr export --format=perf|etto
    ftr report -s p5|0
    ftr report -qs total,p5|0
    ftr report --sort=total,pree|mpted
    ftr report -f +sl|eep
    ftr report -f no|ne
    ftr graph -s per|cent
    ftr replay -f tid,ela|psed
    ftr system --by=sys|call
    ftr record -E syscall,wor|kqueue
    ftr record --event=sched:sched_switch,wor|kqueue
    ftr record --counter page|-faults
    ftr record --help=a|ll
    ftr report ol|d.data
    ftr report --color=never -n 3 wi|th\\ space.data
    ftr report --data=ol|d.data
    ftr report -n ol|
    ftr diff old.data ol|d.data
    ftr explain ol|
    ftr explain -n 3 main ol|d.data
    ftr import --symfs sy|mbols/
    ftr record -d ol|d.data
    ftr record myt|ool
    ftr record ./ap|p
    ftr record --sample -F main --ring=8M -- myt|ool
    ftr record --clock=auto -E a:b mytool --i|ts-own
    ftr record mytool --app|
    ftr record ./app ol|d.data
    ftr myt|ool
    ftr ./ap|p
    ftr -a --by-t|hread
    ftr -t 1ms mytool --i|ts-own
"""


def test_completion(shell):
    lines = [line.strip() for line in LINES.strip().splitlines()]
    assert [shell.complete(line.split("|")[0]) for line in lines] == [
        line.replace("|", "") for line in lines]


def test_every_command_completes_its_options(shell):
    for command in COMMANDS:
        assert shell.complete(f"ftr {command} --qui") == f"ftr {command} --quiet"
