"""The calculator. It works an expression out with more and more digits, until those that it prints are sure."""

import ast
import math
import threading
from collections.abc import Callable
from contextlib import suppress
from decimal import ROUND_HALF_UP, Context, Decimal, Inexact
from fractions import Fraction

from sennit.errors import ToolError
from sennit.tools.decorator import tool
from sennit.tools.notation import parse
from sennit.tools.reals import HALF, MAX_DIGITS, ONE, Real, Reals, Undecided, bounds

MAX_DEPTH = 200
SHOWN_DIGITS = 15
EXACT_DIGITS = 30
ATTEMPTS = ((50, 1000), (1500, 200), (6000, 20))  # Digits, and the costly steps that each may take.
_ONE_AT_A_TIME = threading.Lock()

OPERATORS: dict[type[ast.AST], Callable[..., Real]] = {
    ast.UAdd: lambda r, x: x,
    ast.USub: lambda r, x: -x,
    ast.Add: Reals.add,
    ast.Sub: Reals.subtract,
    ast.Mult: Reals.multiply,
    ast.Div: Reals.divide,
    ast.FloorDiv: lambda r, a, b: r.floor(r.divide(a, b)),
    ast.Mod: Reals.modulo,
    ast.Pow: Reals.power,
    ast.LShift: lambda r, a, b: r.whole(a) << r.whole(b, MAX_DIGITS * 4),
    ast.RShift: lambda r, a, b: r.whole(a) >> r.whole(b),
}
CONSTANTS: dict[str, Callable[[Reals], Real]] = {
    "pi": Reals.pi,
    "tau": lambda r: 2 * r.pi(),
    "e": lambda r: r.exp(ONE),
}
FUNCTIONS: dict[str, Callable[..., Real]] = {
    **{name: getattr(Reals, name) for name in ("exp", "ln", "log", "sin", "cos", "atan2", "tanh", "hypot")},
    "abs": lambda r, x: abs(x),
    "min": Reals.least,
    "max": lambda r, first, *rest: -r.least(-first, *(-x for x in rest)),
    "mod": Reals.modulo,
    "floor": Reals.floor,
    "ceil": lambda r, x: -r.floor(-x),
    "trunc": lambda r, x: r.compare(x) * r.floor(abs(x)),
    "round": Reals.round,
    "pow": Reals.power,
    "sqrt": lambda r, x: r.power(x, HALF),
    "cbrt": lambda r, x: r.compare(x) * r.power(abs(x), Fraction(1, 3)),
    "log2": lambda r, x: r.log(x, Fraction(2)),
    "log10": lambda r, x: r.log(x, Fraction(10)),
    "degrees": lambda r, x: r.divide(180 * x, r.pi()),
    "radians": lambda r, x: r.multiply(x / 180, r.pi()),
    "tan": lambda r, x: r.divide(r.sin(x), r.cos(x)),
    "asin": lambda r, x: r.atan2(x, r.other_side(x)),
    "acos": lambda r, x: r.atan2(r.other_side(x), x),
    "atan": lambda r, x: r.atan2(x, ONE),
    "sinh": lambda r, x: (r.exp(x) - r.exp(-x)) / 2,
    "cosh": lambda r, x: (r.exp(x) + r.exp(-x)) / 2,
    "factorial": lambda r, n: math.factorial(r.whole(n, MAX_DIGITS)),
    "comb": lambda r, n, k: math.comb(r.whole(n, 10**18), r.whole(k, MAX_DIGITS)),
    "perm": lambda r, n, k: math.perm(r.whole(n, 10**18), r.whole(k, MAX_DIGITS)),
    "gcd": lambda r, a, *rest: math.gcd(*map(r.whole, (a, *rest))),
    "lcm": lambda r, a, *rest: math.lcm(*map(r.whole, (a, *rest))),
}


@tool(idempotent=True)
def calculator(expression: str) -> str:
    """Work out an arithmetic expression.

    It knows + - * / // ** (or ^), % (the remainder, never a percentage), pi and e, and functions such as sqrt,
    log (natural), log10, exp, sin (in radians), round (halves away from zero), min, max and factorial.

    Args:
        expression: In Python's notation, without units or thousands separators, such as "sqrt(2) * (3 + 4)".

    Returns:
        The result: whole numbers and short decimals in full, others to 15 significant digits.
    """
    tree, source = parse(expression)
    answer = None
    for digits, steps in ATTEMPTS:
        reals = Reals(digits, steps, margin=300 + len(source))
        try:
            with _ONE_AT_A_TIME, suppress(Undecided):
                value = _evaluate(tree, source, reals, depth=0)
                answer = _text(value, reals)
                # A long result that proves to be whole is given in full. If that stays open, the short one holds.
                if bounds(abs(value))[1] >= 10**SHOWN_DIGITS and not reals.compare(value, reals.floor(value)):
                    return str(reals.floor(value))
                return answer
        except ZeroDivisionError:
            raise ToolError("The expression divides by zero.") from None
        except ArithmeticError:
            raise ToolError("A number in this calculation is too large or too small to work with.") from None
        except TypeError:
            raise ToolError("A function cannot take this number of arguments.") from None
        except ValueError as error:
            raise ToolError(f"A function or operator cannot take these values: {error}.") from None
    if answer is None:
        raise ToolError("The result depends on more digits than the calculator can work out. Simplify it.")
    return answer


def _evaluate(node: ast.expr, source: str, reals: Reals, depth: int) -> Real:
    if depth > MAX_DEPTH:
        raise ToolError(f"The expression is nested more than {MAX_DEPTH} operations deep.")
    match node:
        case ast.Constant(value=int(whole)) if not isinstance(whole, bool):
            return reals.checked(whole)
        case ast.Constant(value=float()):
            written = Decimal(ast.get_source_segment(source, node) or "")
            if abs(written.adjusted()) > MAX_DIGITS:
                raise OverflowError
            return reals.checked(Fraction(written))
        case ast.Name(id=name) if name in CONSTANTS:
            return reals.checked(CONSTANTS[name](reals))
        case ast.UnaryOp() if type(node.op) in OPERATORS:
            function, operands = OPERATORS[type(node.op)], [node.operand]
        case ast.BinOp() if type(node.op) in OPERATORS:
            function, operands = OPERATORS[type(node.op)], [node.left, node.right]
        case ast.Call(func=ast.Name(id=name), keywords=[]) if name in FUNCTIONS:
            function, operands = FUNCTIONS[name], node.args
        case _:
            raise ToolError(
                f"{ast.get_source_segment(source, node)!r} is not supported. Use numbers without separators, "
                f"+ - * / // % **, and these names: {', '.join(sorted([*CONSTANTS, *FUNCTIONS]))}."
            )
    values = [_evaluate(operand, source, reals, depth + 1) for operand in operands]
    return reals.checked(function(reals, *values))


def _text(value: Real, reals: Reals) -> str:
    if isinstance(value, Fraction):
        if value.denominator == 1:
            return str(value)
        exact = Context(prec=EXACT_DIGITS, traps=[])
        written = exact.divide(value.numerator, value.denominator)
        if not exact.flags[Inexact]:
            return format(written, "f" if written.adjusted() > -7 else "e")
    digits = Context(prec=SHOWN_DIGITS, rounding=ROUND_HALF_UP)
    low, high = (digits.divide(end.numerator, end.denominator) for end in bounds(abs(value)))
    halfway = (Fraction(low) + Fraction(high)) / 2
    rounded = low if low == high or reals.compare(abs(value), halfway) < 0 else high
    sign = "-" if reals.compare(value) < 0 else ""
    return sign + format(rounded.normalize(digits), "f" if -7 < rounded.adjusted() < SHOWN_DIGITS else "e")
