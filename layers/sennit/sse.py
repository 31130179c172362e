"""Reads server-sent events, for the model providers and for the API's client."""

from collections.abc import Iterable, Iterator

Fields = dict[str, str]
"""One event's fields, such as `id` and `data`. A comment is under the empty name."""


def read_events(lines: Iterable[str]) -> Iterator[Fields]:
    """The fields of each event or comment, once the blank line that ends it has come."""
    fields: Fields = {}
    for line in lines:
        if text := line.rstrip("\r\n"):
            name, _, value = text.partition(":")
            value = value.removeprefix(" ")
            fields[name] = f"{fields[name]}\n{value}" if name == "data" and name in fields else value
        elif fields:
            yield fields
            fields = {}


def read_lines(chunks: Iterable[bytes]) -> Iterator[str]:
    """The whole lines of a UTF-8 stream, wherever its chunks break. A last line that is cut off is dropped."""
    begun: list[bytes] = []
    for chunk in chunks:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            yield b"".join([*begun, end]).decode(errors="replace")
            begun.clear()
        begun.append(rest)
