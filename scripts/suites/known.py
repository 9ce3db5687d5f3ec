"""The entries of known.toml: what each excuses, and whether it is still needed."""

import tomllib
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from model import Finding, Status


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


@dataclass(frozen=True)
class KnownFailure:
    tests: list[str]
    why: str

    def excuses(self, test: str) -> bool:
        return _matches(test, self.tests)

    def stale_parts(self, statuses: Mapping[str, Status]) -> Iterator[str]:
        for test, status in sorted(statuses.items()):
            if status == "pass" and self.excuses(test):
                yield f"{test} passes"


@dataclass(frozen=True)
class KnownFinding:
    kind: str
    tests: list[str]
    kernels: list[str]
    why: str
    source: list[str] = field(default_factory=list)

    def excuses(self, job: str, finding: Finding) -> bool:
        return (
            finding.kind == self.kind
            and _matches(job, self.tests)
            and _matches(finding.kernel, self.kernels)
            and all(any(text in line for text in self.source) for line in finding.source if line)
        )

    def stale_parts(
        self, findings: Mapping[str, Collection[Finding]], left_out: Iterable[str]
    ) -> Iterator[str]:
        """Takes the findings of each job that ran in checked mode, and the other jobs' names."""
        excused = {
            job: [finding for finding in found if self.excuses(job, finding)]
            for job, found in sorted(findings.items())
            if _matches(job, self.tests)
        }
        yield from (f"{job} has no such {self.kind}" for job, found in excused.items() if not found)
        # A kernel or a line may belong to a test that did not run.
        if not excused or any(_matches(job, self.tests) for job in left_out):
            return
        seen = [finding for found in excused.values() for finding in found]
        for kernel in self.kernels:
            if not any(fnmatchcase(finding.kernel, kernel) for finding in seen):
                yield f"no {self.kind} is in the kernel {kernel}"
        for text in self.source:
            if not any(text in line for finding in seen for line in finding.source):
                yield f"no {self.kind} is at `{text}`"


_TABLES = tomllib.loads(Path(__file__).with_name("known.toml").read_text())
FAILURES = [KnownFailure(**entry) for entry in _TABLES["failure"]]
FINDINGS = [KnownFinding(**entry) for entry in _TABLES["finding"]]
