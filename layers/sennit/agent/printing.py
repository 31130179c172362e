"""The default callback handler."""

import re
import sys
from typing import Any

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Printer:
    """Prints text as it streams, and a line for each tool call."""

    def __init__(self) -> None:
        self._tools = 0
        self._mid_line = False

    def __call__(self, **event: Any) -> None:
        if text := event.get("data"):
            self._write(text)
        elif use := event.get("current_tool_use"):
            self._tools += 1
            self._line(f"Tool #{self._tools}: {use['name']}\n")
        elif "restart" in event and self._mid_line:
            self._line("[The answer was cut off and starts again.]\n")
        elif "notice" in event:
            self._line(f"[{event['notice']}]\n")
        elif "result" in event:
            self._line("")

    def _line(self, text: str) -> None:
        self._write("\n" + text if self._mid_line else text)

    def _write(self, text: str) -> None:
        # A model's text must not steer the terminal, nor fail on one that lacks its script.
        if text := _CONTROL.sub("", text):
            encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
            print(text.encode(encoding, "replace").decode(encoding), end="", flush=True)
            self._mid_line = not text.endswith("\n")
