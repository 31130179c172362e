"""Keeps text from models, tools and users from steering the terminal."""

import re

# Control characters but for tab and newline, overrides of writing direction, and halves of surrogate pairs.
UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# Python calls these printable, but they draw nothing: fillers, variation selectors and the empty Braille cell.
_BLANK = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)


def one_line(text: str) -> str:
    """The text with line ends and all invisible characters spelled out, so it cannot pass for a line of ours."""
    return "".join(
        each if each.isprintable() and not _BLANK.match(each) else each.encode("unicode_escape").decode()
        for each in text
    )


def printable(text: str) -> str:
    """The text, with whatever a terminal would obey spelled out, as in \\x1b."""
    return UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))
