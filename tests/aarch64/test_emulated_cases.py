"""The cases of tests/programs/cases, recorded under qemu-user and read by the native ftr.

FTR_ALL_MODES=1 runs every case in every mode, with both compilers.
"""
import json
import os
import shutil

import pytest

import cases
import emulation
import harness

MODES = {
    "pg": f"-O2 -g -pg {emulation.PROTECTED}",
    "instrument": "-O2 -g -finstrument-functions",
    "patched": f"-O2 -g -fpatchable-function-entry=2 {emulation.PROTECTED}",
    "O0-pg": "-O0 -g -pg",
}
ALL_MODES = "FTR_ALL_MODES" in os.environ
# Every case runs with -pg. Those about generated code also take one of these, in turn.
OTHERS = [("gcc", "patched"), ("gcc", "instrument"), ("clang", "pg")]
ABOUT_CODE = [name for name in cases.NAMES if name.startswith(cases.ABOUT_CODE)]
RUNS = [(name, cc, mode) for name in cases.NAMES for cc in harness.CXX for mode in MODES
        if ALL_MODES or (cc, mode) == ("gcc", "pg")
        or name in ABOUT_CODE and (cc, mode) == OTHERS[ABOUT_CODE.index(name) % len(OTHERS)]]

X86_ONLY = {
    "abi_avx512": "AVX-512",
    "abi_microsoft": "Microsoft's calling convention",
    "backtrace_single_step": "the trap flag",
    "signal_single_step": "the trap flag",
}
# Some take long to fail, so they are tried only with FTR_ALL_MODES.
FAILS_UNTRACED = {
    "address_sanitizer": "LeakSanitizer needs ptrace, which qemu-user lacks",
    "clone_shared_memory": "qemu-user shares memory only among threads",
    "drop_privileges": "the tests' namespace has only one user",
    "exec_variants": "one of its exec functions fails under qemu-user",
    "fork_from_thread": "qemu-user aborts when such a child starts a thread",
    "spawn_empty_env": "qemu-user's vfork is a fork, so posix_spawn cannot report a failure",
    "threads_churn": "it does not survive its 20,000 threads under qemu-user",
}
# Without a free descriptor the runtime needs a vfork that shares memory, which qemu-user lacks. The
# program must be unharmed, but only its first image is traced.
CALLS_SEEN = {"exec_one_descriptor": {"main": 1, "after_exec": 0}}
EXTRA_FLAGS = {"fork_system_call": "-DFORK=syscall(SYS_clone,SIGCHLD,0,0,0,0)",
               "abi_wide_scalars": "-D__float128=__typeof__(1.0L)"}
# qemu-user ignores the limit that these set for themselves.
EXTRA_VARIABLES = dict.fromkeys(["die_stack_overflow", "signal_stack_overflow"],
                                {"QEMU_STACK_SIZE": "256k"})
X86_FLAGS = ["-fcf-protection=full", "$(grep -qw avx /proc/cpuinfo && echo -mavx)"]


def build(folder, name, case, cc, flags):
    sources = [path for path in cases.sources_of(name, case) if path.name != "switch_stack.h"]
    commands = case["build"]
    for flag in X86_FLAGS:
        commands = [command.replace(flag, "") for command in commands]
    harness.build(folder, [*sources, emulation.SOURCES / "switch_stack.h"], commands, cc,
                  f"{flags} {EXTRA_FLAGS.get(name, '')}")


@pytest.mark.parametrize("name, cc, mode", RUNS)
def test_case(tmp_path, name, cc, mode):
    if name in X86_ONLY:
        pytest.skip(f"{name} is about {X86_ONLY[name]}, which only x86 has.")
    if (name, cc) == ("longjmp_builtin", "clang"):
        pytest.skip("clang has no __builtin_longjmp for aarch64.")
    if name in FAILS_UNTRACED and not ALL_MODES:
        pytest.skip(f"{name} fails untraced too: {FAILS_UNTRACED[name]}.")
    case = json.loads((cases.CASES / name / "case.json").read_text())
    cases.skip_if_unsupported(case, cc, MODES[mode])
    plain, folder = tmp_path / "untraced", tmp_path / "traced"
    build(plain, name, case, cc, MODES[mode])
    shutil.copytree(plain, folder)
    command = case.get("run", ["./app"])
    environment = {**os.environ, **case.get("env", {}), **EXTRA_VARIABLES.get(name, {})}

    untraced = harness.run(command, plain, env=environment)
    if untraced.status != case["exit"]:
        assert name in FAILS_UNTRACED, f"fails even untraced: {untraced.err}"
        pytest.skip(f"{name} fails untraced too: {FAILS_UNTRACED[name]}.")

    traced = harness.ftr(folder, "record", *cases.options_for(case, mode, folder), *command,
                         env=environment, preexec_fn=emulation.adopt_orphans)
    assert (traced.status, traced.out) == (untraced.status, untraced.out), traced.err
    profile, expected = emulation.report(folder), cases.expected_calls(case, folder)
    expected.update(CALLS_SEEN.get(name, {}))
    if mode == "patched" and "unpatched" in case:
        refused = {function.split("@")[0] for function in emulation.facts(folder, "not patched")}
        expected.update((function, 0) for function in case["unpatched"] if function in refused)
    seen = harness.call_counts(profile)
    assert {function: seen[function] for function in expected} == expected
    assert (profile["complete"], profile["lost"]) == (True, 0)
