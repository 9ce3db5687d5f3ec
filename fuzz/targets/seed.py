"""Fill corpus/ with seeds made from the repository's cases. Takes the path of a built refkern."""

import hashlib
import struct
import subprocess
import sys
import tomllib
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent


def save(target: str, seed: bytes) -> None:
    folder = HERE / "corpus" / target
    folder.mkdir(parents=True, exist_ok=True)
    (folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


def case_with_array() -> bytes:
    case = b'file = "k.cl"\nglobal = [1]\n[[arg]]\ntype = "int"\nfile = "a.npy"\n'
    header = b"{'descr': '<i4', 'fortran_order': False, 'shape': (2, 3), }\n"
    return case + b"\0\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + bytes(24)


def main(refkern: str) -> None:
    save("case", case_with_array())
    save(
        "opencl",
        b'#include "a.h"\nconstant int x = A + B;\0-D A=1\0#pragma once\n#define B 2',
    )
    for path in (ROOT / "frontend/tests").rglob("*.rk"):
        save("ir_text", path.read_bytes())
    for path in (ROOT / "frontend/tests").rglob("*.spv"):
        save("spirv", path.read_bytes())
    for path in [
        *(ROOT / "tests/cases").rglob("*.toml"),
        *(ROOT / "bench").rglob("*.toml"),
    ]:
        save("case", path.read_bytes())
        case = tomllib.loads(path.read_text("utf-8-sig", "replace"))
        if "source" in case:
            source = case["source"].encode()
        else:
            source = (path.parent / case["file"]).read_bytes()
        save("opencl", source + b"\0" + case.get("options", "").encode())
        ir = subprocess.run([refkern, "emit", "--to", "ir", path], capture_output=True, check=False)
        if ir.returncode == 0:
            save("ir_text", ir.stdout)


if __name__ == "__main__":
    main(sys.argv[1])
