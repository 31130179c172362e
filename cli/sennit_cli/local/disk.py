"""Keeps the table, the bucket and the queues in SQLite. A write is in the file before it is acknowledged."""

import base64
import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from sennit.errors import SennitError
from sennit.service import layout
from sennit_cli.local.aws import LocalAws
from sennit_cli.local.aws_request import AwsRequest
from sennit_cli.local.run_models import SCHEMA, RunModels

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS items (pk TEXT, sk TEXT, expires REAL, item TEXT, PRIMARY KEY (pk, sk));
CREATE TABLE IF NOT EXISTS objects (key TEXT PRIMARY KEY, metadata TEXT, body BLOB);
CREATE TABLE IF NOT EXISTS messages (id TEXT, queue TEXT, body TEXT, attributes TEXT, PRIMARY KEY (id, queue));
CREATE TABLE IF NOT EXISTS delays (id TEXT PRIMARY KEY, until_ms REAL);
"""


@contextmanager
def persist(
    aws: LocalAws, file: Path, *, table: str, bucket: str, queues: dict[str, str], models: RunModels
) -> Iterator[None]:
    """Loads the file into the empty resources, then follows their changes. `queues` maps short to full names."""
    with closing(sqlite3.connect(file, check_same_thread=False)) as database:
        disk = Disk(aws, database, table, bucket, queues, models)
        with aws.lock:
            try:
                database.executescript(_SCHEMA + SCHEMA)
                disk.load()
            except sqlite3.DatabaseError as error:
                raise SennitError(f"Cannot read {file}: {error}. Move it away to start afresh.") from None
            aws.backend("dynamodb").before_commit, aws.after = disk.save_items, disk.save
        try:
            yield
        finally:
            aws.stop()  # Nothing may be acknowledged once the file is closed.


class Disk:
    """Is used under the lock of `aws` only."""

    def __init__(
        self,
        aws: LocalAws,
        database: sqlite3.Connection,
        table: str,
        bucket: str,
        queues: dict[str, str],
        models: RunModels,
    ) -> None:
        self._aws, self._db, self._table, self._bucket, self._queues = aws, database, table, bucket, queues
        self._models = models
        self._messages: set[tuple[str, str]] = set()

    def load(self) -> None:
        with self._db:
            self._db.execute("DELETE FROM items WHERE expires < ?", [time.time()])
            self._db.execute("DELETE FROM delays WHERE until_ms < ?", [time.time() * 1000])
            self._models.load(self._db)
        table = self._aws.backend("dynamodb").get_table(self._table)
        for (item,) in self._db.execute("SELECT item FROM items"):
            attributes = _decode(item)
            # A lease's holder ended with the last stack, so nobody need wait for it.
            if "lease_until" in attributes:
                attributes["lease_until"] = {"N": "0"}
            table.put_item(attributes, overwrite=True)
        s3, sqs = self._aws.backend("s3"), self._aws.backend("sqs")
        for key, metadata, body in self._db.execute("SELECT key, metadata, body FROM objects"):
            s3.put_object(self._bucket, key, body, disable_notification=True).set_metadata(_decode(metadata))
        rows = self._db.execute("SELECT * FROM messages LEFT JOIN delays USING (id) ORDER BY messages.rowid")
        for message_id, queue, body, attributes, until_ms in rows:
            # A foreign run's messages stay in the file, for a stack of its own kind.
            if queue in self._queues and not self._models.is_foreign(body):
                self._messages.add((message_id, queue))
                if queue != "watch" or self._is_still_needed(body):
                    message = sqs.send_message(self._queues[queue], body, _decode(attributes))
                    message.id, message.delayed_until = message_id, until_ms or 0
        self._save_messages()

    def _is_still_needed(self, watch: str) -> bool:
        """Each `sennit ask` leaves a watch. They would pile up, and then set off triggers all at once."""
        key = [f"run#{json.loads(watch)['run']}"]
        row = self._db.execute("SELECT item FROM items WHERE pk = ? AND sk = 'run'", key).fetchone()
        if row is None:
            return False
        run = _decode(row[0])
        is_job = run["caller"]["S"].startswith(("schedule:", "trigger:"))  # Its notification may be owed.
        return is_job or run["status"]["S"] in ("queued", "running")

    def save_items(self, changes: list[tuple[str, Any, Any]]) -> None:
        with self._db:
            for table, old, new in changes:
                if table != self._table:
                    continue
                key = [(new or old).hash_key.value, (new or old).range_key.value]
                if new is None:
                    self._db.execute("DELETE FROM items WHERE pk = ? AND sk = ?", key)
                    continue
                item = {name: _attribute(value) for name, value in new.attrs.items()}
                if key[1] == "run":
                    self._models.save(self._db, key[0], item, is_new=old is None)
                expires = item.get(layout.TTL_ATTRIBUTE, {}).get("N")
                self._db.execute("REPLACE INTO items VALUES (?, ?, ?, ?)", [*key, expires, _encode(item)])

    def save(self, request: AwsRequest) -> None:
        if request.service == "s3":
            if request.method not in ("GET", "HEAD") and request.params.get("Bucket") == self._bucket:
                self._save_objects(request.params.get("Key"))
        elif request.service in ("sqs", "sns", "events"):
            self._save_messages()

    def _save_objects(self, key: str | None) -> None:
        objects = self._aws.backend("s3").get_bucket(self._bucket).keys
        with self._db:
            if key in objects:
                row = [key, _encode(dict(objects[key].metadata)), objects[key].value]
                self._db.execute("REPLACE INTO objects VALUES (?, ?, ?)", row)
            else:
                keys = [(key,)] if key else self._db.execute("SELECT key FROM objects").fetchall()
                gone = [row for row in keys if row[0] not in objects]
                self._db.executemany("DELETE FROM objects WHERE key = ?", gone)

    def _save_messages(self) -> None:
        sqs = self._aws.backend("sqs")
        held = {(m.id, short): m for short, name in self._queues.items() for m in sqs.held(name)}
        new = {key: message for key, message in held.items() if key not in self._messages}
        added = [(*key, m.body, _encode(m.message_attributes)) for key, m in new.items()]
        # After a restart a watch comes at once, whatever its delay: it is what recovers a run that was under way.
        delays = [(m.id, m.delayed_until) for (_, queue), m in new.items() if m.delayed and queue != "watch"]
        with self._db:
            self._db.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", added)
            self._db.executemany("REPLACE INTO delays VALUES (?, ?)", delays)
            self._db.executemany(
                "DELETE FROM messages WHERE id = ? AND queue = ?", self._messages - set(held)
            )
        self._messages = set(held)


def _attribute(value: Any) -> dict[str, Any]:
    if value.is_map():
        return {"M": {name: _attribute(member) for name, member in value.value.items()}}
    if value.is_list():
        return {"L": [_attribute(member) for member in value.value]}
    return {value.type: value.value}


def _encode(value: Any) -> str:
    return json.dumps(value, default=lambda data: {"$bytes": base64.b64encode(data).decode()})


def _decode(text: str) -> Any:
    def restore(value: dict[str, Any]) -> Any:
        # An attribute that happens to have this name holds a dict.
        return base64.b64decode(value["$bytes"]) if isinstance(value.get("$bytes"), str) else value

    return json.loads(text, object_hook=restore)
