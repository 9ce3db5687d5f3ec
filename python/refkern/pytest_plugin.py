"""`pytest --refkern`: runs the tests on refkern's platform, and fails those that have a finding."""

import json
import os
import tempfile
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from refkern import _installation, _native
from refkern._errors import Error

# The process that was asked for `--refkern`, and its folder, for the workers that xdist starts.
_CONTROLLER = "REFKERN_PYTEST"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("refkern")
    group.addoption(
        "--refkern",
        action="store_true",
        help="run OpenCL on refkern, and fail each test in which it finds a fault",
    )
    group.addoption("--refkern-known", metavar="FILE", help="do not fail for the findings in FILE")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A conftest.py may start OpenCL, and its loader reads the environment only once."""
    parent, _, folder = os.environ.get(_CONTROLLER, "").partition(":")
    if "PYTEST_XDIST_WORKER" in os.environ and parent == str(os.getppid()):
        early_config.pluginmanager.register(Watcher(Path(folder)), "refkern-watcher")
    elif getattr(early_config.known_args_namespace, "refkern", False):
        _start(early_config)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "refkern_allow(*kinds): under --refkern, do not fail for findings of these kinds"
    )
    if config.getoption("refkern") and not config.pluginmanager.has_plugin("refkern-watcher"):
        _start(config)


def _start(config: pytest.Config) -> None:
    temporary = tempfile.TemporaryDirectory(prefix="refkern-pytest-")
    config.add_cleanup(temporary.cleanup)
    folder = Path(temporary.name).absolute()
    library = _installation.folder() / _installation.LIBRARY
    (folder / "refkern.icd").write_bytes(os.fsencode(library) + b"\n")
    os.environ.pop("OCL_ICD_FILENAMES", None)
    os.environ.setdefault("SYCL_DEVICE_ALLOWLIST", "BackendName:opencl")
    os.environ.update({_CONTROLLER: f"{os.getpid()}:{folder}", "OCL_ICD_VENDORS": f"{folder}/"})
    os.environ.update(REFKERN_QUIET="1", REFKERN_REPEAT="1")
    config.pluginmanager.register(Watcher(folder), "refkern-watcher")


class Watcher:
    """Reads what the platform records in this process and in its children."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._records = folder / f"{os.getpid()}.jsonl"
        self._records.touch()
        self._position = 0
        self._known: str | None = None
        os.environ["REFKERN_RECORDS"] = str(self._records)

    def pytest_configure(self, config: pytest.Config) -> None:
        if known := config.getoption("refkern_known"):
            self._known = str(config.invocation_params.dir / known)
            try:
                self._review([], [])
            except Error as error:
                raise pytest.UsageError(f"--refkern-known: {error}") from None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        markers = item.iter_markers("refkern_allow")
        self._fail_for_findings(report, [kind for marker in markers for kind in marker.args])
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self,
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        self._fail_for_findings(report, [])
        return report

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if not any(path.stat().st_size for path in self._folder.glob("*.jsonl")):
            terminalreporter.write_line("refkern: no test used refkern")

    def _fail_for_findings(
        self, report: pytest.TestReport | pytest.CollectReport, allowed: list[str]
    ) -> None:
        _native.call({"request": "settle"})
        if not (records := self._new_records()):
            return
        try:
            review = self._review(records, allowed)
        except Error as error:
            review = {"failures": [f"refkern: {error}"], "warnings": []}
        if review["warnings"]:
            report.sections.append(("refkern", "\n".join(review["warnings"])))
        if not (text := "\n\n".join(review["failures"])):
            return
        if report.failed:
            report.sections.append(("refkern", text))
        else:
            report.outcome, report.longrepr = "failed", text
            # A test that is expected to fail still may not have a finding.
            vars(report).pop("wasxfail", None)

    def _review(self, records: list[Any], allowed: list[str]) -> dict[str, Any]:
        lists = {"records": records, "allow": allowed}
        return _native.call({"request": "review", "known": self._known, **lists})

    def _new_records(self) -> list[Any]:
        with self._records.open("rb") as file:
            file.seek(self._position)
            # Another process may be in the middle of a line.
            lines = [line for line in file if line.endswith(b"\n")]
        self._position += sum(map(len, lines))
        return [json.loads(line) for line in lines]
