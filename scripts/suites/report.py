"""The counts, and whatever refkern has yet to explain."""

import tomllib
from collections import defaultdict
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from model import Status, group_of
from platforms import OURS, PEERS
from store import Result

KNOWN = tomllib.loads(Path(__file__).with_name("known.toml").read_text())

Results = Mapping[str, Mapping[str, Result]]
"""By platform, then by job."""


def statuses(results: Mapping[str, Result]) -> dict[str, Status]:
    return {test: status for result in results.values() for test, status in result.tests.items()}


def print_counts(results: Results) -> None:
    """A Markdown table of the tests passed, out of those run."""
    tests = {platform: statuses(found) for platform, found in results.items() if found}
    rows = [["tests", *tests], ["---"] * (len(tests) + 1)]
    for group in sorted({group_of(test) for run in tests.values() for test in run}):
        run = (
            [s for test, s in each.items() if group_of(test) == group] for each in tests.values()
        )
        rows.append([group, *(f"{s.count('pass')} of {len(s)}" if s else "" for s in run)])
    rows.append(
        ["CPU seconds", *(f"{sum(r.cpu_s for r in results[p].values()):.0f}" for p in tests)]
    )
    for row in rows:
        print("| " + " | ".join(row) + " |")


def print_shortfalls(results: Results) -> int:
    """Lists our failures and findings under their reasons, and counts those that have none."""
    peers = {peer: statuses(results.get(peer, {})) for peer in PEERS}
    lines: dict[str | None, list[str]] = defaultdict(list)
    for mode in OURS:
        for test, status in sorted(statuses(results.get(mode, {})).items()):
            passing = [peer for peer in PEERS if peers[peer].get(test) == "pass"]
            if status != "pass":
                others = f"; passes on {', '.join(passing)}" if passing else ""
                lines[_reason(KNOWN["failure"], test)].append(f"{test} ({mode}: {status}{others})")
        for job, result in sorted(results.get(mode, {}).items()):
            for kind in result.findings:
                entries = [entry for entry in KNOWN["finding"] if entry["kind"] == kind]
                lines[_reason(entries, job)].append(f"{job} ({mode}: {kind})")
    for reason in sorted(lines, key=lambda reason: reason is None):
        print(f"\n{reason or 'Not explained in known.toml:'}", *lines[reason], sep="\n  ")
    return len(lines.get(None, []))


def _reason(entries: list[dict[str, Any]], test: str) -> str | None:
    matching = (e for e in entries if any(fnmatchcase(test, pattern) for pattern in e["tests"]))
    return next((str(entry["why"]) for entry in matching), None)
