//! Case files: one kernel launch as data.
