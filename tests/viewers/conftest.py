"""The traces that each consumer is tried on, and the browsers."""
import collections
import contextlib
import functools

import pytest
from browser import HERE, Browser
from export_subjects import expected, varied
from harness import build, ftr

Subject = collections.namedtuple("Subject", "folder options report measured")
OPTIONS = {
    "varied": [],
    "range": ["--no-sched", "-r", "3us~30us"],
    "filtered": ["-t", "300ns", "-N", "work", "-H", "read", "--tid=100,101"],
    "recorded": [],
}


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    """A folder with a real recording of a threaded program."""
    folder = tmp_path_factory.mktemp("recorded")
    build(folder, [HERE / "server.c"], ["$CC $CFLAGS -pthread server.c -o server"],
          flags="-O1 -g -pg")
    assert ftr(folder, "record", "-a", "./server").status == 0
    return folder


@pytest.fixture(params=OPTIONS)
def subject(request, tmp_path):
    if request.param == "recorded":
        (tmp_path / "ftr.data").symlink_to(request.getfixturevalue("recorded") / "ftr.data")
    else:
        varied().write(tmp_path)
    options = OPTIONS[request.param]
    report = expected(tmp_path, *options)
    assert len(report) > 5
    return Subject(tmp_path, options, report, expected(tmp_path, *options, "--no-compensate"))


@pytest.fixture(scope="session")
def browsers():
    """Gives a browser by name. Each is started when it is first needed."""
    with contextlib.ExitStack() as stack:
        yield functools.cache(lambda name: stack.enter_context(contextlib.closing(Browser(name))))


# Firefox takes seconds to start, so its tests go to one worker.
@pytest.fixture(params=["chromium", pytest.param("firefox", marks=pytest.mark.xdist_group("one"))])
def browser(request, browsers):
    return browsers(request.param)
