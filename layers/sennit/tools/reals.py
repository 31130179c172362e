"""The calculator's numbers: exact fractions where possible, and otherwise intervals that hold the true value."""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from functools import cache, cmp_to_key, reduce
from typing import Any

MAX_DIGITS = 2000
TOO_LARGE = 10**MAX_DIGITS
MAX_BITS = TOO_LARGE.bit_length()
ZERO, HALF, ONE = Fraction(0), Fraction(1, 2), Fraction(1)

Real = Any  # A Fraction, or one of mpmath's intervals.


class Undecided(Exception):
    """Raised when intervals are too wide to settle a comparison. More digits may help."""


class Reals:
    """Arithmetic for one attempt at an expression. mpmath's caches allow only one attempt at a time.

    Args:
        digits: The precision of intervals.
        steps: How many values of exp, log and the like the attempt may work out.
        margin: The fewest digits to which two numbers must agree to count as equal.
    """

    def __init__(self, digits: int, steps: int, margin: int) -> None:
        self._digits, self._steps = digits, steps
        self._margin_bits = math.ceil(margin * math.log2(10))
        self._longest_bits = 0

    def checked(self, x: Real) -> Real:
        """The outcome of an operation, once it is known to be in range and sharp enough to go on with."""
        x = Fraction(x) if isinstance(x, int) else self._settled(x)
        low, high = sorted(map(abs, bounds(x)))
        if (high - low) * 10**20 > low:
            raise Undecided
        if low >= TOO_LARGE or 0 < high * TOO_LARGE < 1:
            raise OverflowError
        if isinstance(x, Fraction) and x.denominator <= TOO_LARGE:
            bits = _bits(x)
        else:
            x, bits = self._interval(x), abs(low.numerator.bit_length() - low.denominator.bit_length())
        self._longest_bits = max(self._longest_bits, bits)
        return x

    def compare(self, a: Real, b: Real = ZERO) -> int:
        """-1, 0 or 1, as `a` is below, equal to or above `b`."""
        low, high = bounds(self._settled(self.subtract(a, b)))
        return (low > 0) - (high < 0)

    def _settled(self, x: Real) -> Real:
        """An interval can show that two numbers differ, but never that sin(pi) is 0.

        So a difference counts as 0 once it is far below any that the numbers so far could cause.
        The eighth power covers sin(tan(x)) - tan(sin(x)), which is of the order of x**7.
        """
        low, high = bounds(x)
        if not low <= 0 <= high:
            return x
        if low == high or high - low < Fraction(1, 2 ** (self._margin_bits + 8 * self._longest_bits)):
            return ZERO
        raise Undecided

    def _interval(self, x: Real) -> Real:
        return self._context.mpf(x.numerator) / x.denominator if isinstance(x, Fraction) else x

    @property
    def _context(self) -> Any:
        return _context(self._digits)

    def _combine(self, operation: Callable[[Any, Any], Any], a: Real, b: Real) -> Real:
        if isinstance(a, Fraction) and isinstance(b, Fraction):
            return operation(a, b)
        return operation(self._interval(a), self._interval(b))

    def _apply(self, name: str, *arguments: Real) -> Real:
        self._steps -= 1
        if self._steps < 0:
            raise Undecided
        # mpmath does not promise the last bits of these functions.
        blur = 1 + self._context.mpf([-256, 256]) * self._context.eps
        return getattr(self._context, name)(*map(self._interval, arguments)) * blur

    def pi(self) -> Real:
        """An interval that holds pi."""
        return +self._context.pi

    def add(self, a: Real, b: Real) -> Real:
        """The sum, exact if both numbers are."""
        return self._combine(operator.add, a, b)

    def subtract(self, a: Real, b: Real) -> Real:
        """The difference, exact if both numbers are."""
        return self._combine(operator.sub, a, b)

    def multiply(self, a: Real, b: Real) -> Real:
        """The product, exact if both numbers are."""
        return self._combine(operator.mul, a, b)

    def divide(self, a: Real, b: Real) -> Real:
        """The quotient, exact if both numbers are."""
        if not self.compare(b):
            raise ZeroDivisionError
        return self._combine(operator.truediv, a, b)

    def floor(self, x: Real) -> Fraction:
        """The largest whole number that is not above `x`."""
        low, high = bounds(x)
        if high - low >= 1:
            raise Undecided
        whole = Fraction(math.floor(high))
        return whole if self.compare(x, whole) >= 0 else whole - 1

    def whole(self, x: Real, limit: int = TOO_LARGE) -> int:
        """`x` as an int. Raises if it is not whole, or is further from 0 than `limit`."""
        whole = self.floor(x)
        if self.compare(x, whole):
            raise ValueError("it needs a whole number")
        if abs(whole) > limit:
            raise OverflowError
        return int(whole)

    def round(self, x: Real, places: Real = ZERO) -> Fraction:
        """Rounds to decimal places. A half goes away from zero, as in a spreadsheet."""
        scale = Fraction(10) ** self.whole(places, 2 * MAX_DIGITS)
        return self.compare(x) * self.floor(self.add(self.multiply(abs(x), scale), HALF)) / scale

    def modulo(self, a: Real, b: Real) -> Real:
        """The remainder, with the sign of `b`."""
        return self.subtract(a, self.multiply(b, self.floor(self.divide(a, b))))

    def least(self, first: Real, *rest: Real) -> Real:
        """The smallest of the numbers."""
        return min((first, *rest), key=cmp_to_key(self.compare))

    def power(self, base: Real, exponent: Real) -> Real:
        """`base` to the power `exponent`, exact where the result is a fraction of a usable size."""
        sign = self.compare(base)
        if not sign:
            return ZERO ** self.compare(exponent)
        if sign < 0:
            whole = self.floor(exponent)
            if self.compare(exponent, whole):
                raise ValueError("a negative number has no such root (for a cube root, use cbrt)")
            size = self.power(-base, whole)
            return -size if whole % 2 else size
        if isinstance(base, Fraction) and isinstance(exponent, Fraction):
            root = _exact_root(base, exponent.denominator)
            if root and (_bits(root) - 1) * abs(exponent.numerator) <= MAX_BITS:
                return root**exponent.numerator
        return self.exp(self.multiply(exponent, self.ln(base)))

    def hypot(self, *sides: Real) -> Real:
        """The square root of the sum of the squares."""
        squares = [self.multiply(side, side) for side in sides]
        return self.power(reduce(self.add, squares, ZERO), HALF)

    def exp(self, x: Real) -> Real:
        """e to the power `x`."""
        if bounds(abs(x))[0] > 3 * MAX_DIGITS:
            raise OverflowError
        if bounds(abs(x))[1] > 4 * MAX_DIGITS:
            raise Undecided
        return self._apply("exp", x)

    def ln(self, x: Real) -> Real:
        """The natural logarithm."""
        if self.compare(x) <= 0:
            raise ValueError("a logarithm needs a number above 0")
        return self._apply("ln", x)

    def log(self, x: Real, base: Real = None) -> Real:
        """The logarithm to `base`, or the natural one."""
        if base is None:
            return self.ln(x)
        result = self.divide(self.ln(x), self.ln(base))
        if isinstance(x, Fraction) and isinstance(base, Fraction):
            near = round(bounds(result)[0])
            if (_bits(base) - 1) * abs(near) <= _bits(x) and base**near == x:
                return Fraction(near)
        return result

    def sin(self, x: Real) -> Real:
        """The sine of an angle in radians."""
        return self._apply("sin", x)

    def cos(self, x: Real) -> Real:
        """The cosine of an angle in radians."""
        return self._apply("cos", x)

    def atan2(self, y: Real, x: Real) -> Real:
        """The angle of the point (x, y), in radians."""
        if not self.compare(y) and not self.compare(x):
            raise ValueError("the point (0, 0) has no angle")
        return self._apply("atan2", y, x)

    def other_side(self, x: Real) -> Real:
        """The cosine that goes with a sine, or the reverse."""
        square = self._settled(self.subtract(ONE, self.multiply(x, x)))
        if self.compare(square) < 0:
            raise ValueError("a sine or cosine is between -1 and 1")
        return self.power(square, HALF)

    def tanh(self, x: Real) -> Real:
        """The hyperbolic tangent."""
        # Past this, the result changes by less than an interval's last digit.
        size = self.least(abs(x), Fraction(2 * self._digits))
        # The result is as close to 1 as this hidden number is to 0.
        self._longest_bits = max(self._longest_bits, 3 * int(bounds(size)[1]))
        small = self._apply("exp", self.multiply(size, Fraction(-2)))
        return self.compare(x) * (1 - small) / (1 + small)


def bounds(x: Real) -> tuple[Fraction, Fraction]:
    """The least and the most that a number can be."""
    if isinstance(x, Fraction):
        return x, x
    from mpmath.libmp import to_rational

    low, high = (Fraction(*map(int, to_rational(end))) for end in x._mpi_)
    return low, high


@cache
def _context(digits: int) -> Any:
    from mpmath.ctx_iv import MPIntervalContext

    context = MPIntervalContext()  # Not `mpmath.iv`, whose precision belongs to the user's program.
    context.dps = digits
    return context


def _bits(x: Fraction) -> int:
    return max(x.numerator.bit_length(), x.denominator.bit_length())


def _exact_root(x: Fraction, degree: int) -> Fraction | None:
    if degree > 12:
        return None
    roots = []
    for n in (x.numerator, x.denominator):
        root = 1 << (n.bit_length() // degree + 1)
        while (better := ((degree - 1) * root + n // root ** (degree - 1)) // degree) < root:
            root = better
        if root**degree != n:
            return None
        roots.append(root)
    return Fraction(roots[0], roots[1])
