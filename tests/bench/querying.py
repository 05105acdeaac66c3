"""ftr query on Duktape's 10 million calls."""
from statistics import median

from measuring import FTR, REAL, Scoreboard, ftr_json, output, peak_megabytes, seconds

SUMS = """SELECT name, count(*) AS calls, sum(outer_ns) AS total_ns, sum(self_ns) AS self_ns
          FROM calls GROUP BY name"""


def typical_seconds(sql: str) -> float:
    return median(seconds(FTR, "query", sql) for _ in range(5))


def query(board: Scoreboard) -> None:
    """A GROUP BY against report, a join, and a condition on time."""
    output(FTR, "record", "--no-libcall", REAL / "duktape-pg", 23)
    for timing in ("--no-compensate", "--compensate"):
        groups = ftr_json("query", SUMS, timing)["rows"]
        reported = {(row["label"], row["calls"], row["total_ns"], row["self_ns"])
                    for row in ftr_json("report", timing)["functions"]}
        wrong = reported ^ {tuple(row.values()) for row in groups}
        board.check(f"GROUP BY name, {timing}", f"{len(groups)} rows, {len(wrong)} differ",
                    "report's numbers", len(groups) > 100 and not wrong)
    count = sum(row["calls"] for row in groups)
    rate = count / typical_seconds(SUMS) / 1e6
    board.check(f"its speed on {count / 1e6:.1f} M calls", f"{rate:.1f} M rows a second",
                "5 M, on 10 M calls", rate >= 5 and count >= 10**7)
    peak = peak_megabytes(FTR, "query", SUMS)
    board.check("its memory", f"{peak:.0f} MB", "under 64 MB", peak < 64)

    join = "SELECT sum(p.self_ns > c.self_ns) FROM calls c JOIN calls p ON p.id = c.parent"
    peak = peak_megabytes(FTR, "query", join)
    board.note("every call joined with its parent",
               f"{seconds(FTR, 'query', join):.1f} s, in {peak:.0f} MB")
    middle = "SELECT start_ns FROM calls WHERE id = 5000000"
    start = ftr_json("query", middle)["rows"][0]["start_ns"]
    scan = "SELECT sum(self_ns) FROM calls"
    part = typical_seconds(f"{scan} WHERE start_ns BETWEEN {start} AND {start} + 1000000")
    board.note("a sum of all calls, and of a millisecond's",
               f"{typical_seconds(scan):.2f} s, {part:.2f} s")
