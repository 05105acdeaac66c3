"""Builds crowd.c, and says what its threads must have done."""
import collections

import harness
import kernel
import obedient
import recording

SOURCE = harness.PROGRAMS / "kernel" / "crowd.c"
PAGES, PAGE = 8, 4096


def build(folder, flags=obedient.PLAIN):
    harness.build(folder, [SOURCE, *recording.HEADERS],
                  ["$CC $CFLAGS -D_GNU_SOURCE -Wall -Wextra -Werror crowd.c -pthread -o app"],
                  flags=flags)


def check_each_page_faults_once(folder, area, threads):
    addresses = (int(row["fields"].split("address=")[1].split()[0], 16)
                 for row in kernel.events(folder) if row["kind"] == "fault-enter")
    pages = range(area, area + threads * PAGES * PAGE, PAGE)
    assert collections.Counter(each for each in addresses if each in pages) == \
        collections.Counter(pages)
