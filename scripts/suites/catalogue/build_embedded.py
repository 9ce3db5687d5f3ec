"""Builds each SPIR-V module that a program or a shared object embeds, on the first OpenCL device.

With a folder as its second argument, it saves the modules there instead.
"""

import ctypes
import struct
import sys
from collections.abc import Iterator
from ctypes import byref, c_size_t, c_uint64, c_void_p
from pathlib import Path

MAGIC = struct.pack("<I", 0x07230203)
HEADER_BYTES = 20
OP_CAPABILITY, OP_FUNCTION, OP_FUNCTION_END = 17, 54, 56
CL_DEVICE_TYPE_ALL, CL_PROGRAM_BUILD_LOG = 0xFFFFFFFF, 0x1183


def modules(data: bytes) -> Iterator[bytes]:
    """A module has no stated length. It ends with the first function that no other follows."""
    start = data.find(MAGIC)
    while start >= 0:
        end = _end_of_module(data, start)
        if end is not None:
            yield data[start:end]
        start = data.find(MAGIC, end or start + len(MAGIC))


def _end_of_module(data: bytes, start: int) -> int | None:
    at, end = start + HEADER_BYTES, None
    while at + 4 <= len(data):
        opcode, words = struct.unpack_from("<HH", data, at)
        starts_wrongly = at == start + HEADER_BYTES and (opcode, words) != (OP_CAPABILITY, 2)
        if words == 0 or starts_wrongly or (at == end and (opcode, words) != (OP_FUNCTION, 5)):
            break
        at += 4 * words
        if opcode == OP_FUNCTION_END:
            end = at
    return end


def build(found: list[bytes]) -> None:
    cl = ctypes.CDLL("libOpenCL.so.1")
    cl.clCreateContext.restype = cl.clCreateProgramWithIL.restype = c_void_p
    platform, device = c_void_p(), c_void_p()
    cl.clGetPlatformIDs(1, byref(platform), None)
    cl.clGetDeviceIDs(platform, c_uint64(CL_DEVICE_TYPE_ALL), 1, byref(device), None)
    context = c_void_p(cl.clCreateContext(None, 1, byref(device), None, None, None))
    built = 0
    for number, module in enumerate(found):
        program = c_void_p(cl.clCreateProgramWithIL(context, module, c_size_t(len(module)), None))
        if cl.clBuildProgram(program, 0, None, None, None, None) == 0:
            built += 1
        else:
            log = ctypes.create_string_buffer(1 << 16)
            size = c_size_t(len(log))
            cl.clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log, None)
            print(f"module {number}: {log.value.decode(errors='replace')}")
        cl.clReleaseProgram(program)
    print(f"built {built} of {len(found)}")


def main(binary: Path, folder: Path | None = None) -> None:
    found = list(modules(binary.read_bytes()))
    if folder is None:
        build(found)
        return
    for number, module in enumerate(found):
        (folder / f"{binary.name}.{number}.spv").write_bytes(module)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
