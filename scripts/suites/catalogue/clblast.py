"""CLBlast's tests of its matrix products against a BLAS on the host."""

import re
from pathlib import Path

import install
from model import Job, Status, Suite, passes_if

PRECISIONS = "SDCZH"


def prepare(_folder: Path) -> list[Job]:
    install.system_packages("clblast-tests")
    return [_job("gemv"), _job("gemm")]


def _job(routine: str) -> Job:
    def judge(output: str) -> dict[str, Status]:
        names = (precision + routine.upper() for precision in PRECISIONS)
        return {f"clblast/{name}": _status(name, output) for name in names}

    return Job(f"clblast/{routine}", [f"clblast_test_x{routine}", "-q"], judge, time_limit_s=3600)


def _status(routine: str, output: str) -> Status:
    plain = re.sub(r"\x1b\[[0-9;]*m", "", output)
    sections = [s for s in plain.split("* Starting tests for the ") if s.startswith(f"'{routine}'")]
    if sections and all("All tests skipped" in section for section in sections):
        return "skip"
    # It counts a kernel that does not compile as skipped, and marks it with a backslash.
    if any(re.search(r"^ +[-:.]*\\[-:.\\]*$", section, re.MULTILINE) for section in sections):
        return "fail"
    counts = [
        re.search(r"(\d+) test\(s\) passed.*?(\d+) test\(s\) failed", s, re.DOTALL)
        for s in sections
    ]
    return passes_if(bool(counts) and all(c and c[1] != "0" and c[2] == "0" for c in counts))


SUITE = Suite("clblast", prepare)
