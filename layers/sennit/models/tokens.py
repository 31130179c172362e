"""Counting tokens: an estimate where no provider has counted, and what a count weighs against a limit."""

from sennit.messages import MEDIA, Block

_MEDIA_TOKENS = 1600


def tokens_in(content: list[Block]) -> int:
    """An estimate that needs no tokenizer. When it proves too low, the overflow shrinks the window."""
    total = 0
    for block in content:
        if result := block.get("toolResult"):
            total += 10 + tokens_in(result["content"])
        elif any(kind in block for kind in MEDIA):
            total += _MEDIA_TOKENS + len(block.get("document", {}).get("source", {}).get("bytes", b"")) // 40
        else:
            text = block["text"] if "text" in block else str(block)
            total += 4 + (len(text) // 4 if text.isascii() else len(text.encode(errors="replace")) // 3)
    return total


def counted_tokens(usage: dict[str, int]) -> int:
    """What a model call counts towards limits and budgets. A cache read costs about a tenth, and so counts a tenth."""
    cached = usage["cacheReadInputTokens"]
    return usage["totalTokens"] - cached + cached // 10
