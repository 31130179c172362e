"""Reads the calculator's input, and refuses what a person and Python would read differently."""

import ast
import re
from itertools import pairwise

from sennit.errors import ToolError

MAX_LENGTH = 1000
# A remainder is written `7 % 3`, `7%3` or `7 % -3`.
_PERCENT = re.compile(r"(?<! )%(?![\w(.])|% ?(?:$|[*/%),+]|- )| %-")
_NEED_TWO = {"min", "max", "gcd", "lcm", "hypot", "pow", "mod", "comb", "perm", "atan2"}


def parse(expression: str) -> tuple[ast.expr, str]:
    """The expression's tree, and the text that its positions refer to."""
    if len(expression) > MAX_LENGTH:
        raise ToolError(f"The expression is longer than {MAX_LENGTH} characters.")
    # Replaced in the text, since Python's own ^ binds more loosely than + does.
    source = " ".join(expression.split()).replace("^", "**").translate(str.maketrans("×÷−", "*/-"))
    if "#" in source:
        raise ToolError("That is not an arithmetic expression: it has a #.")
    if _PERCENT.search(source):
        raise ToolError(
            "The % is ambiguous: it could be a percentage or a remainder. "
            "Write 200 plus 10% as 200 * (1 + 10/100), and a remainder as mod(a, b)."
        )
    try:
        tree = ast.parse(source, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise ToolError(f"That is not an arithmetic expression: {getattr(error, 'msg', error)}.") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and _has_doubtful_comma(node, source.encode()):
            raise ToolError(
                f"A comma in {ast.get_source_segment(source, node)!r} is ambiguous: it could be part of a "
                "number. Write numbers without separators, and put a space after each comma between arguments."
            )
    return tree, source


def _has_doubtful_comma(call: ast.Call, source: bytes) -> bool:
    commas = [source.index(b",", left.end_col_offset) for left, _ in pairwise(call.args)]
    tight = [at for at in commas if re.fullmatch(rb"\d,\d", source[at - 1 : at + 2])]
    if any(re.match(rb"0\d", source[at + 1 :]) for at in tight):
        return True
    if len(commas) == 1 and getattr(call.func, "id", "") in _NEED_TWO:
        return False
    if tight and any(source[at + 1 : at + 2] == b" " for at in commas):
        return True
    return any(
        re.search(rb"(?<![\w.])[1-9]\d{0,2}$", source[:at]) and re.match(rb"\d{3}(?!\d)", source[at + 1 :])
        for at in tight
    )
