"""The example of dpctl, which reaches the platform through Intel's SYCL runtime."""

from pathlib import Path

import install
from model import Job, Status, Suite, passes_if

EXAMPLE = Path(__file__).resolve().parents[3] / "examples/dpctl_gemv.py"


def prepare(folder: Path) -> list[Job]:
    install.system_packages("ocl-icd-libopencl1")
    install.once(folder, lambda: _install(folder))
    return [Job("dpctl/gemv", [str(folder / "bin/python"), str(EXAMPLE)], _judge)]


def _install(folder: Path) -> None:
    install.python_packages(folder, "dpctl==0.22.1")


def _judge(output: str) -> Status:
    return passes_if("agrees with NumPy" in output)


SUITE = Suite("dpctl", prepare)
