"""ftr beside LLVM XRay, on clang's build of nlohmann/json: it cannot follow Duktape's longjmps."""
from pathlib import Path
from statistics import median

from measuring import FTR, REAL, Scoreboard, ftr_json, output, peak_megabytes, seconds

# llvm-xray keeps a whole trace in memory, so the run is short.
ROUNDS = 10


def xray(board: Scoreboard) -> None:
    """XRay's fastest mode, the flight data recorder, with room for every call."""
    ours, theirs = [], []
    for _ in range(5):
        for old in Path().glob("xray-log.*"):
            old.unlink()
        theirs.append(seconds(REAL / "clang-json-xray", ROUNDS))
        ours.append(seconds(FTR, "record", "--no-libcall", REAL / "clang-json-pg", ROUNDS))
    log, = Path().glob("xray-log.*")
    account = ("llvm-xray", "account", "--format=csv",
               f"--instr_map={REAL / 'clang-json-xray'}", log)
    info = ftr_json("info")
    their_calls = sum(int(row.split(",")[1]) for row in output(*account).splitlines()[1:])
    board.note("calls", f"{info['calls']:,} (XRay {their_calls:,})")
    for what, our_s, their_s in (
            ("record", median(ours), median(theirs)),
            ("report", median(seconds(FTR, "report") for _ in range(3)), seconds(*account))):
        board.note(what, f"{their_s / our_s:.1f}x ({our_s:.3f} s; XRay {their_s:.3f} s)")
    board.note("report's memory",
               f"{peak_megabytes(FTR, 'report'):.1f} MB (XRay {peak_megabytes(*account):.0f} MB)")
    board.note("bytes per call", f"{info['size'] / info['calls']:.2f} "
               f"(XRay {log.stat().st_size / info['calls']:.0f})")
