"""Stands in for a processor with Intel PT, and for perf, on a program that was single-stepped."""
import collections
import struct
import subprocess

import harness
import subjects

TOOLS = harness.BUILD / "tests" / "tools"
# 2 GHz and an instruction every 10 ns. The crystal ticks at 20 MHz, and an MTC comes every 8 ticks.
TSC_MHZ, TICKS_PER_INSTRUCTION, TSC_RATIO, MTC_PERIOD, NOMINAL_RATIO = 2000, 20, 100, 3, 20
NS_PER_INSTRUCTION = TICKS_PER_INSTRUCTION * 1000 // TSC_MHZ
MTC_NS = (TSC_RATIO << MTC_PERIOD) * 1000 // TSC_MHZ
CLOCK_OPTIONS = ["--tsc-mhz", TSC_MHZ, "--tsc-ratio", f"{TSC_RATIO}/1", "--mtc-period", MTC_PERIOD,
                 "--nominal-ratio", NOMINAL_RATIO]
FIRST_TSC, ZERO_NS = 10**12, 7 * 10**9
KERNEL_TICKS = 4000
LINKED_KERNEL, LOADED_KERNEL, KERNEL_CR3 = 0xffffffff81000000, 0xffffffffb9600000, 0x1aa000

MMAP, COMM, EXIT, FORK, MMAP2, AUX, ITRACE_START, SWITCH = 1, 3, 4, 7, 10, 11, 12, 14
OUT, PREEMPTED, BY_EXEC = 0x2000, 0x4000, 0x2000


def single_step(folder, *command):
    result = harness.run([TOOLS / "single_step", *command], folder)
    assert result.status == 0, result.err
    return [line.split(" ", 5) for line in result.out.splitlines()]


def build_kernel(folder):
    """Make ./vmlinux, and give its symbols as they are once it is loaded."""
    harness.build(folder, [subjects.SOURCES / "kernel.s"],
                  [f"$CC -nostdlib -static -Wl,-n,-e,_text,-Ttext={LINKED_KERNEL:#x}"
                   " -Wl,--build-id=none kernel.s -o vmlinux"])
    lines = harness.run(["nm", "vmlinux"], folder).out.splitlines()
    return {name: int(address, 16) - LINKED_KERNEL + LOADED_KERNEL
            for address, _, name in map(str.split, lines)}


def padded(text):
    return text.encode() + bytes(8 - len(text.encode()) % 8)


class Cpu:
    """Writes packets as lines for encode_pt."""

    def __init__(self, machine, number):
        self.machine, self.number = machine, number
        self.lines, self.bits, self.returns = [], [], []
        self.thread = self.cr3 = self.last_sync = None
        self.mtc = self.cycles = 0
        self.is_muted = False

    def put(self, name, *numbers):
        if self.machine.timing == "cyc" and name in (None, "tip", "pge", "pgd"):
            self.count_cycles()
        if self.bits and not self.is_muted:
            self.lines.append(f"tnt {len(self.bits)} {int(''.join(self.bits), 2):x}")
        self.bits = []
        if name and not self.is_muted:
            self.lines.append(" ".join([name, *(f"{number:x}" for number in numbers)]))

    def count_cycles(self):
        if self.machine.tsc > self.cycles:
            self.lines.append(f"cyc {self.machine.tsc - self.cycles:x}")
        self.cycles = self.machine.tsc

    def put_time(self):
        crystal, rest = divmod(self.machine.tsc, TSC_RATIO)
        self.mtc, self.cycles = crystal >> MTC_PERIOD, self.machine.tsc
        if self.machine.timing:
            self.put("tsc", self.machine.tsc)
        if self.machine.timing == "mtc":
            self.put("tma", crystal & 0xffff, rest)
        self.put("cbr", self.machine.ratio)

    def tick(self):
        while self.mtc < self.machine.tsc // TSC_RATIO >> MTC_PERIOD:
            self.mtc += 1
            if self.machine.timing == "mtc":
                self.put("mtc", self.mtc & 0xff)

    def sync(self, address=None):
        self.put("psb")
        self.put_time()
        self.put("mode")
        self.put("pip", self.cr3)
        if address:
            self.put("fup", address)
        self.put("psbend")
        self.returns, self.last_sync = [], len(self.lines)

    def enable(self, address, cr3):
        is_new, self.cr3 = cr3 != self.cr3, cr3
        self.returns = []
        if self.last_sync is None:
            self.sync()
        else:
            self.put_time()
            if is_new:
                self.put("pip", cr3)
        self.put("pge", address)

    def taken(self, is_taken):
        self.bits.append("01"[is_taken])
        if len(self.bits) == 6:
            self.put(None)

    def call(self, return_address):
        self.returns = self.returns[-63:] + [return_address]

    def ret(self, target):
        if self.returns and self.returns[-1] == target:
            self.returns.pop()
            self.taken(True)
        else:
            self.returns = []
            self.put("tip", target)

    def stream(self):
        self.put(None)
        return subprocess.run([TOOLS / "encode_pt"], input="\n".join(self.lines).encode(),
                              stdout=subprocess.PIPE, check=True).stdout


class Thread:
    def __init__(self, tid, pid, address):
        self.tid, self.pid, self.address = tid, pid, address
        self.cpu = None
        self.last_cpu = 0
        self.waiting = []
        self.kernel_return = "ret_from_fork"


class Machine:
    """Traces user space on two CPUs, or with `kernel` (its symbols) everything on one.

    A thread moves to the other CPU at each system call, and is pre-empted whenever the log turns to
    another that needs its CPU. `lost` is a range of branches that overflow the processor's buffer.
    """

    def __init__(self, log, kernel=None, timing="mtc", lost=range(0), cpus=2):
        self.kernel, self.timing, self.lost = kernel, timing, lost
        self.cpus = [Cpu(self, number) for number in range(1 if kernel else cpus)]
        self.tsc, self.ratio = FIRST_TSC, NOMINAL_RATIO
        self.threads, self.cr3s, self.records = {}, {}, []
        self.mappings = collections.defaultdict(dict)
        self.instructions = self.branches = self.switches = self.system_calls = 0
        for tid, kind, *rest in self.in_slices(log):
            if kind == "start":
                self.start(int(tid, 16), *(int(word, 16) for word in rest))
            elif kind in ("map", "exec"):
                self.threads[int(tid, 16)].waiting.append(rest)
            else:
                self.branch(self.threads[int(tid, 16)], kind, *(int(word, 16) for word in rest))

    @staticmethod
    def in_slices(log):
        """Stepped threads alternate all the time. Let each run for a while."""
        held = collections.defaultdict(list)
        for line in log:
            held[line[0]].append(line)
            if line[1] in ("start", "syscall") or len(held[line[0]]) == 37:
                if line[1] == "start":
                    yield from held.pop(line[3], [])
                yield from held.pop(line[0])

    def record(self, kind, body, thread, misc=0):
        self.records.append((kind, misc, body, thread.pid, thread.tid,
                             ZERO_NS + self.tsc * 1000 // TSC_MHZ, thread.last_cpu))

    def pass_time(self, ticks):
        self.tsc += ticks
        for cpu in self.cpus:
            if cpu.thread and cpu.last_sync:
                cpu.tick()

    def new_space(self, pid):
        self.cr3s[pid] = 0x5000000 + 0x2000 * len(self.mappings)
        return self.mappings[self.cr3s[pid]]

    def start(self, tid, pid, parent_tid, address):
        thread = self.threads[tid] = Thread(tid, pid, address)
        parent = self.threads.get(parent_tid)
        if parent:
            self.record(FORK, struct.pack("<4IQ", pid, parent.pid, tid, parent.tid, 0), parent)
            if pid == tid:
                self.new_space(pid).update(self.mappings[self.cr3s[parent.pid]].copy()
                                           if parent.pid in self.cr3s else {})
        else:
            thread.waiting.append([])

    def take_waiting(self, thread):
        for words in thread.waiting:
            ids = struct.pack("<II", thread.pid, thread.tid)
            if not words:
                self.new_space(thread.pid)
                self.record(COMM, ids + padded(f"run{len(self.mappings)}"), thread, BY_EXEC)
                continue
            start, end, offset = (int(word, 16) for word in words[:3])
            known = self.mappings[self.cr3s[thread.pid]]
            if start not in known:
                known[start] = (offset, words[3])
                self.record(MMAP2, ids + struct.pack("<3Q24xII", start, end - start, offset, 5, 2)
                            + padded(words[3]), thread, 2)
        thread.waiting = []

    def note_switch(self, thread, misc):
        self.pass_time(KERNEL_TICKS)
        self.record(SWITCH, b"", thread, misc)
        self.pass_time(KERNEL_TICKS)

    def leave_cpu(self, thread, misc):
        thread.cpu.thread = thread.cpu = None
        self.note_switch(thread, misc)

    def run_in_user_space(self, thread):
        cpu = self.cpus[thread.last_cpu]
        if cpu.thread:
            cpu.put("fup", cpu.thread.address)
            cpu.put("pgd", 0)
            self.leave_cpu(cpu.thread, OUT | PREEMPTED)
        self.note_switch(thread, 0)
        thread.cpu, cpu.thread = cpu, thread
        cpu.enable(thread.address, self.cr3s[thread.pid])

    def run_through_kernel(self, thread):
        cpu, at = self.cpus[0], self.kernel
        old, cpu.thread, thread.cpu = cpu.thread, thread, cpu
        if not old:
            self.note_switch(thread, 0)
            cpu.enable(thread.address, self.cr3s[thread.pid])
            return
        self.switches += 1
        old.cpu, old.kernel_return = None, "after_switch"
        cpu.put("fup", old.address)
        cpu.put("tip", at["timer_interrupt"])
        cpu.call(at["after_schedule"])
        self.note_switch(old, OUT | PREEMPTED)
        cpu.call(at["after_switch_mm"])
        cpu.cr3 = self.cr3s[thread.pid]
        cpu.put("pip", KERNEL_CR3)
        cpu.put("pip", cpu.cr3)
        cpu.ret(at["after_switch_mm"])
        cpu.call(at["after_switch"])
        cpu.ret(at[thread.kernel_return])
        self.note_switch(thread, 0)
        if thread.kernel_return == "after_switch":
            cpu.ret(at["after_schedule"])
        cpu.put("tip", thread.address)

    def system_call(self, thread, target):
        cpu, at = thread.cpu, self.kernel
        self.system_calls += 1
        cpu.put(*(("tip", at["entry_SYSCALL_64"]) if at else ("pgd", 0)))
        if not target:
            self.record(EXIT, struct.pack("<4IQ", thread.pid, 0, thread.tid, 0, 0), thread)
        if not at:
            self.leave_cpu(thread, OUT)
            thread.last_cpu = (thread.last_cpu + 1) % len(self.cpus)
            self.take_waiting(thread)
        elif target:
            for label in ("after_syscall", "after_thunk", "speculation_trap"):
                cpu.call(at[label])
            cpu.ret(at["sys_anything"])
            self.pass_time(KERNEL_TICKS)
            self.take_waiting(thread)
            self.pass_time(KERNEL_TICKS)
            cpu.ret(at["after_thunk"])
            cpu.ret(at["after_syscall"])
            if cpu.cr3 != self.cr3s[thread.pid]:
                cpu.cr3 = self.cr3s[thread.pid]
                cpu.sync(at["after_syscall"])
            cpu.put("tip", target)
        thread.address = target or at and at["entry_SYSCALL_64"]

    def branch(self, thread, kind, count, address, following, target):
        if thread.pid not in self.cr3s or thread.waiting and kind != "syscall":
            self.take_waiting(thread)
        if not thread.cpu:
            (self.run_through_kernel if self.kernel else self.run_in_user_space)(thread)
        cpu = thread.cpu
        if self.lost and self.branches == self.lost.start:
            cpu.put("ovf")
            cpu.is_muted = True
        if self.lost and self.branches == self.lost.stop:
            cpu.is_muted, cpu.bits, cpu.returns = False, [], []
            cpu.put_time()
            cpu.put("fup", thread.address)
        if len(cpu.lines) > cpu.last_sync + 1000 and not cpu.is_muted:
            cpu.sync(thread.address)
        self.branches += 1
        self.instructions += count
        self.pass_time(count * TICKS_PER_INSTRUCTION)
        if kind.startswith("call") and target != following:
            cpu.call(following)
        if kind == "syscall":
            self.system_call(thread, target)
            return
        if kind == "signal":
            cpu.put("fup", address)
            if self.kernel:
                cpu.put("tip", self.kernel["ret_from_fork"])
                cpu.put("tip", target)
            else:
                cpu.put("pgd", 0)
                cpu.enable(target, cpu.cr3)
        elif kind == "cond":
            cpu.taken(target != following)
        elif kind == "return":
            cpu.ret(target)
        elif kind.endswith("*"):
            cpu.put("tip", target)
        thread.address = target

    def streams(self):
        return [cpu.stream() for cpu in self.cpus]

    def save_raw(self, folder, streams=None):
        """Gives the arguments that import them. Code is as far into its mapping as its file."""
        arguments = []
        for number, stream in enumerate(streams or self.streams()):
            (folder / f"cpu{number}.pt").write_bytes(stream)
            arguments.append(f"cpu{number}.pt")
        for cr3, mappings in self.mappings.items():
            for start, (offset, path) in mappings.items():
                arguments += ["--image", f"{path}@{start - offset:#x},cr3={cr3:#x}"]
        return arguments
