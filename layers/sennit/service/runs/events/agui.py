"""AG-UI's events, from the SDK's events and from stored runs and messages."""

from collections.abc import Callable, Iterator
from typing import Any

from sennit.messages import Block, Event, Message, blocks_of, dumps, text_of
from sennit.service.runs.failures import in_words
from sennit.service.store.deployment import deployment
from sennit.service.store.records import Run

MEDIA_TYPES = {
    **{kind: f"image/{kind}" for kind in ("png", "jpeg", "gif", "webp")},
    "pdf": "application/pdf",
    "csv": "text/csv",
    "html": "text/html",
    "txt": "text/plain",
    "md": "text/markdown",
    "doc": "application/msword",
    "xls": "application/vnd.ms-excel",
    "docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


def _ids(run: Run) -> dict[str, str]:
    """Each stretch between interrupts is an AG-UI run of its own."""
    return {"threadId": run.session_id, "runId": f"{run.id}.{run.stretch}" if run.stretch else run.id}


def started(run: Run) -> Event:
    return {"type": "RUN_STARTED", **_ids(run)}


def ended(run: Run) -> Event:
    view = run.view(for_operator=run.caller in deployment().settings.auth.operators)
    if error := view["error"]:
        return {"type": "RUN_ERROR", "message": in_words(error), "code": error["type"]}
    outcome: dict[str, Any] = {"type": "cancelled" if run.status == "cancelled" else "success"}
    if run.status == "interrupted":
        outcome = {"type": "interrupt", "interrupts": [_interrupt(**each) for each in view["interrupts"]]}
    return {"type": "RUN_FINISHED", **_ids(run), "outcome": outcome, "result": view}


def _interrupt(id: str, name: str, reason: Any) -> dict[str, Any]:
    interrupt: dict[str, Any] = {
        "id": id,
        "reason": name,
        "message": reason if isinstance(reason, str) else dumps(reason),
    }
    if name == "approval" and isinstance(reason, dict) and "tool_use_id" in reason:
        schema = {"type": "object", "properties": {"approved": {"type": "boolean"}}, "required": ["approved"]}
        interrupt |= {"toolCallId": reason["tool_use_id"], "responseSchema": schema}
    return interrupt


def whole_text(message_id: str, text: str) -> list[Event]:
    return [
        {"type": "TEXT_MESSAGE_START", "messageId": message_id, "role": "assistant"},
        {"type": "TEXT_MESSAGE_CONTENT", "messageId": message_id, "delta": text},
        {"type": "TEXT_MESSAGE_END", "messageId": message_id},
    ]


def snapshot(messages: list[Message], offset: int) -> Event:
    """`messages` are JSON, and `offset` is the index of the first."""
    converted = [
        each for index, message in enumerate(messages, offset) for each in _messages(f"m{index}", message)
    ]
    return {"type": "MESSAGES_SNAPSHOT", "messages": converted}


def _messages(message_id: str, message: Message) -> Iterator[dict[str, Any]]:
    if message["role"] == "assistant":
        calls = [
            {
                "id": use["toolUseId"],
                "type": "function",
                "function": {"name": use["name"], "arguments": dumps(use["input"])},
            }
            for use in blocks_of(message, "toolUse")
        ]
        yield {"id": message_id, "role": "assistant", "content": text_of(message)} | (
            {"toolCalls": calls} if calls else {}
        )
    elif results := blocks_of(message, "toolResult"):
        for position, result in enumerate(results):
            body = {"role": "tool", "toolCallId": result["toolUseId"], "content": _content(result["content"])}
            failed = {"error": text_of(result)} if result.get("status") == "error" else {}
            yield {"id": f"{message_id}.{position}", **body, **failed}
    else:
        yield {"id": message_id, "role": "user", "content": _content(message["content"])}


def _content(blocks: list[Block]) -> str | list[dict[str, Any]]:
    if all("text" in block for block in blocks):
        return "\n".join(block["text"] for block in blocks)
    parts: list[dict[str, Any]] = []
    for block in blocks:
        ((kind, body),) = block.items()
        if kind == "text":
            parts.append({"type": "text", "text": body})
        elif kind in ("image", "document") and "bytes" in body["source"]:
            media_type = MEDIA_TYPES.get(body["format"], "application/octet-stream")
            parts.append(
                {
                    "type": kind,
                    "source": {"type": "data", "value": body["source"]["bytes"], "mimeType": media_type},
                }
            )
    return parts


def _of_node(node: str | None, **metadata: str) -> Event:
    """An event's `metadata`. Nodes run side by side, so the latest step does not say whose event it is."""
    metadata |= {"node": node} if node else {}
    return {"metadata": metadata} if metadata else {}


class Translator:
    def __init__(self, run: Run, emit: Callable[[Event], None], history: Callable[[], Event]) -> None:
        self._prefix = f"{run.id[:12]}-{run.epoch}"
        self._emit = emit
        self._history = history
        self._count = 0
        self._open: tuple[str, str, str | None] | None = None
        """The kind and id of the message that is streaming, and the node that writes it."""
        self._reply: str | None = None
        """The id of the assistant message that the model is writing."""
        self._unfinished = False
        """Whether something has streamed that is not part of a whole reply."""
        self._said: list[str] = []
        """The pieces of the latest text message."""

    def feed(self, event: Event) -> None:
        node = event.get("node")
        if "data" in event:
            self._stream("TEXT_MESSAGE", event["data"], node)
        elif "reasoningText" in event:
            self._stream("REASONING_MESSAGE", event["reasoningText"], node)
        elif use := event.get("current_tool_use"):
            self._call(use, node)
        elif message := event.get("event", event).get("message"):
            self._added(message, node)
        elif "restart" in event:
            self.retract()
        elif "node_start" in event:
            self._emit({"type": "STEP_STARTED", "stepName": event["node_start"]})
        elif "node_stop" in event:
            self._emit({"type": "STEP_FINISHED", "stepName": event["node_stop"]})

    def retract(self) -> None:
        """AG-UI cannot take text back, but a snapshot replaces all that the client has."""
        self._close()
        if self._unfinished:
            self._emit(self._history())
        self._reply, self._unfinished, self._said = None, False, []

    def _new_id(self) -> str:
        self._count += 1
        return f"{self._prefix}-{self._count}"

    def _stream(self, kind: str, delta: str, node: str | None) -> None:
        if not self._open or self._open[0] != kind:
            self._close()
            message_id = self._new_id()
            if kind == "TEXT_MESSAGE":
                self._reply, self._said = message_id, []
            else:
                self._emit({"type": "REASONING_START", "messageId": message_id})
            role = "assistant" if kind == "TEXT_MESSAGE" else "reasoning"
            self._emit({"type": f"{kind}_START", "messageId": message_id, "role": role, **_of_node(node)})
            self._open, self._unfinished = (kind, message_id, node), True
        if kind == "TEXT_MESSAGE":
            self._said.append(delta)
        self._emit({"type": f"{kind}_CONTENT", "messageId": self._open[1], "delta": delta})

    def _close(self) -> None:
        if self._open:
            kind, message_id, _ = self._open
            self._emit({"type": f"{kind}_END", "messageId": message_id})
            if kind == "REASONING_MESSAGE":
                self._emit({"type": "REASONING_END", "messageId": message_id})
        self._open = None

    def _is_writer(self, node: str | None) -> bool:
        return not self._open or node in (None, self._open[2])

    def _call(self, use: dict[str, Any], node: str | None) -> None:
        if self._is_writer(node):
            self._close()
        self._reply = self._reply or self._new_id()
        call = {"toolCallId": use["toolUseId"]}
        self._emit(
            {"type": "TOOL_CALL_START", **call, "toolCallName": use["name"], "parentMessageId": self._reply}
            | _of_node(node)
        )
        self._emit({"type": "TOOL_CALL_ARGS", **call, "delta": dumps(use["input"])})
        self._emit({"type": "TOOL_CALL_END", **call})

    def _added(self, message: Message, node: str | None) -> None:
        if message["role"] == "assistant" and self._is_writer(node):
            self._close()
            self._reply, self._unfinished = None, False
            if node is None:  # It is the transcript's, which may hold other text than was streamed.
                self._unfinished = "".join(self._said) != text_of(message)
                self.retract()
        for result in blocks_of(message, "toolResult"):
            body = {"toolCallId": result["toolUseId"], "content": _content(result["content"])}
            status = _of_node(node, status=result.get("status", "success"))
            self._emit(
                {"type": "TOOL_CALL_RESULT", "messageId": self._new_id(), "role": "tool", **body, **status}
            )
