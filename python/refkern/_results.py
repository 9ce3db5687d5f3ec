"""What a launch and a judgement give back."""

from dataclasses import dataclass, field
from typing import Any, Literal

from refkern._launch import Array


@dataclass(frozen=True)
class Finding:
    """One fault of a kernel, however often it happened. `str` shows it with its source."""

    kind: str
    """Such as `out-of-bounds` or `data-race`."""
    lines: list[int]
    """The lines involved, from 1."""
    message: str
    count: int
    work_item: tuple[int, ...] | None
    """The global id of the lowest work-item that it happened to."""
    record: dict[str, Any] = field(repr=False, compare=False)
    """All its keys, as the command's JSON has them."""

    @staticmethod
    def of(record: dict[str, Any]) -> "Finding":
        item = record["work_item"] and tuple(record["work_item"]["global"])
        keys = (record[key] for key in ["kind", "lines", "message", "count"])
        kind, lines, message, count = keys
        return Finding(kind, lines, message, count, item, record)

    def __str__(self) -> str:
        lines = ", ".join(map(str, self.lines))
        return str(self.record.get("text") or f"{self.kind} at line {lines}: {self.message}")


@dataclass(frozen=True)
class Report:
    """What a launch has to say."""

    findings: list[Finding]
    output: str
    """What `printf` wrote."""


@dataclass(frozen=True)
class CaseReport(Report):
    """The same of a case file, with its results."""

    arrays: dict[int, Array]
    """Each buffer afterwards, by its position among the arguments."""
    mismatches: int
    """How many elements are not as the case expects."""


@dataclass(frozen=True)
class Judgement:
    """Whether some results are wrong, or only different. `str` explains it."""

    verdict: Literal["agrees", "violates", "undecided", "undefined"]
    reason: str
    findings: list[Finding]
    """The faults that make a kernel `undefined`."""
    record: dict[str, Any] = field(repr=False, compare=False)
    """All that `refkern diff --json` says."""

    def __str__(self) -> str:
        lines = [*self.record["details"], *map(str, self.findings)]
        return "\n  ".join([f"{self.verdict}: {self.reason}", *lines])
