"""Sorts by Boost.Compute, which writes its kernels as it runs."""

from pathlib import Path

import install
from model import Job, Status, Suite, passes_if

SORTS = ["sort", "radix-sort", "gpu-merge-sort"]


def prepare(folder: Path) -> list[Job]:
    install.system_packages("g++", "libboost-dev", "opencl-headers", "ocl-icd-opencl-dev")
    source, program = Path(__file__).with_name("boost_sort.cpp"), folder / "sort"
    install.once(folder, lambda: install.call(["g++", source, "-o", program, "-lOpenCL"]))
    return [Job(f"boost-compute/{sort}", [str(program), sort], _judge) for sort in SORTS]


def _judge(output: str) -> Status:
    return passes_if("equal to std::sort" in output)


SUITE = Suite("boost-compute", prepare)
