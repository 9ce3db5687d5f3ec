"""Judging results that were made from arrays."""

import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from refkern._case import Case
from refkern._launch import Argument, Array, FilePath, Size, laid_out_as
from refkern._results import Judgement


def judge(
    source: FilePath,
    global_size: Size,
    *args: Argument,
    results: Mapping[int, Array] | None = None,
    device: str | None = None,
    local: Size | None = None,
    options: str = "",
    kernel: str | None = None,
    offset: Size | None = None,
    sub_group_size: int | None = None,
    bounds: Mapping[str, float | str] | None = None,
    like: FilePath | None = None,
    allow: str | Iterable[str] = (),
    timeout: float | None = None,
) -> Judgement:
    """Says whether a kernel's results are wrong, or only different.

    `args` are as they were before the launch, and stay so. `results` has each array that the kernel
    changes, by its position among them. With `device` in its place, such as "gpu", that device makes
    them. `bounds` says what it promises beyond the specification, as in `{"native_sin": 1e-3}`.
    """
    if results is not None:
        results = {at: laid_out_as(args, at, values) for at, values in results.items()}
    with tempfile.TemporaryDirectory(prefix="refkern-") as folder:
        case = Case.save(
            Path(folder, "launch.toml"),
            source,
            global_size,
            *args,
            local=local,
            options=options,
            kernel=kernel,
            offset=offset,
            sub_group_size=sub_group_size,
        )
        return case.judge(
            results=results, device=device, bounds=bounds, like=like, allow=allow, timeout=timeout
        )
