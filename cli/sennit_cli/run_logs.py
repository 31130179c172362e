"""Finds one run's log lines."""

import json
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from sennit.client.account import aws_client

BEFORE = timedelta(minutes=1)
AFTER = timedelta(minutes=5)  # A run is announced, and logged again, a little after its end.


def from_file(log_file: Path, run_id: str) -> list[dict[str, Any]]:
    """A run's log records, from the local stack's log file."""
    records = []
    for file in (log_file.with_suffix(".old.log"), log_file):
        if file.exists():
            with file.open(encoding="utf-8", errors="replace") as lines:
                records += [_record(line) for line in lines if run_id in line]
    return records


def from_cloudwatch(groups: list[str], run: dict[str, Any]) -> list[dict[str, Any]]:
    """A run's log records from these log groups, oldest first."""
    span = {"startTime": _milliseconds(run["created_at"], -BEFORE)}
    if run["ended_at"]:
        span["endTime"] = _milliseconds(run["ended_at"], AFTER)
    events = []
    with aws_client("logs") as client:
        pages = client.get_paginator("filter_log_events")
        for group in groups:
            for page in pages.paginate(logGroupName=group, filterPattern=f'"{run["id"]}"', **span):
                events += page.get("events", [])
    return [_record(event["message"]) for event in sorted(events, key=lambda event: event["timestamp"])]


def trace_links(run: dict[str, Any], region: str) -> list[dict[str, Any]]:
    """The address in the X-Ray console of each leg's trace."""
    domain = {"cn": "amazonaws.cn", "us-gov": "amazonaws-us-gov.com"}.get(
        region.rsplit("-", 2)[0], "aws.amazon.com"
    )
    traces = f"https://console.{domain}/xray/home?region={region}#/traces/"
    return [
        {"epoch": leg["epoch"], "cause": leg["cause"], "url": traces + leg["trace_id"]}
        for leg in run["legs"]
        if leg["trace_id"]
    ]


def _milliseconds(time: str, shift: timedelta) -> int:
    return int((datetime.fromisoformat(time) + shift).timestamp() * 1000)


def _record(line: str) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except ValueError:
        record = None
    return record if isinstance(record, dict) else {"message": line.rstrip()}
