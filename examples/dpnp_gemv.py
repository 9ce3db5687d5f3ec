"""A matrix times a vector on dpnp's arrays, by oneMKL's gemv.

pip install dpnp
refkern exec -- python examples/dpnp_gemv.py
"""

import dpnp
import numpy as np

ROWS, COLUMNS = 512, 300


def main() -> None:
    # Small integers, so that every order of summing gives the same floats.
    random = np.random.default_rng(0)
    matrix = random.integers(-8, 9, (ROWS, COLUMNS)).astype(np.float32)
    vector = random.integers(-8, 9, COLUMNS).astype(np.float32)

    a, x = dpnp.asarray(matrix), dpnp.asarray(vector)
    # For a CPU device oneMKL computes on the host. The maximum is a kernel of dpnp's own.
    y = dpnp.maximum(a @ x, 0)

    np.testing.assert_array_equal(dpnp.asnumpy(y), np.maximum(matrix @ vector, 0))
    print(f"gemv on {y.sycl_device.vendor} agrees with NumPy")


if __name__ == "__main__":
    main()
