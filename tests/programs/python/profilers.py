"""Uses a profiler or a debugger of its own, and prints what that sees."""
import cProfile
import io
import pdb
import sys


def before():
    pass


def during():
    return 42


def after():
    pass


def c_profile():
    profile = cProfile.Profile()
    profile.runcall(during)
    print([each.callcount for each in profile.getstats() if each.code is during.__code__])


def set_profile():
    events = []
    sys.setprofile(lambda frame, event, _: events.append((event, frame.f_code.co_name)))
    during()
    sys.setprofile(None)
    print([event for event, _ in events])


def debugger():
    output = io.StringIO()
    pdb.Pdb(stdin=io.StringIO("return\nretval\ncontinue\n"), stdout=output, readrc=False,
            nosigint=True).runcall(during)
    print("(Pdb) 42" in output.getvalue())


def tools(*ids):
    starts = []
    for tool in ids:
        sys.monitoring.use_tool_id(tool, "own")
        sys.monitoring.register_callback(tool, sys.monitoring.events.PY_START,
                                         lambda code, _: starts.append(code.co_name))
        sys.monitoring.set_events(tool, sys.monitoring.events.PY_START)
    during()
    print(starts.count("during"))


before()
globals()[sys.argv[1]](*map(int, sys.argv[2:]))
after()
