"""Writes what a pt_machine.Machine saw as `perf record -e intel_pt//` would."""
import struct

import pt_machine as pt

PT_TYPE, SOFTWARE_TYPE, DUMMY = 8, 1, 9
# IP, TID, TIME, CPU and IDENTIFIER.
SAMPLE_TYPE = 0x10087
ATTR, BUILD_ID, AUXTRACE_INFO, AUXTRACE, FEATURE = 64, 67, 70, 71, 80
PIECE_SIZE = 3001


def record(kind, body, misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def kernel_record(kind, misc, body, pid, tid, time_ns, cpu):
    return record(kind, body + struct.pack("<IIQQQ", pid, tid, time_ns, cpu, 2), misc)


def attr(kind, config, flags):
    sample_id_all = 1 << 18
    return struct.pack("<II5Q64x", kind, 112, config, 1, SAMPLE_TYPE, 0, flags | sample_id_all)


def text(words):
    return struct.pack("<I", len(pt.padded(words))) + pt.padded(words)


def build_id(path, digits):
    return record(BUILD_ID, struct.pack("<i24s", -1, bytes.fromhex(digits)) + pt.padded(path), 2)


def pieces(cpu, stream, missing, tid):
    """They are cut anywhere, even inside a packet, and padded."""
    for offset in range(0, len(stream), PIECE_SIZE):
        piece = stream[offset:offset + PIECE_SIZE]
        piece += bytes(-len(piece) % 8)
        if (cpu, offset // PIECE_SIZE) not in missing:
            yield record(AUXTRACE, struct.pack("<3QIii4x", len(piece), offset, pt.FIRST_TSC, cpu,
                                               tid or -1, -1 if tid else cpu)) + piece


def events(machine, streams, missing, tid):
    shift = 10
    info = [PT_TYPE, shift, (1000 << shift) // pt.TSC_MHZ, pt.ZERO_NS, 1, 0x400, 0x800, 2, 0,
            not tid, 0x200, 0x3c000, pt.TSC_RATIO, 1, 2, pt.NOMINAL_RATIO, 0]
    data = [record(AUXTRACE_INFO, struct.pack(f"<Q{len(info)}Q", 1, *info))]
    if machine.kernel:
        mapping = struct.pack("<ii3Q", -1, 0, pt.LOADED_KERNEL, 4096, pt.LOADED_KERNEL)
        data.append(kernel_record(pt.MMAP, 1, mapping + pt.padded("[kernel.kallsyms]_text"),
                                  0, 0, 0, 0))
    # perf empties one CPU's buffer after another, so the records are not in the order of time.
    for cpu, stream in enumerate(streams or machine.streams()):
        data += [kernel_record(*fields) for fields in machine.records if fields[-1] == cpu]
        data += pieces(cpu, stream, missing, tid)
    return b"".join(data)


def contents(machine, streams=None, missing=(), builds=None, piped=False, tid=0,
             release="6.1.0"):
    """`missing` has the (CPU, piece) pairs to leave out. With `tid`, as by --per-thread."""
    exclude_kernel = 0 if machine.kernel else 1 << 5
    attrs = [attr(PT_TYPE, 0x601 | 1 << 13 | pt.MTC_PERIOD << 14, exclude_kernel),
             attr(SOFTWARE_TYPE, DUMMY, 1 << 26)]
    build_ids = b"".join(build_id(*pair) for pair in (builds or {}).items())
    features = {2: build_ids, 3: text("bench"), 4: text(release), 6: text("x86_64"),
                7: struct.pack("<II", 2, 2), 9: text("GenuineIntel,6,143,8"),
                11: struct.pack("<I", 3) + text("perf") + text("record") + text("a b")}
    data = events(machine, streams, missing, tid)
    if piped:
        return b"".join([
            b"PERFILE2", struct.pack("<Q", 16),
            *(record(ATTR, each + struct.pack("<Q", id)) for id, each in enumerate(attrs, 1)),
            *(record(FEATURE, struct.pack("<Q", number) + features[number]) for number in (3, 11)),
            build_ids, data])

    ids = struct.pack("<QQ", 1, 2)
    table = b"".join(each + struct.pack("<QQ", 104 + 8 * i, 8) for i, each in enumerate(attrs))
    start = 104 + len(ids) + len(table)
    header = b"PERFILE2" + struct.pack("<8Q", 104, 128, 104 + len(ids), len(table), start,
                                       len(data), 0, 0)
    header += struct.pack("<Q24x", sum(1 << number for number in features))
    offset, sections = start + len(data) + 16 * len(features), b""
    for feature in features.values():
        sections += struct.pack("<QQ", offset, len(feature))
        offset += len(feature)
    return b"".join([header, ids, table, data, sections, *features.values()])
