//! refkern's reference interpreter and result comparison.
