"""pyopencl's own tests, from its sdist, with its cache of program binaries on; and ours of images."""

import re
import tarfile
from functools import partial
from pathlib import Path

import install
from model import Job, Status, Suite, passes_if

VERSION = "2026.1.5"
IMAGES = Path(__file__).resolve().parents[1] / "programs/images.py"
STATUSES: dict[str, Status] = {
    "PASSED": "pass",
    "XPASS": "pass",
    "SKIPPED": "skip",
    "XFAIL": "skip",
}


def prepare(folder: Path) -> list[Job]:
    python = folder / "venv/bin/python"
    install.once(folder, lambda: _install(folder))
    environment = {"XDG_CACHE_HOME": str(folder / "cache")}
    jobs = [Job("pyopencl/ours/images", [str(python), str(IMAGES)], _judge_images)]
    for file in sorted(folder.glob("pyopencl-*/test/test_*.py")):
        name = f"pyopencl/{file.stem.removeprefix('test_')}"
        command = [str(python), "-m", "pytest", "-v", "-p", "no:cacheprovider", file.name]
        judge = partial(_judge, file.stem.removeprefix("test_"))
        jobs.append(Job(name, command, judge, file.parent, environment, time_limit_s=7200))
    return jobs


def _install(folder: Path) -> None:
    package = f"pyopencl=={VERSION}"
    pip = install.python_packages(folder / "venv", package, "pytest", "mako", "scipy")
    install.call([*pip, "download", "--no-deps", "--no-binary=pyopencl", package], folder)
    with tarfile.open(folder / f"pyopencl-{VERSION}.tar.gz") as archive:
        # Without the package's sources beside them, the tests import the built one.
        tests = [member for member in archive if "/test/" in member.name]
        archive.extractall(folder, tests, filter="data")


def _judge_images(output: str) -> Status:
    return passes_if(re.search(r"^(\d+)/\1 image checks$", output, re.MULTILINE) is not None)


def _judge(file: str, output: str) -> dict[str, Status]:
    # Each test has the device among its parameters, and its name must be the same on all.
    output = re.sub(r"(<context factory for )?<pyopencl\.(Device|Platform) .*?>+-?", "", output)
    # A slow launch's notice lands between a test's name and its result.
    output = re.sub(r"refkern: kernel `.*` has run for .*\n", "", output)
    results = re.findall(
        r"^\S+::(test_.*?) (PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)", output, re.MULTILINE
    )
    return {
        f"pyopencl/{file}.{test.removesuffix('[]')}": STATUSES.get(word, "fail")
        for test, word in results
    }


SUITE = Suite("pyopencl", prepare)
