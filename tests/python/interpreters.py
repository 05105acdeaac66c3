"""Records the programs of tests/programs/python under one interpreter."""
import functools
import os
import shutil

import call_tree
import harness
import recording

SOURCES = harness.PROGRAMS / "python"
ENVIRONMENT = dict(os.environ, PYTHONHASHSEED="0")


@functools.cache
def describe(path):
    minor, headers = harness.run([path, "-c", "import sys, sysconfig; "
                                  "print(sys.version_info[1], sysconfig.get_path('include'))"],
                                 "/").out.split()
    return int(minor), headers


class Interpreter:
    def __init__(self, path, folder):
        self.path, self.folder = path, folder
        self.minor, self.headers = describe(path)
        shutil.copytree(SOURCES, folder, dirs_exist_ok=True)

    def run(self, *arguments):
        return harness.run([self.path, *arguments], self.folder, env=ENVIRONMENT)

    def record(self, *arguments, options=(), status=0):
        return recording.record(self.folder, *options, self.path, *arguments, status=status,
                                library_calls=True, env=ENVIRONMENT)

    def counts(self, *options):
        return recording.counts(self.folder, *options)

    def shapes(self, *options):
        return call_tree.shapes(self.folder, *options)

    def build_extension(self, flags="-O2"):
        harness.build(self.folder, [SOURCES / "ext.c"], [
            "$CC $CFLAGS -DLIBRARY -fPIC -shared -fno-semantic-interposition ext.c -o libblas.so",
            f"$CC $CFLAGS -I{self.headers} -fPIC -shared ext.c -L. -lblas -Wl,-rpath,'$ORIGIN' "
            "-o ext.so"], flags=flags)
