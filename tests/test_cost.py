from unittest.mock import patch

import pytest

from benchmarks import growth
from benchmarks.cost import read_units, write_units
from sennit.service import layout


def item(size, **fields):
    return {"body": {"S": "é" + "x" * (size - 6)}} | {name: {"S": value} for name, value in fields.items()}


def test_a_write_is_billed_by_the_kilobytes_of_its_larger_version():
    assert write_units({}, item(1024), transactional=False) == 1
    assert write_units(item(1025), item(10), transactional=False) == 2
    assert write_units(item(10), item(1025), transactional=True) == 4


def test_an_index_is_billed_only_when_its_entry_changes():
    first, moved = (item(10, caller_list="a", listed_at=time) for time in "12")
    assert [write_units(before, moved, transactional=False) for before in (moved, {}, first)] == [1, 2, 3]


def test_a_read_is_billed_by_four_kilobytes_of_all_its_items():
    assert [read_units([item(2048)] * count) for count in range(4)] == [1, 1, 1, 2]


@pytest.mark.slow
@pytest.mark.timeout(400)
def test_the_bill_grows_no_faster_than_the_run():
    with patch.dict(layout.QUEUES, watch=layout.Queue(15, 2)), growth.local_stack() as stack:
        rows = list(growth.rows(stack))

    assert len(rows) == 11
    assert [row for row in rows if not 0 < row.measured <= row.at_most] == []
