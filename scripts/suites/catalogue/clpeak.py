"""clpeak, a benchmark. It checks no result, so a part passes if it prints figures and no error."""

import re
from pathlib import Path

import install
from model import Job, Status, Suite, passes_if

PARTS = [
    "global-bandwidth",
    "compute-sp",
    "compute-dp",  # and half precision
    "compute-integer",
    "compute-intfast",
    "transfer-bandwidth",
    "kernel-latency",
]


def prepare(_folder: Path) -> list[Job]:
    install.system_packages("clpeak")
    return [
        Job(f"clpeak/{part}", ["clpeak", f"--{part}"], _judge, time_limit_s=1800) for part in PARTS
    ]


def _judge(output: str) -> Status:
    if "support! Skipped" in output:
        return "skip"
    last = re.search(
        r"((float|double|int)16|memcpy to mapped ptr|Kernel launch latency) +: +\d", output
    )
    return passes_if(last is not None and "Tests skipped" not in output)


SUITE = Suite("clpeak", prepare)
