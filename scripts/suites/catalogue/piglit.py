"""The OpenCL tests of Mesa's piglit, as Debian builds them."""

import ast
import gzip
import re
from pathlib import Path
from xml.etree import ElementTree

import install
from model import Job, Status, Suite

FILES = ["*/bin/cl-*", "*/lib/libpiglitutil.so*", "*/lib/libpiglitutil_cl.so*", "*tests/cl*"]

# From the start of piglit's name for a test to our group; the first that fits.
GROUPS = {
    "program@execute@builtin@": "builtin",
    "program@execute@store@": "store",
    "program@execute@vload@": "vload",
    "program@execute@vstore@": "vstore",
    "program@execute@atomic_": "atomic",
    "program@execute@": "execute",
    "program@build@": "build",
    "api@": "api",
    "": "other",
}

SAMPLE = re.compile(
    r"piglit/(api/.*(buffer|program)|build/(macro|fail).*|execute/(call|switch|get-|local-mem).*"
    r"|atomic/.*add.*|builtin/builtin-(float-(sin|mix)|short-mad_sat)-.*|other/run simple kernel)"
)


def prepare(folder: Path) -> list[Job]:
    install.system_packages("libegl1", "ocl-icd-libopencl1")
    install.once(folder, lambda: install.unpack_package("piglit", folder, FILES))
    root = next(folder.glob("usr/lib/*/piglit"))
    listing = ElementTree.fromstring(gzip.decompress((root / "tests/cl.xml.gz").read_bytes()))
    return [_job(test, root) for test in listing]


def _job(test: ElementTree.Element, root: Path) -> Job:
    options = {option.attrib["name"]: ast.literal_eval(option.attrib["value"]) for option in test}
    program, *arguments = options.get("command") or ["cl-program-tester", options["filename"]]
    theirs = test.attrib["name"]
    group = next(group for start, group in GROUPS.items() if theirs.startswith(start))
    name = f"piglit/{group}/{'fail-' if '@fail@' in theirs else ''}{theirs.split('@')[-1]}"
    # A peer may set the variable too.
    with_libraries = 'LD_LIBRARY_PATH="lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" exec "$0" "$@"'
    command = ["sh", "-c", with_libraries, f"bin/{program}", *arguments]
    return Job(name, command, _judge, root, in_sample=bool(SAMPLE.fullmatch(name)))


def _judge(output: str) -> Status:
    results = re.findall(r'^PIGLIT: \{"result": "(\w+)"', output, re.MULTILINE)
    return "pass" if results == ["pass"] else "skip" if results == ["skip"] else "fail"


SUITE = Suite("piglit", prepare, has_sample=True)
