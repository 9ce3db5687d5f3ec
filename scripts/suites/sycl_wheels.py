"""dpctl and dpnp, in one environment that their suites share, and the jobs that run their tests."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import install
from model import Status

PACKAGES = [
    *("dpctl==0.22.1", "dpnp==0.20.0", "intel-sycl-rt==2026.2.1", "mkl==2026.2.0"),
    *("numpy==2.4.6", "pytest==9.2.0", "scipy==1.17.1"),
]
PROGRAMS = Path(__file__).with_name("programs")
# Some tests take their parameters, and so their names, from sets.
VARIABLES = {"PYTHONPATH": str(PROGRAMS), "PYTHONHASHSEED": "0"}


@dataclass(frozen=True)
class Wheels:
    prefix: Path

    @property
    def python(self) -> str:
        return str(self.prefix / "bin/python")

    def folder_of(self, package: str) -> Path:
        return next(self.prefix.glob(f"lib/python3*/site-packages/{package}"))

    def pytest(self, package: str, files: Iterable[str], *flags: str) -> list[str]:
        """Runs these files of the package's folder of tests, and names each test from there."""
        tests = self.folder_of(package) / "tests"
        # Without a file of settings, pytest would look for one in the folders above.
        settings = ["-q", "-c", "/dev/null", f"--rootdir={tests}", f"--confcutdir={tests}"]
        plugins = ["-p", "no:cacheprovider", "-p", "chosen_tests"]
        paths = (str(tests / file) for file in files)
        return [self.python, "-m", "pytest", *settings, *plugins, *flags, *paths]


def beside(suite_folder: Path) -> Wheels:
    """Installs them unless they are there."""
    prefix = suite_folder.with_name("sycl-wheels").resolve()
    install.system_packages("ocl-icd-libopencl1")
    install.once(prefix, lambda: install.python_packages(prefix, "--no-compile", *PACKAGES))
    return Wheels(prefix)


def collected(output: str) -> list[str]:
    return [test for line in _lines("COLLECTED", output) for test in json.loads(line)]


def statuses(group: str, output: str, expected: Iterable[str] = ()) -> dict[str, Status]:
    """A test that was collected or expected and has no result fails, as after a crash."""
    found: dict[str, Status] = dict.fromkeys([*expected, *collected(output)], "fail")
    found |= {test: status for test, status, _ in map(json.loads, _lines("RESULT", output))}
    return {f"{group}/{test.replace('/', '.')}": status for test, status in found.items()}


def _lines(word: str, output: str) -> list[str]:
    return re.findall(rf"^{word} (\[.*\])$", output, re.MULTILINE)
