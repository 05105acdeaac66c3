"""ftr is installed in a temporary folder, and an ordinary user traces a program with it."""
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

import harness

VERSION = os.environ["FTR_VERSION"]
ORDINARY_USER = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
# Without what the make that runs the tests passes on.
ENVIRONMENT = {"PATH": os.environ["PATH"], "LC_ALL": "C"}
PROGRAM = """
#include <ftr.h>
int twice(int value) { return 2 * value; }
int main(void) { ftr_mark("started"); return twice(twice(3)) - 12; }
"""


def shell(folder, *command, env=None, **options):
    result = subprocess.run(command, cwd=folder, env={**ENVIRONMENT, **(env or {})}, text=True,
                            capture_output=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def public_folder():
    """An ordinary user cannot enter pytest's own."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        yield Path(name)


folder = pytest.fixture(public_folder)
module_folder = pytest.fixture(public_folder, scope="module", name="module_folder")


@pytest.fixture(scope="module")
def clone(module_folder):
    """Of the working tree as it is, with changes that are not committed yet."""
    origin = module_folder / "origin.git"
    git = ["git", f"--git-dir={origin}", f"--work-tree={harness.ROOT}", "-c", "user.name=test",
           "-c", "user.email=test@localhost"]
    shell(module_folder, "git", "init", "--bare", origin)
    shell(harness.ROOT, *git, "add", "--all")
    shell(harness.ROOT, *git, "commit", "-m", "test")
    shell(module_folder, "git", "clone", origin.as_uri(), "a clone")
    return module_folder / "a clone"


def make(folder, *arguments, **options):
    """Optimising would only take longer."""
    return shell(folder, "make", f"-j{os.cpu_count()}", "CFLAGS=-O0", *arguments, **options)


def check_use(prefix, folder):
    work = folder / "work"
    work.mkdir()
    work.chmod(0o777)

    def run(*command, **options):
        return shell(work, *command, env={"PATH": f"{prefix}/bin:/usr/bin:/bin"}, **ORDINARY_USER,
                     **options)

    assert run("ftr", "--version") == f"ftr {VERSION}\n"
    for flags, options in (["-pg"], []), ([], ["-P", "."]):
        run("gcc", "-g", *flags, f"-I{prefix}/include", "-x", "c", "-", "-o", "app", input=PROGRAM)
        run("ftr", "record", "-a", *options, "./app")
        profile = json.loads(run("ftr", "report", "--format=json"))
        assert profile["complete"] and harness.call_counts(profile)["twice"] == 2
        replay = run("ftr", "replay")
        assert "/* started */" in replay and "twice(value=6)" in replay
    assert "--repeat" in run("man", "-M", prefix / "share/man", "ftr-record")


def test_install_from_a_git_url(clone, folder):
    prefix = folder / "it's a \"prefix\""
    make(clone, "install", f"PREFIX={prefix}", umask=0o077)
    assert {"share/bash-completion/completions/ftr", "share/zsh/site-functions/_ftr",
            "share/doc/ftr/README.md", "share/doc/ftr/doc/tutorial.c"} < files_in(prefix)
    shell(clone, harness.ROOT / "tests/lint/check-links", prefix / "share/doc/ftr")

    hidden = clone.rename(clone.with_name("hidden"))
    try:
        check_use(prefix, folder)
    finally:
        hidden.rename(clone)


def test_uninstall_leaves_only_what_was_there(clone, folder):
    places = f"DESTDIR={folder}/a stage", "PREFIX=/opt/my tools"
    prefix = folder / "a stage/opt/my tools"
    strangers = {"bin/ftr-extra", "share/man/man1/ftr-extra.1"}
    make(clone, "install", *places)
    assert "bin/ftr" in files_in(prefix) and len(files_in(prefix)) == len(files_in(folder))
    for name in strangers:
        (prefix / name).write_text('.TH FTR-EXTRA 1 "" "extra 1.0"\n')
    make(clone, "uninstall", "BUILD=absent", *places)
    assert files_in(prefix) == strangers
    assert not (clone / "absent").exists()
    assert "is not installed in" in make(clone, "uninstall", *places)


def test_a_tilde_is_the_home_folder(clone, folder):
    make(clone, "install", "PREFIX=~/.local", env={"HOME": str(folder)})
    assert "bin/ftr" in files_in(folder / ".local")


def test_the_tarball_builds(clone, folder):
    """It borrows the clone's objects once it is seen to have the same files, and links them."""
    make(clone, "all", "dist")
    shell(folder, "tar", "-xmf", clone / f"build/ftr-{VERSION}.tar.gz")
    unpacked = folder / f"ftr-{VERSION}"
    shell(folder, "diff", "-r", "-x", ".git", "-x", "build", clone, unpacked)
    (unpacked / "build").mkdir()
    shell(clone / "build", "cp", "-r", "flags", "objects", "runtime", unpacked / "build")
    make(unpacked, "install", f"PREFIX={folder}/prefix")
    check_use(folder / "prefix", folder)


def test_a_build_without_the_optional_libraries_says_what_it_lacks(clone, folder):
    optional = "libipt", "libtracefs", "libdebuginfod"
    said = make(clone, f"BUILD={folder}", f"WITHOUT={' '.join(optional)}", f"{folder}/ftr",
                f"{folder}/libmcount.so")
    assert all(f"built without {name}, so it lacks" in said for name in optional)
    assert not re.search("libipt|libtrace", shell(folder, "ldd", "ftr"))
    shell(folder, "gcc", "-pg", "-s", f"-I{clone}/libmcount", "-x", "c", "-", input=PROGRAM)
    for words, status, name in [
            ("record -E syscall ./a.out", 125, "libtracefs"),
            ("record -k ./a.out", 125, "libtracefs"),
            ("record -E sched:sched_switch ./a.out", 125, "libtracefs"),
            ("record --list-events", 0, "libtracefs"), ("import a.out", 2, "libipt"),
            ("record ./a.out", 0, "libdebuginfod")]:
        result = harness.run([folder / "ftr", *words.split()], folder,
                             env={**ENVIRONMENT, "DEBUGINFOD_URLS": f"file://{folder}"})
        assert result.status == status and f"built without {name}" in result.out + result.err


def test_a_missing_library_is_named(clone, folder):
    result = harness.run(["make", f"BUILD={folder}"], clone,
                         env={**ENVIRONMENT, "PKG_CONFIG_LIBDIR": str(folder)})
    assert result.status and re.search("cannot be built without libdw .*sqlite3", result.err)


def the_package():
    architecture = shell("/", "dpkg", "--print-architecture").strip()
    return harness.BUILD / f"ftr_{VERSION}_{architecture}.deb"


def test_install_from_the_package(folder):
    """dpkg checks the dependencies against a copy of the machine's list of packages."""
    root, database = folder / "root", folder / "database"
    root.mkdir(), database.mkdir()
    shutil.copy("/var/lib/dpkg/status", database)
    dpkg = ["dpkg", f"--instdir={root}", f"--admindir={database}", "--log=/dev/null",
            "--force-not-root", "--force-bad-path", "--path-include=*"]
    shell(folder, *dpkg, "--install", the_package())
    assert "usr/share/zsh/vendor-completions/_ftr" in files_in(root)
    check_use(root / "usr", folder)
    shell(folder, *dpkg, "--purge", "ftr")
    assert not files_in(root)


def test_the_package_depends_on_each_library_that_ftr_names():
    """That includes one that it loads only when it needs it."""
    depends = shell("/", "dpkg-deb", "--field", the_package(), "Depends")
    names = set(re.findall(rb"(?<=\0)lib\w+\.so\.\d+(?=\0)", harness.FTR.read_bytes()))
    assert len(names) > 5
    assert "libdebuginfod1" in shell("/", "dpkg-deb", "--field", the_package(), "Suggests")
    for name in names - {b"libdebuginfod.so.1"}:
        owners = shell("/", "dpkg", "--search", f"*/{name.decode()}")
        assert set(re.findall(r"^[^:]+", owners, re.M)) & set(re.split(r"[\s,]+", depends)), name
