"""The exports: Perfetto's beside uftrace's Chrome export, and the page of a long trace."""
import shutil
import subprocess
import time
from pathlib import Path
from statistics import median

from measuring import BUILD, FTR, REAL, Scoreboard, ftr_json, output, peak_megabytes, seconds
from speed import compare

OPEN_PAGE = BUILD.parent / "tests" / "bench" / "open_page.js"


def perfetto(board: Scoreboard) -> None:
    """Both write Duktape's calls to a file."""
    program = (REAL / "duktape-pg", 10)
    output(FTR, "record", "--no-libcall", *program)
    output("uftrace", "record", "--no-libcall", *program)
    ours, theirs = [], []
    for _ in range(3):
        ours.append(seconds(FTR, "export", "-o", "ours.pftrace"))
        with open("theirs.json", "w") as file:
            start = time.perf_counter()
            subprocess.run(["uftrace", "dump", "--chrome", "--no-libcall"], stdout=file, check=True)
            theirs.append(time.perf_counter() - start)
        size, their_size = (Path(name).stat().st_size for name in ("ours.pftrace", "theirs.json"))
        Path("ours.pftrace").unlink()
        Path("theirs.json").unlink()
    compare(board, f"export of {ftr_json('info')['calls'] / 1e6:.1f} M calls", median(ours),
            median(theirs), 10)
    board.check("its size", f"{their_size / size:.1f}x ({size / 1e6:.0f} MB; "
                f"uftrace {their_size / 1e6:.0f} MB)", "4x smaller", their_size >= 4 * size)
    shutil.rmtree("uftrace.data")


def page(board: Scoreboard) -> None:
    """The web page of 100 million calls."""
    output(FTR, "record", "--no-libcall", REAL / "duktape-pg", 225)
    start = time.perf_counter()
    peak = peak_megabytes(FTR, "export", "-o", "long.html")
    board.note(f"writing it, {ftr_json('info')['calls'] / 1e6:.0f} M calls",
               f"{time.perf_counter() - start:.1f} s, in {peak:.0f} MB")
    size = Path("long.html").stat().st_size / 1e6
    board.check("its size", f"{size:.1f} MB", "under 10 MB", size < 10)
    command = ("env", f"NODE_PATH={BUILD}/viewers/node_modules", "node", OPEN_PAGE,
               shutil.which("chromium") or "chromium", Path("long.html").resolve())
    opening = median(float(output(*command)) for _ in range(3))
    board.check("opening it in Chromium, to the timeline", f"{opening:.2f} s", "about 2 s",
                opening < 2.5)
    peak = peak_megabytes(FTR, "export", "--format=perfetto")
    board.check("memory of the Perfetto export", f"{peak:.1f} MB", "under 64 MB", peak < 64)
