"""explain shows the values of the calls that it lists."""
from export_subjects import page_data
from harness import ROOT, output
from traces import Trace, column, document


def test_explain_shows_slow_and_typical_values(tmp_path):
    trace = Trace()
    thread = trace.thread().enter(0, "main")
    for place in range(9):
        start, length = 10_000 * (place + 1), 5000 if place == 4 else 100
        thread.arguments(start, size=length, name='"\x1b"').enter(start, "handle")
        thread.arguments(start + 1, inner=1).enter(start + 1, "helper")
        thread.result(start + 2, "inner").leave(start + 2)
        thread.result(start + length, -length).leave(start + length)
    thread.call("handle", 200_000, 201_000).leave(300_000)
    trace.write(tmp_path)

    text = output(tmp_path, "explain", "handle")
    assert r'(size=5000, name="\x1b") = -5000' in text
    assert r'A call near the median had (size=100, name="\x1b") = -100' in text
    assert "inner" not in text
    answer = document(tmp_path, "explain", "handle")
    slowest, without_values = answer["slowest"][:2]
    assert slowest["arguments"][0] == {"name": "size", "text": "5000", "number": 5000}
    assert slowest["result"] == {"name": None, "text": "-5000", "number": -5000}
    assert "arguments" not in without_values and "result" not in without_values
    assert answer["typical"]["result"]["number"] == -100
    assert column(tmp_path, "values", "explain", "handle")[1] == ""


def test_a_coroutine_call_keeps_the_arguments_of_its_first_piece(tmp_path):
    trace = Trace()
    thread = trace.thread().arguments(10, job=7).enter(10, "work").suspend(20, 1)
    thread.resume(30, "work", 1, 1).result(50, 8).leave(50)
    trace.write(tmp_path)
    assert column(tmp_path, "values", "explain", "work") == ["(job=7) = 8"]


def test_explain_and_the_page_unpack_the_values_that_they_show(tmp_path):
    packed = ROOT / "tests" / "fixtures" / "2ee9ba9" / "packed.data"
    shown = '(label="100%", at=0x7ffd7ee84bd8 {x=0, y=0}, shade=LIGHT, scale=1e+30) = 0'
    assert column(tmp_path, "values", "explain", "draw", packed)[1] == shown
    output(tmp_path, "export", "-o", "page.html", packed)
    assert shown in page_data(tmp_path / "page.html")["timeline"]["values"]
