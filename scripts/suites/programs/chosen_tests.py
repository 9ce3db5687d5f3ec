"""A pytest plugin that runs only the tests listed in a file, and prints a line for each result.

pytest itself would collect a file anew for each of its tests that the command line names.
"""

import json
import os
from pathlib import Path

import pytest


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    if listing := os.environ.get("CHOSEN_TESTS"):
        chosen = set(json.loads(Path(listing).read_text()))
        items[:] = [item for item in items if item.nodeid in chosen]


def pytest_collection_finish(session: pytest.Session) -> None:
    print("\nCOLLECTED", json.dumps([item.nodeid for item in session.items]), flush=True)


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    if report.when == "call" or not report.passed:
        status = "pass" if report.passed else "skip" if report.skipped else "fail"
        print(
            "\nRESULT", json.dumps([report.nodeid, status, round(report.duration, 2)]), flush=True
        )
