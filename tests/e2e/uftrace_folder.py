"""Writes uftrace recordings by hand, for what Debian's uftrace cannot be made to record."""
import struct

ENTRY, EXIT, LOST, EVENT = range(4)
START_NS, BASE, PID = 100 * 10**9, 0x55550000, 70
OLD_FEATURES, NEW_FEATURES = 0x363, 0x1363
FUNCTIONS = {"main": 0x1100, "outer": 0x1200, "inner": 0x1300, "puts": 0x1020}


def record(time_ns, kind, depth, what, data=b""):
    """`what` is a function's name, or any number. Times count from the start."""
    address = BASE + FUNCTIONS[what] + 4 if what in FUNCTIONS else what
    word = kind | bool(data) << 2 | 5 << 3 | depth << 6 | address << 16
    return (struct.pack("<QQ", 0 if kind == LOST else START_NS + time_ns, word) + data
            + bytes(-len(data) % 8))


def call(start_ns, end_ns, depth, name, *children):
    return b"".join([record(start_ns, ENTRY, depth, name), *children,
                     record(end_ns, EXIT, depth, name)])


def switch(time_ns, misc):
    return struct.pack("<IHHIIQ", 14, misc, 24, PID, PID, START_NS + time_ns)


def info(features=NEW_FEATURES, lines="", version=4, order=1, elf_class=2):
    header = struct.pack("<8sIHBBQQH6x", b"Ftrace!", version, 40, order, elf_class, features,
                         0xffff, 1024)
    return header + ("exename:/bin/app\nexit_status:0\ncmdline:uftrace record app\n"
                     "elapsed_time:1.000000000 sec\npattern_type:regex\n"
                     f"uftrace_version:v0.19 ( x86_64 dwarf )\n{lines}").encode()


def symbols(path, functions, has_sizes=True, build_id=""):
    lines = [f"# symbols: {len(functions)}", f"# path name: {path}"]
    lines += [f"# build-id: {build_id}"] * bool(build_id)
    for name, offset in sorted(functions.items(), key=lambda pair: pair[1]):
        kind = "P" if name == "puts" else "T"
        lines += ([f"{offset:016x} 00000010 {kind} {name}"] * 2 if has_sizes else
                  [f"{offset:016x} {kind} {name}", f"{offset + 16:016x} ? __func_end"])
    return "\n".join(lines).encode() + b"\n"


def mapping(path, start, build_id=""):
    suffix = f" build-id:{build_id}" if build_id else ""
    return f"{start:x}-{start + 0x4000:x} r-xp 00000000 00:00 0          {path}{suffix}\n".encode()


def files(records, features=NEW_FEATURES, lines=""):
    return {
        "info": info(features, lines),
        "task.txt": (f'SESS timestamp=100.000000000 pid={PID} sid=00000000000000ab '
                     f'exename="/bin/app"\nTASK timestamp=100.000000001 tid={PID} pid={PID}\n'
                     ).encode(),
        "sid-00000000000000ab.map": mapping("/bin/app", BASE),
        "app.sym": symbols("/bin/app", FUNCTIONS, features & 0x1000),
        "default.opts": b"",
        f"{PID}.dat": records,
    }


def save(folder, contents):
    """As FOLDER/old. A file whose content is None is left out."""
    (folder / "old").mkdir()
    for name, content in contents.items():
        if content is not None:
            (folder / "old" / name).write_bytes(content)
