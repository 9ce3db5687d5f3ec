"""Case files, which the `refkern` command runs and judges."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from refkern import _installation, _native
from refkern._errors import ArgumentError, CompileError, Error
from refkern._launch import Argument, Array, FilePath, Launch, Size, laid_out_as, names
from refkern._results import CaseReport, Judgement
from refkern._run import announced


@dataclass(frozen=True)
class Case:
    """A case file: one launch as data, for `refkern debug`, `stats`, `diff` and `reduce` too."""

    path: FilePath

    @staticmethod
    def save(
        path: FilePath,
        source: FilePath,
        global_size: Size,
        *args: Argument,
        local: Size | None = None,
        options: str = "",
        kernel: str | None = None,
        offset: Size | None = None,
        sub_group_size: int | None = None,
        expect: Mapping[int, Array] | None = None,
        rtol: float | None = None,
        atol: float | None = None,
        ulp: int | None = None,
    ) -> "Case":
        """Saves the launch that `run` would make, with each array in a file beside the case.

        `expect` has results by their arguments' positions, which are converted to those types.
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
            like=None,
        )
        expected = {}
        for position, values in (expect or {}).items():
            flat = laid_out_as(args, position, values).astype(np.asarray(args[position]).dtype)
            expected[position] = launch.array(f"expect[{position}]", flat)
        case = {"request": "save", "path": os.fspath(path), "launch": launch.request}
        _native.call(case | {"expect": expected, "rtol": rtol, "atol": atol, "ulp": ulp})
        return Case(path)

    def run(
        self,
        *,
        like: FilePath | None = None,
        allow: str | Iterable[str] = (),
        timeout: float | None = None,
    ) -> CaseReport:
        """Runs the case with every check on, and compares it with what it expects."""
        with tempfile.TemporaryDirectory() as folder:
            saved = Path(folder, "results.npz")
            line = self._command("run", [f"--save={saved}"], like, allow, timeout)
            with np.load(saved) as archive:
                arrays = {int(name.removeprefix("arg")): archive[name] for name in archive.files}
        findings = announced(line["findings"])
        return CaseReport(findings, line["output"], arrays, line["mismatches"])

    def judge(
        self,
        *,
        results: Mapping[int, Array] | None = None,
        device: str | None = None,
        bounds: Mapping[str, float | str] | None = None,
        like: FilePath | None = None,
        allow: str | Iterable[str] = (),
        timeout: float | None = None,
    ) -> Judgement:
        """Judges `results`, by their arguments' positions, or else what `device` computes."""
        if (results is None) == (device is None):
            raise ArgumentError("judging needs either `results` or `device`")
        flags = [f"--bound={name}={size}" for name, size in (bounds or {}).items()]
        with tempfile.TemporaryDirectory() as folder:
            if results is None:
                flags.append(f"--device={device}")
            else:
                saved = Path(folder, "results.npz")
                arrays: dict[str, Any] = {f"arg{at}": _plain(own) for at, own in results.items()}
                np.savez(saved, **arrays)
                flags.append(f"--against={saved}")
            line = self._command("diff", flags, like, allow, timeout)
        findings = announced(line["findings"])
        return Judgement(line["verdict"], line["reason"], findings, line)

    def _command(
        self,
        name: str,
        flags: list[str],
        like: FilePath | None,
        allow: str | Iterable[str],
        timeout: float | None,
    ) -> dict[str, Any]:
        flags = [*flags, *(f"--allow={kind}" for kind in names(allow))]
        flags += [] if like is None else [f"--like={os.fspath(like)}"]
        flags += [] if timeout is None else [f"--timeout={timeout}"]
        command = [_installation.folder() / "refkern", name, "--json", *flags, "--", self.path]
        ended = subprocess.run(
            command, capture_output=True, text=True, errors="replace", check=False
        )
        line: dict[str, Any] = json.loads(ended.stdout or "{}")
        if "findings" in line and ended.returncode != 2:
            return line
        message = ended.stderr.strip() or f"refkern ended with status {ended.returncode}"
        if line.get("does_not_compile"):
            raise CompileError(message)
        raise Error(message.removeprefix("error: "))


def _plain(array: Array) -> Array:
    """A case's buffers have plain numbers, so structs are bytes and complex numbers are pairs."""
    flat = np.ravel(array)
    if flat.dtype.kind == "c":
        return flat.view(flat.real.dtype)
    return flat if flat.dtype.kind in "iuf" else flat.view(np.uint8)
