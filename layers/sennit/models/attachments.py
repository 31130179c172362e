"""Images, documents and the like, for models that cannot take them all."""

import base64
from typing import Any

from sennit.errors import ModelError
from sennit.messages import MEDIA, Block, Message
from sennit.models.quirks import Quirks

_TEXT_FORMATS = ("txt", "md", "csv", "html")


def encoded(attachment: dict[str, Any]) -> str:
    """An attachment's bytes in base64."""
    return base64.b64encode(attachment["source"]["bytes"]).decode()


def readable(block: Block, quirks: Quirks) -> Block:
    """A block as this model can take it: unchanged, or replaced by text."""
    if "guardContent" in block and "guardContent" in quirks.unreadable:
        guarded = block["guardContent"]
        block = {"text": guarded["text"]["text"]} if "text" in guarded else guarded
    if not (what := _unreadable(block, quirks)):
        return block
    if _is_text(block):
        document = block["document"]
        text = document["source"]["bytes"].decode(errors="replace")
        return {"text": f"(The document {document.get('name', '')}:)\n{text}"}
    return {"text": f"(An attachment was left out, because you cannot read it: {what}.)"}


def check_prompt(message: Message, quirks: Quirks) -> None:
    """Raises `ModelError` if the model cannot read an attachment of the prompt.

    Older attachments can be left out, but an answer to a prompt that lost one would be made up.
    """
    for block in message["content"]:
        if (what := _unreadable(block, quirks)) and not _is_text(block):
            raise ModelError(
                f"This model cannot read the prompt's attachment ({what}). Leave it out, or use a model that can."
            )


def _unreadable(block: Block, quirks: Quirks) -> str | None:
    for kind in MEDIA:
        if body := block.get(kind):
            source = body.get("source", ())
            if quirks.unreadable & {kind, body.get("format"), *source}:
                return f"{body.get('format')} {kind}{' in S3' if 's3Location' in source else ''}"
    return None


def _is_text(block: Block) -> bool:
    document = block.get("document", {})
    return document.get("format") in _TEXT_FORMATS and "bytes" in document["source"]
