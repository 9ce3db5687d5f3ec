//! refkern's IR as OpenCL C, run on any OpenCL device.
