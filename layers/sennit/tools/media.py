"""Bytes from a server or a file, as the block in which a model can read them."""

import re
from email.message import Message

from sennit.messages import Block
from sennit.tools.results import MAX_ATTACHMENT_BYTES

_OFFICE = "application/vnd.openxmlformats-officedocument"
_FORMATS = {
    **{f"image/{name}": ("image", name) for name in ("png", "jpeg", "gif", "webp")},
    **{f"video/{name}": ("video", name) for name in ("mp4", "webm", "mpeg")},
    "video/quicktime": ("video", "mov"),
    "application/pdf": ("document", "pdf"),
    "application/msword": ("document", "doc"),
    "application/vnd.ms-excel": ("document", "xls"),
    f"{_OFFICE}.wordprocessingml.document": ("document", "docx"),
    f"{_OFFICE}.spreadsheetml.sheet": ("document", "xlsx"),
}
_SIGNATURES = {
    rb"%PDF-": "application/pdf",
    rb"\x89PNG\r\n": "image/png",
    rb"\xff\xd8\xff": "image/jpeg",
    rb"GIF8[79]a": "image/gif",
    rb"(?s)RIFF....WEBP": "image/webp",
}


def block_of(data: bytes, content_type: str | None, name: str = "") -> Block:
    """An attachment, or text, or else a note that says what was left out. The bytes outrank their label."""
    header = Message()
    header["Content-Type"] = content_type or "application/octet-stream"
    signed = (kind for start, kind in _SIGNATURES.items() if re.match(start, data))
    mime_type = next(signed, header.get_content_type())
    if mime_type in _FORMATS and 0 < len(data) <= MAX_ATTACHMENT_BYTES:
        kind, format = _FORMATS[mime_type]
        named = {"name": name or "document"} if kind == "document" else {}
        return {kind: {"format": format, **named, "source": {"bytes": data}}}
    if mime_type not in _FORMATS and not mime_type.startswith(("image/", "audio/", "video/")):
        text = _text(data, header.get_content_charset() or "utf-8", mime_type.startswith("text/"))
        if text is not None:
            return {"text": text}
    return {"text": f"[Left out: {len(data):,} bytes of {mime_type}, which a model cannot take.]"}


def _text(data: bytes, charset: str, is_labelled_text: bool) -> str | None:
    # Python has codecs that are no character sets, and some of those take quadratic time.
    known = re.fullmatch(r"(utf|iso|windows|cp|latin|gb|big5|euc|shift|koi8)[\w-]*", charset, re.ASCII)
    try:
        text = data.decode(charset if known else "utf-8", "replace")
    except LookupError:
        text = data.decode(errors="replace")
    is_binary = "\0" in text or (not is_labelled_text and "\ufffd" in text[:-1])  # The end may be cut off.
    return None if is_binary else text.encode(errors="replace").decode()
