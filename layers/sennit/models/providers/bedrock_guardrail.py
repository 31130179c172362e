"""A Bedrock guardrail: what a request says about it, and what its stepping in means for the history."""

from dataclasses import dataclass
from typing import Any

from sennit.messages import Block, Message
from sennit.models.model import Intervention

_CHOICES = {"trace": ("enabled", "disabled", "enabled_full"), "stream_processing_mode": ("sync", "async")}


@dataclass(frozen=True)
class Guardrail:
    """The `guardrail_*` arguments of a `BedrockModel`."""

    id: str | None
    version: str | None
    trace: str | None
    stream_processing_mode: str | None
    redact_input: bool | None
    redact_input_message: str | None
    redact_output: bool
    redact_output_message: str | None
    latest_message: bool

    def __post_init__(self) -> None:
        if bool(self.id) != bool(self.version):
            raise ValueError("guardrail_id and guardrail_version go together.")
        for name, choices in _CHOICES.items():
            if (given := getattr(self, name)) not in (None, *choices):
                raise ValueError(f"guardrail_{name} is one of {', '.join(choices)}, not {given!r}.")

    @property
    def _redacts_input(self) -> bool:
        return bool(self.redact_input_message if self.redact_input is None else self.redact_input)

    def config(self, *, streaming: bool) -> dict[str, str]:
        """The request's `guardrailConfig`. Empty without a guardrail."""
        # Only the trace tells text that was blocked from text that was masked.
        needs_trace = self._redacts_input or self.redact_output
        config = {
            "guardrailIdentifier": self.id,
            "guardrailVersion": str(self.version),
            "trace": self.trace or ("enabled" if needs_trace else None),
            "streamProcessingMode": self.stream_processing_mode if streaming else None,
        }
        return {name: value for name, value in config.items() if value and self.id}

    def marked(self, messages: list[Message], *, cache_needs_text: bool) -> list[Message]:
        """With `latest_message`, the messages with the last prompt marked as the only part to check."""
        if not (self.id and self.latest_message):
            return messages
        for index, message in reversed(list(enumerate(messages))):
            if message["role"] == "user" and any("text" in block for block in message["content"]):
                kept = (b for b in message["content"] if not (cache_needs_text and "cachePoint" in b))
                content = [_guarded(block) for block in kept]
                if any("document" in block for block in content):  # Bedrock wants plain text beside one.
                    content.append({"text": "(See the attachment.)"})
                return [*messages[:index], {"role": "user", "content": content}, *messages[index + 1 :]]
        return messages

    def intervention(self, reason: str, trace: dict[str, Any] | None) -> Intervention | None:
        """What it did to a reply that stopped for this reason. None if there is nothing to tell."""
        if reason != "guardrail_intervened":
            return Intervention(trace) if trace else None
        blocked = _blocks(trace) if trace else True
        prompt = self.redact_input_message or "[User input redacted.]"
        answer = self.redact_output_message or "[Assistant output redacted.]"
        return Intervention(
            trace=trace,
            hides_prompt=blocked and self.redact_input is not False,
            prompt_text=prompt if blocked and self._redacts_input else None,
            answer_text=answer if blocked and self.redact_output else None,
        )


def _guarded(block: Block) -> Block:
    if "text" in block:
        return {"guardContent": {"text": {"text": block["text"]}}}
    image = block.get("image", {})
    checkable = image.get("format") in ("png", "jpeg") and "bytes" in image["source"]
    return {"guardContent": {"image": image}} if checkable else block


def _blocks(part: Any) -> bool:
    if isinstance(part, dict):
        if part.get("action") == "BLOCKED" and part.get("detected", True):
            return True
        part = list(part.values())
    return isinstance(part, list) and any(map(_blocks, part))
