"""Intel PT streams, encoded from programs that really ran, an instruction at a time."""
import collections
import json
import os
import re
import shutil
import struct

import pytest

import call_tree
import harness
import perf_data
import pt_machine as pt
import subjects
from pt_machine import CLOCK_OPTIONS, Machine

Run = collections.namedtuple("Run", "folder log")

FIBONACCI_CALLS, SPIN_TURNS = 109 + 1, 2000
EVERYTHING = {"main": 1, "everything": 1, "fibonacci": FIBONACCI_CALLS, "tail_outer": 1, "leaf": 7,
              "middle": 4, "compare": 3, "choose": 6, "rarely": 1, "jump_from": 3, "handler": 1}
KERNEL = ["--kernel-image", f"vmlinux@{pt.LOADED_KERNEL:x}"]


def stepped(tmp_path_factory, source, flags, *command):
    folder = tmp_path_factory.mktemp("run")
    subjects.build(folder, source, flags)
    return Run(folder, pt.single_step(folder, *command))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return stepped(tmp_path_factory, "subject.c", "-O2 -g", "./app", "everything")


@pytest.fixture(scope="module")
def family(tmp_path_factory):
    return stepped(tmp_path_factory, "subject.c", "-O2 -DSTEPPED", "--after-sigurg", "./app",
                   "family", "./app")


@pytest.fixture(scope="module")
def threaded(tmp_path_factory):
    return stepped(tmp_path_factory, "subject.c", "-O2 -DSTEPPED", "--after-sigurg", "./app",
                   "threads")


def save_perf(folder, machine, **options):
    (folder / "perf.data").write_bytes(perf_data.contents(machine, **options))
    return "perf.data"


def convert(folder, *arguments):
    """Gives the warnings."""
    result = harness.ftr(folder, "import", "-q", *arguments)
    assert (result.status, result.out) == (0, ""), result.err
    return result.err


def counts(folder, names, *options):
    found = harness.call_counts(harness.report(folder, *options))
    return {name: found[name] for name in names}


def own_shapes(folder):
    return [call_tree.shape(calls) for calls in subjects.own_threads(folder)]


def total_ns(folder, name):
    return {row["name"]: row["total_ns"] for row in harness.report(folder)["functions"]}[name]


def assert_whole(folder):
    assert counts(folder, EVERYTHING) == EVERYTHING
    assert harness.report(folder)["complete"]
    shape, = own_shapes(folder)
    for part in ["main(everything(step_one(calls(fibonacci(",
                 " tail_outer(tail_inner(middle(leaf))) through_pointer(middle(leaf)) "
                 "sort(compare compare compare) ", " choose(rarely leaf) ",
                 " jumps(jump_from:unwound(jump_from:unwound(jump_from:unwound)) landed) "
                 "signalled(handler(middle(leaf)) landed)))"]:
        assert part in shape


@pytest.mark.parametrize("piped", [False, True])
def test_perf_data(tmp_path, run, piped):
    machine = Machine(run.log)
    assert convert(tmp_path, save_perf(tmp_path, machine, piped=piped)) == ""
    assert_whole(tmp_path)
    found = json.loads(harness.output(tmp_path, "info", "--format=json"))["runs"][0]
    assert (found["host"], found["command"]) == ("bench", "perf record 'a b'")
    assert 0 < found["start_ns"] - pt.ZERO_NS - pt.FIRST_TSC // 2 < 10**5
    # The thread does not come back from its last system call.
    assert counts(tmp_path, ["linux:schedule"])["linux:schedule"] == machine.system_calls - 1


def test_stubs_and_the_loader_are_passed_through(tmp_path, run):
    convert(tmp_path, save_perf(tmp_path, Machine(run.log)))
    sort, = subjects.outermost("sort", subjects.threads(tmp_path)[0])
    loader, library = sort.children
    assert (library.name, library.notes, loader.notes) == ("qsort", [], [])
    assert "compare" in str(library) and "compare" not in str(loader)
    assert "[plt]" not in harness.output(tmp_path, "report")


def test_per_thread_buffers(tmp_path, run):
    machine = Machine(run.log, cpus=1)
    assert convert(tmp_path, save_perf(tmp_path, machine, tid=int(run.log[0][0], 16))) == ""
    assert_whole(tmp_path)


@pytest.mark.parametrize("timing, error_ns", [("mtc", pt.MTC_NS), ("cyc", 200), (None, 0)])
def test_raw_streams_and_their_clocks(tmp_path, run, timing, error_ns):
    machine = Machine(run.log, timing=timing, cpus=2 if timing else 1)
    warnings = convert(tmp_path, *machine.save_raw(tmp_path), *CLOCK_OPTIONS)
    assert ("each instruction counts as 1 ns" in warnings) if not timing else warnings == ""
    assert_whole(tmp_path)
    listing = harness.output(tmp_path, "import", "--instructions", *machine.save_raw(tmp_path))
    instructions = len(listing.split("function spin")[1].split("function")[0].splitlines()) - 1
    assert instructions > 4000
    expected_ns = instructions * (pt.NS_PER_INSTRUCTION if timing else 1)
    assert abs(total_ns(tmp_path, "spin") - expected_ns) <= error_ns


def test_raw_streams_without_clock_facts(tmp_path, run):
    warnings = convert(tmp_path, *Machine(run.log).save_raw(tmp_path))
    assert "give --tsc-mhz" in warnings and "--tsc-ratio and --mtc-period" in warnings


def test_a_start_in_the_middle_of_the_stack(tmp_path, run):
    turns = collections.Counter(line[3] for line in run.log if line[1] == "cond")
    loop, = [address for address, count in turns.items() if count == SPIN_TURNS]
    inside = [index for index, line in enumerate(run.log) if line[3:4] == [loop]][1000]
    tid = run.log[0][0]
    later = Machine([[tid, "start", tid, "0", run.log[inside][5]],
                     *(line for line in run.log if line[1] == "map"), *run.log[inside + 1:]])
    convert(tmp_path, *later.save_raw(tmp_path), *CLOCK_OPTIONS)
    assert ("main:inherited(everything:inherited(step_one:inherited(calls:inherited(spin:inherited"
            ")) jumps(") in own_shapes(tmp_path)[0]
    assert counts(tmp_path, ["main", "spin", "jumps"]) == {"main": 0, "spin": 0, "jumps": 1}


@pytest.mark.parametrize("form", ["perf", "raw"])
@pytest.mark.parametrize("with_kernel", [False, True])
def test_fork_and_exec(tmp_path, family, form, with_kernel):
    machine = Machine(family.log, pt.build_kernel(tmp_path) if with_kernel else None)
    arguments = ([save_perf(tmp_path, machine), *["--kernel-image", "vmlinux"] * with_kernel]
                 if form == "perf" else [*machine.save_raw(tmp_path), *CLOCK_OPTIONS,
                                         *[*KERNEL, "--kernel-cr3", "0x1aa000"] * with_kernel])
    assert convert(tmp_path, *arguments) == ""
    expected = {"main": 2, "family": 1, "middle": 1, "after_exec": 1, "fibonacci": 15, "landed": 1}
    assert counts(tmp_path, expected) == expected
    threads = harness.report(tmp_path, "--task")["threads"]
    assert (len(threads), len({row["pid"] for row in threads})) == (4, 3 if form == "perf" else 4)
    if not with_kernel:
        assert "main:inherited(family:inherited(middle(leaf)))" in own_shapes(tmp_path)[1]


@pytest.mark.parametrize("with_kernel", [False, True])
def test_threads(tmp_path, threaded, with_kernel):
    machine = Machine(threaded.log, pt.build_kernel(tmp_path) if with_kernel else None)
    assert convert(tmp_path, save_perf(tmp_path, machine),
                   *["--kernel-image", "vmlinux"] * with_kernel) == ""
    workers = subjects.outermost("worker", sum(subjects.threads(tmp_path), []))
    assert sorted([call.name for call in worker.children].count("middle")
                  for worker in workers) == [100, 200, 300]
    assert "unwound" not in call_tree.shape(workers)
    if with_kernel:
        assert machine.switches > 10
        assert counts(tmp_path, ["schedule"])["schedule"] == machine.switches
        assert "timer_interrupt(schedule(switch_mm __switch_to_asm(__switch_to)))" in (
            call_tree.shape(workers))


@pytest.mark.parametrize("symbols", ["vmlinux", "kallsyms"])
def test_kernel_code(tmp_path, run, symbols):
    kernel = pt.build_kernel(tmp_path)
    machine = Machine(run.log, kernel)
    arguments = [save_perf(tmp_path, machine), "--kernel-image", "vmlinux"]
    if symbols == "kallsyms":
        (tmp_path / "kallsyms").write_text("".join(
            f"{address:x} t {name}\t[module]\n" for name, address in kernel.items()
            if not name.startswith(("after_", "speculation"))))
        assert harness.run(["strip", "vmlinux"], tmp_path).status == 0
        arguments += ["--kallsyms", "kallsyms"]
    assert convert(tmp_path, *arguments) == ""
    assert counts(tmp_path, EVERYTHING) == EVERYTHING
    shape = call_tree.shape(subjects.threads(tmp_path)[0])
    assert shape.count("entry_SYSCALL_64(do_syscall_64(sys_anything))") == machine.system_calls - 1
    assert "handler(middle(leaf))" in shape


def test_a_trace_without_its_kernel(tmp_path, run):
    warnings = convert(tmp_path, save_perf(tmp_path, Machine(run.log, pt.build_kernel(tmp_path))))
    assert "missing the kernel's code: give --kernel-image" in warnings
    assert not harness.report(tmp_path)["complete"]


def test_exceptions(tmp_path, tmp_path_factory):
    log = stepped(tmp_path_factory, "classes.cpp", "-O2 -Wl,-z,now", "--after-sigurg", "./app").log
    assert convert(tmp_path, save_perf(tmp_path, Machine(log))) == ""
    catcher, = subjects.outermost("_Z7catcherv", subjects.own_threads(tmp_path, "--demangle=no")[0])
    assert re.fullmatch(r"_Z7catcherv\(_Z7guardedv:unwound\(\w+BoxC\dEi _Z7throweri:unwound "
                        r"\w+BoxD\dEv\) \w+hiddenEi\)", str(catcher))


def assert_gap(folder, warnings, cause):
    offset = re.search(rf"offset (0x\w+): {cause}", warnings)
    assert offset, warnings
    assert not harness.report(folder)["complete"]
    assert "lost" in harness.output(folder, "replay")
    assert counts(folder, EVERYTHING) == EVERYTHING
    return int(offset[1], 16)


def test_an_overflow(tmp_path, run):
    # Well inside the loader, and with no system call among them.
    kinds = [line[1] for line in run.log if line[1] not in ("start", "map")]
    first = next(at for at in range(500, len(kinds)) if "syscall" not in kinds[at - 9:at + 309])
    machine = Machine(run.log, cpus=1, lost=range(first, first + 300))
    offset = assert_gap(tmp_path, convert(tmp_path, save_perf(tmp_path, machine)),
                        "the processor's buffer overflowed")
    packets = harness.output(tmp_path, "import", "--packets", "perf.data")
    assert 0 <= offset - int(re.search(r"(\w+)  OVF", packets)[1], 16) < 64


def test_a_damaged_stream(tmp_path, run):
    machine = Machine(run.log, cpus=1)
    stream, = machine.streams()
    damaged = [stream[:3000] + b"\xc9" * 40 + stream[3040:]]
    arguments = [*machine.save_raw(tmp_path, damaged), *CLOCK_OPTIONS]
    assert 2990 <= assert_gap(tmp_path, convert(tmp_path, *arguments), r"\w") <= 3200
    packets = harness.output(tmp_path, "import", "--packets", "cpu0.pt")
    assert re.search(r"error: unknown opcode\n\w+  PSB\n", packets)


def test_pieces_that_perf_lost(tmp_path, run):
    warnings = convert(tmp_path, save_perf(tmp_path, Machine(run.log, cpus=1), missing=[(0, 1)]))
    assert assert_gap(tmp_path, warnings, "perf's buffer was full") == 2 * perf_data.PIECE_SIZE


def test_a_buffer_that_the_kernel_found_full(tmp_path, run):
    machine = Machine(run.log, cpus=1)
    truncated = 1
    machine.record(pt.AUX, struct.pack("<3Q", 100, 3900, truncated), *machine.threads.values())
    warnings = convert(tmp_path, save_perf(tmp_path, machine))
    assert assert_gap(tmp_path, warnings, "perf's buffer was full") == 4000


def test_a_perf_data_that_is_cut_short(tmp_path, run):
    contents = perf_data.contents(Machine(run.log, cpus=1))
    (tmp_path / "perf.data").write_bytes(contents[:len(contents) * 3 // 4])
    assert "damaged or cut short" in convert(tmp_path, "perf.data")
    assert not harness.report(tmp_path)["complete"]


def test_a_vdso_without_a_build_id_is_that_of_the_same_kernel(tmp_path):
    """As under `perf record --buildid-mmap`."""
    subjects.build(tmp_path, "clock.c", "-O2")
    machine = Machine(pt.single_step(tmp_path, "--vdso", "./app"))
    assert convert(tmp_path, save_perf(tmp_path, machine, release=os.uname().release)) == ""
    found = harness.call_counts(harness.report(tmp_path))
    assert found["read_clock"] == 3 and harness.report(tmp_path)["complete"]
    assert "missing binary [vdso]" in convert(tmp_path, save_perf(tmp_path, machine, release="4.0"))


def test_symfs_and_missing_binaries(tmp_path, run):
    machine = Machine(run.log)
    app, paths = str(run.folder / "app"), {line[5] for line in run.log if line[1] == "map"}
    (tmp_path / "root").mkdir()
    result = harness.ftr(tmp_path, "import", "--symfs", "root", save_perf(tmp_path, machine))
    assert result.status == 2 and not (tmp_path / "ftr.data").exists()
    assert set(re.findall(r"missing binary (.*): not found", result.err)) == paths

    for path in paths:
        copy = tmp_path / "root" / path[1:]
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    build_id = re.search(r"Build ID: (\w+)", harness.run(["readelf", "-n", app], tmp_path).out)[1]
    save_perf(tmp_path, machine, builds={app: build_id})
    assert convert(tmp_path, "--symfs", "root", "perf.data") == ""
    assert_whole(tmp_path)

    save_perf(tmp_path, machine, builds={app: "12" * 20})
    warnings = convert(tmp_path, "--symfs", "root", "perf.data")
    assert re.findall("missing binary (.*)", warnings) == [f"{app}: root{app} is another build"]


def test_the_instruction_flow(tmp_path, family):
    class SpeedsUp(Machine):
        ratio = property(lambda self: 31 if self.system_calls > 1 else 20, lambda self, _: None)

    machine = SpeedsUp(family.log, pt.build_kernel(tmp_path))
    listing = harness.output(tmp_path, "import", "--disassemble", *machine.save_raw(tmp_path),
                             *KERNEL, *CLOCK_OPTIONS)
    assert re.search(r"\nfunction after_exec \(app\)\n +500\.\d{9}  0000\w{12}  other +\w", listing)
    assert re.search(r"far-call +syscall\nkernel space\nfunction entry_SYSCALL_64 \(vmlinux\)\n"
                     rf" +[\d.]+  {machine.kernel['entry_SYSCALL_64']:x}  other +swapgs\n", listing)
    assert re.search(r"far-return +sysretq\nuser space\n", listing)
    assert set(re.findall(r"address space cr3=(\w+)", listing)) == {
        hex(cr3) for cr3 in [*machine.mappings, pt.KERNEL_CR3]}
    assert re.findall(r"core-to-bus ratio (\d+)", listing) == ["20", "31"]
    user = len(re.findall(r"\d  0000\w{12}  ", listing))
    assert user == machine.instructions
    total = user + len(re.findall(r"\d  ffff\w{12}  ", listing))
    assert listing.endswith(f"\n{total:,} instructions, 0 gaps\n")


def by_hand(folder, code, *packets):
    machine = Machine([], cpus=1)
    machine.cpus[0].lines = ["psb", "mode", "psbend", "pge 1000", *packets]
    (folder / "code").write_bytes(code)
    return [*machine.save_raw(folder), "--image", "code@1000"]


def test_packets(tmp_path):
    by_hand(tmp_path, b"", "tnt 3 5", "tip ffffffff81000010", "tip ffffffff81000020", "pgd 0",
            "pip 5000", "tsc 1234", "cbr 1d")
    assert harness.output(tmp_path, "import", "--packets", "cpu0.pt").splitlines() == [
        "stream cpu0.pt", "00000000  PSB", "00000010  MODE     Exec 64", "00000012  PSBEND",
        "00000014  TIP.PGE  0x1000 = 0x1000", "00000017  TNT      TNT",
        "00000018  TIP      0xffff81000010 = 0xffffffff81000010",
        "0000001f  TIP      0x20 = 0xffffffff81000020", "00000022  TIP.PGD  no address",
        "00000023  PIP      cr3=0x5000 nr=0", "0000002b  TSC      0x1234",
        "00000033  CBR      0x1d", "11 packets"]


def test_code_that_jumps_to_itself_ends(tmp_path):
    arguments = by_hand(tmp_path, b"\xeb\xfe", "tnt 1 1", "pgd 0")
    assert "loops for ever" in convert(tmp_path, *arguments)


@pytest.mark.parametrize("arguments, message", [
    (["cpu0.pt"], "name each file with --image"),
    (["cpu0.pt", "--image", "code"], "needs an address"),
    (["cpu0.pt", "--image", "/bin/sh"], "can be loaded anywhere"),
    (["cpu0.pt", "--image", "nothing@1000"], "cannot open nothing"),
    (["cpu0.pt", "--image", "code@10z"], "not a hexadecimal address"),
    (["cpu0.pt", "--image", "code@1000,cr3=12"], "a CR3 is the address of a page"),
    (["cpu0.pt", "--image", "code@2000"], "some code is in no --image"),
    (["cpu0.pt", "--image", "code@1000", "--symfs", "."], "--symfs is for a perf.data"),
    (["cpu0.pt", "--image", "code@1000", "--kallsyms", "code"], "gives no addresses"),
    (["cpu0.pt", "--tsc-mhz", "2.4"], "not a rate in MHz"),
    (["cpu0.pt", "--tsc-ratio", "100"], "not EBX/EAX"),
    (["cpu0.pt", "--tsc-ratio", "100/2"], "go together"),
    (["cpu0.pt", "--packets", "--instructions"], "choose either"),
    (["cpu0.pt", "--packets", "-d", "x"], "writes no trace"),
    (["code", "--packets"], "no raw Intel PT stream"),
    (["perf.data"], "no Intel Processor Trace"),
    (["perf.data", "cpu0.pt"], "imported alone"),
    (["perf.data", "--tsc-mhz", "2400"], "do not apply"),
])
def test_refusals(tmp_path, arguments, message):
    by_hand(tmp_path, b"\x90\x0f\x05", "pgd 0")
    save_perf(tmp_path, Machine([]))
    result = harness.ftr(tmp_path, "import", *arguments)
    assert result.status == 2 and message in result.err
    assert not list(tmp_path.glob("ftr.data*"))
