"""Where a request gets its cache points: first the user's own, then ours in the places that are left."""

from sennit.messages import Block, Message
from sennit.models.quirks import Quirks

_MOST = 4


def place_cache_points(system: list[Block], messages: list[Message], quirks: Quirks) -> None:
    """Changes the lists in place, so that they hold only cache points that the model takes."""
    sections = [system, *(message["content"] for message in messages)]
    own: list[tuple[int, Block]] = []
    for number, blocks in enumerate(sections):
        given, blocks[:] = list(blocks), []
        for block in given:
            if "cachePoint" not in block:
                blocks.append(block)
            elif _may_follow(blocks, quirks):
                lasts = block["cachePoint"] if quirks.cache_points != "after_text" else {}
                blocks.append({"cachePoint": {**lasts, "type": "default"}})
                own.append((number, blocks[-1]))

    # A history gathers them. The system prompt's and the newest are worth most.
    for number, point in sorted(own, key=lambda each: each[0] == 0)[:-_MOST]:
        sections[number][:] = [block for block in sections[number] if block is not point]
    if not quirks.caching or quirks.cache_points == "own":
        return

    # A point that lasts an hour may not come after a shorter one.
    first = max((number for number, point in own if point["cachePoint"].get("ttl") == "1h"), default=0)
    # The last user message writes the cache; the one before it is where the previous request wrote.
    wanted = dict.fromkeys((len(sections) - 1, 0, len(sections) - 3))
    free = [number for number in wanted if number >= first and _may_follow(sections[number], quirks)]
    free = [number for number in free if "document" not in sections[number][-1]]  # Not worth a refusal.
    for number in free[: max(_MOST - len(own), 0)]:
        sections[number].append({"cachePoint": {"type": "default"}})


def _may_follow(blocks: list[Block], quirks: Quirks) -> bool:
    if quirks.cache_points == "none" or not blocks:
        return False
    if quirks.cache_points == "after_text":
        return "text" in blocks[-1]
    last = blocks[-1]
    is_pdf = last.get("document", {"format": "pdf"})["format"] == "pdf"  # Bedrock refuses one after others.
    return is_pdf and "cachePoint" not in last and "reasoningContent" not in last
