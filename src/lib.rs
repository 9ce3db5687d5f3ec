//! A CPU-and-GPU reference simulator for kernels.
