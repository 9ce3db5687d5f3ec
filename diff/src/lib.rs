//! Judges what a device computes for a case: the reference run, the device run and the verdict.
