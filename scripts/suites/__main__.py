"""Installs other projects' OpenCL suites, and runs them on refkern or on a peer.

A run takes up where the last one stopped. It ends with the counts of all runs so far, and exits
with 1 if refkern has a failure or a finding that known.toml does not explain, or if known.toml
explains one that is not there.
"""

import argparse
import os
import sys
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path

import report
from catalogue import SUITES
from model import Job, SetUpError
from platforms import OURS, PEERS, build_of, open_platform
from runner import Runner
from store import Store

TARGET = Path(__file__).resolve().parents[2] / "target"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python3 scripts/suites", description=__doc__)
    add = parser.add_argument
    add(
        "patterns",
        nargs="*",
        metavar="PATTERN",
        help=f"{', '.join(SUITES)}, or as 'piglit/build/*'",
    )
    add("--on", nargs="*", choices=OURS + PEERS, default=OURS, help="with none, only report")
    add("--sample", action="store_true", help="a few tests, which take seconds")
    add("--again", action="store_true", help="run even the tests that have a result")
    add("--our-failures", action="store_true", help="only what refkern has run and not passed")
    add("--jobs", type=int, default=os.cpu_count(), help="tests at once")
    add("--refkern", type=Path, default=TARGET / "release/refkern", help="the command to test")
    add("--like", type=Path, metavar="PROFILE", help="a file with limits for refkern to keep to")
    add("--work", type=Path, default=TARGET / "suites", help="where installations and results go")
    add("--cts", type=Path, metavar="DIR", help="test_conformance, in a build of OpenCL-CTS")
    return parser.parse_args()


def select_jobs(
    patterns: list[str], sample: bool, folders: Mapping[str, Path]
) -> tuple[list[Job], set[str]]:
    """Gives the jobs that were asked for, and the names of all the jobs of their suites."""
    jobs: dict[str, Job] = {}
    all_jobs: set[str] = set()
    prepared: dict[str, list[Job]] = {}
    for pattern in patterns or [name for name in folders if SUITES[name].has_sample or not sample]:
        name = pattern.split("/")[0]
        if name in SUITES and name not in prepared:
            if name not in folders:
                raise SetUpError(f"give --{name} the folder of that suite's programs")
            prepared[name] = SUITES[name].prepare(folders[name])
        found = prepared.get(name, [])
        all_jobs |= {job.name for job in found}
        found = [job for job in found if pattern == name or fnmatchcase(job.name, pattern)]
        found = [job for job in found if job.in_sample or not sample]
        if not found:
            raise SetUpError(f"no test matches {pattern!r}")
        jobs |= {job.name: job for job in found}
    return list(jobs.values()), all_jobs


def main() -> int:
    args = parse_arguments()
    work, refkern = args.work.resolve(), args.refkern.resolve()
    like = args.like and args.like.resolve()
    stores = {peer: Store(work / "results" / peer) for peer in PEERS}
    if refkern.exists() or args.our_failures or set(args.on) & set(OURS):
        build = build_of(refkern, like)
        stores = {mode: Store(work / "results" / f"{mode}-{build}") for mode in OURS} | stores
    folders = {name: work / name for name in SUITES if not SUITES[name].is_built_by_the_user}
    if args.cts:
        folders["cts"] = args.cts.resolve()
    jobs, all_jobs = select_jobs(args.patterns, args.sample, folders)
    if args.our_failures:
        ours = (result for mode in OURS for result in stores[mode].load().values())
        failed = {result.job for result in ours if set(result.tests.values()) != {"pass"}}
        jobs = [job for job in jobs if job.name in failed]
    for name in args.on:
        done = {} if args.again or args.sample else stores[name].load()
        runner = Runner(open_platform(name, refkern, like, work), stores[name])
        due = [job for job in jobs if job.name not in done and job.only_on in (None, name)]
        runner.run(due, args.jobs)
    wanted = {job.name for job in jobs}
    results = {
        name: {job: result for job, result in store.load().items() if job in wanted}
        for name, store in stores.items()
    }
    report.print_counts(results)
    unexplained = report.print_shortfalls(results)
    stale = report.print_stale_entries(results, all_jobs)
    print(f"\nEach test's output is in {work / 'results'}.")
    return 1 if unexplained or stale else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except SetUpError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
