"""Running a kernel on arrays."""

import math
from collections.abc import Iterable
from typing import Any

from refkern import _native
from refkern._launch import Argument, FilePath, Launch, Size, names
from refkern._results import Finding, Report


def announced(records: list[dict[str, Any]]) -> list[Finding]:
    """A launch's findings, of which `refkern exec` and the pytest plugin hear too."""
    _native.call({"request": "pass-on", "findings": records})
    return [Finding.of(record) for record in records]


def run(
    source: FilePath,
    global_size: Size,
    *args: Argument,
    local: Size | None = None,
    options: str = "",
    kernel: str | None = None,
    offset: Size | None = None,
    sub_group_size: int | None = None,
    like: FilePath | None = None,
    allow: str | Iterable[str] = (),
    check: bool = True,
    timeout: float | None = None,
) -> Report:
    """Runs a kernel with every check on, and updates its arrays in place.

    `source` is OpenCL C, or the `Path` of a file. `like` names a profile whose limits to keep to,
    and `allow` the kinds of finding to leave out. A launch that passes `timeout` seconds is stopped
    with a finding.
    """
    launch = Launch(
        source,
        global_size,
        args,
        local=local,
        offset=offset,
        options=options,
        kernel=kernel,
        sub_group_size=sub_group_size,
        like=like,
    )
    timeout = None if timeout == math.inf else timeout
    settings = {"request": "run", "checked": check, "allow": names(allow), "timeout": timeout}
    answer = _native.call_interruptibly(launch.request | settings)
    return Report(announced(answer["findings"]), answer["output"])
