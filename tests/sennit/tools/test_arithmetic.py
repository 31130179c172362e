import contextlib
import decimal
import math
import operator
import random
import subprocess
import sys
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sennit.errors import ToolError
from sennit.tools.arithmetic import calculator


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("0.1 + 0.2", "0.3"),
        ("100.1 - 100", "0.1"),
        ("0.3 % 0.1", "0"),
        ("1 / 3", "0.333333333333333"),
        ("3111696 / 74088", "42"),
        ("1 + 2^3 * 2", "17"),
        ("2^3^2", "512"),
        ("-7 // 2", "-4"),
        ("2 ** 100 / 2", str(2**99)),
        ("factorial(25)", str(math.factorial(25))),
        ("comb(52, 5)", "2598960"),
        ("sqrt(2) ^ 2", "2"),
        ("sqrt(1e40)", str(10**20)),
        ("floor(log(1000,10))", "3"),
        ("floor(ln(1000) / ln(10))", "3"),
        ("floor(log10(10^1500))", "1500"),
        ("floor(log10(10^1500 - 1))", "1499"),
        ("ceil(sqrt(2)^2)", "2"),
        ("ceil(sqrt(10^100 + 1)) - 10^50", "1"),
        ("floor(cbrt(-10^999)) / 10^333", "-1"),
        ("floor(tanh(400))", "0"),
        ("tanh(-1e300)", "-1"),
        ("sqrt(2)^2 * 10^20 + 1", "200000000000000000001"),
        ("sqrt(2)^2 * 10^1900", "2e+1900"),
        ("(1+10^-18)^(10^18)", "2.71828182845905"),
        ("(-1)^(10^30 + 1)", "-1"),
        ("round(10.5*0.05, 2)", "0.53"),
        ("round(-2.5)", "-3"),
        ("round(sin(pi/6))", "1"),
        ("round(12345678901234.567, 2)", "12345678901234.57"),
        ("sqrt(2)^2 * 0.5000000000000025", "1.00000000000001"),
        ("(7*pi) % pi", "0"),
        ("7 % -3", "-2"),
        ("7%3 + mod(7, 4)", "4"),
        ("max(100,200) + min(1,2,3)", "201"),
        ("sin(1e22)", "-0.852200849767189"),
        ("sin(10^40 * pi)", "0"),
        ("sin(3.141592653589793)", "2.3846264338328e-16"),
        ("sqrt(1e30 + 1) - 1e15", "5e-16"),
        ("1 - cos(1e-900)", "5e-1801"),
        ("sin(tan(1e-250)) - tan(sin(1e-250))", "-3.33333333333333e-1752"),
        ("exp(-1000)", "5.07595889754946e-435"),
        ("degrees(asin(sqrt(2)^2 / 2))", "90"),
        ("acos(-1) - atan2(0, -1)", "0"),
        ("hypot(3, 4) + sinh(0) + cosh(0)", "6"),
        ("factorial(sqrt(3)^2)", "6"),
        ("sin(pi)", "0"),
        ("sin(1e-20)", "1e-20"),
        ("tan(pi / 4)", "1"),
        ("log(1000, 10)", "3"),
        ("round(2.675, 2)", "2.68"),
        ("round(1000 * (1 + 0.05 / 365) ^ (365 * 30), 2)", "4481.23"),
        ("1e-400 * 1e400", "1"),
        ("  6 × 7\n− 4 ÷ 2", "40"),
        ("1 << 10", "1024"),
    ],
)
def test_results_are_free_of_float_noise(expression, result):
    assert calculator(expression) == result


@pytest.mark.parametrize(
    ("expression", "reason"),
    [
        ("9**9**9", "too large"),
        ("pow(9, 9^9)", "too large"),
        ("0.5 ^ 9^9", "too small"),
        ("10^1999 * 10^1999", "too large"),
        ("exp(4000) * exp(4000)", "too large"),
        ("exp(-1e300)", "too small"),
        ("floor(tanh(10^9))", "more digits"),
        ("sin(tan(1e-1900)) - tan(sin(1e-1900))", "more digits"),
        *(
            (text, "% is ambiguous")
            for text in ("200 + 10% - 5", "10%+5", "10 % - 5", "80 * 15%", "20% (150)")
        ),
        *(
            (text, "comma .* is ambiguous")
            for text in ("min(1,500, 900)", "max(1,500,900)", "log(1,000)", "round(1,234.5)", "max(1,5, 2)")
        ),
        ("5 # + 3", "has a #"),
        ("asin(1 + 1e-900)", "between -1 and 1"),
        ("ln(sin(pi))", "above 0"),
        ("0 ^ -1", "divides by zero"),
        ("1e999999999", "too large"),
        ("factorial(10**9)", "too large"),
        ("comb(10**12, 10**9)", "too large"),
        ("1 << 10**12", "too large"),
        ("round(1, -10**9)", "too large"),
        ("1+" * 600 + "1", "longer than"),
        ("-" * 900 + "1", "nested"),
        ("(" * 400 + "1" + ")" * 400, "nested"),
        ("1 / 0", "divides by zero"),
        ("tan(pi / 2)", "divides by zero"),
        ("sqrt(-1)", "cannot take"),
        ("(-8) ^ 0.5", "cannot take"),
        ("sqrt(1, 2)", "cannot take"),
        ("factorial(2.5)", "whole number"),
        ("", "not an arithmetic expression"),
        ("1,250 + 1", "without separators"),
        ("__import__('math')", "not supported"),
        ("pi.real", "not supported"),
        ("'a' * 3", "not supported"),
        ("True + 1", "not supported"),
    ],
    ids=lambda value: value[:24],
)
def test_a_refusal_gives_its_reason(expression, reason):
    with pytest.raises(ToolError, match=reason):
        calculator(expression)


@given(
    st.recursive(
        st.sampled_from(["0", "-1", "9", "0.5", "1e300", "99999", "pi"]),
        lambda inner: (
            st.builds("({} {} {})".format, inner, st.sampled_from(["-", "*", "/", "%", "^", "<<"]), inner)
            | st.builds("{}({})".format, st.sampled_from(["factorial", "exp", "log", "tan", "round"]), inner)
        ),
    )
)
def test_any_expression_gives_a_number_or_a_tool_error(expression):
    with contextlib.suppress(ToolError):
        assert not math.isnan(float(calculator(expression)))


def sine(x):
    """By its series, with digits to spare for the terms that cancel."""
    total = term = x
    for n in range(2, 400, 2):
        term *= -x * x / (n * (n + 1))
        total += term
    return total


BINARY = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
UNARY = {
    "sqrt(abs({}))": lambda x: abs(x).sqrt(),
    "ln(2 + abs({}))": lambda x: (2 + abs(x)).ln(),
    "log10(2 + abs({}))": lambda x: (2 + abs(x)).log10(),
    "exp(min(abs({}), 30))": lambda x: min(abs(x), Decimal(30)).exp(),
    "sin(min(abs({}), 30))": lambda x: sine(min(abs(x), Decimal(30))),
    "(1 + abs({}))^-0.37": lambda x: (1 + abs(x)) ** Decimal("-0.37"),
    "(({} + 1e40) - 1e40)": lambda x: x,
    "round({}, 3)": lambda x: x.quantize(Decimal("0.001"), decimal.ROUND_HALF_UP),
}


def drawn(chance, depth):
    """An expression, and its value by the standard library's decimal arithmetic."""
    if not depth:
        text = f"{chance.randint(1, 99999)}e{chance.randint(-9, 3)}"
        return text, Decimal(text)
    text, value = drawn(chance, depth - 1)
    if chance.random() < 0.5:
        form = chance.choice(list(UNARY))
        return form.format(text), UNARY[form](value)
    symbol, (other, by) = chance.choice(list(BINARY)), drawn(chance, chance.randrange(depth))
    return (f"({text} {symbol} {other})", BINARY[symbol](value, by)) if by else (text, value)


def test_every_printed_digit_agrees_with_decimal_arithmetic():
    chance = random.Random(1)
    shown = decimal.Context(prec=15, rounding=decimal.ROUND_HALF_UP)
    for _ in range(300):
        with decimal.localcontext(prec=200):
            expression, value = drawn(chance, 4)
        value = decimal.Context(prec=100).plus(value)
        assert Decimal(calculator(expression)) in (value, shown.plus(value)), expression


def test_exact_sums_do_not_load_mpmath():
    code = (
        "import sys; from sennit.tools import calculator as c; print(c('1/3 + 2^5'), 'mpmath' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "32.3333333333333 False\n"
