"""The programs of the differential test. Their packages are in utils/packaging/setup.mk.

Each is given work that shows what is special about it: errors that unwind, a collection with
frames on the stack, code that gets hot enough to be compiled, threads, children or signals.
"""
import dataclasses


@dataclasses.dataclass
class Program:
    command: str  # Run in a copy of tests/programs/differential. A full path may have a *.
    libraries: tuple = ()  # Where its own code is, so that -P patches these too.
    status: int = 0
    options: tuple = ()  # For ftr, in every mode.
    build: str = ""  # A shell command, for a runtime that no package has a small program of.
    has_calls: bool = True


INTERPRETERS = {
    "python": Program("python3 -S work.py"),
    "perl": Program("""perl -e '$SIG{USR1} = sub { print "signal\\n" }; kill USR1, $$;
        eval { die "bad\\n" }; print $@, `echo child`, join(",", sort { $b <=> $a } 1..20); exit 3'
        """, status=3),
    "ruby": Program("""ruby --disable-gems -e 'f = Fiber.new { 3.times { |i| Fiber.yield i } }
        p f.resume, f.resume, Thread.new { Integer("x") rescue $!.class }.value; GC.start'""",
                    ["libruby"]),
    "lua": Program("lua5.4 work.lua"),
    "tcl": Program("tclsh work.tcl", ["libtcl"]),
    "awk": Program("gawk '{ n[length]++ } END { for (i = 0; i < 40; i++) print n[i] }' work.py"),
    "bash": Program("""bash -c 'trap "echo trapped" USR1; kill -USR1 $$
        echo $(echo a | tr a b); (exit 4) & wait $!; exit $?'""", status=4, options=["--force"]),
    "sqlite": Program("""sqlite3 :memory: 'with recursive n(i) as (select 1 union all
        select i + 1 from n where i < 2000) select sum(i), max(hex(i)) from n'""", ["libsqlite3"]),
    "jq": Program("""jq -n '[range(200) | try error("x") catch length] | add'""", ["libjq"]),
    "emacs": Program("""emacs -Q --batch --eval '(progn (garbage-collect)
        (princ (condition-case e (car 1) (error e))))'"""),
    "prolog": Program("""swipl -q -g 'catch(atom_length(_, _), error(E, _), print(E)),
        numlist(1, 5000, L), garbage_collect, sum_list(L, S), print(S)' -t halt""", ["libswipl"]),
}

JITS = {
    "node": Program("node work.js", ["libnode"]),
    "java": Program("java -XX:+UseSerialGC -Xmn2m -cp . Work", ["libjvm", "libjava"],
                    build="javac Work.java"),
    "luajit": Program("luajit work.lua"),
    "pypy": Program("pypy3 -S work.py", ["libpypy3"]),
    "mono": Program("mono work.exe", build="mcs work.cs"),
    "php": Program("php -n -dzend_extension=opcache -dopcache.enable_cli=1 "
                   "-dopcache.jit_buffer_size=8M work.php", ["opcache"]),
    "guile": Program("guile --no-auto-compile work.scm", ["libguile", "libgc"]),
    "chez": Program("chezscheme --script work.scm"),
    "sbcl": Program("""sbcl --noinform --non-interactive --no-userinit --eval '(progn
        (print (length (loop for i below 100000 collect (list i)))) (gc :full t)
        (print (handler-case (/ 1 (length nil)) (error (e) (type-of e)))))'"""),
    "erlang": Program("erl +S 2 -noshell -eval 'io:write(lists:sum(lists:seq(1, 9999))), halt().'",
                      ["beam.smp"], options=["--force"]),
    "pcre": Program("grep -cP '(\\w+)\\(.*\\1' work.py", ["libpcre2"]),
    "tcc": Program("tcc -run work.c"),
}

COMPILERS = {
    "gcc": Program("gcc -O2 -S -o - work.c"),
    "cc1": Program("/usr/lib/gcc/x86_64-linux-gnu/*/cc1 -quiet -O2 -o - work.c"),
    "clang": Program("clang -O2 -S -o - work.c"),
    "rustc": Program("rustc --crate-type=lib --emit=asm=/dev/stdout work.rs"),
    "ocamlopt": Program("ocamlopt.opt -i work.ml"),
    "go": Program("go list -f {{.Imports}} errors", has_calls=False),
    "mold": Program("mold -shared -o work.so --print-map work.o", build="gcc -fPIC -c work.c"),
}

OTHER_RUNTIMES = {
    "libc++": Program("./work", ["libc++"], build="clang++ -O2 -stdlib=libc++ work.cpp -o work"),
    "ocaml": Program("./work", build="ocamlopt -g work.ml -o work"),
    "haskell": Program("shellcheck -s sh -f gcc work.tcl", status=1),
    "boehm": Program("w3m -dump -T text/html work.py", ["libgc"]),
}

TOOLS = {
    # Debian's redis-tools has the server under another name, and starts no service.
    "redis": Program("sh serve", ["redis-check-rdb"], options=["--force"],
                     build="ln -s /usr/bin/redis-check-rdb redis-server"),
    "gdb": Program("gdb -nx -batch -ex 'print nothing' -ex 'python print(6 * 7)' -ex 'print 1'"),
    "git": Program("git diff --no-index --stat work.c work.cpp", status=1),
    "make": Program("make -j2 -f /dev/null --eval 'all: ; @echo made'", options=["--force"]),
    "xz": Program("xz -T2 --block-size=200 -c work.py", ["liblzma"]),
    "openssl": Program("openssl dgst -sha256 work.py", ["libcrypto"]),
    "sort": Program("sort --parallel=2 -S 1k -T . work.py"),
}

PROGRAMS = {**INTERPRETERS, **JITS, **COMPILERS, **OTHER_RUNTIMES, **TOOLS}
