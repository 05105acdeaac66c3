"""Builds the programs in tests/programs/patching."""
import harness

SOURCES = harness.PROGRAMS / "patching"
# The calls that caller.c makes of libdemo.so.
DEMO = {"address_in_library": 1, "plain": 11, "versioned": 2, "dispatched": 1, "calls_libc": 1}


def build(folder, sources, commands, cc="gcc", flags="-O2 -g"):
    harness.build(folder, [harness.PROGRAMS / "cases" / "case.h",
                           *(SOURCES / name for name in sources)], commands, cc, flags)


def build_caller(folder, cc="gcc", flags="", library_flags=""):
    """./app, which calls ./libdemo.so."""
    build(folder, ["caller.c", "library.c"], [
        "echo 'V1 { }; V2 { } V1;' >versions",
        f"$CC $CFLAGS {library_flags} -fPIC -shared library.c -Wl,--version-script=versions "
        "-o libdemo.so",
        f"$CC $CFLAGS {flags} caller.c -L. -ldemo -Wl,-rpath,'$ORIGIN' -o app"], cc)


def build_host(folder, plugin_flags=""):
    """./app, which loads ./libplugin.so 21 times."""
    build(folder, ["host.c", "plugin.c"], [
        f"$CC $CFLAGS {plugin_flags} -fPIC -shared plugin.c -o libplugin.so",
        "$CC $CFLAGS host.c -Wl,-z,lazy,--unresolved-symbols=ignore-all,--export-dynamic -o app"])


def counts_in(folder, module, *arguments):
    """Calls by name, of the functions of a module."""
    rows = harness.report(folder, *arguments)["functions"]
    return dict(harness.call_counts({"functions": [
        row for row in rows if row["module"] == module]}))
