"""Run and check OpenCL kernels on NumPy arrays, with no GPU.

>>> import numpy as np, refkern
>>> source = "kernel void twice(global int *p) { p[get_global_id(0)] *= 2; }"
>>> numbers = np.array([1, 2, 3], np.int32)
>>> refkern.run(source, 3, numbers).findings
[]
>>> numbers.tolist()
[2, 4, 6]
"""

from refkern._case import Case
from refkern._errors import ArgumentError, CompileError, Error
from refkern._judge import judge
from refkern._launch import Local
from refkern._results import CaseReport, Finding, Judgement, Report
from refkern._run import run

__all__ = [
    "ArgumentError",
    "Case",
    "CaseReport",
    "CompileError",
    "Error",
    "Finding",
    "Judgement",
    "Local",
    "Report",
    "judge",
    "run",
]
