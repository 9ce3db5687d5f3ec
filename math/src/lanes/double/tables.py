"""Prints tables.rs, and asserts what the error bounds assume of it. Needs mpmath."""

from mpmath import atan, log, mp, mpf, nint, pi, sinpi

mp.prec = 200
Row = tuple[float, ...]


def split(value: mpf) -> Row:
    return float(value), float(value - float(value))


def split_coarsely(value: mpf) -> Row:
    high = nint(value * 2**42) / 2**42
    return float(high), float(value - high)


def logarithm_row(index: int) -> Row:
    def edge(steps: float) -> mpf:
        return 1 + mpf(steps) / (256 if steps > 0 else 512)

    start, end = edge(index - 150.5), edge(index - 149.5)
    grid = 512 if start > 1 else 256
    inverse = nint(grid * 2 / (start + end)) / grid
    reach = max(abs(start * inverse - 1), abs(end * inverse - 1))
    assert reach < 2**-8.3
    assert inverse == 1 or abs(log(inverse)) > 1.01 * reach
    return *split_coarsely(-log(inverse)), float(inverse)


def constant(name: str, row: Row) -> None:
    print(f"pub const {name}: [f64; 2] = {list(row)};")


def table(kind: str, name: str, about: str, rows: list[Row]) -> None:
    print(f"\n/// {about}\npub {kind} {name}: [[f64; {len(rows[0])}]; {len(rows)}] = [")
    for first in range(0, len(rows), 2):
        print("   ", *(f"{list(row)}," for row in rows[first : first + 2]))
    print("];")


print("//! Written by tables.py. A pair is a number's nearest `f64` and the rest.")
print('#![allow(clippy::approx_constant, reason = "the high parts are those constants")]\n')
constant("LN_2", split(log(2)))
constant("LN_10", split(log(10)))
constant("LOG2_E", split(1 / log(2)))
constant("LOG10_E", split(1 / log(10)))
constant("PI", split(+pi))
constant("FRAC_1_PI", split(1 / pi))
constant("DEGREES_PER_RADIAN", split(180 / pi))
constant("RADIANS_PER_DEGREE", split(pi / 180))
print("/// The high part is a multiple of 2^-42.")
constant("COARSE_LN_2", split_coarsely(log(2)))
table("static", "POWERS", "`2^(i/256)`.", [split(2 ** (mpf(i) / 256)) for i in range(256)])
table("const", "QUADRANT", "`sin(π i/256)`.", [split(sinpi(mpf(i) / 256)) for i in range(129)])
table("static", "ARCTANGENTS", "`atan(i/64)`.", [split(atan(mpf(i) / 64)) for i in range(65)])
table(
    "static",
    "LOGARITHMS",
    "`-ln c`, split like [`COARSE_LN_2`], and `c`: a short inverse of the row's significands.",
    [logarithm_row(i) for i in range(256)],
)
