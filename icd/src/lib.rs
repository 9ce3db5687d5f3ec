//! refkern as an OpenCL platform: a thin C edge over the runtime.
