"""Times SYCL versions of the benchmark's kernels on refkern and on Intel's CPU runtime.

The devices take turns, each turn in a fresh process, and each keeps its fastest times.
It prints them in milliseconds, as Markdown. The environment must let a SYCL program find
Intel's runtime, as the compiler's own does.
"""

import argparse
import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from statistics import geometric_mean

HERE = Path(__file__).resolve().parent
TARGET = HERE.parents[1] / "target"
DEVICES = ("fast", "checked", "intel")


class BenchError(Exception):
    """A program could not be built, or a case did not run as it should."""


@dataclass(frozen=True)
class Times:
    first: float
    """From the first submit to its wait, which includes the driver's build of the kernel."""
    launch: float
    """The same for the fastest later launch."""


Row = Mapping[str, Times]
"""One case's times, by device."""


@dataclass(frozen=True)
class Column:
    title: str
    devices: set[str]
    value: Callable[[Row], float]
    is_ratio: bool = False


COLUMNS = [
    Column("fast", {"fast"}, lambda r: r["fast"].launch),
    Column("Intel", {"intel"}, lambda r: r["intel"].launch),
    Column("ratio", {"fast", "intel"}, lambda r: r["fast"].launch / r["intel"].launch, True),
    Column("checked", {"checked"}, lambda r: r["checked"].launch),
    Column("to fast", {"checked", "fast"}, lambda r: r["checked"].launch / r["fast"].launch, True),
    Column("first, fast", {"fast"}, lambda r: r["fast"].first),
    Column("first, checked", {"checked"}, lambda r: r["checked"].first),
    Column("first, Intel", {"intel"}, lambda r: r["intel"].first),
    Column("ratio", {"fast", "intel"}, lambda r: r["fast"].first / r["intel"].first, True),
]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("patterns", nargs="*", metavar="PATTERN", default=["*"], help="as 'gemm*' or '*usm'")
    add("--on", nargs="+", choices=DEVICES, default=DEVICES)
    add("--small", action="store_true", help="the sizes of bench/small, not of bench/large")
    add("--turns", type=positive, default=3, help="processes for each case and device")
    add("--launches", type=positive, default=8, help="in each process, after the first")
    add("--refkern", type=Path, default=TARGET / "release/refkern", help="the command to time")
    add("--icpx", default="icpx", help="the compiler, with any flags of your own")
    add("--program", type=Path, default=TARGET / "sycl/kernels", help="built here if out of date")
    add("--no-build", action="store_true", help="use the program as it is")
    return parser.parse_args()


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def output_of(command: Sequence[str | Path], environment: Mapping[str, str]) -> list[str]:
    try:
        ran = subprocess.run(
            command, env={**os.environ, **environment}, capture_output=True, text=True, check=False
        )
    except OSError as error:
        raise BenchError(f"cannot run {command[0]}: {error.strerror}") from None
    if ran.returncode != 0:
        words = shlex.join(map(str, command))
        raise BenchError(f"`{words}` exited with {ran.returncode}:\n{ran.stderr}")
    return ran.stdout.splitlines()


def build(icpx: str, program: Path) -> None:
    changed = max(source.stat().st_mtime for source in HERE.glob("*.?pp"))
    if program.exists() and program.stat().st_mtime > changed:
        return
    print(f"Building {program}", file=sys.stderr)
    program.parent.mkdir(parents=True, exist_ok=True)
    # With one module for all, a first result would include the build of every kernel.
    flags = ["-fsycl", "-O2", "-fsycl-device-code-split=per_kernel"]
    # conda's compiler says there where its libraries are.
    flags += shlex.split(os.environ.get("LDFLAGS", ""))
    output_of([*shlex.split(icpx), *flags, HERE / "kernels.cpp", "-o", program], {})


def take_turn(case: str, device: str, args: argparse.Namespace) -> Times:
    mode = ["--no-check"] if device == "fast" else []
    launcher = [] if device == "intel" else [args.refkern.resolve(), "exec", *mode, "--"]
    words = [*case.split(), str(args.launches), *(["small"] if args.small else [])]
    environment = {"SYCL_CACHE_PERSISTENT": "0", "ONEAPI_DEVICE_SELECTOR": "opencl:cpu"}
    platform, *lines = output_of([*launcher, args.program.resolve(), *words], environment)
    if ("Intel" if device == "intel" else "refkern") not in platform:
        raise BenchError(f"{case} ran on the platform {platform!r}, and not on {device}")
    first, *later = map(float, lines)
    return Times(first, min(later))


def measure(case: str, args: argparse.Namespace) -> Row:
    turns = [{on: take_turn(case, on, args) for on in args.on} for _ in range(args.turns)]
    return {
        on: Times(min(turn[on].first for turn in turns), min(turn[on].launch for turn in turns))
        for on in args.on
    }


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def figure(value: float) -> str:
    return f"{value:.0f}" if value >= 99.95 else f"{value:#.3g}"


def main() -> int:
    args = parse_arguments()
    if not args.no_build:
        build(args.icpx, args.program)
    cases = output_of([args.program.resolve()], {})
    cases = [case for case in cases if any(fnmatchcase(case, f"{p}*") for p in args.patterns)]
    if not cases:
        raise BenchError(f"no case matches {' or '.join(args.patterns)}")

    columns = [column for column in COLUMNS if column.devices <= set(args.on)]
    print_row("case", *(column.title for column in columns))
    print_row("---", *("---:" for _ in columns))
    rows: list[Row] = []
    for case in cases:
        try:
            rows.append(measure(case, args))
            print_row(case, *(figure(column.value(rows[-1])) for column in columns))
        except BenchError as error:
            print_row(case, *("failed" for _ in columns))
            print(f"error: {error}", file=sys.stderr)
    if len(rows) < len(cases):
        return 1
    ratios = [[c.value(row) for row in rows] if c.is_ratio else [] for c in columns]
    if any(ratios):
        print_row("geometric mean", *(figure(geometric_mean(r)) if r else "" for r in ratios))
        print_row("worst", *(figure(max(r)) if r else "" for r in ratios))
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
