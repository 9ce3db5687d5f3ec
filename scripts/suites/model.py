"""What a suite is made of."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Status = Literal["pass", "fail", "skip"]


class SetUpError(Exception):
    """Something that the run needs is missing, and cannot be installed."""


@dataclass(frozen=True)
class Job:
    """One process, which runs one test or many."""

    name: str
    """`SUITE/GROUP/TEST`. Counts are given for each `SUITE/GROUP`."""
    command: list[str]
    judge: Callable[[str], Status | Mapping[str, Status]]
    """From all that the process printed, its status, or that of each of its tests by full name.

    The exit status is no guide, since a finding changes it.
    """
    folder: Path | None = None
    """Where it runs; by default, in an empty folder."""
    environment: Mapping[str, str] = field(default_factory=dict)
    time_limit_s: float = 300
    in_sample: bool = False
    only_on: str | None = None
    """The one platform that it is for, if not for all."""
    when_checked: list[str] = field(default_factory=list)
    """More arguments in checked mode, which cut repetitions that would show no other fault."""


@dataclass(frozen=True)
class Suite:
    name: str
    prepare: Callable[[Path], list[Job]]
    """Installs the suite in this folder unless it is there, and lists its jobs."""
    has_sample: bool = False
    skips_as: str | None = None
    """For a suite that skips many tests everywhere: a skip counts only if this peer passes."""
    is_built_by_the_user: bool = False
    """Then `prepare` gets the folder that `--NAME` names, and installs nothing."""


@dataclass(frozen=True, order=True)
class Finding:
    kind: str
    kernel: str
    """Empty if the host alone is at fault."""
    source: tuple[str, ...]
    """The text of each line of the fault, without its indentation. Empty if unknown."""


def passes_if(condition: bool) -> Status:
    return "pass" if condition else "fail"


def group_of(test: str) -> str:
    return "/".join(test.split("/")[:-1][:2])
