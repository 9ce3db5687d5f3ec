"""A random sample of dpnp's own tests, and every SPIR-V module in its wheel."""

import json
import random
import re
import sys
from collections import defaultdict
from pathlib import Path

import install
import sycl_wheels
from model import Job, Status, Suite, passes_if
from programs.compile_modules import modules_in
from sycl_wheels import VARIABLES, Wheels

COUNT, SEED = 3000, 0


def prepare(folder: Path) -> list[Job]:
    wheels, chosen = sycl_wheels.beside(folder), folder / "chosen"
    install.once(chosen, lambda: _choose(wheels, chosen))
    tests = [_tests(wheels, listing) for listing in sorted(chosen.glob("*.json"))]
    libraries = sorted(wheels.folder_of("dpnp").rglob("*.so"))
    return tests + [_modules(file) for file in libraries if any(modules_in(file.read_bytes()))]


def _choose(wheels: Wheels, chosen: Path) -> None:
    """Collecting all the tests is slow, so the choice is kept, in a file for each job."""
    # Collecting needs a device, and the wheels bring Intel's.
    device = {
        "OCL_ICD_FILENAMES": str(wheels.prefix / "lib/libintelocl.so"),
        "OCL_ICD_VENDORS": str(chosen),
    }
    command = wheels.pytest("dpnp", ["."], "--collect-only")
    every = sycl_wheels.collected(install.call(command, chosen, VARIABLES | device))
    jobs = defaultdict(list)
    for test in sorted(random.Random(SEED).sample(sorted(every), COUNT)):
        jobs[_job_name(test)].append(test)
    for name, listed in jobs.items():
        (chosen / f"{name}.json").write_text(json.dumps(listed))


def _job_name(test: str) -> str:
    """A job is one of dpnp's own files, or a folder of those that it took from elsewhere."""
    *folders, file = test.split("::")[0].split("/")
    name = ".".join(folders).removeprefix("third_party.").removesuffix("_tests")
    return name or file.removeprefix("test_").removesuffix(".py")


def _tests(wheels: Wheels, listing: Path) -> Job:
    listed: list[str] = json.loads(listing.read_text())
    return Job(
        f"dpnp/tests/{listing.stem}",
        wheels.pytest("dpnp", sorted({test.split("::")[0] for test in listed})),
        lambda output: sycl_wheels.statuses("dpnp/tests", output, listed),
        environment=VARIABLES | {"CHOSEN_TESTS": str(listing)},
        time_limit_s=3600,
    )


def _modules(library: Path) -> Job:
    name = f"dpnp/modules/{library.name.split('.')[0].lstrip('_')}"

    def judge(output: str) -> dict[str, Status]:
        count = re.search(r"^MODULES (\d+)$", output, re.MULTILINE)
        lines = set(output.splitlines())
        numbers = range(int(count[1]) if count else 0)
        return {f"{name}.{number}": passes_if(f"COMPILED {number}" in lines) for number in numbers}

    command = [sys.executable, str(sycl_wheels.PROGRAMS / "compile_modules.py"), str(library)]
    return Job(name, command, judge, time_limit_s=3600, only_on="fast")


SUITE = Suite("dpnp", prepare, skips_as="intel")
