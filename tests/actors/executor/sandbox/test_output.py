import tracemalloc

from hypothesis import given, settings
from hypothesis import strategies as st

from actors.executor.sandbox.output import Capture

SECRET = "QZ" * 4 + "XJ" * 20


def captured(data, budget=300, step=97):
    capture = Capture(budget, {"KEY": SECRET})
    for start in range(0, len(data), step):
        capture.add(data[start : start + step])
    return capture.text()


def test_short_output_is_whole_whatever_its_chunks():
    assert captured("潮見表\r\n".encode() + b"\xff", step=1) == "潮見表\r\n\ufffd"


def test_colours_and_links_are_removed_even_inside_a_secret():
    coloured = f"\x1b[1;31mred\x1b(B\x1b[m \x1b]8;;file:a\x1b\\a\x1b]8;;\x07 {SECRET[:9]}\x1b[K{SECRET[9:]}"
    assert captured(coloured.encode()) == "red a [hidden:KEY]"


def test_the_cut_falls_between_lines_and_says_how_much_is_missing():
    data = b"".join(b"line %04d\n" % number for number in range(5000))
    head, note, tail = captured(data).replace("\n[", "|").replace("]\n", "|").split("|")
    assert {len(line) for line in (head + "\n" + tail).splitlines()} == {9}
    assert f"{len(data) - len(head) - len(tail):,} bytes" in note


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.tuples(st.sampled_from([SECRET, "\x1b[0m", "潮", "a", "\n"]), st.integers(1, 1600))))
def test_no_cut_shows_part_of_a_secret_or_passes_the_budget(runs):
    text = captured("".join(piece * count for piece, count in runs).encode(), step=4099)
    assert not set(text) & set(SECRET) and len(text.encode()) <= 300


def test_a_secret_at_the_edge_of_what_is_kept_is_not_shown():
    for colours in range(1570, 1590):
        padding = "\x1b[0m" * colours
        assert not set(captured(f"{padding}{SECRET}{'a' * 9000}{SECRET}{padding}".encode())) & set(SECRET)


def test_memory_does_not_grow_with_the_flood():
    capture, chunk = Capture(6000, {}), b"y\n" * 30_000
    tracemalloc.start()
    for _ in range(1000):
        capture.add(chunk)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000


def test_one_line_of_a_longer_secret_is_concealed():
    capture = Capture(1000, {"PEM": "first-half\nsecond-half", "TOKEN": "from-a-file\n"})
    capture.add(b"2:second-half from-a-file.")
    assert capture.text() == "2:[hidden:PEM:2] [hidden:TOKEN:1]."
