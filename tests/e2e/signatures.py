"""Generates programs whose functions have random signatures, and which print what they pass.

`near.c` has the functions, and calls some of them itself, so that the optimiser may change their
signatures. `main.c` calls the rest, and prints each call the way that ftr should show it.
"""
import random
from dataclasses import dataclass, field

LARGEST_SHOWN = 64
MOST_LEAVES = 12

PRELUDE = r"""
#include <stdbool.h>
#include <stdio.h>
#ifdef __cplusplus
#include <string>
#include <string_view>
#endif
enum mode { LAX, STRICT = 5, NEGATIVE = -3 };
typedef float four_floats __attribute__((vector_size(16)));
typedef int two_ints __attribute__((vector_size(8)));
typedef int (*callback)(int);
int first_callback(int), second_callback(int);
void use_integer(long), use_real(double), use_address(const void *), call_near(void);
"""

SUPPORT = r"""
int first_callback(int x) { return x; }
int second_callback(int x) { return -x; }
void use_integer(long x) { (void)x; }
void use_real(double x) { (void)x; }
void use_address(const void *x) { (void)x; }
static void show_wide(unsigned __int128 x, bool is_signed)
{
    if (is_signed && x >> 127) { putchar('-'); x = -x; }
    if (x > 9) show_wide(x / 10, false);
    putchar('0' + (int)(x % 10));
}
"""


@dataclass
class Type:
    name: str
    size: int
    value: object  # makes an initialiser from a random generator
    show: str  # statements that print the value `@`
    uses: list = field(default_factory=lambda: ["use_integer((long)@);"])
    alignment: int = 0
    is_number: bool = False

    def __post_init__(self):
        self.alignment = self.alignment or self.size


def say(text):
    return f'fputs("{text}", stdout);'


def in_braces(shows):
    return say("{") + say(", ").join(shows) + say("}")


def integer(name, size, signed):
    def value(rng):
        high, low = rng.getrandbits(64), rng.getrandbits(rng.choice([4, 64]))
        return f"({name})((unsigned __int128){high}UL << 64 | {low}UL)"
    uses = ["use_integer((long)@);"] + ["use_integer((long)(@ >> 64));"] * (size == 16)
    return Type(name, size, value, f"show_wide(@, {int(signed)});", uses, is_number=True)


def eighths(rng):
    return repr(rng.randint(-8000, 8000) / 8)


def real(name, size):
    return Type(name, size, eighths, 'printf("%.10g", (double)@);', ["use_real(@);"],
                is_number=True)


def one_of(*texts):
    return lambda rng: rng.choice(texts)


def word(rng):
    return '"' + "".join(rng.choices("abcxyz 019", k=rng.randint(0, 40))) + '"'


def sequence(name, size, alignment, element, places, value=None):
    return Type(name, size,
                value or (lambda rng: "{" + ", ".join(element.value(rng) for _ in places) + "}"),
                in_braces(element.show.replace("@", at) for at in places),
                [use.replace("@", at) for at in places for use in element.uses], alignment)


def indexes(count):
    return [f"@[{index}]" for index in range(count)]


def complex_of(part):
    return sequence(f"_Complex {part.name}", 2 * part.size, part.size, part,
                    ["(__real__ @)", "(__imag__ @)"],
                    lambda rng: f"{eighths(rng)} + {abs(float(eighths(rng)))}j")


INT, LONG = integer("int", 4, True), integer("long", 8, True)
FLOAT, DOUBLE, LONG_DOUBLE = real("float", 4), real("double", 8), real("long double", 16)
COMMON = [
    INT, LONG, FLOAT, DOUBLE, FLOAT, DOUBLE,
    integer("signed char", 1, True), integer("unsigned char", 1, False),
    integer("short", 2, True), integer("unsigned short", 2, False),
    integer("unsigned", 4, False), integer("unsigned long", 8, False),
    Type("bool", 1, one_of("true", "false"), 'fputs(@ ? "true" : "false", stdout);'),
    Type("char", 1, one_of("'a'", "'Z'", "'7'"), "printf(\"'%c'\", @);"),
    Type("enum mode", 4, one_of("LAX", "STRICT", "NEGATIVE"),
         'fputs(@ == LAX ? "LAX" : @ == STRICT ? "STRICT" : "NEGATIVE", stdout);'),
    Type("const char *", 8, lambda rng: rng.choice([word(rng), word(rng), "0"]),
         'printf(@ ? "\\"%s\\"" : "NULL", @);'),
    Type("callback", 8, one_of("first_callback", "second_callback"),
         'fputs(@ == first_callback ? "&first_callback" : "&second_callback", stdout);'),
]
RARE = [
    LONG_DOUBLE, integer("__int128", 16, True), integer("unsigned __int128", 16, False),
    complex_of(FLOAT), complex_of(DOUBLE), complex_of(LONG_DOUBLE),
    sequence("four_floats", 16, 16, FLOAT, indexes(4)),
    sequence("two_ints", 8, 8, INT, indexes(2)),
]
CXX_STRINGS = [
    Type(name, size, word, 'printf("\\"%.*s\\"", (int)@.size(), @.data());',
         ["use_address(@.data());", "use_integer(@.size());"], 8)
    for name, size in [("std::string", 32), ("std::string_view", 16)]]
# What a class may declare besides its data. Some of these change how it is passed.
SPECIAL_MEMBERS = [
    "~@() { use_integer(0); }", "~@() = default;",
    "@(const @ &other) : m0(other.m0) {} @ &operator=(const @ &) = default;",
    "@(const @ &) = default; @ &operator=(const @ &) = default;",
    "@ &operator=(const @ &other) { m0 = other.m0; return *this; }",
    "virtual void act() {}", "template <class T> @(const T &, int) {}",
]


@dataclass
class Function:
    name: str
    linkage: str  # far: called from the other file; near: from its own; static
    partly_unused: set  # the names of such parameters


class Program:
    def __init__(self, seed, count, is_cxx):
        self.rng, self.is_cxx = random.Random(seed), is_cxx
        self.header, self.near, self.main = [PRELUDE], [], [SUPPORT]
        self.near_calls, self.far_calls, self.prints = [], [], []
        self.serial = 0
        self.functions = [self.add_function(f"f{number}") for number in range(count)]

    def fresh(self, prefix):
        self.serial += 1
        return f"{prefix}{self.serial}"

    def variable(self, kind):
        name = self.fresh("v")
        self.header.append(f"extern {kind.name} {name};")
        self.main.append(f"{kind.name} {name} = {kind.value(self.rng)};")
        return name

    def scalar(self):
        return self.rng.choice(RARE if self.rng.random() < 0.15 else COMMON)

    def member(self, name, depth):
        """Its declaration and its type."""
        roll = self.rng.random()
        if roll < 0.1:
            bits = self.rng.randint(2, 30)
            return f"int {name} : {bits};", Type(
                "int", 4, lambda rng: str(rng.randrange(-2**(bits - 1), 2**(bits - 1))), INT.show)
        if roll < 0.2:
            element, count = self.rng.choice([FLOAT, INT, DOUBLE]), self.rng.randint(1, 3)
            return f"{element.name} {name}[{count}];", sequence(
                "", count * element.size, element.size, element, indexes(count))
        kind = (self.union() if roll < 0.25 else
                self.struct(depth + 1) if roll < 0.4 and depth < 2 else self.scalar())
        return f"{kind.name} {name};", kind

    def record(self, name, size, alignment, members, value):
        shows = [say(f"{label}=") + kind.show.replace("@", f"@.{label}") for label, kind in members]
        uses = [use.replace("@", f"@.{label}") for label, kind in members for use in kind.uses]
        return Type(name, size, value, in_braces(shows), uses, alignment)

    def union(self):
        name = self.fresh("union u")
        first, second = self.rng.choice([(DOUBLE, LONG), (FLOAT, INT), (DOUBLE, DOUBLE)])
        self.header.append(f"{name} {{ {first.name} a; {second.name} b; }};")
        return self.record(name, first.size, first.size, [("a", first), ("b", second)],
                           lambda rng: "{" + first.value(rng) + "}")

    def struct(self, depth=0):
        lines, members, size, alignment = [], [], 0, 1
        for index in range(self.rng.choice([1, 2, 2, 2, 3, 3, 4])):
            line, kind = self.member(f"m{index}", depth)
            end = -(-size // kind.alignment) * kind.alignment + kind.size
            leaves = len(kind.uses) + sum(len(other.uses) for _, other in members)
            if members and (end > LARGEST_SHOWN or leaves > MOST_LEAVES):
                break
            lines.append(line)
            members.append((f"m{index}", kind))
            size, alignment = end, max(alignment, kind.alignment)
        name = self.fresh("struct s")
        packed = " __attribute__((packed))" * (self.rng.random() < 0.1 and alignment < 16)
        self.header.append(f"{name} {{ {' '.join(lines)} }}{packed};")
        return self.record(
            name, -(-size // alignment) * alignment, alignment, members,
            lambda rng: "{" + ", ".join(kind.value(rng) for _, kind in members) + "}")

    def cxx_class(self):
        name, kind = self.fresh("c"), self.rng.choice([INT, LONG, DOUBLE])
        special = self.rng.choice(SPECIAL_MEMBERS).replace("@", name)
        self.header.append(
            f"struct {name} {{ {kind.name} m0; {name}({kind.name} x) : m0(x) {{}} {special} }};")
        return self.record(name, 16, 8, [("m0", kind)], kind.value)

    def pointer(self):
        target = self.struct()
        return Type(f"{target.name} *", 8, lambda _, to=self.variable(target): f"&{to}",
                    'printf("%p ", (void *)@);' + target.show.replace("@", "(*@)"),
                    [use.replace("@", "(*@)") for use in target.uses])

    def any_type(self):
        roll = self.rng.random()
        if self.is_cxx and roll > 0.75:
            return self.cxx_class() if roll > 0.85 else self.rng.choice(CXX_STRINGS)
        return self.struct() if roll < 0.3 else self.pointer() if roll < 0.36 else self.scalar()

    def argument(self, kind):
        """Now and then a constant, which the optimiser may fold into a clone."""
        if kind.is_number and self.rng.random() < 0.15:
            return f"(({kind.name}){kind.value(self.rng)})"
        return self.variable(kind)

    def uses_of(self, label, kind):
        roll = self.rng.random()
        if roll < 0.1:
            return [f"use_address(&{label});"], True
        uses = kind.uses if roll > 0.3 else [use for use in kind.uses if self.rng.random() < 0.4]
        return [use.replace("@", label) for use in uses], uses == kind.uses

    def add_function(self, name):
        rng = self.rng
        linkage = rng.choice(["far", "far", "near", "static", "static"])
        kinds = [self.any_type() for _ in range(rng.choice([1, 2, 3, 5, 8, 12, 16]))]
        result = self.any_type() if rng.random() < 0.85 else None
        is_variadic = linkage == "far" and rng.random() < 0.1
        labels = [f"a{index}" for index in range(len(kinds))]
        uses = [self.uses_of(label, kind) for label, kind in zip(labels, kinds)]
        arguments = [self.argument(kind) for kind in kinds]
        returned = result and self.variable(result)

        head = "{} {}({}{})".format(
            result.name if result else "void", name,
            ", ".join(f"{kind.name} {label}" for kind, label in zip(kinds, labels)),
            ", ..." * is_variadic)
        if linkage != "static":
            self.header.append(f"{head};")
        body = " ".join(line for lines, _ in uses for line in lines)
        self.near.append(f"{'static ' * (linkage == 'static')}__attribute__((noinline)) {head}\n"
                         f"{{ use_integer(0); {body} return {returned or ''}; }}")

        call = f"{name}({', '.join(arguments + ['1', '2.0'] * is_variadic)})"
        if result and rng.random() < 0.7:
            call = f"{self.variable(result)} = {call}"
        (self.far_calls if linkage == "far" else self.near_calls).append(f"{call};")
        shows = [say(f"{label}=") + kind.show.replace("@", argument)
                 for label, kind, argument in zip(labels, kinds, arguments)]
        self.prints.append(
            say(f"{name}(") + say(", ").join(shows + [say("...")] * is_variadic) + say(")") +
            (say(" = ") + result.show.replace("@", returned) if result else "") + say("\\n"))
        return Function(name, linkage,
                        {label for label, (_, is_whole) in zip(labels, uses) if not is_whole})

    def sources(self):
        include = '#include "types.h"'
        return {
            "types.h": "\n".join(self.header) + "\n",
            "near.c": "\n".join([include, *self.near, "void call_near(void) {", *self.near_calls,
                                 "}\n"]),
            "main.c": "\n".join([include, *self.main, "int main(void) {", "call_near();",
                                 *self.far_calls, *self.prints, "}\n"]),
        }
