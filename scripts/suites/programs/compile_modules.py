"""Compiles to machine code every SPIR-V module that a shared library holds.

usage: REFKERN=COMMAND compile_modules.py LIBRARY
"""

import os
import struct
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

MAGIC = struct.pack("<I", 0x07230203)
HEADER_BYTES = 20
FIRST_INSTRUCTION = struct.pack("<HH", 17, 2)  # OpCapability
FUNCTION_END = 56
BETWEEN_FUNCTIONS = {8, 12, 54, 317}  # OpLine, OpExtInst, OpFunction, OpNoLine


def end_of_module(data: bytes, start: int) -> int | None:
    """A module does not say how long it is, but ends with its last function."""
    at, end = start + HEADER_BYTES, None
    if not data.startswith(FIRST_INSTRUCTION, at):
        return None
    while at + 4 <= len(data) and not data.startswith(MAGIC, at):
        opcode, words = struct.unpack_from("<HH", data, at)
        if words == 0 or (at == end and opcode not in BETWEEN_FUNCTIONS):
            break
        at += 4 * words
        if opcode == FUNCTION_END:
            end = at
    return end


def modules_in(data: bytes) -> Iterator[bytes]:
    at = 0
    while (start := data.find(MAGIC, at)) >= 0:
        end = end_of_module(data, start)
        if end:
            yield data[start:end]
        at = end or start + len(MAGIC)


def main() -> None:
    file = Path("module.spv")
    modules = list(modules_in(Path(sys.argv[1]).read_bytes()))
    print("MODULES", len(modules), flush=True)
    for number, module in enumerate(modules):
        file.write_bytes(module)
        command = [os.environ["REFKERN"], "emit", str(file), "--to", "asm"]
        ran = subprocess.run(command, stdout=subprocess.DEVNULL, check=False)
        print("COMPILED" if ran.returncode == 0 else "FAILED", number, flush=True)


if __name__ == "__main__":
    main()
