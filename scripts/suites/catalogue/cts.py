"""Khronos's conformance suite, from a build of the user's: its quick list, and `conversions`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import install
from model import Job, SetUpError, Status, Suite, passes_if


@dataclass(frozen=True)
class Program:
    name: str
    path: str
    arguments: str = ""
    tests: tuple[str, ...] = ("*",)
    reads_its_folder: bool = False
    last_arguments: str = ""
    """Those that must follow the name of the test."""
    when_checked: str = ""


class Test(NamedTuple):
    name: str
    arguments: list[str]
    printed_name: str


def _plain(*names: str) -> Iterator[Program]:
    return (Program(name, f"{name}/test_{name}") for name in names)


def _images(name: str, path: str, arguments: str, *variants: str) -> Iterator[Program]:
    # The other tests are for extensions that the device does not offer.
    program = partial(Program, path=f"images/{path}", tests=("[123]D*",))
    yield program(f"images-{name}", arguments=arguments)
    for variant in variants:
        yield program(f"images-{name}-{variant}", arguments=f"{variant} {arguments}")


_STREAMS = "kernel_read_write/test_image_streams"
_SIZES = ("use_pitches", "max_images")
# These take minutes or hours for all formats, so each format is a test.
_BY_FORMAT = tuple(f"images-{name}" for name in ("nearest", "linear", "copy", "read-write", "fill"))

# Left out are the programs for what the device does not offer, such as pipes.
PROGRAMS = [
    *_plain("computeinfo", "basic", "api", "commonfns", "geometrics", "relationals", "atomics"),
    *_plain("profiling", "events", "printf", "device_partition", "buffers", "mem_host_flags"),
    *_plain("select", "contractions", "generic_address_space", "workgroups", "device_timer"),
    *_plain("subgroups"),
    Program("svm", "SVM/test_svm"),
    Program("compiler", "compiler/test_compiler", reads_its_folder=True),
    Program("spirv_new", "spirv_new/test_spirv_new", reads_its_folder=True),
    Program("thread_dimensions", "thread_dimensions/test_thread_dimensions", tests=("quick*",)),
    Program("integer_ops", "integer_ops/test_integer_ops", tests=("integer_*", "quick_*")),
    # It drops its first argument.
    Program("non_uniform_work_group", "non_uniform_work_group/test_non_uniform_work_group", "x"),
    Program(
        "c11_atomics", "c11_atomics/test_c11_atomics", last_arguments="-internalIterations 100"
    ),
    Program("allocations-single", "allocations/test_allocations", "single 5", when_checked="1"),
    Program("allocations-multiple", "allocations/test_allocations", "multiple 1"),
    Program("half", "half/test_half", "-w"),
    Program("math", "math_brute_force/test_bruteforce", "-w", when_checked="-[512]"),
    Program("conversions", "conversions/test_conversions", "-w"),
    *_images("info", "clGetInfo/test_cl_get_info", ""),
    *_images("methods", "kernel_image_methods/test_kernel_image_methods", ""),
    *_images("nearest", _STREAMS, "CL_FILTER_NEAREST", *_SIZES),
    *_images("linear", _STREAMS, "CL_FILTER_LINEAR", *_SIZES),
    *_images("copy", "clCopyImage/test_cl_copy_images", "", "max_images"),
    *_images("read-write", "clReadWriteImage/test_cl_read_write_images", "", *_SIZES),
    *_images("fill", "clFillImage/test_cl_fill_images", "", *_SIZES),
    *_images("samplerless", "samplerlessReads/test_samplerless_reads", "", *_SIZES),
]


def prepare(folder: Path) -> list[Job]:
    if not any((folder / program.path).is_file() for program in PROGRAMS):
        raise SetUpError(f"{folder} is not a build's test_conformance: it lacks {PROGRAMS[0].path}")
    return [job for program in PROGRAMS for job in _jobs(program, folder / program.path)]


def _jobs(program: Program, file: Path) -> Iterator[Job]:
    """One for each test, so that a crash or a finding is that test's alone."""
    if not file.is_file():
        yield Job(f"cts/{program.name}/not-built", ["echo", f"no {file}"], lambda _: "fail")
        return
    folder = file.parent if program.reads_its_folder else None
    tests = _conversions() if program.name == "conversions" else _listed(program, file)
    if program.name.startswith(_BY_FORMAT):
        tests = [each for test in tests for each in _by_format(test)]
    for name, arguments, printed in tests:
        command = [str(file), *program.arguments.split(), *arguments]
        command += program.last_arguments.split()
        yield Job(
            f"cts/{program.name}/{name}",
            command,
            partial(_judge, printed),
            folder,
            time_limit_s=1800,
            when_checked=program.when_checked.split(),
        )


def _listed(program: Program, file: Path) -> list[Test]:
    listed = re.findall(r"^\t(\S+)$", install.call([file, "--list"]), re.MULTILINE)
    tests = [test for test in listed if any(fnmatchcase(test, each) for each in program.tests)]
    if not tests:
        raise SetUpError(f"`{file} --list` names no test")
    return [Test(test, [test], test) for test in tests]


def _by_format(test: Test) -> Iterator[Test]:
    """One for each format that refkern has for the test's images."""
    fractions = ["SNORM_INT8", "SNORM_INT16", "UNORM_INT8", "UNORM_INT16", "HALF_FLOAT", "FLOAT"]
    integers = [f"{sign}_INT{bits}" for sign in ("SIGNED", "UNSIGNED") for bits in (8, 16, 32)]
    types = fractions + integers
    formats = [
        *product(["R", "A", "RG", "RA", "RGBA"], types),
        *product(["BGRA", "ARGB", "ABGR"], [each for each in types if each.endswith("8")]),
        *product(["INTENSITY", "LUMINANCE"], fractions),
        *product(["sRGBA", "sBGRA"], ["UNORM_INT8"]),
    ]
    if not re.search("[13]D", test.name):
        formats += product(["DEPTH"], ["UNORM_INT16", "FLOAT"])
    for order, channel in formats:
        arguments = [f"CL_{order}", f"CL_{channel}", *test.arguments]
        yield Test(f"{test.name}-{order}-{channel}", arguments, test.printed_name)


def _conversions() -> list[Test]:
    """That program has one test. Here each pair of types is one, with all its modes."""
    floats = ["half", "float", "double"]
    types = ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", *floats]

    def forms(to: str, source: str) -> list[str]:
        saturations = [""] if to in floats else ["", "_sat"]
        modes = product(saturations, ["", "_rte", "_rtp", "_rtn", "_rtz"])
        return [f"{to}{saturation}{rounding}_{source}" for saturation, rounding in modes]

    pairs = product(types, types)
    return [Test(f"{to}_{source}", forms(to, source), "conversions") for to, source in pairs]


def _judge(test: str, output: str) -> Status:
    def has(pattern: str) -> bool:
        return bool(re.search(pattern, output, re.MULTILINE))

    name = re.escape(test)
    if has(r"^FAILED (\d+ of \d+ )?(sub-)?tests?\.$"):
        return "fail"
    if has(rf"{name} (test not supported$|skipped \(requires)|^Test skipped while initialization"):
        return "skip"
    # An image program names each format that it tries, and passes one that the device lacks.
    if re.match("[123]D", test) and has(rf"{name} passed$") and not has(r"^\[CL_"):
        return "skip"
    # The last line says PASSED even if no test has run.
    return passes_if(has(rf"{name} passed$") and has(r"^PASSED test\.$"))


SUITE = Suite("cts", prepare, skips_as="intel", is_built_by_the_user=True)
