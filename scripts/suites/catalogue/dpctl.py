"""dpctl's own tests, which reach the platform through Intel's SYCL runtime."""

from functools import partial
from pathlib import Path

import sycl_wheels
from model import Job, Suite

# One can hang on Intel's runtime, and the other builds an extension with Cython.
LEFT_OUT = "not multi_device and not cython_api"


def prepare(folder: Path) -> list[Job]:
    wheels = sycl_wheels.beside(folder)
    return [
        Job(
            f"dpctl/{file.stem.removeprefix('test_')}",
            wheels.pytest("dpctl", [file.name], "-k", LEFT_OUT),
            partial(sycl_wheels.statuses, "dpctl"),
            environment=sycl_wheels.VARIABLES,
            time_limit_s=1800,
        )
        for file in sorted(wheels.folder_of("dpctl").glob("tests/test_*.py"))
    ]


SUITE = Suite("dpctl", prepare, skips_as="intel")
