"""clinfo, which asks every question that a platform and a device can be asked."""

import re
from pathlib import Path

import install
from model import Job, Status, Suite, passes_if


def prepare(_folder: Path) -> list[Job]:
    install.system_packages("clinfo")
    return [Job("clinfo/queries", ["clinfo"], _judge)]


def _judge(output: str) -> Status:
    has_error = re.search(r"error -?\d+>|size mismatch", output) is not None
    return passes_if(
        "NULL platform behavior" in output and "Device Name" in output and not has_error
    )


SUITE = Suite("clinfo", prepare)
