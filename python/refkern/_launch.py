"""A launch as the shared library wants it described."""

import operator
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import NDArray

from refkern._errors import ArgumentError


@dataclass(frozen=True)
class Local:
    """An argument: this many bytes of local memory for each work-group."""

    bytes: int


Array: TypeAlias = NDArray[Any]
Argument: TypeAlias = Array | np.generic | int | float | Local | None
Size: TypeAlias = SupportsIndex | Iterable[SupportsIndex]
FilePath: TypeAlias = str | os.PathLike[str]


class Launch:
    """Holds its arrays alive, since the request has only their addresses."""

    def __init__(
        self,
        source: FilePath,
        global_size: Size,
        args: Sequence[Argument],
        *,
        local: Size | None,
        offset: Size | None,
        options: str,
        kernel: str | None,
        sub_group_size: int | None,
        like: FilePath | None,
    ) -> None:
        self._held: list[Array] = []
        self.request: dict[str, Any] = {
            "source": source if isinstance(source, str) else "",
            "file": None if isinstance(source, str) else os.path.abspath(source),
            "options": options,
            "kernel": kernel,
            "global": _sizes("global_size", global_size),
            "local": None if local is None else _sizes("local", local),
            "offset": None if offset is None else _sizes("offset", offset),
            "sub_group_size": sub_group_size,
            "args": [self._argument(position, arg) for position, arg in enumerate(args)],
            "like": None if like is None else os.fspath(like),
            "checked": True,
            "allow": [],
            "timeout": None,
        }

    def _argument(self, position: int, arg: Argument) -> object:
        if isinstance(arg, np.ndarray | np.generic):
            return {"array": self.array(f"argument {position}", arg)}
        if isinstance(arg, int | float):
            return {"number": repr(int(arg) if isinstance(arg, int) else float(arg))}
        if isinstance(arg, Local):
            return {"local": _sizes(f"argument {position}", arg.bytes)[0]}
        if arg is None:
            return "null"
        kind = type(arg).__name__
        raise ArgumentError(f"argument {position} is a {kind}, not an array, a number or a Local")

    def array(self, name: str, given: Array | np.generic) -> dict[str, object]:
        array = np.asarray(given)
        kind = array.dtype.kind
        if kind not in "biufcV" or array.dtype.hasobject or not array.dtype.isnative:
            raise ArgumentError(f"{name} has the type {array.dtype}, which no kernel has")
        if not (array.flags.c_contiguous or array.flags.f_contiguous):
            raise ArgumentError(f"{name} is not contiguous; np.ascontiguousarray makes it so")
        self._held.append(array)
        return {
            "address": array.ctypes.data,
            "bytes": array.nbytes,
            "is_writable": array.flags.writeable,
            "is_scalar": isinstance(given, np.generic),
            "name": str(array.dtype),
            "kind": "f" if kind == "c" else kind,
            "element_bytes": array.itemsize // (2 if kind == "c" else 1),
        }


def laid_out_as(args: Sequence[Argument], position: int, values: Array) -> Array:
    """The values in the order in which that argument has its elements in memory."""
    arg = args[position] if 0 <= position < len(args) else None
    if not isinstance(arg, np.ndarray):
        raise ArgumentError(f"argument {position} is no array")
    values = np.asarray(values)
    if values.size != arg.size:
        raise ArgumentError(f"argument {position} has {arg.size} elements, not {values.size}")
    is_by_column = not arg.flags.c_contiguous and values.shape == arg.shape
    return np.ravel(values, order="F" if is_by_column else "C")


def names(given: str | Iterable[str]) -> list[str]:
    """One name, or several."""
    return [given] if isinstance(given, str) else list(given)


def _sizes(name: str, given: Size) -> list[int]:
    try:
        sizes = [operator.index(size) for size in np.ravel(np.array(given, object)).tolist()]
    except TypeError:
        raise ArgumentError(f"{name} must be one to three whole numbers, not {given!r}") from None
    if not 1 <= len(sizes) <= 3 or not all(0 <= size < 2**64 for size in sizes):
        raise ArgumentError(f"{name} must be one to three sizes, not {given!r}")
    return sizes
