//! refkern's SIMD JIT and its work-group executor.
