"""Running a kernel on arrays."""

from collections.abc import Callable, Iterable

from refkern import _native
from refkern._launch import Argument, FilePath, Launch, Size, names
from refkern._results import Finding, Report

listeners: list[Callable[[Finding], None]] = []
"""Each hears of every finding of `run` and of `Case.run`. The pytest plugin is one."""


def announced(findings: list[Finding]) -> list[Finding]:
    for listener in listeners:
        for finding in findings:
            listener(finding)
    return findings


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
    settings = {"request": "run", "checked": check, "allow": names(allow), "timeout": timeout}
    answer = _native.call_interruptibly(launch.request | settings)
    return Report(announced([Finding.of(own) for own in answer["findings"]]), answer["output"])
