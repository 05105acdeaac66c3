"""Writes the inputs that import_fuzzer starts from: import_seeds.py FOLDER"""
import struct
import sys
from pathlib import Path

import perf_data
import pt_machine
import uftrace_folder as uf

# 1000: call 100b; jmp *%rax; syscall; 1009: jz 1000; 100b: jz 100d; 100d: ret; iretq
CODE = bytes.fromhex("e806000000 ffe0 0f05 74f5 7400 c3 48cf")
TURN = ["call 1 1000 1005 100b", "cond 1 100b 100d 100d", "return 1 100d 100e 1005",
        "jump* 1 1005 1007 1007", "syscall 1 1007 1009 1009", "cond 1 1009 100b 1000"]
KERNEL_TURN = ["fup 1000", "tip ffffffff81000000", "tnt 2 3", "tip ffffffff8100000e", "tip 1000",
               "ovf", "fup 100d", "tip 1009", "tnt 1 1"]


def uftrace_recording(features):
    values = struct.pack("<QH2sd12xQ", 3, 2, b"hi", 1.5, 1)
    records = b"".join([
        uf.record(5, uf.EXIT, 1, "puts"), uf.record(10, uf.ENTRY, 1, "outer", values),
        *(uf.call(20 + turn, 21 + turn, 2, "inner") for turn in range(0, 8, 2)),
        uf.record(30, uf.EVENT, 0, 100011, struct.pack("<HI", 4, 1)), uf.record(0, uf.LOST, 0, 9),
        uf.record(40, uf.EXIT, 1, "outer", bytes(8)), uf.call(50, 60, 1, 0x70001000),
        uf.record(90, uf.EXIT, 0, "main")])
    files = uf.files(records, features, "argspec:^out@app,arg1/e:mode,arg2/s;outer\nauto-args:1\n"
                     "retauto:outer@retval/c\nenumauto:enum mode { A = 1, B };\n")
    files["task.txt"] += (b"FORK timestamp=100.000000002 pid=71 ppid=70\n"
                          b'DLOP timestamp=100.000000045 tid=70 sid=ab base=70000000 libname="l"\n'
                          b'SESS timestamp=100.000000055 pid=71 sid=00000000000000ab exename="x"\n')
    return {**files, "71.dat": records, "l.sym": uf.symbols("l", {"run": 0x1000}),
            "app.dbg": b"E: enum e {X}\nF: 1200 outer\nL: 3 a.c\nA: @fparg1,arg3/t9:s%RSI,arg4\n",
            "perf-cpu0.dat": uf.switch(12, 0x2000) + uf.switch(15, 0)}


def machine(cpus):
    log = ["1 start 1 0 1000", "1 map 1000 2000 0 /code", *(f"1 {line}" for line in TURN * 2),
           "2 start 2 1 1000", *(f"{tid} {line}" for line in TURN for tid in (1, 2))]
    return pt_machine.Machine([line.split() for line in log], cpus=cpus)


def raw_stream():
    with_kernel = machine(1)
    with_kernel.cpus[0].put(None)
    with_kernel.cpus[0].lines += KERNEL_TURN
    return with_kernel.streams()[0]


SEEDS = [uftrace_recording(uf.OLD_FEATURES), uftrace_recording(uf.NEW_FEATURES),
         *({"code": CODE, "perf.data": perf_data.contents(machine(2), piped=piped,
                                                          builds={"[vdso]": "ab" * 20})}
           for piped in (False, True)),
         {"code": CODE, "stream": raw_stream()}]

for number, seed in enumerate(SEEDS):
    Path(sys.argv[1], f"seed-{number}").write_bytes(
        b"".join(f"\n--file {name}\n".encode() + contents for name, contents in seed.items()))
