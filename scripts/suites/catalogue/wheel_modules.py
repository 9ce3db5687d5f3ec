"""Builds every SPIR-V module that the wheels of dpnp and dpctl embed."""

import re
from pathlib import Path

import install
from model import Job, Status, Suite, passes_if

BUILDER = Path(__file__).with_name("build_embedded.py")


def prepare(folder: Path) -> list[Job]:
    install.system_packages("ocl-icd-libopencl1")
    install.once(folder, lambda: _install(folder))
    jobs = []
    for library in sorted(folder.glob("lib/*/site-packages/dp*/**/*.so")):
        if b"OpenCL.std" in library.read_bytes():
            command = [str(folder / "bin/python"), str(BUILDER), str(library)]
            jobs.append(Job(f"wheel_modules/{library.name.split('.')[0]}", command, _judge))
    return jobs


def _install(folder: Path) -> None:
    install.python_packages(folder, "--no-deps", "dpctl==0.22.1", "dpnp==0.20.0")


def _judge(output: str) -> Status:
    return passes_if(re.search(r"^built ([1-9]\d*) of \1$", output, re.MULTILINE) is not None)


SUITE = Suite("wheel_modules", prepare)
