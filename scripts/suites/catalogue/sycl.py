"""A quick look at SYCL: our examples in Python, and a few of dpctl's and dpnp's tests."""

from functools import partial
from pathlib import Path

import sycl_wheels
from model import Job, Status, Suite, passes_if

EXAMPLES = Path(__file__).resolve().parents[3] / "examples"
# dpctl's own tests launch no SPIR-V on an OpenCL device, so it takes dpnp's to do that.
TESTS = {
    "dpctl": ["test_sycl_queue_memcpy.py", "test_work_group_memory_opencl.py"],
    "dpnp": [
        "test_fill.py",
        "test_outer.py",
        "tensor/test_usm_ndarray_unique.py::test_unique_all[i4]",
        "tensor/test_tensor_sum.py::test_sum_axis",
    ],
}


def prepare(folder: Path) -> list[Job]:
    wheels = sycl_wheels.beside(folder)
    jobs = []
    for package, tests in TESTS.items():
        example = [wheels.python, str(EXAMPLES / f"{package}_gemv.py")]
        command, judge = wheels.pytest(package, tests), partial(sycl_wheels.statuses, "sycl")
        jobs += [
            Job(f"sycl/{package}_gemv", example, _judge_example, in_sample=True),
            Job(f"sycl/{package}", command, judge, None, sycl_wheels.VARIABLES, in_sample=True),
        ]
    return jobs


def _judge_example(output: str) -> Status:
    return passes_if("agrees with NumPy" in output)


SUITE = Suite("sycl", prepare, has_sample=True)
