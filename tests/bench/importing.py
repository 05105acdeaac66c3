"""Reading what other tools have recorded."""
import shutil
from statistics import median

from measuring import FTR, REAL, ROUNDS, Scoreboard, output, peak_megabytes, seconds
from speed import compare


def uftrace_folder(board: Scoreboard) -> None:
    """Both reports, on one recording that uftrace made."""
    for what, options, rounds in (("Duktape", ["--no-libcall"], ROUNDS["duktape"]),
                                  ("Duktape, -a", ["-a"], 10)):
        output("uftrace", "record", *options, REAL / "duktape-pg", rounds)
        ours, theirs = [], []
        for _ in range(3):
            ours.append(seconds(FTR, "report", "uftrace.data"))
            theirs.append(seconds("uftrace", "report"))
        compare(board, f"{what}: report of uftrace.data", median(ours), median(theirs), 8)
        board.note(f"{what}: its memory", f"{peak_megabytes(FTR, 'report', 'uftrace.data'):.1f} MB")
        shutil.rmtree("uftrace.data")
