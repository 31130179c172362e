from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from sennit.sse import read_events, read_lines

STREAM = ": open\n\n\nid: 1.0\ndata: 雨\u2028: x\n\ndata:a\r\ndata:  b\r\n\r\nid: 2\ndata: cut off\n".encode()


@given(st.lists(st.integers(0, len(STREAM))))
def test_events_are_the_same_wherever_the_chunks_break(breaks):
    edges = sorted([0, *breaks, len(STREAM)])
    chunks = [STREAM[start:end] for start, end in pairwise(edges)]
    events = list(read_events(read_lines(chunks)))
    assert events == [{"": "open"}, {"id": "1.0", "data": "雨\u2028: x"}, {"data": "a\n b"}]
