//! Correctly rounded OpenCL built-ins.
