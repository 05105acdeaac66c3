"""A small profile with lines, and its source, for the tests of each view."""
import os

import traces

VECTOR = "/usr/include/c++/12/bits/stl_vector.h"
TEXT = b"// top\nvoid handle()\n{\n\tstep(); // \x1b[2J \xff\r\n    parse();\n}\n"


def write(folder, kind=traces.PG):
    """Of handle's 1,000 ns, line 4 has 100, step 200 and its std code 300, and parse 400."""
    source, trace = str(folder / "app.c"), traces.Trace(date=10**18)
    trace.fact("profile", "counts", "", 100)
    trace.function("handle", file=source, line=2)
    for name in "parse", "step":
        trace.function(name, kind=kind)
        trace.mute(name)
    trace.thread().call("handle", 0, 1000).count("parse", 5).count("step", 7)
    step = (source, 21, "step", source, 20)
    trace.sample_at(100, ("handle", (source, 4)))
    trace.sample_at(300, ("handle", (source, 4), step))
    trace.sample_at(600, ("handle", (source, 4), step, (VECTOR, 990, "size", VECTOR, 988)))
    trace.sample_at(900, ("handle", (source, 5)), ("parse", (source, 31)))
    trace.write(folder)
    (folder / "app.c").write_bytes(TEXT)
    os.utime(folder / "app.c", (1, 1))
