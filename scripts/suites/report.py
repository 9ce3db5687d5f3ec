"""The counts, and whatever refkern has yet to explain."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

import known
from catalogue import SUITES
from model import Status, group_of
from platforms import OURS, PEERS
from store import Result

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
    unjudged: Counter[str] = Counter()
    for mode in OURS:
        for test, status in sorted(statuses(results.get(mode, {})).items()):
            passing = [peer for peer in PEERS if peers[peer].get(test) == "pass"]
            judge = SUITES[test.split("/")[0]].skips_as
            if status == "skip" and judge and judge not in passing:
                if test not in peers[judge]:
                    unjudged[judge] += 1
            elif status != "pass":
                others = f"; passes on {', '.join(passing)}" if passing else ""
                why = next((entry.why for entry in known.FAILURES if entry.excuses(test)), None)
                lines[why].append(f"{test} ({mode}: {status}{others})")
        for job, result in sorted(results.get(mode, {}).items()):
            for finding in result.findings:
                why = next((e.why for e in known.FINDINGS if e.excuses(job, finding)), None)
                where = "" if why else f" in {finding.kernel}, at {finding.source!s:.300}"
                lines[why].append(f"{job} ({mode}: {finding.kind}{where})")
    for peer, count in unjudged.items():
        print(f"\n{count} skips are not judged: `--on {peer}` shows which of those tests can pass.")
    for reason in sorted(lines, key=lambda reason: reason is None):
        heading = reason or "Not explained in known.toml:"
        print(f"\n{heading}", *dict.fromkeys(lines[reason]), sep="\n  ")
    return len(lines.get(None, []))


def print_stale_entries(results: Results, all_jobs: Collection[str]) -> int:
    """Lists and counts what known.toml excuses in vain, as far as the tests that ran can show."""
    stale: list[str] = []
    for mode in OURS:
        ran = statuses(results.get(mode, {}))
        stale += (f"{part} ({mode})" for entry in known.FAILURES for part in entry.stale_parts(ran))
    findings = {job: result.findings for job, result in results.get("checked", {}).items()}
    left_out = [job for job in all_jobs if job not in findings]
    stale += (part for entry in known.FINDINGS for part in entry.stale_parts(findings, left_out))
    if stale:
        print("\nNo longer needed in known.toml:", *stale, sep="\n  ")
    return len(stale)
