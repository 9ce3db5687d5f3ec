"""A matrix times a vector in unified shared memory, through dpctl and the SYCL runtime.

pip install dpctl
refkern exec -- python examples/dpctl_gemv.py
"""

import ctypes

import dpctl
import numpy as np
from dpctl.memory import MemoryUSMDevice, MemoryUSMHost, MemoryUSMShared
from dpctl.program import create_program_from_source

SOURCE = """
kernel void gemv(global const float *a, global const float *x, global float *y, uint columns) {
    size_t row = get_global_id(0);
    float sum = 0;
    for (uint column = 0; column < columns; column++)
        sum += a[row * columns + column] * x[column];
    y[row] = sum;
}
"""
ROWS, COLUMNS = 512, 300


def main() -> None:
    for device in dpctl.get_devices():
        print(f"{device.filter_string}: {device.name}")
    queue = dpctl.SyclQueue("opencl")
    gemv = create_program_from_source(queue, SOURCE).get_sycl_kernel("gemv")

    # Small integers, so that every order of summing gives the same floats.
    random = np.random.default_rng(0)
    matrix = random.integers(-8, 9, (ROWS, COLUMNS)).astype(np.float32)
    vector = random.integers(-8, 9, COLUMNS).astype(np.float32)

    a = MemoryUSMDevice(matrix.nbytes, queue=queue)
    a.copy_from_host(matrix.reshape(-1).view(np.uint8))
    x = MemoryUSMHost(vector.nbytes, queue=queue)
    np.frombuffer(x, np.float32)[:] = vector
    y = MemoryUSMShared(ROWS * vector.itemsize, queue=queue)

    queue.submit(gemv, [a, x, y, ctypes.c_uint32(COLUMNS)], [ROWS]).wait()
    np.testing.assert_array_equal(np.frombuffer(y, np.float32), matrix @ vector)
    print(f"gemv on {queue.sycl_device.name} agrees with NumPy")


if __name__ == "__main__":
    main()
