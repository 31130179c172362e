"""How many tokens the Bedrock stand-in bills: roughly what a provider would."""

import base64
import json
import re

# Providers scale a picture down before they count it, and see a PDF's page as its text and a picture.
IMAGE_TOKENS = 1600
PAGE_TOKENS = 2500
_PLAIN_FORMATS = ("txt", "md", "csv", "html")


def count_tokens(value: object) -> int:
    """The tokens of a Converse request or reply. A file counts by what it shows, and not by its base64."""
    files: list[int] = []

    def without_files(part: object) -> object:
        match part:
            case {"toolUse": _} | {"json": _}:  # Data, whatever its keys are called.
                return part
            case {"image": {"source": _}} | {"video": {"source": _}}:
                files.append(IMAGE_TOKENS)
            case {"document": {"format": str(kind), "source": {"bytes": str(encoded)}}}:
                files.append(_document_tokens(kind, base64.b64decode(encoded)))
            case dict():
                return {key: without_files(each) for key, each in part.items()}
            case list():
                return [without_files(each) for each in part]
            case _:
                return part
        return None

    text = json.dumps(without_files(value), ensure_ascii=False)
    return len(text) // 4 + 1 + sum(files)


def _document_tokens(kind: str, data: bytes) -> int:
    if kind == "pdf":  # One whose list of pages is compressed counts as a single page.
        return PAGE_TOKENS * max(len(re.findall(rb"/Type\s*/Page\b", data)), 1)
    return len(data) // (4 if kind in _PLAIN_FORMATS else 40)  # An office file is mostly not text.
