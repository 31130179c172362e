"""Draws a run's timeline in the terminal. Every mark differs in shape, so colour is only a help."""

from typing import Any

import click
from rich.cells import cell_len, set_cell_size

from sennit_cli.terminal import one_line
from sennit_cli.timeline import Row, rows_of

MARKS = {
    "cycle": ("─", "bright_black"),
    "node": ("═", "magenta"),
    "model": ("█", "blue"),
    "tool": ("▒", "green"),
    "leg": ("◆", "yellow"),
}
FAILED = ("x", "red")
WAITING = "░"
KEY = f"{WAITING} until the first token  █ model  ▒ tool"
HEADINGS = ("time", "first", "in", "out", "cached")
NARROWEST_TRACK = 16


def waterfall(run: dict[str, Any], width: int) -> list[str]:
    """The lines of a run's waterfall, `width` columns wide. There are none if it made no call."""
    if not (rows := rows_of(run)):
        return []
    figures = [_figures(row) for row in rows]
    sizes = [
        max(len(heading), *map(len, column)) if any(column) else 0
        for heading, column in zip(HEADINGS, zip(*figures, strict=True), strict=True)
    ]

    def columns(cells: tuple[str, ...]) -> str:
        return "".join(f"  {cell:>{size}}" for cell, size in zip(cells, sizes, strict=True) if size)

    room = width - len(columns(HEADINGS)) - 1
    labels = ["  " * row["depth"] + one_line(row["label"]) for row in rows]
    wanted = max(cell_len(label + _status(row)) for label, row in zip(labels, rows, strict=True))
    label_width = max(min(wanted, room - NARROWEST_TRACK, 48), 12)
    track = max(room - label_width, NARROWEST_TRACK)
    lines = [" " * (label_width + 1 + track) + columns(HEADINGS)]
    for row, label, cells in zip(rows, labels, figures, strict=True):
        facts = columns(cells)
        if pause := row["pause"]:
            facts = f"  after {duration(pause)}"
        lines.append(f"{_fitted(label, _status(row), label_width)} {_bar(row, track)}{facts}".rstrip())
    return [*lines, "", KEY, _totals(run)]


def duration(seconds: float) -> str:
    """A length of time in the unit that suits it, such as "250 ms" or "3 min"."""
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 90:
        return f"{seconds:.{2 if seconds < 10 else 0}f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.0f} h"


def _status(row: Row) -> str:
    return "" if row.get("status") in (None, "success") else f" ({one_line(row['status'])})"


def _fitted(label: str, status: str, width: int) -> str:
    room = max(width - cell_len(status), 2)
    short = label if cell_len(label) <= room else set_cell_size(label, room - 1) + "…"
    return set_cell_size(short + status, width)


def _bar(row: Row, width: int) -> str:
    mark, colour = MARKS[row["kind"]] if row.get("status") in (None, "success", "paused") else FAILED
    left = min(round(row["left"] * width), width - 1)
    length = max(round(row["right"] * width) - left, 1)
    waiting = min(round(row["first"] * width) - left, length - 1)
    bar = click.style(WAITING * waiting + mark * (length - waiting), fg=colour)
    return " " * left + bar + " " * (width - left - length)


def _figures(row: Row) -> tuple[str, ...]:
    usage, first = row.get("usage") or {}, row.get("first_token")
    total, out = usage.get("totalTokens", 0), usage.get("outputTokens", 0)
    return (
        "" if row["kind"] == "leg" else duration(row["duration"]),
        "" if first is None else duration(first),
        *(
            f"{tokens:,}" if tokens else ""
            for tokens in (total - out, out, usage.get("cacheReadInputTokens"))
        ),
    )


def _totals(run: dict[str, Any]) -> str:
    usage, cycles = run["usage"], run["metrics"]["total_cycles"]
    cached = f" ({usage['cacheReadInputTokens']:,} cached)" if usage.get("cacheReadInputTokens") else ""
    return (
        f"{cycles:,} {'cycle' if cycles == 1 else 'cycles'} · {usage.get('totalTokens', 0):,} tokens{cached}"
        f" · {duration(run['metrics']['total_duration'])}"
    )
