"""Times of day: replay's wall and date fields, and ranges of them."""
import datetime

import pytest

from harness import ftr, output
from traces import Trace, document, functions, refusal

S, MS = 10**9, 10**6
BERLIN = "CET-1CEST,M3.5.0,M10.5.0/3"


@pytest.fixture(autouse=True)
def zone(monkeypatch):
    monkeypatch.setenv("TZ", BERLIN)


def date_ns(utc):
    return int(datetime.datetime.fromisoformat(utc + "+00:00").timestamp()) * S


def add_calls(trace, seconds, start=500 * S):
    """Each is a quarter past its second, and has that in its name."""
    thread = trace.thread()
    for second in seconds:
        time = start + second * S + 250 * MS
        thread.call(f"at{second}", time, time + MS)
    trace.end(time + S)
    return trace


def dated(utc, seconds):
    return add_calls(Trace(start=500 * S, date=date_ns(utc)), seconds)


def shown(folder, field):
    lines = output(folder, "replay", "-f", field).splitlines()
    return [line.split(" | ")[0].strip() for line in lines if " | " in line]


def chosen(folder, time_range):
    return sorted(functions(folder, "-r", time_range))


def test_local_time_of_each_run(tmp_path, monkeypatch):
    trace = dated("2027-01-02 22:59:59", [0, 1])
    trace.run(start=7 * S, date=date_ns("2027-07-01 10:00:00"))
    add_calls(trace, [2], start=7 * S).write(tmp_path)
    assert shown(tmp_path, "date") == ["2027-01-02 23:59:59.250000", "2027-01-03 00:00:00.250000",
                                       "2027-07-01 12:00:02.250000"]
    assert chosen(tmp_path, "23:59:59~00:00:00") == ["at0", "at1"]
    assert chosen(tmp_path, "12:00~12:00") == ["at2"]
    monkeypatch.setenv("TZ", "UTC0")
    assert shown(tmp_path, "wall") == ["22:59:59.250000", "23:00:00.250000", "10:00:02.250000"]


@pytest.mark.parametrize("time_range, names", [
    ("14:05:01~14:05:01", "1"), ("14:05:01.25~14:05:02.1", "1"), ("14:05:01,3 ~", "2"),
    ("~14:05:01", "01"), ("00:00~23:59", "012"), ("13:05:01Z~13:05:01", "1"),
    ("2027-01-02 14:05:02.000 CET~", "2"), ("2027-01-02 13:05:02.000 UTC~", "2"),
    ("2027-01-02T08:05:01-05:00~08:05:01", "1"), ("2027/01/02 14:05:02~", "2"),
    ("02/Jan/2027:13:05:02 +0000~", "2"), ("02 Jan 2027 14:05:02.100~", "2")])
def test_times_as_logs_write_them(tmp_path, time_range, names):
    dated("2027-01-02 13:05:00", [0, 1, 2]).write(tmp_path)
    assert chosen(tmp_path, time_range) == [f"at{name}" for name in names]


@pytest.mark.parametrize("time_range, message", [
    ("15:00~15:01", "from 2027-01-02 14:05:00.000000 to 2027-01-02 14:05:03.250000"),
    ("14:05:02~14:05:00", "ends before"), ("2027-01-02 14:05~2027-01-01 14:06", "ends before"),
    ("14:05~2s", "two times of day"), ("25:00~", "not a time of day"),
    ("2027-02-30 14:05~", "not a time of day"), ("14:05 PST~", "write its offset"),
    ("2027-03-28 02:30~", "skips that time")])
def test_ranges_that_are_wrong(tmp_path, time_range, message):
    dated("2027-01-02 13:05:00", [0, 1, 2]).write(tmp_path)
    assert message in refusal(tmp_path, "replay", "-r", time_range)


@pytest.mark.parametrize("later, exact", [(3600, "02:30+01:00~"), (90000, "2027-11-01 02:30~")])
def test_a_time_that_comes_twice(tmp_path, later, exact):
    """Summer time ends in this night."""
    dated("2027-10-31 00:30:00", [0, later]).write(tmp_path)
    assert shown(tmp_path, "wall") == ["02:30:00.250000"] * 2
    assert "more than once" in refusal(tmp_path, "replay", "-r", "02:30~02:31")
    assert chosen(tmp_path, exact) == [f"at{later}"]


def test_a_clock_that_is_set(tmp_path):
    trace = Trace(start=500 * S, date=date_ns("2027-01-02 13:05:00"))
    trace.fact("clock step", str(date_ns("2027-01-02 12:00:00")), "it went back", 501 * S)
    trace.fact("clock step", str(date_ns("2027-01-02 15:00:00")), "it went on", 502 * S)
    add_calls(trace, [0, 1, 2]).write(tmp_path)
    times = ["14:05:00.250000", "13:00:00.250000", "16:00:00.250000"]
    assert shown(tmp_path, "wall") == times
    assert [chosen(tmp_path, f"{time}~{time}") for time in times] == [["at0"], ["at1"], ["at2"]]
    assert "at 1.000 s: it went back" in " ".join(output(tmp_path, "info").split())
    assert document(tmp_path, "info")["runs"][0]["date_ns"] == date_ns("2027-01-02 13:05:00")


def test_a_trace_without_a_date(tmp_path):
    add_calls(Trace(), [0]).write(tmp_path)
    for options in (["-f", "wall"], ["-r", "14:05~"]):
        assert "does not say when" in refusal(tmp_path, "replay", *options)
    assert ftr(tmp_path, "replay").status == 0
