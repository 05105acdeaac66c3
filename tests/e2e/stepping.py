"""Builds stepped_counts.c, which unwinds its stack at each instruction of its calls."""
import harness
import recording

NAMES = [f"at{offset}" for offset in range(56, 65)]
HOOK_CALLS = ["call *__fentry__@GOTPCREL(%rip)", "call __fentry__@PLT"]


def build(folder, start, cc="gcc", flags=""):
    """Each function has the instructions of `start` at another place in a cache line."""
    (folder / "placed.s").write_text(
        "".join(f".p2align 6\n.skip {name[2:]}, 0xcc\n.type {name}, @function\n"
                f"{name}: .cfi_startproc\n{start}\nlea 0x1000(%rdi), %rax\nret\n.cfi_endproc\n"
                f".size {name}, . - {name}\n" for name in NAMES)
        + f'.data\n.globl placed\nplaced: .quad {", ".join(NAMES)}, 0\n'
        + '.section .note.GNU-stack, ""\n')
    harness.build(folder, [recording.SOURCES / "stepped_counts.c", folder / "placed.s"],
                  [f"$CC -O2 -D_GNU_SOURCE -fno-omit-frame-pointer -fPIE -pie -I'{harness.ROOT}' "
                   f"{flags} stepped_counts.c placed.s -o app"], cc)
