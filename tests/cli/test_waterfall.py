import click
import pytest
from rich.cells import cell_len

from sennit_cli.waterfall import waterfall

USAGE = {"totalTokens": 121_050, "outputTokens": 1_050, "cacheReadInputTokens": 100_000}


def trace(kind, name, start, duration, *children, **more):
    timing = {"start_time": start, "duration": duration}
    return {"kind": kind, "name": name, "path": "", "children": children, **timing, **more}


def drawn(*traces, legs=(), width=80):
    metrics = {"traces": traces, "total_cycles": 2, "total_duration": 8}
    return [
        click.unstyle(line) for line in waterfall({"metrics": metrics, "legs": legs, "usage": USAGE}, width)
    ]


def model(start):
    return trace("model", "id", start, 2, first_token=1, usage=USAGE)


def test_tools_that_ran_together_stand_side_by_side_after_the_model():
    tools = [trace("tool", "a", 2, 2, status="success"), trace("tool", "b", 2, 2, status="error")]
    _, _, call, first, second, *_, totals = drawn(trace("cycle", "Cycle 1", 0, 4, model(0), *tools))
    assert call.rindex("█") + 1 == first.index("▒") == second.index("x")
    assert abs(call.count("░") - call.count("█")) <= 1
    assert call.split()[2:] == ["2.00", "s", "1.00", "s", "120,000", "1,050", "100,000"]
    assert "b (error)" in second
    assert totals == "2 cycles · 121,050 tokens (100,000 cached) · 8.00 s"


@pytest.mark.parametrize("cause", ["resume", "recovery", "handover", "wake"])
def test_a_long_pause_is_squeezed_and_named(cause):
    cycles = trace("cycle", "Cycle 1", 0, 2, model(0)), trace("cycle", "Cycle 2", 602, 2, model(602))
    _, _, before, leg, _, after, *_ = drawn(*cycles, legs=[{"cause": cause, "start_time": 602}])
    assert leg.endswith("after 10 min")
    assert before.rindex("█") < leg.index("◆") == after.index("░")
    assert before.count("█") >= 3


def test_cycles_follow_their_node():
    nodes = [trace("node", name, 0, 2, index=index) for index, name in enumerate("ab")]
    cycles = [trace("cycle", "Cycle 1", 0, 2, path=f"/{i}/k", agent=name) for i, name in enumerate("ab")]
    labels = [line[:13].rstrip(" ═") for line in drawn(*nodes, *cycles)[1:5]]
    assert labels == ["a", "  a · Cycle 1", "b", "  b · Cycle 1"]


@pytest.mark.parametrize("width", [80, 81, 200])
def test_hostile_and_wide_names_stay_text_within_the_width(width):
    tool = trace("tool", "\x1b]0;\n" + "東京" * 60, 2, 1, status="success")
    lines = drawn(trace("cycle", "Cycle 1", 0, 3, model(0), tool), width=width)
    assert max(map(cell_len, lines)) == width
    assert r"\x1b]0;\n東" in lines[3]
    assert all(line.isprintable() for line in lines)


def test_a_run_without_calls_has_no_waterfall():
    assert drawn(legs=[{"cause": "recovery", "start_time": 1}]) == []
