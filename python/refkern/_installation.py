"""Where the command and the shared library are."""

import functools
import importlib.metadata
import os
from pathlib import Path

from refkern._errors import Error

LIBRARY = "refkern-icd"


@functools.cache
def folder() -> Path:
    """The folder of both: the one that `REFKERN_BIN` names, or else the one that pip chose."""
    if named := os.environ.get("REFKERN_BIN"):
        candidates = [Path(named).absolute()]
    else:
        site = Path(__file__).parent.parent
        wheels = importlib.metadata.distributions(name="refkern", path=[str(site)])
        files = [file for wheel in wheels for file in wheel.files or [] if file.name == LIBRARY]
        # `pip install --target` moves them without saying so.
        candidates = [*(Path(file.locate()).resolve().parent for file in files), site / "bin"]
    for candidate in candidates:
        if (candidate / LIBRARY).is_file():
            return candidate
    raise Error(f"{LIBRARY} is missing: install refkern with pip, or set REFKERN_BIN to its folder")
