"""Takes a trace apart as doc/format.md and doc/kernel.md describe it, with none of ftr's code."""
import collections
import ctypes
import io
import re
import struct
import zlib

HEADER = struct.Struct("<4sHHIIIIQQIII")
ENTRIES, CALLS, KERNEL_EVENTS, CONTINUATION, HEAP_EVENTS, LOCK_EVENTS = range(1, 7)
FUNCTION_ENTRY, THREAD_ENTRY, TRAIT_ENTRY, PATTERN_ENTRY, COUNT_ENTRY = 4, 5, 9, 10, 12
NOTE, FIRST_SHORT_ENTER, LONG_STEP, RESUMED = 10, 32, 255, 1
OPERAND_COUNTS = {3: 1, 4: 1, 5: 3, 6: 1, 7: 2, 8: 1, 9: 1, 11: 1}

ZSTD = ctypes.CDLL("libzstd.so.1")


class Reader(io.BytesIO):
    def has_more(self):
        return self.tell() < len(self.getbuffer())

    def number(self):
        value, shift, byte = 0, 0, 0x80
        while byte & 0x80:
            byte, = self.read(1)
            value, shift = value | (byte & 0x7f) << shift, shift + 7
        return value

    def numbers(self, count):
        return [self.number() for _ in range(count)]

    def text(self):
        return self.read(self.number())

    def section(self):
        size = self.number()
        stored = self.read(int.from_bytes(self.read(4), "little")) if size else b""
        if len(stored) == size:
            return stored
        plain = ctypes.create_string_buffer(size)
        assert ZSTD.ZSTD_decompress(plain, ctypes.c_size_t(size), stored,
                                    ctypes.c_size_t(len(stored))) == size
        return plain.raw


def blocks_of_threads(trace):
    """Each block's type, thread and sections."""
    file = Reader(trace)
    while file.has_more():
        magic, version, kind, _, _, thread, *_, size, checksum, _ = HEADER.unpack(
            file.read(HEADER.size))
        payload = Reader(file.read(size))
        assert (magic, checksum) == (b"\x89FTR", zlib.crc32(payload.getvalue()))
        assert version == (2 if kind == CONTINUATION else 1)
        sections = []
        while payload.has_more():
            sections.append(payload.section())
        yield kind, thread, sections


def blocks(trace):
    """Each block's type and sections."""
    return ((kind, sections) for kind, _, sections in blocks_of_threads(trace))


def calls(trace):
    """Thread, symbol, calls and whether they were only counted, for one run of few functions."""
    symbols = {}
    for kind, thread, sections in blocks_of_threads(trace):
        entries = Reader(sections[0] if kind == ENTRIES else b"")
        while entries.has_more():
            entry, fields = entries.number(), Reader(entries.text())
            if entry == FUNCTION_ENTRY:
                function = fields.numbers(4)[0]
                symbols[function] = fields.text().decode()
            elif entry == COUNT_ENTRY:
                yield fields.number(), symbols[fields.number()], fields.number(), True
        if kind in (CALLS, CONTINUATION):
            operations = memoryview(sections[kind == CALLS]).cast("H")
            for operation, times in collections.Counter(operations).items():
                if operation >= FIRST_SHORT_ENTER:
                    yield thread, symbols[operation - FIRST_SHORT_ENTER], times, False


def entry_parts(entries):
    while entries.has_more():
        kind, fields = entries.number(), Reader(entries.text())
        yield "entry", kind
        if kind == FUNCTION_ENTRY:
            fields.numbers(4), fields.text(), fields.number(), fields.text(), fields.number()
            yield "function", fields.number()
        elif kind == TRAIT_ENTRY:
            yield "trait", fields.numbers(2)[1]
        elif kind == PATTERN_ENTRY:
            fields.numbers(4), fields.text()
            for letter in re.findall(rb"%(.)", fields.text()):
                yield "conversion", letter.decode()


def call_parts(open_calls, operations, steps, operands, sites=None, open_sites=None):
    if sites:
        assert len(sites.read()) == len(operations.getbuffer())
        yield "section", "call sites"
    while open_calls.has_more():
        origin = open_calls.numbers(5)[1]
        open_calls.numbers(2 * (origin == RESUMED))
        yield "open call", origin
    for (operation,), step in zip(struct.iter_unpack("<H", operations.read()), steps.read(),
                                  strict=True):
        yield "operation", min(operation, FIRST_SHORT_ENTER)
        operands.numbers((step == LONG_STEP) + OPERAND_COUNTS.get(operation, 0))
        if operation == NOTE:
            yield "note", operands.number()
            operands.text()
    assert not operands.has_more()


def kernel_parts(threads, symbols, events, times, sites=None):
    while events.has_more():
        kind, mode, *_ = events.numbers(9)
        events.text(), events.numbers(events.number()), times.number()
        yield from (("kernel event", kind), ("mode", mode))
    assert not times.has_more()


def resource_parts(image, kinds, *columns):
    image.numbers(2)
    while kinds.has_more():
        kind, detail = kinds.numbers(2)
        assert len([column.number() for column in columns]) == 4
        yield from (("resource event", kind), ("lock" if kind > 6 else "allocator", detail))
    assert not any(column.has_more() for column in (image, *columns))


def parts(trace):
    """Pairs such as ("operation", 9), for all that the trace uses."""
    readers = {ENTRIES: entry_parts, CALLS: call_parts, KERNEL_EVENTS: kernel_parts,
               HEAP_EVENTS: resource_parts, LOCK_EVENTS: resource_parts,
               CONTINUATION: lambda *sections: call_parts(Reader(), *sections)}
    for kind, sections in blocks(trace):
        yield "block", kind
        yield from readers[kind](*map(Reader, sections))
