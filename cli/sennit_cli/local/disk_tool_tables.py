"""Keeps the tables of a project's own tools in the data file."""

import sqlite3
from typing import Any

from sennit.service.settings.local import LocalTable
from sennit_cli.local.disk_values import attributes_of, decode, encode

SCHEMA = """
CREATE TABLE IF NOT EXISTS tool_tables (id TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS tool_items (table_id TEXT, key TEXT, item TEXT, PRIMARY KEY (table_id, key));
"""


class SavedToolTables:
    """The items of the tables in `[local]`. As on AWS, a table whose keys change is a new table."""

    def __init__(self, database: sqlite3.Connection, tables: dict[str, LocalTable]) -> None:
        self._db = database
        self._ids = {name: encode([name, table.key_types]) for name, table in tables.items()}

    def load(self, dynamodb: Any) -> None:
        """Replaces each table's first items with the saved ones, or saves them if the file lacks the table."""
        for name, table_id in self._ids.items():
            table = dynamodb.get_table(name)
            if self._db.execute("INSERT OR IGNORE INTO tool_tables VALUES (?)", [table_id]).rowcount:
                for first in table.all_items():
                    self.save(name, None, first)
                continue
            table.items.clear()
            for (item,) in self._db.execute("SELECT item FROM tool_items WHERE table_id = ?", [table_id]):
                table.put_item(decode(item), overwrite=True)

    def save(self, name: str, old: Any, new: Any) -> None:
        """Records one change to an item, if its table is one of these."""
        if name not in self._ids:
            return
        keys = ((new or old).hash_key, (new or old).range_key)
        row = [self._ids[name], encode([key.value for key in keys if key is not None])]
        if new is None:
            self._db.execute("DELETE FROM tool_items WHERE table_id = ? AND key = ?", row)
        else:
            self._db.execute("REPLACE INTO tool_items VALUES (?, ?, ?)", [*row, encode(attributes_of(new))])

    def forget(self, name: str) -> None:
        """Drops a deleted table's items. The next start makes it anew."""
        if table_id := self._ids.get(name):
            self._db.execute("DELETE FROM tool_items WHERE table_id = ?", [table_id])
            self._db.execute("DELETE FROM tool_tables WHERE id = ?", [self._ids.pop(name)])
