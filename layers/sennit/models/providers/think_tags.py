"""Reasoning that a server leaves in the answer, between tags."""

from collections.abc import Iterator

from sennit.models.model import Chunk, Reasoning, Text

_OPEN, _CLOSE = "<think>", "</think>"


class ThinkTags:
    """Takes `<think>…</think>` at the start of an answer for reasoning, wherever the stream splits the tags."""

    def __init__(self) -> None:
        self._place, self._held = "start", ""

    def split(self, text: str) -> Iterator[Chunk]:
        """The next piece of the answer as chunks. What may be the start of a tag is held back."""
        text, self._held = self._held + text, ""
        if self._place == "start":
            if text.lstrip().startswith(_OPEN):
                self._place, text = "thought", text.lstrip().removeprefix(_OPEN)
            elif _OPEN.startswith(text.lstrip()):
                self._held = text
                return
            else:
                self._place = "answer"
        if self._place == "thought":
            thought, closed, text = text.partition(_CLOSE)
            if closed:
                self._place = "gap"
            elif (start := thought.rfind("<")) >= 0 and _CLOSE.startswith(thought[start:]):
                thought, self._held = thought[:start], thought[start:]
            if thought:
                yield Reasoning(thought)
        if self._place == "gap":
            text = text.lstrip()
        if text:
            self._place = "answer"
            yield Text(text)

    def rest(self) -> Iterator[Chunk]:
        """What is still held back when the answer ends."""
        if self._held:
            yield Reasoning(self._held) if self._place == "thought" else Text(self._held)
